"""What the models of a run relied on."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
import polars as pl

from engine.evaluation.predictions import HeldOut
from engine.models.feature_vote.ranking import Correlation, Ranked
from engine.reporting.figures.parts import row_figure
from engine.reporting.figures.style import BLUE, GRAY, GREEN, ORANGE, PURPLE, VERMILION, figure, guide, text
from engine.reporting.importance import Importance

MOST_VARIABLES = 15
_LOW_TO_HIGH = [BLUE, "#C9CCD1", VERMILION]
_METHOD_COLOURS = {"M1": BLUE, "M2": ORANGE, "M3": GREEN, "probabilities": PURPLE, "forest": BLUE}


def importance_bars(found: Sequence[Importance]) -> go.Figure:
    shown = found[:MOST_VARIABLES]
    drawn = row_figure("Mean absolute Shapley value", [each.variable.name for each in shown])
    directions = [f" score rises when {text(each.raised_by)}" if each.raised_by else "" for each in shown]
    drawn.add_bar(
        x=[each.size for each in shown],
        y=list(range(len(shown))),
        orientation="h",
        marker_color=BLUE,
        text=directions,
        textposition="outside",
        cliponaxis=False,
        hovertemplate="%{x:.3f}<extra></extra>",
    )
    return drawn.update_xaxes(range=(0, 1.7 * shown[0].size))


def attribution_swarm(found: Sequence[Importance]) -> go.Figure:
    """A dot a case and variable, coloured by the variable's value."""
    shown = found[:MOST_VARIABLES]
    drawn = row_figure("Shapley value", [each.variable.name for each in shown])
    x, levels = (
        np.concatenate([getattr(each, name) for each in shown]) for name in ("attributions", "levels")
    )
    y = np.repeat(np.arange(len(shown)), len(x) // len(shown)) + np.random.default_rng(0).uniform(
        -0.3, 0.3, len(x)
    )
    scale = {"tickvals": (0, 1), "ticktext": ("low, or no", "high, or yes"), "thickness": 10, "len": 0.5}
    marker = {
        "color": np.nan_to_num(levels, nan=0.5),
        "colorscale": _LOW_TO_HIGH,
        "cmin": 0,
        "cmax": 1,
        "size": 4,
        "colorbar": scale,
    }
    drawn.add_scatter(x=x, y=y, mode="markers", marker=marker, hoverinfo="skip")
    guide(drawn, (0, 0), (-0.5, len(shown) - 0.5))
    return drawn


def selection_bars(selection: pl.DataFrame) -> go.Figure:
    shown = selection.head(2 * MOST_VARIABLES)
    drawn = row_figure("Share of members that selected it", shown["variable"].to_list())
    drawn.add_bar(
        x=shown["selected"].to_list(),
        y=list(range(len(shown))),
        orientation="h",
        marker_color=BLUE,
        hovertemplate="%{x:.0%}<extra></extra>",
    )
    return drawn.update_xaxes(range=(0, 1), tickformat=".0%")


def learner_title(name: str) -> str:
    """
    >>> [learner_title(name) for name in ("svm-rbf", "forest-50", "naive-bayes")]
    ['RBF SVM', 'forest of 50 trees', 'naive Bayes']
    """
    match name.split("-"):
        case ["svm", kernel]:
            return f"{kernel.replace('rbf', 'RBF')} SVM"
        case ["forest", trees]:
            return f"forest of {trees} trees"
    return {"naive-bayes": "naive Bayes", "adaboost": "AdaBoost"}.get(name, name.replace("-", " "))


def ranking_boxes(ranking: Sequence[Ranked], voters: int) -> go.Figure:
    """Each feature's best learner over the ranking folds. The top ones are in colour."""
    top = [each.name for each in ranking if each.status == "kept"][:voters]
    names = [
        f"{each.name} ({learner_title(each.learner) if each.status == 'kept' else each.status})"
        for each in ranking
    ]
    drawn = row_figure("Accuracy of its best learner in each ranking fold", names)
    for place, each in enumerate(ranking):
        colour = BLUE if each.name in top else GRAY
        drawn.add_box(
            x=each.fold_accuracies,
            y0=place,
            orientation="h",
            marker_color=colour,
            boxmean=True,
            line_width=1.3,
            hoverinfo="x",
        )
    return drawn.update_xaxes(tickformat=".0%")


def correlation_matrix(correlation: Correlation) -> go.Figure:
    names = [text(name) for name in correlation.names]
    drawn = figure(height=220 + 20 * len(names))
    drawn.add_heatmap(
        z=correlation.matrix,
        x=names,
        y=names,
        zmin=-1,
        zmax=1,
        colorscale=_LOW_TO_HIGH,
        xgap=1,
        ygap=1,
        colorbar={"title": "r", "thickness": 10},
        hovertemplate="%{x} and %{y}: %{z:.2f}<extra></extra>",
    )
    return drawn.update_xaxes(dtick=1, tickangle=-45, showgrid=False).update_yaxes(
        dtick=1, autorange="reversed", showgrid=False
    )


def variant_title(method: str, voting: str) -> str:
    return f"{method}, {voting}" if voting else method


def accuracy_by_size(variants: Mapping[tuple[int, str, str], HeldOut]) -> go.Figure:
    drawn = figure("Number of top features", "Held-out accuracy", 420)
    for method, voting in dict.fromkeys(key[1:] for key in variants):
        line = {
            size: np.mean(each.predicted == each.labels)
            for (size, *way), each in variants.items()
            if way == [method, voting]
        }
        drawn.add_scatter(
            x=list(line),
            y=list(line.values()),
            name=variant_title(method, voting),
            mode="lines+markers",
            line=variant_line(method, voting),
        )
    return drawn.update_xaxes(dtick=1).update_yaxes(tickformat=".0%")


def variant_line(method: str, voting: str) -> dict[str, str]:
    return {"color": _METHOD_COLOURS[method], "dash": "dot" if voting == "simple" else "solid"}
