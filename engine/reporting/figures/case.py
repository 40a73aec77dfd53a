"""One case: its lumen, and why it got its score."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
import polars as pl

from engine.cases import PROFILE_STEP_MM
from engine.models.physics import Stenting
from engine.reporting.figures.style import BLUE, CLASS_COLOURS, GRAY, GREEN, VERMILION, figure, guide, text
from engine.tasks import FFR_THRESHOLD

POSITION = "Distance along the vessel, proximal to distal (mm)"
MOST_VARIABLES = 12


def radius_profile(
    radius_mm: np.ndarray, attributions: np.ndarray | None = None, classes: tuple[str, ...] = ("", "")
) -> go.Figure:
    """The radius in mm, and beneath it the signed attribution of each point."""
    position_mm = np.arange(len(radius_mm)) * PROFILE_STEP_MM
    drawn = figure(
        POSITION, "Radius (mm)", 280 if attributions is None else 440, hovermode="x unified", bargap=0
    )
    drawn.add_scatter(
        x=position_mm,
        y=radius_mm,
        mode="lines",
        fill="tozeroy",
        name="Radius",
        showlegend=False,
        line={"color": GRAY, "width": 2},
        fillcolor="rgba(138, 143, 152, 0.12)",
        hovertemplate="%{y:.2f} mm",
    )
    if attributions is None:
        return drawn
    for label, part in enumerate((np.minimum(attributions, 0), np.maximum(attributions, 0))):
        name = f"Speaks for {text(classes[label])}"
        drawn.add_bar(
            x=position_mm,
            y=part,
            yaxis="y2",
            name=name,
            marker={"color": CLASS_COLOURS[label], "line_width": 0},
            hovertemplate="%{y:.3g}",
        )
    second = {"domain": (0, 0.4), "title": "Attribution", "automargin": True, "zeroline": True}
    return drawn.update_layout(barmode="relative", xaxis_anchor="y2", yaxis_domain=(0.46, 1), yaxis2=second)


def pressure_curve(
    before: Stenting, after: Stenting, stretches_mm: Sequence[tuple[float, float]]
) -> go.Figure:
    """The radius above and Pd/Pa beneath, as they are and with these stretches stented."""
    position_mm = np.arange(len(before.radius_mm)) * PROFILE_STEP_MM
    drawn = figure(
        POSITION,
        "Radius (mm)",
        440,
        dragmode="select",
        selectdirection="h",
        hovermode="x unified",
        showlegend=bool(stretches_mm),
    )
    for name, colour, vessel in [
        ("Unstented", BLUE, before),
        *[("Stented", GREEN, after)] * bool(stretches_mm),
    ]:
        # Plotly offers selection only over markers.
        style = {
            "x": position_mm,
            "name": name,
            "line_color": colour,
            "mode": "lines+markers",
            "marker_size": 1,
        }
        drawn.add_scatter(y=vessel.radius_mm, hovertemplate="%{y:.2f} mm", **style)
        drawn.add_scatter(
            y=vessel.pressure, yaxis="y2", showlegend=False, hovertemplate="Pd/Pa %{y:.2f}", **style
        )
    for start_mm, end_mm in stretches_mm:
        drawn.add_vrect(start_mm, end_mm, fillcolor=GREEN, opacity=0.1, line_width=0)
    guide(drawn, (0, position_mm[-1]), (FFR_THRESHOLD, FFR_THRESHOLD))
    drawn.data[-1].yaxis = "y2"
    second = {"domain": (0, 0.46), "title": "Pd/Pa", "automargin": True}
    drawn.update_layout(xaxis_anchor="y2", yaxis_domain=(0.52, 1), yaxis_rangemode="tozero", yaxis2=second)
    return drawn.update_xaxes(range=(0, position_mm[-1]))


def waterfall(attributions: pl.DataFrame, baseline: float, quantity: str) -> go.Figure:
    """From the baseline to the case's score, a variable at a time. The rows come weightiest first."""
    shown, rest = attributions.head(MOST_VARIABLES), attributions.slice(MOST_VARIABLES)
    names = [
        text(f"{name} = {value}" if value else name)
        for name, value in shown.select("variable", "value").rows()
    ]
    steps = shown["attribution"].to_list()
    if len(rest):
        names, steps = (
            [*names, f"The other {len(rest)}" if len(rest) > 1 else "One other"],
            [*steps, rest["attribution"].sum()],
        )
    drawn = figure(quantity.capitalize(), height=130 + 28 * len(steps), showlegend=False)
    drawn.add_waterfall(
        orientation="h",
        y=names[::-1],
        x=steps[::-1],
        base=baseline,
        text=[f"{step:+.3f}" for step in steps[::-1]],
        textposition="outside",
        cliponaxis=False,
        increasing_marker_color=VERMILION,
        decreasing_marker_color=BLUE,
        connector_line={"color": GRAY, "width": 1},
        hoverinfo="skip",
    )
    path = baseline + np.cumsum([0, *steps[::-1]])
    for value, word, height in ((baseline, "baseline", "bottom"), (path[-1], "this case", "top")):
        drawn.add_vline(value, line={"color": GRAY, "dash": "dot", "width": 1})
        above = height == "top"
        drawn.add_annotation(
            x=value, y=int(above), yref="paper", yanchor="bottom", text=f"{word} {value:.2f}", showarrow=False
        )
    margin = 0.15 * np.ptp(path) + 0.01
    drawn.update_xaxes(range=(path.min() - margin, path.max() + margin))
    return drawn.update_yaxes(type="category", showgrid=False, range=(-1.3, len(steps) - 0.4))


def member_scores(values: np.ndarray, title: str, threshold: float, limits: tuple[float, float]) -> go.Figure:
    """Each member of the ensemble as a dot."""
    drawn = figure(title, height=130, showlegend=False)
    drawn.add_scatter(
        x=values,
        y=np.linspace(-0.5, 0.5, len(values)),
        mode="markers",
        marker={"color": BLUE, "size": 10, "opacity": 0.7},
        hovertemplate="%{x:.2f}<extra></extra>",
    )
    drawn.add_vline(threshold, line={"color": GRAY, "dash": "dot", "width": 1})
    drawn.update_xaxes(range=(min(limits[0], values.min()) - 0.02, max(limits[1], values.max()) + 0.02))
    return drawn.update_yaxes(visible=False, range=(-1, 1))
