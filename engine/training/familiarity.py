"""What a model remembers of its training data without keeping any case: its ranges, and hashes of who was in it."""

from typing import Literal, Self

import numpy as np

from engine.cases import Cases, Variable
from engine.training.recognition import (
    are_distinctive,
    case_marks,
    found_among,
    lumen_variables,
    nearly_among,
    picture_marks,
)
from engine.values import Value

MARGIN = 0.25
"""A usual number lies within the training data's 1st to 99th percentile, widened by this share of that range."""
FAR_MORE = 0.3
"""By this share of the cases, a variable is missing or unusual far more often than in training."""


class Usual(Value):
    name: str
    kind: Literal["number", "category"]
    missing: float
    limits: tuple[float, float] = (-np.inf, np.inf)
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, variable: Variable, patient_ids: np.ndarray) -> Self:
        usual = cls(name=variable.name, kind=variable.kind, missing=variable.missing.mean())
        values = variable.values[~variable.missing]
        if variable.kind == "category":
            held = set(zip(values.tolist(), patient_ids[~variable.missing].tolist(), strict=True))
            levels, counts = np.unique([level for level, _ in held], return_counts=True)
            return usual.replace(
                levels=tuple(levels[counts > 1].tolist())
            )  # Else it would tell of one patient.
        if not len(values):
            return usual
        low, high = np.percentile(values, [1, 99]).tolist()
        return usual.replace(limits=(low - MARGIN * (high - low), high + MARGIN * (high - low)))

    def unusual(self, variable: Variable) -> np.ndarray:
        if self.kind == "category":
            return ~variable.missing & ~np.isin(variable.values, self.levels)
        return (variable.values < self.limits[0]) | (variable.values > self.limits[1])


class Familiarity(Value):
    """`marks` are hashes that recognise a training patient, by their dataset and id or by their inputs.

    Inputs are hashed only when they are `distinctive`: few and coarse ones would match strangers, and could be
    guessed back from their hashes.
    """

    variables: tuple[Usual, ...]
    lumen: tuple[Usual, ...]
    distinctive: bool
    marks: np.ndarray

    @classmethod
    def of(cls, cases: Cases, dataset_identity: str) -> Self:
        by_dataset, _, by_inputs = case_marks(cases, dataset_identity)
        distinctive = are_distinctive(cases)
        return cls(
            variables=tuple(Usual.of(each, cases.patient_ids) for each in cases.variables),
            lumen=tuple(Usual.of(each, cases.patient_ids) for each in lumen_variables(cases)),
            distinctive=distinctive,
            marks=np.unique(
                np.r_[by_dataset, by_inputs[: len(cases) * distinctive], picture_marks(cases)[1]]
            ),
        )

    def trained_on(self, cases: Cases, dataset_identity: str, training: Cases | None = None) -> np.ndarray:
        """Which cases are of a training patient. An id alone never says so: two hospitals both have a patient 7.

        Where the `training` cases are at hand, they are also compared on just the variables of `cases`, a few of
        which may differ.
        """
        recognised = np.isin(case_marks(cases, dataset_identity), self.marks).any(axis=0)
        owners, pictures = picture_marks(cases)
        recognised |= np.isin(np.arange(len(cases)), owners[np.isin(pictures, self.marks)])
        if training is not None:
            recognised |= found_among(cases, training)
            recognised[~recognised] = nearly_among(cases.take(~recognised), training)
        return np.isin(cases.patient_ids, cases.patient_ids[recognised])

    def unusual(self, cases: Cases) -> dict[str, np.ndarray]:
        """For each variable and lumen measurement, the cases whose value is unlike any in training."""
        given = {each.name: each for each in (*cases.variables, *lumen_variables(cases))}
        return {
            usual.name: usual.unusual(given[usual.name])
            for usual in (*self.variables, *self.lumen)
            if usual.name in given
        }

    def far_more_missing(self, cases: Cases) -> dict[str, tuple[float, float]]:
        """For each such variable, the shares missing here and in training."""
        pairs = zip(cases.variables, self.variables, strict=True)
        shares = {usual.name: (float(variable.missing.mean()), usual.missing) for variable, usual in pairs}
        return {name: (here, there) for name, (here, there) in shares.items() if here - there >= FAR_MORE}
