"""The default for a table: logistic regression, extra trees and gradient boosting, averaged and calibrated.

The three err differently. A few hundred cases are too few to tune them, so the trees' settings follow the
table's size alone, and the weights leave equality only as far as the evidence goes.
"""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from engine.cases import Cases
from engine.evaluation.log_odds import case_losses, logit
from engine.explain.shapley import make_reference
from engine.models.base import Context, Protocol, Settings
from engine.models.tabular.classifiers import build
from engine.models.tabular.learners import Average, Forest, Linear, draw_seed, fitting, probabilities
from engine.models.tabular.model import PREPARATION, TabularModel
from engine.models.tabular.ridge import fit_ridge
from engine.training.decision import INTERCEPT_DEVIATION, LOG_SLOPE_DEVIATION, Decision
from engine.training.folds import INNER_FOLDS, member_splits, pool_left_out

EXTRA_TREES = {"max_features": 0.3, "min_samples_leaf": 2}
BOOSTING = {"learning_rate": 0.1, "max_features": "sqrt", "min_samples_leaf": 5, "subsample": 0.6}
LOG_WEIGHT_DEVIATION = 0.5
RIDGE_SHARE = 0.2
"""Of the time of a fit, roughly."""


class BlendSettings(Settings):
    members: int = Field(
        5, ge=INNER_FOLDS, le=100, description="Blends, each without a fifth of the training patients"
    )
    trees: int = Field(60, ge=1, le=1000, description="Extra trees in each member")


class Blend(TabularModel):
    full_sizes: ClassVar[Mapping[str, int]] = {"members": 20}

    settings: BlendSettings

    @classmethod
    def describe(cls, settings: BlendSettings, protocol: Protocol) -> str:
        return (
            f"{PREPARATION} Each of {settings.members} members averaged the probabilities of a ridge "
            f"logistic regression, {settings.trees} extremely randomised trees and "
            "gradient-boosted trees, fitted without a fifth of the training patients. The ridge penalty, the "
            "weights of the average, calibration and cut-off were chosen on those left-out patients."
        )

    @classmethod
    def fit(cls, cases: Cases, settings: BlendSettings, context: Context) -> Self:
        random = np.random.default_rng(context.seed)
        encoding = cls.fit_encoding(cases, settings)
        features, labels = encoding.transform(cases.variables), cases.labels
        left_out = member_splits(cases, settings.members, random)
        growth = _doublings(labels)
        extra, boosting = EXTRA_TREES | {"max_depth": 12 + 2 * growth}, BOOSTING | {"max_depth": 2 + growth}
        trios: list[tuple[Linear | Forest, ...]] = []
        with fitting():
            lines, _ = fit_ridge(features, labels, left_out, lambda done: context.report(RIDGE_SHARE * done))
            for line, out in zip(lines, left_out, strict=True):
                context.report(RIDGE_SHARE + (1 - RIDGE_SHARE) * len(trios) / settings.members)
                estimators = (
                    build("extra-trees", extra, settings.trees, draw_seed(random)),
                    build("gradient-boosting", boosting, 100 + 50 * growth, draw_seed(random)),
                )
                forests = [Forest.export(each.fit(features[~out], labels[~out])) for each in estimators]
                trios.append((line, *forests))
        scores = np.stack([probabilities(trio, features) for trio in trios], axis=1)
        inner = np.stack([pool_left_out(learner, left_out) for learner in scores])
        weights = _weigh(inner, labels)
        return cls(
            settings=settings,
            decision=Decision.fit(weights @ inner, labels),
            encoding=encoding,
            members=[Average(parts=trio, weights=weights) for trio in trios],
            reference=make_reference(features, encoding.owners, random),
        )


def _weigh(inner: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The weights with the least left-out loss under a normal prior at "equal", from (learners, cases).

    The loss is taken after a recalibration, so that a learner is not marked down for mere timidity.
    """
    from scipy.optimize import minimize
    from scipy.special import softmax

    deviations = np.array([LOG_SLOPE_DEVIATION, INTERCEPT_DEVIATION, *[LOG_WEIGHT_DEVIATION] * len(inner)])

    def posterior(point: np.ndarray) -> float:
        scores = Decision(slope=np.exp(point[0]), intercept=point[1]).calibrate(softmax(point[2:]) @ inner)
        return case_losses(logit(scores), labels).sum() + np.sum((point / deviations) ** 2) / 2

    return softmax(minimize(posterior, np.zeros(len(deviations)), method="L-BFGS-B").x[2:])


def _doublings(labels: np.ndarray) -> int:
    """How often the smaller class has doubled beyond 250 cases, up to four: trees grow with the evidence."""
    return int(np.clip(np.log2(np.bincount(labels).min() / 250), 0, 4))
