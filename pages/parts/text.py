"""Showing things so that users' text stays text."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import plotly.graph_objects as go
import polars as pl
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.evaluation.metrics import Summary
from engine.reporting.sections import unbroken
from engine.reporting.text import COLUMN_HELP, COLUMN_TITLES, METRICS, SIMULATED, interval_text, value_text


def escape(words: object) -> str:
    """For anything that Streamlit reads as Markdown: labels, captions, alerts and static tables."""
    # Backslashes stop Markdown; the word joiner stops links and emoji, which are found after it.
    escaped = re.sub(
        r"([!-/:-@\[-`{-~])", r"\\\1", re.sub(r"[^\S\N{NO-BREAK SPACE}]+", " ", str(words)).strip()
    )
    return re.sub(r"(\\[:@]|www)(?=\S)", "\\1\N{WORD JOINER}", escaped)


def show_table(table: pl.DataFrame) -> None:
    """A small table, whole."""
    cells = {
        escape(name): [escape(unbroken(cell)) for cell in column] for name, column in table.to_dict().items()
    }
    st.table(cells, border="horizontal", hide_index=True)


def show_figure(drawn: go.Figure, **options: Any) -> Any:
    config = {
        "displaylogo": False,
        "toImageButtonOptions": {"format": "svg"},
        "modeBarButtonsToRemove": ["lasso2d", "sendChartToCloud"],
    }
    return st.plotly_chart(drawn, config=config, **options)


def show_metrics(summary: Summary, names: tuple[str, ...]) -> None:
    """A card for each of these metrics that the summary has, with its interval beneath."""
    present = [name for name in names if name in summary]
    for column, name in zip(
        st.columns([max(len(METRICS[name].title), 13) for name in present]), present, strict=True
    ):
        estimate = summary[name]
        with column.container(border=True, gap=None):
            st.metric(
                METRICS[name].title,
                value_text(name, estimate.value if estimate else None),
                help=METRICS[name].help,
            )
            st.caption(interval_text(name, estimate) or "no interval")


def show_tabs(key: str, sections: Mapping[str, Callable[[Any], None] | None], subject: Any) -> None:
    """A tab for each section that is not None. Only the open one is worked out."""
    present = {title: show for title, show in sections.items() if show}
    for tab, show in zip(st.tabs(list(present), key=key, on_change="rerun"), present.values(), strict=True):
        if tab.open:
            with tab:
                show(subject)


def show_title(title: str) -> DeltaGenerator:
    """And give the room beside it, for what the page is about."""
    left, right = st.columns([1, 7], vertical_alignment="bottom")
    left.title(title)
    return right


def show_caveats(caveats: Sequence[str]) -> None:
    if caveats:
        st.warning("  \n".join(map(escape, caveats)))


def pick_row(table: pl.DataFrame, **options: Any) -> int | None:
    """A table of predictions in clinical words, and the row that the user has clicked."""
    columns = {
        name: st.column_config.NumberColumn(title, format="%.2f", help=COLUMN_HELP.get(name))
        if kind == pl.Float64
        else st.column_config.Column(title, help=COLUMN_HELP.get(name))
        for name, kind in table.schema.items()
        if (title := COLUMN_TITLES.get(name, name.replace("_", " ").capitalize()))
    }
    chosen = st.dataframe(
        table,
        hide_index=True,
        column_config=columns,
        placeholder="",
        on_select="rerun",
        selection_mode="single-cell",
        **options,
    )
    return next((row for row, _ in chosen.selection.cells if row < len(table)), None)


def mark_simulated(simulated: bool) -> None:
    if simulated:
        st.warning(SIMULATED, icon=":material/science:")


def offer_csv(label: str, make: Callable[[], str], name: str, key: str | None = None) -> None:
    """`make` gives the text, and is called only when the button is pressed."""
    file_name = re.sub(r"[^\w.-]+", "-", name) + ".csv"
    st.download_button(label, make, file_name, "text/csv", key, icon=":material/download:", on_click="ignore")
