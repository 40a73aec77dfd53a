"""The DME paper's baselines: the response from the central thickness of each scan, and nothing else."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from engine.cases import Cases
from engine.errors import InputError
from engine.evaluation.log_odds import logit
from engine.models.base import Context, Explanation, Input, Model, Prediction, Preset, Protocol, Settings
from engine.models.images.deciding import fit_decision, pool_members, prediction
from engine.models.images.description import VOTE
from engine.models.images.views import Views
from engine.models.tabular.learners import Forest, Linear, draw_seed, fitting, probabilities
from engine.training.decision import Decision
from engine.training.folds import member_splits

UNIT_UM = 100.0
LEAF_SHARE = 0.05


class ThicknessSettings(Settings):
    learner: Literal["logistic", "trees"] = "logistic"
    members: int = Field(
        5, ge=1, le=100, description="Learners, each without a fifth of the training patients"
    )
    trees: int = Field(30, ge=1, le=1000, description="Extra trees in each learner, for thickness-trees")


class Thickness(Model):
    """`median_um` is that of the training scans. It stands in for a missing thickness."""

    inputs: ClassVar[tuple[Input, ...]] = ("images",)
    methods: ClassVar[tuple[str, ...]] = ("shapley",)
    quick_to_fit: ClassVar[bool] = True

    settings: ThicknessSettings
    median_um: float
    members: tuple[Linear | Forest, ...]

    @classmethod
    def preset(cls, preset: Preset, variant: Mapping[str, Any]) -> dict[str, Any]:
        return {"quick": {}, "full": {"folds": 10, "members": 20}, "paper": {"members": 1, "trees": 100}}[
            preset
        ]

    @classmethod
    def check(cls, cases: Cases, settings: ThicknessSettings) -> None:
        cases.check_two_classes()
        if np.isnan(Views(cases, retinal=True).images.thickness_um).all():
            raise InputError(
                "No scan has a thickness: import thickness_before_um, or masks with axial_spacing_um."
            )

    @classmethod
    def describe(cls, settings: ThicknessSettings, protocol: Protocol) -> str:
        learner = (
            "logistic regression with an L1 penalty" if settings.learner == "logistic" else "extra trees"
        )
        inner = " Each learner left out a fifth of the training patients, on whom calibration and cut-off were chosen."
        return (
            f"Each scan was classified from its central thickness before treatment by {learner}."
            f"{inner * (protocol == 'nested')} {VOTE}"
        )

    @classmethod
    def fit(cls, cases: Cases, settings: ThicknessSettings, context: Context) -> Self:
        cls.check(cases, settings)
        random, views = np.random.default_rng(context.seed), Views(cases, retinal=True)
        median_um = float(np.nanmedian(views.images.thickness_um))
        features, nested = _features(views, median_um), context.protocol == "nested"
        left_out = member_splits(cases, settings.members, random)[:, views.owners] & nested
        with fitting():
            members = [
                _learn(features[~out], views.labels[~out], settings, draw_seed(random)) for out in left_out
            ]
        decision = (
            fit_decision(views, pool_members(_both(members, features), left_out)) if nested else Decision()
        )
        return cls(settings=settings, decision=decision, median_um=median_um, members=members)

    def predict(self, cases: Cases, device: str = "cpu") -> Prediction:
        views = Views(cases, retinal=True)
        return prediction(
            views, _both(self.members, _features(views, self.median_um)).swapaxes(0, 1), self.decision
        )

    def explain(self, cases: Cases, method: str, device: str = "cpu") -> list[Explanation]:
        """With one variable, its Shapley value is the whole difference from an eye of median thickness."""
        baseline = float(self.decision.calibrate(probabilities(self.members, np.zeros((1, 1))).mean()))
        return [
            Explanation(
                method=method,
                output=score,
                baseline=baseline,
                variables={"thickness_before_um": score - baseline},
            )
            for score in self.predict(cases).scores[:, 1].tolist()
        ]


def _features(views: Views, median_um: float) -> np.ndarray:
    return np.nan_to_num(views.column(views.images.thickness_um) - median_um)[:, None] / UNIT_UM


def _both(members: Any, features: np.ndarray) -> np.ndarray:
    """Shaped (members, scans, classes)."""
    positive = probabilities(members, features)
    return np.stack([1 - positive, positive], axis=-1)


def _learn(
    features: np.ndarray, labels: np.ndarray, settings: ThicknessSettings, seed: int
) -> Linear | Forest:
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.linear_model import LogisticRegression

    if labels.min() == labels.max():
        smoothed = (labels.sum() + 1) / (len(labels) + 2)
        return Linear(columns=np.arange(1), weights=np.zeros(1), intercept=float(logit(smoothed)))
    if settings.learner == "logistic":
        return Linear.export(
            LogisticRegression(l1_ratio=1, solver="liblinear", random_state=seed).fit(features, labels)
        )
    trees = ExtraTreesClassifier(settings.trees, min_samples_leaf=LEAF_SHARE, random_state=seed)
    return Forest.export(trees.fit(features, labels))
