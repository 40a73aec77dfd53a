"""What several kinds of figure are made of."""

import textwrap
from collections.abc import Sequence
from itertools import cycle, product

import plotly.graph_objects as go

from engine.evaluation.intervals import Estimate
from engine.reporting.figures.style import (
    BLUE,
    DASHES,
    MODEL_COLOURS,
    figure,
    model_line,
    text,
)


def wrapped(words: str, letters: int) -> str:
    """Users' text on lines of about so many letters."""
    return "<br>".join(map(text, textwrap.wrap(words, letters)))


def row_figure(x_title: str, names: Sequence[str]) -> go.Figure:
    """A figure with a row for each name, the first on top."""
    labels = [wrapped(name, 60) for name in names]
    breaks = max((label.count("<br>") for label in labels), default=0)
    drawn = figure(x_title, height=100 + (26 + 14 * breaks) * len(names), showlegend=False)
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
    """Each model's own line. A second run of one model takes the first line that is free."""
    own = [model_line(name) for name in names]
    looks = [{"color": colour, "dash": dash} for dash, colour in product(DASHES, MODEL_COLOURS)]
    free = cycle([line for line in looks if line not in own])
    return [next(free) if line in own[:place] else line for place, line in enumerate(own)]
