"""What the models of a table share: an encoding, an ensemble of learners, and Shapley values."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from engine.cases import Cases
from engine.errors import InputError
from engine.explain.shapley import ROUNDS, explain_by_shapley
from engine.models.base import Explanation, Input, Model, Prediction, Preset
from engine.models.tabular.encoding import Encoding
from engine.models.tabular.learners import Learner, probabilities

PREPARATION = (
    "Outliers were clipped, missing values were imputed by the median or mode and marked, and categories "
    "were one-hot encoded."
)
"""`fit_encoding`, in a methods paragraph."""


class TabularModel(Model):
    """Two classes. `reference` holds the made-up rows that a case is explained against."""

    inputs: ClassVar[tuple[Input, ...]] = ("variables",)
    methods: ClassVar[tuple[str, ...]] = ("shapley",)
    full_sizes: ClassVar[Mapping[str, int]] = {}
    """The settings that `full` and `paper` raise, beside the folds."""

    encoding: Encoding
    members: tuple[Learner, ...]
    reference: np.ndarray

    @classmethod
    def preset(cls, preset: Preset, variant: Mapping[str, Any]) -> dict[str, Any]:
        return {} if preset == "quick" else {"folds": 10, **cls.full_sizes}

    @classmethod
    def check(cls, cases: Cases, settings: Any) -> None:
        cases.check_two_classes()
        if not cases.variables:
            raise InputError("This model needs at least one variable, and none was chosen.")
        cls.fit_encoding(cases, settings)

    @classmethod
    def fit_encoding(cls, cases: Cases, settings: Any) -> Encoding:
        return Encoding.fit(cases.variables, mark_missing=True)

    @property
    def quantity(self) -> str:
        """What the score is, in the user's words."""
        return "probability"

    def pool(self, members: np.ndarray) -> np.ndarray:
        """The uncalibrated score, from probabilities shaped (members, cases)."""
        return members.mean(axis=0)

    def predict(self, cases: Cases, device: str = "cpu") -> Prediction:
        members = probabilities(self.members, self.encoding.transform(cases.variables))
        return self.decide(self.pool(members), members.T)

    def survey(self, cases: Cases) -> list[Explanation]:
        return self.explain(cases, "shapley", rounds=1)

    def explain(
        self, cases: Cases, method: str, device: str = "cpu", rounds: int = ROUNDS
    ) -> list[Explanation]:
        """`rounds=1` is noisier for each case, and as good for importance over a cohort."""
        return explain_by_shapley(
            lambda features: self.decision.calibrate(self.pool(probabilities(self.members, features))),
            self.encoding.transform(cases.variables),
            self.reference,
            self.encoding.owners,
            self.encoding.names,
            rounds=rounds,
            quantity=self.quantity,
        )
