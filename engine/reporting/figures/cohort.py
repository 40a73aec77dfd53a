"""A cohort's charts, drawn from tallies: column "0" is a variable's value, "1" the label's and "cases" a count."""

from typing import Any

import numpy as np
import plotly.graph_objects as go
import polars as pl

from engine.reporting.figures.style import CLASS_COLOURS, GRAY, PALE, figure, text
from engine.tasks import FFR_THRESHOLD, GRAY_ZONE, Task

HEIGHT = 290
MOST_BARS = 40
_BAND: dict[str, Any] = {"type": "rect", "fillcolor": PALE, "line": {"width": 0}, "layer": "below"}
FILTERED_OUT = "rgba(138, 143, 152, 0.55)"


def bin_width(low: float, high: float) -> float:
    """A round width that gives about twenty bins.

    >>> bin_width(0.55, 0.97), bin_width(30, 86)
    (0.02, 2.0)
    """
    rough = (high - low) / 20 or 1.0
    power = 10.0 ** np.floor(np.log10(rough))
    width = float(power * min((1, 2, 5, 10), key=lambda factor: abs(np.log(factor * power / rough))))
    return round(width, 12)


def distribution(
    chosen: pl.DataFrame, offered: pl.DataFrame, title: str, step: float | None, task: Task | None, level: str
) -> go.Figure:
    """The cohort's cases by class, over the pale outline of those that this variable's own filter leaves out.

    Each bar carries its value, for a number the bin's upper edge, as custom data.
    """
    drawn = figure(
        title,
        f"{level.capitalize()}s",
        HEIGHT,
        barmode="stack",
        bargap=0.4,
        dragmode="select",
        selectdirection="h",
    )
    totals = _totals(offered)
    totals = totals if step else totals.top_k(MOST_BARS, by="cases").sort("0")
    chosen = chosen.join(totals.select("0"), on="0", how="semi")
    parts = [(name, CLASS_COLOURS[label], part) for label, name, part in _by_class(chosen, task)]
    unlabelled = chosen.filter(pl.col("1").is_null()) if task else chosen
    rest = pl.concat([totals, _totals(chosen).with_columns(-pl.col("cases"))])
    for name, colour, part in [
        *parts,
        ("No label" if task else f"{level.capitalize()}s", GRAY, unlabelled),
        ("Filtered out", FILTERED_OUT, rest),
    ]:
        bars = _totals(part).filter(pl.col("cases") > 0)
        values = bars["0"].to_list()
        x = [value - step / 2 for value in values] if step else [text(value) for value in values]
        spans = [f"over {value - step:g} to {value:g}" for value in values] if step else x
        if values:
            drawn.add_bar(
                x=x,
                y=bars["cases"].to_list(),
                name=name,
                marker_color=colour,
                width=step and step * 0.92,
                customdata=[[value] for value in values],
                hovertext=spans,
                hovertemplate=f"%{{hovertext}}: %{{y}} {level}s",
            )
    if not step:
        drawn.update_xaxes(type="category", categoryarray=[text(value) for value in totals["0"]])
    return drawn


def with_gray_zone(drawn: go.Figure) -> go.Figure:
    across = {"yref": "paper", "y0": 0, "y1": 1}
    threshold = {
        "type": "line",
        "x0": FFR_THRESHOLD,
        "x1": FFR_THRESHOLD,
        "line": {"color": GRAY, "dash": "dot", "width": 1},
    }
    words = {
        "text": "gray zone",
        "x": FFR_THRESHOLD,
        "y": 1,
        "yref": "paper",
        "yanchor": "bottom",
        "showarrow": False,
    }
    shapes = [_BAND | across | {"x0": GRAY_ZONE[0], "x1": GRAY_ZONE[1]}, threshold | across]
    return drawn.update_layout(shapes=shapes, annotations=[words], legend_y=1.08, margin_t=45)


def ffr_by_category(chosen: pl.DataFrame, offered: pl.DataFrame, title: str, task: Task) -> go.Figure:
    """A dot for each FFR value in each category, larger where lesions share it, and the category's median."""
    drawn = figure(title, "FFR", HEIGHT, dragmode="select", selectdirection="h", showlegend=False)
    chosen, offered = chosen.drop_nulls(), offered.drop_nulls()
    largest = offered["cases"].to_numpy().max(initial=1)
    parts = [
        (FILTERED_OUT, offered),
        *((CLASS_COLOURS[label], part) for label, _, part in _by_class(chosen, task)),
    ]
    for colour, part in parts:
        drawn.add_scatter(
            x=[text(value) for value in part["0"]],
            y=part["1"].to_list(),
            mode="markers",
            marker={
                "color": colour,
                "size": 4 + 9 * np.sqrt(part["cases"].to_numpy() / largest),
                "line_width": 0,
            },
            customdata=part.select("0", "cases").rows(),
            hovertemplate="FFR %{y:.2f}: %{customdata[1]} lesions<extra></extra>",
        )
    groups = chosen.partition_by("0")
    drawn.add_scatter(
        x=[text(part["0"][0]) for part in groups],
        y=[np.median(np.repeat(part["1"].to_numpy(), part["cases"].to_numpy())) for part in groups],
        mode="markers",
        marker={"symbol": "line-ew", "size": 44, "line": {"color": GRAY, "width": 2}},
        customdata=[[part["0"][0]] for part in groups],
        hovertemplate="median %{y:.2f}<extra></extra>",
    )
    drawn.update_layout(
        shapes=[_BAND | {"xref": "paper", "x0": 0, "x1": 1, "y0": GRAY_ZONE[0], "y1": GRAY_ZONE[1]}]
    )
    return drawn.update_xaxes(type="category", range=(-0.5, offered["0"].n_unique() - 0.5))


def _totals(tally: pl.DataFrame) -> pl.DataFrame:
    return tally.drop_nulls("0").group_by("0").agg(pl.col("cases").sum()).sort("0")


def _by_class(tally: pl.DataFrame, task: Task | None) -> list[tuple[int, str, pl.DataFrame]]:
    if task is None:
        return []
    labelled = tally.drop_nulls("1")
    labels = task.classify(labelled["1"].to_numpy())
    return [(label, text(name), labelled.filter(labels == label)) for label, name in enumerate(task.classes)]
