"""Cohorts: the cases of a dataset that meet some conditions."""

import json
import re
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Self

import polars as pl

from engine.errors import InputError
from registry.readers import cells

MISSING = "?"
OPERATORS = (">=", "<=", "!=", "=", ">", "<")


@dataclass(frozen=True)
class Condition:
    """`=` and `!=` take several values, and `MISSING` among them. No other condition admits a missing value."""

    variable: str
    operator: str
    values: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.operator not in OPERATORS:
            raise InputError(
                f"A condition compares with one of {' '.join(OPERATORS)}, not {self.operator!r}."
            )

    @classmethod
    def parse(cls, text: str) -> Self:
        """
        >>> Condition.parse("vessel = LAD, RCA")
        Condition(variable='vessel', operator='=', values=('LAD', 'RCA'))
        """
        parts = re.fullmatch(r"\s*(.+?)\s*(>=|<=|!=|==?|>|<)\s*(\S.*)", text)
        if not parts:
            raise InputError(f"{text!r} is not a condition. Write it like age>=60 or vessel=LAD,RCA.")
        operator = parts[2].replace("==", "=")
        values = parts[3].split(",") if operator in ("=", "!=") else [parts[3]]
        return cls(parts[1], operator, tuple(value.strip() for value in values))

    @property
    def number(self) -> float | None:
        """The bound of a comparison."""
        return as_numbers(self.values)[0]

    def __str__(self) -> str:
        return f"{self.variable}{self.operator}{','.join(self.values)}"


@dataclass(frozen=True)
class Cohort:
    dataset: str
    conditions: tuple[Condition, ...] = ()
    name: str = ""

    @classmethod
    def from_json(cls, dataset: str, conditions: str, name: str) -> Self:
        items = json.loads(conditions)
        return cls(
            dataset, tuple(Condition(**item | {"values": tuple(item["values"])}) for item in items), name
        )

    def conditions_json(self) -> str:
        return json.dumps([asdict(condition) for condition in self.conditions])

    def conditions_on(self, name: str) -> list[Condition]:
        return [each for each in self.conditions if cells.plain(each.variable) == cells.plain(name)]

    def without(self, name: str) -> "Cohort":
        """With no condition on this variable, and so with no name."""
        own = self.conditions_on(name)
        return Cohort(self.dataset, tuple(each for each in self.conditions if each not in own))

    @property
    def title(self) -> str:
        return self.name or " and ".join(map(str, self.conditions)) or "all cases"


@lru_cache(maxsize=256)
def as_numbers(texts: tuple[str, ...]) -> pl.Series:
    """Cached, since a page reads the same few values for each of its queries."""
    return cells.to_numbers(pl.Series(texts, dtype=pl.String))
