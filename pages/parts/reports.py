"""The button that writes a report."""

from collections.abc import Callable, Sequence

import streamlit as st

from engine.workflows.predicting import Predictions
from engine.workflows.reports import build_report, build_validation, report_archive
from registry.runs import Run


def offer_report(runs: Sequence[Run], reference: str | None = None) -> None:
    name = f"report-{runs[0].id if len(runs) == 1 else 'comparison'}"
    _offer(lambda: build_report(runs, reference), name, runs[0].simulated)


def offer_validation_report(predictions: Predictions) -> None:
    name = f"validation-{predictions.saved.id}"
    _offer(lambda: build_validation(predictions), name, predictions.simulated)


def _offer(build: Callable[[], dict[str, bytes]], name: str, simulated: bool) -> None:
    st.download_button(
        "Download the report",
        lambda: report_archive(build()),
        f"{name}{'-simulated' * simulated}.zip",
        "application/zip",
        type="primary",
        icon=":material/description:",
        on_click="ignore",
    )
    st.caption(
        "One page that opens offline, its tables in Excel, its figures as SVG and PDF, and the "
        "predictions, which carry patients' ids. It takes a few seconds for each run."
    )
