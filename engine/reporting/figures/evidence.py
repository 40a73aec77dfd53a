"""Calibration, usefulness, agreement, and the analyses that retrain."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from engine.evaluation.calibration import CalibrationBin
from engine.evaluation.intervals import Estimate
from engine.evaluation.regression import BlandAltman
from engine.evaluation.usefulness import NetBenefit, PrecisionRecall
from engine.reporting.figures.cohort import bin_width
from engine.reporting.figures.parts import error_bars, row_figure
from engine.reporting.figures.style import (
    BLUE,
    GRAY,
    PALE,
    VERMILION,
    figure,
    guide,
    model_line,
    text,
)

_UNIT = (-0.01, 1.01)


def calibration_plot(bins: Sequence[CalibrationBin]) -> go.Figure:
    drawn = figure("Predicted risk", "Share found positive", showlegend=False)
    guide(drawn, (0, 1), (0, 1))
    drawn.add_scatter(
        x=[each.risk for each in bins],
        y=[each.observed.value for each in bins],
        error_y=error_bars([each.observed for each in bins]),
        mode="lines+markers",
        line={"color": BLUE, "width": 1.5},
        marker={"color": BLUE, "size": 8},
        customdata=[each.cases for each in bins],
        hovertemplate="%{customdata} cases: risk %{x:.0%}, positive %{y:.0%}<extra></extra>",
    )
    return drawn.update_xaxes(range=_UNIT, tickformat=".0%").update_yaxes(range=_UNIT, tickformat=".0%")


def decision_curve(benefits: Mapping[str, NetBenefit]) -> go.Figure:
    """The first model in bold."""
    drawn = figure("Risk at which one would act", "Net benefit")
    for place, (model, each) in enumerate(benefits.items()):
        line = model_line(model) | {"width": 1.2 if place else 3}
        drawn.add_scatter(x=each.thresholds, y=each.model, mode="lines", name=text(model), line=line)
    first = next(iter(benefits.values()))
    for name, values, dash in (("Act on all", first.treat_all, "dash"), ("On none", first.treat_none, "dot")):
        line = {"color": GRAY, "dash": dash, "width": 1.2}
        drawn.add_scatter(x=first.thresholds, y=values, mode="lines", name=name, line=line)
    top = max(float(first.treat_all[0]), 0.05)
    return drawn.update_xaxes(range=(0, 1), tickformat=".0%").update_yaxes(range=(-top / 6, top * 1.08))


def precision_recall_plot(curve: PrecisionRecall) -> go.Figure:
    drawn = figure("Sensitivity (recall)", "PPV (precision)", showlegend=False)
    guide(drawn, (0, 1), (curve.prevalence,) * 2)
    drawn.add_scatter(
        x=np.r_[0, np.repeat(curve.recall, 2)[:-1]],
        y=np.repeat(curve.precision, 2),
        mode="lines",
        line={"color": BLUE, "width": 2},
        hovertemplate="sensitivity %{x:.0%}, PPV %{y:.0%}<extra></extra>",
    )
    return drawn.update_xaxes(range=_UNIT, tickformat=".0%").update_yaxes(range=_UNIT, tickformat=".0%")


def bland_altman_plot(agreement: BlandAltman) -> go.Figure:
    drawn = figure("Mean of measured and predicted FFR", "Predicted minus measured FFR", 400)
    drawn.add_scatter(
        x=agreement.means,
        y=agreement.differences,
        mode="markers",
        marker={"color": BLUE, "opacity": 0.7},
        showlegend=False,
        hovertemplate="mean %{x:.2f}, difference %{y:+.2f}<extra></extra>",
    )
    ends = [agreement.means.min() - 0.01, agreement.means.max() + 0.01]
    low, high = agreement.lower_limit, agreement.upper_limit
    for name, heights, dash in (
        ("Bias", [agreement.bias.value] * 2, "solid"),
        ("95% limits of agreement", [low, low, None, high, high], "dash"),
    ):
        line = {"color": VERMILION, "dash": dash, "width": 1.5}
        drawn.add_scatter(
            x=[*ends, None, *ends][: len(heights)], y=heights, mode="lines", name=name, line=line
        )
    return drawn


def permutation_plot(observed: float, shuffled: Sequence[float]) -> go.Figure:
    counts, edges = np.histogram(shuffled, np.linspace(0, 1, 51))
    drawn = figure("AUC", "Shuffles", 300)
    drawn.add_bar(x=edges[:-1] + 0.01, y=counts, width=0.018, name="Shuffled labels", marker_color=GRAY)
    line = {"color": VERMILION, "width": 3}
    drawn.add_scatter(x=[observed] * 2, y=[0, counts.max()], mode="lines", name="True labels", line=line)
    return drawn.update_xaxes(range=(min(0.2, observed - 0.05, min(shuffled) - 0.05), 1.01))


def learning_plot(patients: Sequence[float], metrics: Mapping[str, Sequence[Estimate]]) -> go.Figure:
    drawn = figure("Patients", "Held-out result")
    for (name, points), colour in zip(metrics.items(), (BLUE, VERMILION), strict=True):
        drawn.add_scatter(
            x=patients,
            y=[each.value for each in points],
            error_y=error_bars(points, colour),
            mode="lines+markers",
            name=name,
            line={"color": colour},
            marker={"color": colour},
            hovertemplate="%{x:.0f} patients: %{y:.3f}",
        )
    return drawn


def differences_plot(differences: Mapping[str, Estimate]) -> go.Figure:
    count = len(differences)
    drawn = row_figure("Difference in AUC with its 95% interval", list(differences))
    guide(drawn, (0, 0), (-0.6, count - 0.4))
    drawn.add_scatter(
        x=[each.value for each in differences.values()],
        y=list(range(count)),
        error_x=error_bars(list(differences.values())),
        mode="markers",
        marker={"color": BLUE, "size": 9, "symbol": "square"},
        hovertemplate="%{x:+.3f}<extra></extra>",
    )
    return drawn


def change_histogram(changes: np.ndarray, unit: str, line: float) -> go.Figure:
    """Bins include their upper edge, and one ends at the `line`."""
    width = bin_width(changes.min(), changes.max())
    edges, counts = np.unique(np.ceil(((changes - line) / width).round(9)), return_counts=True)
    drawn = figure(f"Change in central thickness ({unit})", "Scans", 320, showlegend=False)
    drawn.add_bar(
        x=line + (edges - 0.5) * width,
        y=counts,
        width=0.92 * width,
        marker_color=BLUE,
        hovertext=[f"over {top - width:zg} to {top:zg}" for top in line + edges * width],
        hovertemplate="%{hovertext}: %{y} scans<extra></extra>",
    )
    drawn.add_scatter(
        x=[line] * 2, y=[0, 1.08 * counts.max()], mode="lines", line={"color": VERMILION}, hoverinfo="skip"
    )
    return drawn


def flow_diagram(steps: Sequence[tuple[str, str]]) -> go.Figure:
    """Boxes from top to bottom, each with what is left out on the way to the next, if anything is."""
    drawn = figure(height=40 + 100 * len(steps), showlegend=False)

    def box(words: str, left: float, right: float, middle: float) -> None:
        drawn.add_scatter(
            x=[left, right, right, left, left],
            y=[middle + side * 0.24 for side in (-1, -1, 1, 1, -1)],
            mode="lines",
            fill="toself",
            fillcolor=PALE,
            line={"color": GRAY, "width": 1},
        )
        drawn.add_scatter(x=[(left + right) / 2], y=[middle], mode="text", text=[words])

    link = {"mode": "lines", "line": {"color": GRAY, "width": 1.5}}
    for place, (kept, left_out) in enumerate(steps):
        box("<br>".join(map(text, kept.splitlines())), 0, 0.56, place)
        if place + 1 < len(steps):
            drawn.add_scatter(x=[0.28, 0.28], y=[place + 0.24, place + 0.76], **link)
        if left_out:
            drawn.add_scatter(x=[0.28, 0.6], y=[place + 0.5] * 2, **link)
            box(text(left_out), 0.6, 1, place + 0.5)
    drawn.update_traces(hoverinfo="skip").update_xaxes(visible=False, range=_UNIT)
    return drawn.update_yaxes(visible=False, range=(len(steps) - 0.7, -0.3))
