"""How much each variable moved the scores of a cohort, and which way (the CAD paper's Figures 4 and 5)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from engine.cases import Variable
from engine.models.base import Explanation

CLEAR_CORRELATION = 0.3


@dataclass(frozen=True)
class Importance:
    variable: Variable
    attributions: np.ndarray

    @property
    def size(self) -> float:
        return float(np.abs(self.attributions).mean())

    @property
    def levels(self) -> np.ndarray:
        """Each case's value from 0 (lowest) to 1 (highest), by rank; NaN where it is missing."""
        known = ~self.variable.missing
        _, which, counts = np.unique(self.variable.values[known], return_inverse=True, return_counts=True)
        middles = np.cumsum(counts) - counts / 2
        levels = np.full(len(known), np.nan)
        levels[known] = ((middles - middles[:1]) / (np.ptp(middles) if len(middles) > 1 else 1))[which]
        return levels

    @property
    def raised_by(self) -> str:
        """Which values raise the score: "higher", "lower", a category, or "" when there is no clear direction."""
        known = ~self.variable.missing
        values, attributions = self.variable.values[known], self.attributions[known]
        if len(np.unique(values)) < 2 or not np.ptp(attributions):
            return ""
        if self.variable.kind == "category":
            return str(max(np.unique(values), key=lambda level: attributions[values == level].mean()))
        correlation = np.corrcoef(self.levels[known], attributions)[0, 1]
        return "" if abs(correlation) < CLEAR_CORRELATION else "higher" if correlation > 0 else "lower"


def importances(variables: Sequence[Variable], explanations: Sequence[Explanation]) -> list[Importance]:
    """The weightiest first."""
    found = [
        Importance(each, np.array([own.variables.get(each.name, 0.0) for own in explanations]))
        for each in variables
    ]
    return sorted(found, key=lambda each: -each.size)


def importance_table(found: Sequence[Importance]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "Variable": each.variable.name,
            "Mean absolute Shapley value": round(each.size, 4),
            "Score rises when": each.raised_by,
        }
        for each in found
    )
