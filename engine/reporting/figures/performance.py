"""How well held-out predictions match the labels."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from engine.evaluation.metrics import against_rest, confusion, pooled_auc
from engine.evaluation.predictions import HeldOut
from engine.evaluation.roc import roc_curve
from engine.evaluation.subgroups import Subgroup
from engine.reporting.figures.parts import distinct_lines, error_bars, row_figure, wrapped
from engine.reporting.figures.style import BLUE, CLASS_COLOURS, GRAY, PALE, figure, guide, text
from engine.reporting.figures.training import epoch_curves
from engine.reporting.text import METRICS, NOT_ESTIMABLE, estimate_text, value_text
from engine.tasks import FFR_THRESHOLD

MOST_INSIDE = 5
"""With more curves, the legend stands beside the plot."""


def roc(models: Mapping[str, HeldOut], lines: Sequence[dict[str, str]] = ()) -> go.Figure:
    """The first model in bold, and each with the point that its predicted classes reach.

    With three classes or more, the first model's curve of each class against the rest.
    """
    if len((first := next(iter(models.values()))).classes) > 2:
        return class_roc(first)
    legend = {"orientation": "v", "x": 0.99, "xanchor": "right", "y": 0.02, "bgcolor": "rgba(0,0,0,0)"}
    if len(models) > MOST_INSIDE:
        legend |= {"x": 1.02, "xanchor": "left", "y": 1, "yanchor": "top", "font_size": 11}
    drawn = figure("1 - specificity", "Sensitivity", 420, legend=legend)
    guide(drawn, (0, 1), (0, 1))
    if not lines:
        lines = distinct_lines(list(models))
        lines[0] = lines[0] | {"dash": "solid"}
    for place, (model, held_out) in enumerate(models.items()):
        cutoffs, sensitivity, specificity = roc_curve(held_out.labels, held_out.score)
        drawn.add_scatter(
            x=1 - specificity,
            y=sensitivity,
            mode="lines",
            line=lines[place] | {"width": 1.5 if place else 3},
            name=f"{wrapped(model, 50)}: AUC {value_text('auc', pooled_auc(held_out))}",
            customdata=np.clip(cutoffs, 0, 1),
            hovertemplate="score ≥ %{customdata:.2f}: sensitivity %{y:.0%}, false positives %{x:.0%}<extra></extra>",
        )
    for place, (model, held_out) in reversed(list(enumerate(models.items()))):
        false_positives, sensitivity = (
            held_out.predicted[held_out.labels == label].mean() for label in (0, 1)
        )
        drawn.add_scatter(
            x=[false_positives],
            y=[sensitivity],
            mode="markers",
            name="Operating point",
            showlegend=not place,
            marker={
                "color": lines[place]["color"],
                "size": 9 if place else 13,
                "symbol": "diamond",
                "line": {"color": "white", "width": 1 if place else 1.5},
            },
            hovertemplate=f"{text(model)}: sensitivity %{{y:.1%}}, false positives %{{x:.1%}}<extra></extra>",
        )
    return drawn.update_xaxes(range=(-0.01, 1.01)).update_yaxes(range=(-0.01, 1.01))


def class_roc(held_out: HeldOut) -> go.Figure:
    """Each class against the rest, each with the point that the predicted classes reach."""
    drawn, *others = (
        roc({name: against_rest(held_out, label)}, [{"color": CLASS_COLOURS[label % len(CLASS_COLOURS)]}])
        for label, name in enumerate(held_out.classes)
    )
    for other in others:
        drawn.add_traces(other.data[1:])
    return drawn.update_traces(showlegend=False, selector={"mode": "markers"})


def confusion_matrix(held_out: HeldOut, shares: bool = False) -> go.Figure:
    """Counts, or each true class's shares."""
    counts = confusion(held_out)[::-1, ::-1]
    of_class = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    cells = [
        [f"{cell:.0%}" if shares else str(cell) for cell in row] for row in (of_class if shares else counts)
    ]
    names = [text(name) for name in held_out.classes[::-1]]
    drawn = figure("Predicted", "True", 360)
    drawn.add_heatmap(
        z=of_class,
        x=names,
        y=names,
        text=cells,
        texttemplate="%{text}",
        textfont={"size": 24, "color": "#111418"},
        colorscale=["#EEF4F9", "#56B4E9"],
        zmin=0,
        zmax=1,
        showscale=False,
        xgap=3,
        ygap=3,
        hoverinfo="skip",
    )
    return drawn.update_xaxes(type="category", showgrid=False).update_yaxes(
        type="category", autorange="reversed", showgrid=False
    )


def forest(groups: Mapping[str, Sequence[Subgroup]], metric: str, overall: float | None) -> go.Figure:
    """Each subgroup's metric with its interval, against the value for all cases."""
    rows = [
        (f"{title}: {group.name} (n = {group.cases})", group.metrics.get(metric))
        for title, parts in groups.items()
        for group in parts
    ]
    drawn = row_figure(f"{METRICS[metric].title} with its 95% interval", [name for name, _ in rows])
    found = [(place, estimate) for place, (_, estimate) in enumerate(rows) if estimate]
    drawn.add_scatter(
        x=[each.value for _, each in found],
        y=[place for place, _ in found],
        mode="markers",
        marker={"color": BLUE, "size": 9, "symbol": "square"},
        error_x=error_bars([each for _, each in found]),
        hovertext=[estimate_text(metric, each) for _, each in found],
        hoverinfo="text",
    )
    absent = [place for place, (_, estimate) in enumerate(rows) if not estimate]
    drawn.add_scatter(
        x=[0.5] * len(absent),
        y=absent,
        mode="text",
        text=NOT_ESTIMABLE,
        textfont_color=GRAY,
        hoverinfo="skip",
    )
    if overall is not None:
        guide(drawn, (overall, overall), (-0.6, len(rows) - 0.4))
    return drawn.update_xaxes(
        range=(0, 1.02), tickformat=".0%" if METRICS[metric].decimals is None else ".1f"
    )


def ffr_scatter(held_out: HeldOut) -> go.Figure:
    assert held_out.ffr is not None and held_out.ffr_predicted is not None  # noqa: PT018
    drawn = figure("Measured FFR", "Predicted FFR", 400)
    both = np.r_[held_out.ffr, held_out.ffr_predicted]
    limits = (np.nanmin(both) - 0.02, np.nanmax(both) + 0.02)
    guide(drawn, limits, limits)
    drawn.add_hline(FFR_THRESHOLD, line={"color": PALE}).add_vline(FFR_THRESHOLD, line={"color": PALE})
    for label, name in enumerate(held_out.classes):
        part = held_out.take(held_out.labels == label)
        drawn.add_scatter(
            x=part.ffr,
            y=part.ffr_predicted,
            mode="markers",
            name=text(name),
            marker={"color": CLASS_COLOURS[label], "opacity": 0.8},
            hovertext=[text(case_id) for case_id in part.case_ids],
            hovertemplate="%{hovertext}: measured %{x:.2f}, predicted %{y:.2f}<extra></extra>",
        )
    return drawn


def loss_curves(losses: Mapping[int, Mapping[str, Sequence[float]]]) -> go.Figure:
    """Of a run's folds, while they train."""
    return epoch_curves(list(losses.values()), "loss")
