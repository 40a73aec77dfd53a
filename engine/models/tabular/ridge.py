"""Logistic regression with a ridge penalty that is chosen on left-out cases."""

import warnings
from collections.abc import Callable

import numpy as np

from engine.evaluation.log_odds import case_losses, logit
from engine.models.tabular.learners import Linear, probabilities
from engine.training.folds import pool_left_out

PENALTIES = 10 ** np.arange(2.5, -2.1, -0.5)
"""From strong to weak, so that each fit starts from the last. scikit-learn's `C` is the inverse."""


def fit_ridge(
    features: np.ndarray, labels: np.ndarray, left_out: np.ndarray, report: Callable[[float], None]
) -> tuple[list[Linear], float]:
    """A member for each row of `left_out`, and the penalty with the least loss on the cases left out."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    estimators = [LogisticRegression(warm_start=True, max_iter=300) for _ in left_out]
    path, losses = [], []
    for step, penalty in enumerate(PENALTIES):
        report(step / len(PENALTIES))
        members = []
        for estimator, out in zip(estimators, left_out, strict=True):
            estimator.C = 1 / penalty
            # A fit that stops early is judged like any other, by its loss on left-out cases.
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                members.append(Linear.export(estimator.fit(features[~out], labels[~out])))
        path.append(members)
        inner = pool_left_out(probabilities(members, features), left_out)
        losses.append(case_losses(logit(inner), labels).mean())
        if step - np.argmin(losses) == 2:
            break
    best = np.argmin(losses)
    return path[best], float(PENALTIES[best])
