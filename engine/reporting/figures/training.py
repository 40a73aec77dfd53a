"""How networks trained: curves by epoch, and their accuracy and loss side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from engine.reporting.figures.parts import wrapped
from engine.reporting.figures.style import BLUE, GREEN, ORANGE, SKY, VERMILION, figure
from engine.training.measures import Curves

_PATIENTS = {
    "": ("Training", BLUE),
    "inner_": ("Validation (left out within the fold)", VERMILION),
    "held_out_": ("Held out", GREEN),
}
_AXES = {"loss": "Loss", "accuracy": "Accuracy", "precision": "Precision (PPV) by scan"}
_BARS = {
    "validation_accuracy": SKY,
    "accuracy": BLUE,
    "auc": GREEN,
    "validation_loss": ORANGE,
    "test_loss": VERMILION,
}
_LETTERS_ACROSS = 84


def epoch_curves(fits: Sequence[Curves], measure: str) -> go.Figure:
    """A thin line a fit and in bold the mean of those that have come furthest, for each set of patients."""
    drawn = figure("Epoch", _AXES[measure], 320)
    for prefix, (name, colour) in _PATIENTS.items():
        if not (lines := [each[prefix + measure] for each in fits if prefix + measure in each]):
            continue
        if len(lines) > 1:
            drawn.add_scatter(
                x=[epoch for line in lines for epoch in (*range(1, len(line) + 1), None)],
                y=[value for line in lines for value in (*line, None)],
                mode="lines",
                line={"color": colour, "width": 1},
                opacity=0.45,
                showlegend=False,
                hoverinfo="skip",
            )
        furthest = max(map(len, lines))
        mean = (
            np.ma.masked_invalid([line for line in lines if len(line) == furthest])
            .mean(axis=0)
            .filled(np.nan)
        )
        drawn.add_scatter(
            x=np.arange(1, len(mean) + 1),
            y=mean,
            mode="lines+markers" if len(mean) < 20 else "lines",
            name=name,
            line={"color": colour, "width": 2.5},
            marker={"color": colour},
            showlegend=True,
        )
    epochs = max((len(curve) for each in fits for curve in each.values()), default=0)
    if epochs < 10:
        drawn.update_xaxes(tickvals=(ticks := list(range(1, epochs + 1))), ticktext=list(map(str, ticks)))
    return drawn if measure == "loss" else drawn.update_yaxes(range=(-0.02, 1.02), tickformat=".0%")


def measure_bars(
    x_title: str, groups: Mapping[str, Mapping[str, float]], titles: Mapping[str, str]
) -> go.Figure:
    """A group of bars for each name, with a bar for each of its measures."""
    drawn = figure(x_title, "Accuracy and AUC (0 to 1); cross-entropy loss", 380, barmode="overlay")
    shown = [measure for measure in _BARS if any(measure in found for found in groups.values())]
    width = 0.8 / len(shown)
    for place, measure in enumerate(shown):
        drawn.add_bar(
            x=np.arange(len(groups)) - 0.4 + (place + 0.5) * width,
            y=[found.get(measure) for found in groups.values()],
            width=0.92 * width,
            name=titles[measure],
            marker_color=_BARS[measure],
            hovertemplate="%{y:.3f}",
        )
    letters = max(_LETTERS_ACROSS // len(groups), 10)
    names = [wrapped(name, letters) for name in groups]
    return drawn.update_xaxes(tickvals=list(range(len(names))), ticktext=names, showgrid=False)
