"""Whether scores can be read as risks. None unless they are probabilities of one of two classes."""

from dataclasses import dataclass

import numpy as np

from engine.evaluation.auc import count_below
from engine.evaluation.intervals import Estimate, Sample, Z, mean, proportion
from engine.evaluation.log_odds import case_losses, logit, sigmoid
from engine.evaluation.predictions import HeldOut

CASES_PER_BIN = 20
MOST_BINS = 10


@dataclass(frozen=True)
class Calibration:
    """Logistic recalibration (Cox 1958), and the mean squared error of the risks.

    Attributes:
        slope: Ideally 1; lower where risks are too extreme. None where the classes' scores do not overlap.
        intercept: With the slope fixed at 1. Ideally 0; lower where risks are too high. None with one class.
    """

    slope: Estimate | None
    intercept: Estimate | None
    brier: Estimate


@dataclass(frozen=True)
class CalibrationBin:
    """Cases of similar risk: their mean risk, and the share that is positive."""

    risk: float
    observed: Estimate
    cases: int


def calibration(held_out: HeldOut) -> Calibration | None:
    if not held_out.has_risks:
        return None
    sample, positive, log_odds = Sample.of(held_out), held_out.labels == 1, logit(held_out.score)
    brier = mean((held_out.score.astype(float) - positive) ** 2, sample, positive=True)
    if brier.high is not None and brier.high > 1:
        brier = Estimate(brier.value, brier.low, 1.0)
    if positive.all() or not positive.any() or np.isin(held_out.score, (0, 1)).any():  # No log-odds.
        return Calibration(None, None, brier)
    ones = np.ones((len(held_out), 1))
    intercept = _last_coefficient(ones, log_odds, positive, sample)
    sides = log_odds[positive], log_odds[~positive]
    if min(side.max() for side in sides) - max(side.min() for side in sides) < 1e-6:
        return Calibration(None, intercept, brier)
    columns = np.column_stack([ones, log_odds - log_odds.mean()])
    return Calibration(_last_coefficient(columns, 0.0, positive, sample), intercept, brier)


def calibration_curve(held_out: HeldOut) -> list[CalibrationBin] | None:
    """Bins of about equal size, from low risk to high. Equal scores share a bin."""
    if not held_out.has_risks:
        return None
    sample = Sample.of(held_out)
    count = min(max(len(held_out) // CASES_PER_BIN, 2), MOST_BINS)
    bins = count_below(held_out.score, held_out.score) * count // len(held_out)
    return [
        CalibrationBin(float(held_out.score[rows].mean()), observed, int(rows.sum()))
        for rows in (bins == index for index in range(count))
        if (observed := proportion(held_out.labels[rows] == 1, sample.take(rows)))
    ]


def _last_coefficient(
    columns: np.ndarray, offset: np.ndarray | float, positive: np.ndarray, sample: Sample
) -> Estimate:
    """Of a logistic regression, with Wald's interval on the effective number of cases."""
    from scipy.optimize import minimize

    scale = np.sqrt(np.mean(columns**2, axis=0))
    columns = columns / scale

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = columns @ point + offset
        return case_losses(fitted, positive).sum(), (sigmoid(fitted) - positive) @ columns

    def information(point: np.ndarray) -> np.ndarray:
        fitted = columns @ point + offset
        return (columns.T * sigmoid(fitted) * sigmoid(-fitted)) @ columns

    start = np.zeros(columns.shape[1])
    point = minimize(loss, start, jac=True, hess=information, method="trust-exact", tol=1e-9).x
    value = float(point[-1] / scale[-1])
    if sample.patients < 2 or np.linalg.eigvalsh(information(point))[0] < 1e-6 * len(positive):
        return Estimate(value)
    covariance = np.linalg.inv(information(point))[-1]
    influence = (positive - sigmoid(columns @ point + offset)) * (columns @ covariance)
    half = float(Z * np.sqrt(covariance[-1] * len(positive) / sample.effective_cases(influence)) / scale[-1])
    return Estimate(value, value - half, value + half)
