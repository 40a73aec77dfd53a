"""One case's explanation, as a table and in words."""

from itertools import pairwise, product

import numpy as np
import polars as pl

from engine.cases import PROFILE_STEP_MM, Cases
from engine.models.base import Explanation
from engine.models.feature_vote.ballot import Ballot

METHOD_TITLES = {
    "saliency": "Saliency",
    "integrated-gradients": "Integrated gradients",
    "shapley": "Shapley values",
    "grad-cam": "Grad-CAM",
    "occlusion": "Occlusion",
}
_MEANINGS = {
    "saliency": "Each value is the rise in the score for each mm by which the radius there would be narrower.",
    "integrated-gradients": "The values share out the difference from the same vessel without its narrowings",
    "shapley": "The values share out the difference from a reference made from the training patients",
    "threshold": "The value is the distance from the cut-off",
}
_OF_PICTURES = {
    "integrated-gradients": "The values share out the difference from a healthier picture",
    "occlusion": "Each value is what is lost when that patch gives way to a healthier one.",
    "grad-cam": "The values are one layer's features times their gradients, and are only as fine as that layer.",
}
REGIONS = 8
"""Across and down a picture, in a table of attributions."""


def attribution_table(case: Cases, explanation: Explanation) -> pl.DataFrame:
    """A row for each point of the profile, or for each variable or region of a picture, the weightiest first."""
    if explanation.maps:
        return _regions(explanation.maps)
    if explanation.profile is not None:
        position_mm = (np.arange(len(explanation.profile)) * PROFILE_STEP_MM).round(1)
        return pl.DataFrame(
            {"position_mm": position_mm, "radius_mm": case.profiles[0], "attribution": explanation.profile}
        )
    values = {name: value_words(column[0]) for name, column in case.measurements.items()}
    values |= {each.name: value_words(each.values[0], each.unit) for each in case.variables}
    rows = [(name, values.get(name, ""), share) for name, share in explanation.variables.items()]
    return pl.DataFrame(
        sorted(rows, key=lambda row: -abs(row[2])), ["variable", "value", "attribution"], orient="row"
    )


def _regions(maps: tuple[np.ndarray, ...]) -> pl.DataFrame:
    """Edges are shares of the picture's width and height, from its top left corner."""
    rows = []
    for scan, whole in enumerate(maps, 1):
        down, across = (
            np.unique(np.linspace(0, side, REGIONS + 1).round().astype(int)) for side in whole.shape
        )
        for (top, bottom), (left, right) in product(pairwise(down), pairwise(across)):
            edges = np.round(
                np.array([left, right, top, bottom]) / np.repeat(whole.shape[::-1], 2), 3
            ).tolist()
            rows.append((scan, *edges, float(whole[top:bottom, left:right].sum())))
    columns = ["scan", "left", "right", "top", "bottom", "attribution"]
    return pl.DataFrame(sorted(rows, key=lambda row: -abs(row[-1])), columns, orient="row")


def ballot_table(ballot: Ballot) -> pl.DataFrame:
    """All that it takes to redo a feature vote by hand."""
    return pl.DataFrame(
        {
            "Feature": vote.name,
            "Value": value_words(vote.value, vote.unit, digits=6),
            "Votes positive when": vote.rule.text,
            "Vote": f"{vote.vote:g}",
            "Weight": f"{vote.weight:.3f}",
        }
        for vote in ballot.votes
    )


def explanation_words(explanation: Explanation, classes: tuple[str, ...]) -> str:
    meanings = _OF_PICTURES if explanation.maps else _MEANINGS
    meaning = meanings.get(explanation.method, "The values share out the difference from the baseline")
    if explanation.baseline is not None:
        meaning += f" ({explanation.baseline:.2f})."
    if explanation.profile is not None and explanation.variables:
        meaning += f" The patient's variables add {sum(explanation.variables.values()):+.2f}."
    side = f"Positive values speak for {classes[explanation.target]}."
    return f"The {explanation.quantity} is {explanation.output:.2f}. {meaning} {side}"


def value_words(value: float | str | None, unit: str = "", digits: int = 3) -> str:
    """
    >>> value_words(29.387755, "kg/m²"), value_words(123456.0), value_words(float("nan"))
    ('29.4 kg/m²', '123456', 'missing')
    """
    if isinstance(value, str) or value is None or np.isnan(value):
        return str(value) if isinstance(value, str) and value else "missing"
    number = (
        f"{value:.0f}"
        if abs(value) >= 1000
        else np.format_float_positional(value, digits, fractional=False, trim="-")
    )
    return f"{number}{unit}" if unit == "%" else f"{number} {unit}".strip()
