"""The area under the ROC curve, with DeLong's (1988) variance summed by patient (Obuchowski 1997)."""

from dataclasses import dataclass

import numpy as np

from engine.evaluation.intervals import Estimate, Sample, Z, wilson

FEWEST_EXPECTED_ERRORS = 5
"""Below this the AUC is too skewed for a symmetric interval, as a proportion with few events is."""


@dataclass(frozen=True)
class Area:
    """An AUC and each patient's contribution to its error.

    The squares of `deviations` sum to the variance for fixed scores, and areas on the same cases can be
    subtracted or averaged through them. They are None when a class has only one patient.
    """

    value: float
    deviations: np.ndarray | None


def area(positive: np.ndarray, scores: np.ndarray, sample: Sample) -> Area | None:
    """None unless both classes are present. A tie counts as half."""
    if positive.all() or not positive.any():
        return None
    positives, negatives = scores[positive], scores[~positive]
    placements = (
        count_below(negatives, positives) / len(negatives),
        1 - count_below(positives, negatives) / len(positives),
    )
    value = float(placements[0].mean())
    deviations = np.zeros(sample.size)
    for placed, side in zip(placements, (sample.take(positive), sample.take(~positive)), strict=True):
        if (patients := side.patients) < 2:
            return Area(value, None)
        deviations += side.jackknifed(placed - value) / len(placed) * np.sqrt(patients / (patients - 1))
    return Area(value, deviations)


def auc_interval(found: Area, positive: np.ndarray, sample: Sample) -> Estimate:
    """DeLong's interval for fixed scores; Wilson's form of it near 0 or 1, and for cross-validated ones.

    Perfect separation and constant scores show no variance. There the largest variance that an AUC can have
    stands in: that of a proportion among the smaller class (Birnbaum and Klose 1957).
    """
    value = found.value
    if found.deviations is None:
        return Estimate(value)
    variance = float(found.deviations @ found.deviations)
    if variance < 1e-24:
        sides = (sample.take(rows).effective_cases(positive[rows]) for rows in (positive, ~positive))
        return wilson(value, min(sides))
    smaller_class = min(sample.take(rows).patients for rows in (positive, ~positive))
    if sample.inflation > 1 or smaller_class * min(value, 1 - value) < FEWEST_EXPECTED_ERRORS:
        return wilson(value, value * (1 - value) / (variance * sample.inflation))
    half = Z * variance**0.5
    return Estimate(value, max(value - half, 0.0), min(value + half, 1.0))


def count_below(others: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """How many of the others each score exceeds. A tie counts as half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / 2
