"""The search of a model's grid of settings. The caller decides which cases a candidate is judged on."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from engine.models.base import Settings

SEARCH_FOLDS = 3
Grid = Mapping[str, Sequence[Any]]
Report = Callable[..., None]
Tried = dict[str, dict[str, dict[str, float]]]
"""By setting and then by value, as text, what was measured of that candidate."""


def search(
    settings: Settings,
    grid: Grid,
    measure: Callable[[Settings, Report], dict[str, float]],
    cost: Callable[[dict[str, float]], float],
    report: Report,
) -> tuple[Settings, Tried]:
    """The cheapest settings found by trying each setting's values in turn, keeping the best so far.

    Five settings of three values take 11 candidates this way, and 243 in every combination. A tie keeps the
    earlier value, and a value outside a setting's limits is passed over. One setting's candidates differ in
    nothing else.
    """
    best, tried = settings.replace(search=False), {}
    steps = 1 + sum(value != getattr(settings, name) for name, values in grid.items() for value in values)
    reports = (part_of(report, done, steps) for done in range(steps))
    of_best = measure(best, next(reports))
    for name, values in grid.items():
        found = {(start := getattr(settings, name)): of_best}
        for value in (value for value in values if value != start):
            own = next(reports)
            try:
                candidate = type(best)(**dict(best) | {name: value})
            except ValidationError:
                continue
            found[value] = measure(candidate, own)
            if cost(found[value]) < cost(of_best):
                best, of_best = candidate, found[value]
        tried[name] = {str(value): found[value] for value in (*values, start) if value in found}
    return best, tried


def as_numbers(tried: Tried) -> dict[str, float]:
    """For a `Report`, which carries only named numbers.

    >>> as_numbers({"dense": {"8-8": {"auc": 0.7}}})
    {'dense=8-8 auc': 0.7}
    """
    return {
        f"{name}={value} {measure}": number
        for name, values in tried.items()
        for value, found in values.items()
        for measure, number in found.items()
    }


def from_numbers(numbers: Mapping[str, float]) -> Tried:
    """Undoes `as_numbers`, and passes over any other name."""
    tried: Tried = {}
    for key, number in numbers.items():
        if parts := re.fullmatch(r"(\w+)=(.*) (\w+)", key):
            tried.setdefault(parts[1], {}).setdefault(parts[2], {})[parts[3]] = number
    return tried


def part_of(report: Report, before: float, whole: float, size: float = 1) -> Report:
    """Reports a part's progress as that of the whole, without its losses."""
    return lambda done, **losses: report((before + size * done) / whole)


def stage_of(report: Report, start: float, end: float) -> Report:
    """Reports a stage's progress as that of the whole, with its losses."""
    return lambda done, **losses: report(start + (end - start) * done, **losses)
