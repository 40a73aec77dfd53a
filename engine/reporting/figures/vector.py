"""Our plotly figures as SVG and PDF. plotly's own export needs a browser, so matplotlib draws them again.

Only what the report's figures use is understood: scatter, bar, box and heatmap traces, and lines across the axes.
"""

import html
import io
import threading
import warnings
from typing import Any

import matplotlib
import numpy as np
import plotly.graph_objects as go
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from engine.reporting.figures.style import BLUE, GRAY, VERMILION

FORMATS = ("svg", "pdf")
_WIDTH_INCHES, _PIXELS_PER_INCH, _POINTS_PER_PIXEL = 6.8, 105, 0.7
_DASHES = {"solid": "-", "dash": "--", "dot": ":", "dashdot": "-."}
_SYMBOLS = {"circle": "o", "square": "s", "diamond": "D"}
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "coronet",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
}
_STYLE_LOCK = threading.Lock()
"""matplotlib's style is global, and each tab of the dashboard has its own thread."""


def vector_files(drawn: go.Figure, mark: str = "") -> dict[str, bytes]:
    """The figure in each of `FORMATS`, with editable text, and `mark` written above it."""
    with _STYLE_LOCK, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        redrawn, files = _redraw(drawn, mark), {}
        for form in FORMATS:
            redrawn.savefig(buffer := io.BytesIO(), format=form, metadata={"Creator": "Coronet"})
            redrawn.set_layout_engine("none")
            files[form] = buffer.getvalue()
    return files


def _redraw(drawn: go.Figure, mark: str) -> Figure:
    layout = drawn.layout
    redrawn = Figure((_WIDTH_INCHES, layout.height / _PIXELS_PER_INCH + 0.3), layout="constrained")
    axes, named = redrawn.add_subplot(), []
    for trace in drawn.data:
        artist = {"scatter": _scatter, "bar": _bar, "box": _box, "heatmap": _heatmap}[trace.type](axes, trace)
        if artist is not None and trace.name and trace.showlegend is not False:
            named.append((artist, _words(trace.name)))
    for shape in layout.shapes:
        across, at = (axes.axhline, shape.y0) if "domain" in shape.xref else (axes.axvline, shape.x0)
        across(at, zorder=0, **_line(shape.line))
    for name, axis in (("x", layout.xaxis), ("y", layout.yaxis)):
        _axis(axes, name, axis)
    if named and layout.showlegend is not False:
        place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 3}
        if layout.legend.orientation == "v":
            outside = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
            place = outside if layout.legend.x > 1 else {"loc": "lower right"}
        axes.legend(*zip(*named, strict=True), frameon=False, fontsize=8, **place)
    if mark:
        redrawn.suptitle(mark, x=0.99, ha="right", color=VERMILION, fontsize=8)
    return redrawn


def _scatter(axes: Axes, trace: go.Scatter) -> Any:
    x, y = _numbers(trace.x), _numbers(trace.y)
    if trace.mode == "text":
        texts = [trace.text] * len(x) if isinstance(trace.text, str) else trace.text
        for left, top, words in zip(x, y, texts, strict=True):
            axes.text(
                left, top, _words(words), ha="center", va="center", color=trace.textfont.color or "black"
            )
        return None
    if scale := trace.marker.colorscale:
        dots = axes.scatter(x, y, trace.marker.size, trace.marker.color, cmap=_scale(scale), linewidths=0)
        key = _colour_key(axes, dots)
        key.set_ticks(trace.marker.colorbar.tickvals, labels=trace.marker.colorbar.ticktext)
        return None
    if trace.fill == "toself":
        axes.fill(x, y, color=_colour(trace.fillcolor), linewidth=0)
    for name, bars in (("xerr", trace.error_x), ("yerr", trace.error_y)):
        if bars.array is not None and len(x):
            arms: dict[str, Any] = {name: np.maximum([_numbers(bars.arrayminus), _numbers(bars.array)], 0)}
            axes.errorbar(x, y, fmt="none", ecolor=bars.color or trace.marker.color, elinewidth=1, **arms)
    look = _line(trace.line) if "lines" in trace.mode else {"linestyle": ""}
    if "markers" in trace.mode:
        look |= {
            "marker": _SYMBOLS[trace.marker.symbol or "circle"],
            "markersize": (trace.marker.size or 6) * _POINTS_PER_PIXEL,
            "markerfacecolor": _colour(trace.marker.color or trace.line.color),
            "markeredgewidth": 0,
        }
    return axes.plot(x, y, alpha=trace.marker.opacity or trace.opacity, **look)[0]


