"""What several kinds of figure are made of."""

from collections.abc import Sequence
from itertools import cycle, islice, product

import plotly.graph_objects as go

from engine.evaluation.intervals import Estimate
from engine.reporting.figures.style import (
    BLUE,
    GREEN,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    figure,
    model_line,
    text,
)


def row_figure(x_title: str, names: Sequence[str]) -> go.Figure:
    """A figure with a row for each name, the first on top."""
    drawn = figure(x_title, height=100 + 26 * len(names), showlegend=False)
    labels = [text(name) for name in names]
    return drawn.update_yaxes(
        tickvals=list(range(len(names))), ticktext=labels, range=(len(names) - 0.4, -0.6), showgrid=False
    )


def error_bars(estimates: Sequence[Estimate], colour: str = BLUE) -> dict[str, object]:
    return {
        "array": [None if each.high is None else each.high - each.value for each in estimates],
        "arrayminus": [None if each.low is None else each.value - each.low for each in estimates],
        "width": 0,
        "thickness": 1.2,
        "color": colour,
    }


def distinct_lines(names: Sequence[str]) -> list[dict[str, str]]:
    """Each model's own line or, where two names would share one, lines in turn."""
    lines = [model_line(name) for name in names]
    if len({(line["color"], line.get("dash", "solid")) for line in lines}) == len(lines):
        return lines
    looks = product(("solid", "dash", "dot"), (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY))
    return [{"color": colour, "dash": dash} for dash, colour in islice(cycle(looks), len(names))]
