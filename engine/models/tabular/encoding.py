"""From variables to a matrix of finite features: clip, impute, scale and one-hot encode.

scikit-learn's transformers would have to be pickled with a model, and imported to score a case.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from engine.cases import Variable, pick
from engine.errors import InputError
from engine.values import Value

FENCE_INTERQUARTILE_RANGES = 3
"""Tukey's "far out"."""
MOST_LEVELS = 20
FEWEST_CASES = 2
"""For a level, or for being missing, to get a feature. Ids and free text get none and are not stored."""


class Number(Value):
    """Scaled by two deviations, so that one penalty suits numbers and 0/1 features alike (Gelman 2008)."""

    name: str
    marks_missing: bool
    median: float
    low: float
    high: float
    scale: float

    @classmethod
    def fit(cls, name: str, known: np.ndarray, marks_missing: bool) -> Self | None:
        lower, median, upper = np.quantile(known, [0.25, 0.5, 0.75])
        low, high = known.min(), known.max()
        if low == high and not marks_missing:
            return None
        if len(np.unique(known)) <= 2:
            scale = high - low or 1.0
        else:
            if reach := FENCE_INTERQUARTILE_RANGES * (upper - lower):
                low, high = max(low, lower - reach), min(high, upper + reach)
            scale = 2 * np.clip(known, low, high).std()
        return cls(name=name, marks_missing=marks_missing, median=median, low=low, high=high, scale=scale)

    @property
    def width(self) -> int:
        return 1

    def encode(self, known: np.ndarray) -> np.ndarray:
        return (np.clip(known, self.low, self.high)[:, None] - self.median) / self.scale

    def impute(self) -> np.ndarray:
        return np.zeros(1)


class Category(Value):
    """One feature a level; a rare or unseen level sets none. Of two levels, only the rarer has a feature."""

    name: str
    marks_missing: bool
    mode: str
    levels: tuple[str, ...]

    @classmethod
    def fit(cls, name: str, known: np.ndarray, marks_missing: bool) -> Self | None:
        found, counts = np.unique(known, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        common = found[order][counts[order] >= FEWEST_CASES][:MOST_LEVELS].tolist()
        levels = common[1:] if len(found) <= 2 else common
        if not levels and not marks_missing:
            return None
        return cls(name=name, marks_missing=marks_missing, mode=common[0] if common else "", levels=levels)

    @property
    def width(self) -> int:
        return len(self.levels)

    def encode(self, known: np.ndarray) -> np.ndarray:
        return known[:, None] == np.array(self.levels, dtype=str)

    def impute(self) -> np.ndarray:
        return self.encode(np.array([self.mode]))


class Encoding(Value):
    """What the training cases taught about each variable.

    Attributes:
        names: Every variable that was offered.
        columns: Those that are read. A constant or id-like variable is not.
        dropped: Those left out for their share of missing values.
    """

    names: tuple[str, ...]
    columns: tuple[Number | Category, ...]
    dropped: tuple[str, ...]

    @classmethod
    def fit(
        cls, variables: Sequence[Variable], most_missing: float = 1.0, mark_missing: bool = False
    ) -> Self:
        """Drop variables missing in over `most_missing` of cases. `mark_missing` adds a 0/1 feature."""
        columns, dropped = [], []
        for variable in variables:
            missing = variable.missing
            if missing.all() or missing.mean() > most_missing:
                dropped.append(variable.name)
                continue
            kind = Number if variable.kind == "number" else Category
            marks_missing = bool(mark_missing and missing.sum() >= FEWEST_CASES)
            if column := kind.fit(variable.name, variable.values[~missing], marks_missing):
                columns.append(column)
        if not columns:
            raise InputError(
                "No variable can be used: each is constant, different for every case or too often missing."
            )
        return cls(names=[variable.name for variable in variables], columns=columns, dropped=dropped)

    @property
    def owners(self) -> np.ndarray:
        """For each feature, the position in `names` of the variable it comes from."""
        positions = [self.names.index(column.name) for column in self.columns]
        return np.repeat(positions, [column.width + column.marks_missing for column in self.columns])

    def transform(self, variables: Sequence[Variable]) -> np.ndarray:
        """Features shaped (cases, features). Variables are matched by name."""
        given = pick(variables, [column.name for column in self.columns])
        blocks: list[np.ndarray] = []
        for column, variable in zip(self.columns, given, strict=True):
            variable.check_kind("number" if isinstance(column, Number) else "category")
            missing = variable.missing
            block = np.empty((len(missing), column.width))
            block[missing] = column.impute()
            if not missing.all():
                block[~missing] = column.encode(variable.values[~missing])
            blocks += [block, missing[:, None]] if column.marks_missing else [block]
        return np.hstack(blocks)