def _bar(axes: Axes, trace: go.Bar) -> Any:
    x, y, colour = _numbers(trace.x), _numbers(trace.y), _colour(trace.marker.color)
    bars = (
        axes.barh(y, x, color=colour)
        if trace.orientation == "h"
        else axes.bar(x, y, trace.width, color=colour)
    )
    if trace.text:
        axes.bar_label(bars, [_words(words) for words in trace.text], fontsize=8)
    return bars


def _box(axes: Axes, trace: go.Box) -> None:
    look = {f"{part}props": {"color": trace.marker.color} for part in ("box", "whisker", "cap", "median")}
    axes.boxplot(trace.x, positions=[trace.y0], widths=0.6, orientation="horizontal", **look)  # type: ignore[arg-type]


def _heatmap(axes: Axes, trace: go.Heatmap) -> None:
    cells = axes.pcolormesh(
        trace.z, cmap=_scale(trace.colorscale), vmin=trace.zmin, vmax=trace.zmax, edgecolors="white"
    )
    if trace.text is None:
        _colour_key(axes, cells)
    else:
        for (row, column), words in np.ndenumerate(np.array(trace.text)):
            axes.text(column + 0.5, row + 0.5, _words(words), ha="center", va="center", fontsize=16)
    axes.set_xticks(np.arange(len(trace.x)) + 0.5, map(_words, trace.x), rotation=90 * (len(trace.x) > 4))
    axes.set_yticks(np.arange(len(trace.y)) + 0.5, map(_words, trace.y))


def _colour_key(axes: Axes, coloured: Any) -> Any:
    """In few steps, since matplotlib draws a smooth one as a bitmap."""
    low, high = coloured.get_clim()
    return axes.figure.colorbar(coloured, shrink=0.5, boundaries=np.linspace(low, high, 21))


def _scale(stops: Any) -> LinearSegmentedColormap:
    return LinearSegmentedColormap.from_list("", list(stops))


def _axis(axes: Axes, name: str, axis: Any) -> None:
    own = axes.xaxis if name == "x" else axes.yaxis
    own.set_label_text(_words(axis.title.text or ""))
    if axis.tickvals is not None:
        own.set_ticks(axis.tickvals, [_words(words) for words in axis.ticktext])
    if axis.range:
        axes.set(**{f"{name}lim": axis.range})
    if axis.autorange == "reversed":
        own.set_inverted(True)
    if axis.tickformat == ".0%":
        own.set_major_formatter(PercentFormatter(1, decimals=0))
    if axis.showgrid is not False:
        own.grid(color=GRAY, alpha=0.18, linewidth=0.6)
    if axis.visible is False:
        axes.set_axis_off()


def _line(line: Any) -> dict[str, Any]:
    width = max((line.width or 2) * _POINTS_PER_PIXEL, 1.1 if line.dash else 0)
    return {"color": _colour(line.color), "linestyle": _DASHES[line.dash or "solid"], "linewidth": width}


def _colour(colour: str | None) -> Any:
    if colour and colour.startswith("rgba("):
        *channels, alpha = map(float, colour[5:-1].split(","))
        return (*(channel / 255 for channel in channels), alpha)
    return colour or BLUE


def _numbers(values: Any) -> np.ndarray:
    return np.array(values, dtype=float)


def _words(markup: str) -> str:
    """Undoes `style.text`. XML has no place for control characters."""
    lines = (html.unescape(line) for line in markup.split("<br>"))
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)
