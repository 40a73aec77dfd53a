"""How a cohort's cases are distributed over some variables, by label."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from engine.reporting.figures.cohort import bin_width
from registry.cohorts import Cohort
from registry.queries import tally, value_range
from registry.store import transaction
from registry.variables import Level, Variable

FFR_STEP = 0.01


@dataclass(frozen=True)
class Distribution:
    """Cases counted by value ("0") and label ("1"), for a number in bins `step` wide.

    `offered` is what `chosen` would be without the cohort's filter on this variable.
    """

    chosen: pl.DataFrame
    offered: pl.DataFrame
    step: float | None


def distributions(
    cohort: Cohort, level: Level, variables: Sequence[Variable], label: Variable | None
) -> dict[Variable, Distribution]:
    """From one joint tally, since finding a large cohort's cases takes longer than counting them."""
    labels = [label] if label else []
    with transaction():
        steps = {each: _step(cohort.dataset, each) for each in (*variables, *labels)}
        joint, found = tally(cohort, level, steps), {}
        for variable in variables:
            offered = chosen = _margin(joint, [variable, *labels], list(steps))
            if cohort.conditions_on(variable.name):
                own = {each: steps[each] for each in (variable, *labels)}
                offered = tally(cohort.without(variable.name), level, own)
                offered = _margin(offered, [variable, *labels], list(own))
            found[variable] = Distribution(chosen, offered, steps[variable])
    return found


def _step(dataset: str, variable: Variable) -> float | None:
    if variable.kind != "number":
        return None
    return FFR_STEP if variable.name == "ffr" else bin_width(*value_range(dataset, variable))


def _margin(joint: pl.DataFrame, kept: Sequence[Variable], counted: list[Variable]) -> pl.DataFrame:
    keys = [pl.nth(counted.index(each)).alias(str(place)) for place, each in enumerate(kept)]
    return joint.group_by(keys).agg(pl.col("cases").sum()).sort(pl.exclude("cases"))
