"""Rank tests of models over repeated splits (Demsar 2006), as the CADNet paper uses them.

`results` is shaped (repeats, models), and higher is better; a repeat with a missing result is left out.
Repeats reuse the same patients, so these tests show whether an order survives the choice of split, not
whether it holds for new patients. Each gives None with fewer than two models or two repeats.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np


@dataclass(frozen=True)
class Friedman:
    """Rank 1 is the best."""

    mean_ranks: np.ndarray
    statistic: float
    p_value: float


@dataclass(frozen=True)
class Nemenyi:
    """Two models differ at 5% when their mean ranks are further apart than `critical_difference`.

    `p_values` is shaped (models, models), and already allows for the number of pairs.
    """

    mean_ranks: np.ndarray
    critical_difference: float
    p_values: np.ndarray


def friedman(results: np.ndarray) -> Friedman | None:
    """Friedman's chi-square test that all models rank alike, corrected for ties. SciPy's refuses two models."""
    from scipy.stats import chi2, rankdata

    if (usable := _usable(results)) is None:
        return None
    ranks, models = rankdata(-usable, axis=1), usable.shape[1]
    centred = ranks - (models + 1) / 2
    statistic = (models - 1) * np.sum(centred.sum(axis=0) ** 2) / np.sum(centred**2) if centred.any() else 0.0
    return Friedman(ranks.mean(axis=0), float(statistic), float(chi2.sf(statistic, models - 1)))


def nemenyi(results: np.ndarray) -> Nemenyi | None:
    """Nemenyi's test of each pair, from the studentised range."""
    from scipy.stats import rankdata, studentized_range

    if (usable := _usable(results)) is None:
        return None
    repeats, models = usable.shape
    mean_ranks = rankdata(-usable, axis=1).mean(axis=0)
    error = np.sqrt(models * (models + 1) / (12 * repeats))
    p_values = studentized_range.sf(np.abs(mean_ranks[:, None] - mean_ranks) / error, models, np.inf)
    return Nemenyi(mean_ranks, float(studentized_range.ppf(0.95, models, np.inf) * error), p_values)


def wilcoxon(results: np.ndarray) -> np.ndarray | None:
    """Two-sided signed-rank p-values, shaped (models, models) and not adjusted. Ties are left out."""
    from scipy import stats

    if (usable := _usable(results)) is None:
        return None
    p_values = np.ones((usable.shape[1],) * 2)
    for first, second in combinations(range(usable.shape[1]), 2):
        differences = (usable[:, first] - usable[:, second]).round(10)
        if np.count_nonzero(differences) > 1:
            p_values[first, second] = p_values[second, first] = stats.wilcoxon(differences).pvalue
    return p_values


def _usable(results: np.ndarray) -> np.ndarray | None:
    """The complete repeats, rounded so that floating point breaks no tie."""
    complete = results[np.isfinite(results).all(axis=1)].round(12)
    return complete if min(complete.shape) >= 2 else None
