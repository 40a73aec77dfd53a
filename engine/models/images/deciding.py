"""From each member's probabilities for each view to a case's calibrated scores and class."""

import numpy as np

from engine.cases import UNLABELLED
from engine.evaluation.log_odds import mean_loss
from engine.models.base import Prediction
from engine.models.images.views import Views
from engine.training.decision import LOG_SLOPE_DEVIATION, Decision
from engine.training.folds import pool_left_out


def pool_members(probabilities: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """From (members, views, classes) to (views, classes), over the members that left each view out, or NaN."""
    return pool_left_out(probabilities, left_out[..., None])


def fit_decision(views: Views, inner: np.ndarray) -> Decision:
    """From `pool_members`. More than two classes get only a slope, which is the inverse of a temperature."""
    from scipy.optimize import minimize_scalar

    pooled, labels = views.pool(inner), views.cases.labels
    if pooled.shape[1] == 2:
        return Decision.fit(pooled[:, 1], labels)
    scored = np.sum(~np.isnan(pooled[:, 0]))

    def posterior(log_slope: float) -> float:
        loss = scored * mean_loss(_tempered(pooled, np.exp(log_slope)), labels)
        return loss + (log_slope / LOG_SLOPE_DEVIATION) ** 2 / 2

    return Decision(slope=np.exp(minimize_scalar(posterior, bounds=(-3, 3)).x))


def prediction(views: Views, probabilities: np.ndarray, decision: Decision) -> Prediction:
    """From probabilities shaped (views, members, classes)."""
    mean = probabilities.mean(axis=1)
    scores, predicted = _decide(views.pool(mean), decision)
    scan_scores, votes = _decide(mean, decision)
    return Prediction(
        scores=scores,
        predicted=predicted,
        members=views.pool(probabilities),
        cutoff=np.full(len(scores), decision.cutoff) if scores.shape[1] == 2 else None,
        assurance=decision.assurance(scores[:, 1]),
        scan_scores=views.by_scan(scan_scores),
        scan_votes=views.by_scan(votes, UNLABELLED),
    )


def _decide(probabilities: np.ndarray, decision: Decision) -> tuple[np.ndarray, np.ndarray]:
    if probabilities.shape[1] > 2:
        return _tempered(probabilities, decision.slope), probabilities.argmax(axis=1)
    score = decision.calibrate(probabilities[:, 1])
    return np.stack([1 - score, score], axis=1), (score >= decision.cutoff).astype(int)


def _tempered(probabilities: np.ndarray, slope: float) -> np.ndarray:
    powers = probabilities**slope
    return powers / powers.sum(axis=1, keepdims=True)
