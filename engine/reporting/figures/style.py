"""One look for every figure: Okabe and Ito's colour-blind-safe palette, readable on light and dark."""

import html
from collections import defaultdict
from itertools import cycle
from typing import Any

import plotly.graph_objects as go

from engine.models.catalogue import models_for
from engine.tasks import TASKS

BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
GRAY = "#8A8F98"
PALE = "rgba(138, 143, 152, 0.22)"
CLASS_COLOURS = (BLUE, VERMILION, GREEN, PURPLE)
"""By label: the negative class is blue and the positive one vermilion."""
MODEL_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY)
DASHES = ("solid", "dash", "dashdot", "dot")


def text(words: object) -> str:
    """Users' text, safe from plotly's HTML and its `%{template}` fields."""
    return html.escape(str(words), quote=False).replace("%{", "%\N{ZERO WIDTH SPACE}{")


def model_line(name: str) -> dict[str, str]:
    """The same colour and dash for a model everywhere, by its title with any details in brackets after it."""
    return _LINES.get(name.partition(" (")[0], {"color": BLUE, "dash": "solid"})


def _lines() -> dict[str, dict[str, str]]:
    """No two are alike within a task. Its default is blue, its baselines gray, and close kin share a colour."""
    lines: dict[str, dict[str, str]] = {}
    for task in TASKS.values():
        kin = defaultdict(list)
        taken = {lines[entry.title]["color"] for entry in models_for(task.name) if entry.title in lines}
        for entry in (entry for entry in models_for(task.name) if entry.title not in lines):
            kin["" if entry.name in task.baselines else entry.name.split("-")[0]].append(entry.title)
        colours = cycle(colour for colour in MODEL_COLOURS if colour not in taken)
        for stem, titles in kin.items():
            colour = next(colours) if stem else GRAY
            for title, dash in zip(titles, cycle(DASHES)):
                lines[title] = {"color": colour, "dash": dash}
    return lines


_LINES = _lines()


def figure(x_title: str = "", y_title: str = "", height: int = 360, **layout: Any) -> go.Figure:
    """An empty figure with its legend above it."""
    drawn = go.Figure(
        layout={
            "template": "none",
            "height": height,
            "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
            "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
            "xaxis": {"title": text(x_title), "automargin": True, "zeroline": False},
            "yaxis": {"title": text(y_title), "automargin": True, "zeroline": False},
        }
    )
    return drawn.update_layout(**layout)


def guide(drawn: go.Figure, x: tuple[float, float], y: tuple[float, float]) -> None:
    """A dotted line to read the data against, such as chance or identity."""
    drawn.add_scatter(
        x=x,
        y=y,
        mode="lines",
        line={"color": GRAY, "dash": "dot", "width": 1},
        showlegend=False,
        hoverinfo="skip",
    )
