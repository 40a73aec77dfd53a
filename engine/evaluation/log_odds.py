"""Probabilities, their log-odds, and their loss. Not SciPy's, which scoring a case would then have to import."""

import numpy as np


def logit(probability: np.ndarray | float) -> np.ndarray:
    """Finite even at 0 and 1."""
    clipped = np.clip(np.asarray(probability, dtype=float), 1e-12, 1 - 1e-12)
    return np.log(clipped) - np.log1p(-clipped)


def sigmoid(log_odds: np.ndarray | float) -> np.ndarray:
    return np.exp(-np.logaddexp(0.0, -np.asarray(log_odds, dtype=float)))


def case_losses(log_odds: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The log-loss of each prediction between two classes. Cases are on the last axis.

    >>> np.exp(-case_losses(logit(np.array([0.8, 0.8])), np.array([1, 0]))).round(6)
    array([0.8, 0.2])
    """
    return np.logaddexp(0, log_odds) - labels * log_odds


def mean_loss(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """The log-loss of probabilities shaped (cases, classes), over the rows that are not NaN."""
    return float(-np.nanmean(np.log(probabilities[np.arange(len(labels)), labels].clip(1e-7))))
