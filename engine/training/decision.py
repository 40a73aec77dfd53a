"""From a model's raw probability to a calibrated score and a class."""

from typing import Self

import numpy as np

from engine.evaluation.log_odds import case_losses, logit, sigmoid
from engine.evaluation.roc import closest_cutoff
from engine.values import Value

LOG_SLOPE_DEVIATION = 0.5
INTERCEPT_DEVIATION = 1.0
CUTOFF_PRIOR_CASES = 100
"""With this many cases in the smaller class, the observed cut-off and the prevalence weigh the same."""
TARGETS = np.arange(50, 100) / 100
"""The sensitivities and specificities that a triage band can be asked for."""


class Decision(Value):
    """An increasing logistic calibration, and a cut-off on the calibrated score. The default changes nothing.

    Attributes:
        bands: For each of `TARGETS`, the score below which a case is ruled out at that sensitivity (row 0),
            and above which it is ruled in at that specificity (row 1).
    """

    slope: float = 1.0
    intercept: float = 0.0
    cutoff: float = 0.5
    bands: np.ndarray | None = None

    def calibrate(self, probability: np.ndarray) -> np.ndarray:
        return sigmoid(self.slope * logit(probability) + self.intercept)

    def assurance(self, score: np.ndarray) -> np.ndarray | None:
        """The strictest of `TARGETS` at which each case's predicted class stands by itself, or 0."""
        if self.bands is None:
            return None
        column = score[:, None]
        stands = np.where(column < self.cutoff, column < self.bands[0], column > self.bands[1])
        return np.max(stands * TARGETS, axis=1)

    @classmethod
    def fit(cls, inner: np.ndarray, labels: np.ndarray) -> Self:
        """Learn from probabilities given by members that did not train on each case (NaN where none did).

        Such predictions are noisy in a small cohort. So the calibration has a normal prior at "none", on the
        logarithm of the slope, and the point of the ROC curve closest to (0, 1) is shrunk towards the
        prevalence, which is where a calibrated score has the best sum of sensitivity and specificity.
        """
        from scipy.optimize import minimize

        prevalence = float(np.mean(labels))
        scored = ~np.isnan(inner)
        log_odds, labels = logit(inner[scored]), labels[scored]
        smaller_class = min(labels.sum(), len(labels) - labels.sum())
        if smaller_class == 0:
            return cls(cutoff=prevalence)
        precision = np.array([LOG_SLOPE_DEVIATION, INTERCEPT_DEVIATION]) ** -2

        def posterior(point: np.ndarray) -> tuple[float, np.ndarray]:
            scaled = np.exp(point[0]) * log_odds
            fitted = scaled + point[1]
            residual = sigmoid(fitted) - labels
            loss = case_losses(fitted, labels).sum() + precision @ point**2 / 2
            return loss, np.array([residual @ scaled, residual.sum()]) + precision * point

        log_slope, intercept = minimize(posterior, np.zeros(2), jac=True, method="L-BFGS-B").x
        calibration = cls(slope=np.exp(log_slope), intercept=intercept)
        scores = calibration.calibrate(inner[scored])
        observed = closest_cutoff(labels, scores)
        weight = smaller_class / (smaller_class + CUTOFF_PRIOR_CASES)
        bands = np.stack([_missed_below(scores[labels == 1]), -_missed_below(-scores[labels == 0])])
        return calibration.replace(cutoff=float(weight * observed + (1 - weight) * prevalence), bands=bands)


def _missed_below(scores: np.ndarray) -> np.ndarray:
    """For each target, a score that a new case of this class falls below with a chance of 1 - target at most.

    A new case is below the k-th lowest of n with a chance of k / (n + 1). Too few cases rule nothing out.
    """
    ranks = np.floor((len(scores) + 1) * (1 - TARGETS) + 1e-9).astype(int)
    return np.r_[-np.inf, np.sort(scores)][ranks]
