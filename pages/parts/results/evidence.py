"""The sections that a reviewer asks for."""

from collections.abc import Callable

import streamlit as st

from engine.reporting.evidence import agreement
from engine.reporting.image_studies import classes
from engine.reporting.sections import Command
from engine.reporting.text import duration
from engine.workflows import analyses, evidence
from engine.workflows.provenance import repeating_text
from engine.workflows.results import Results, Scores
from pages.parts.blocks import show_blocks
from pages.parts.reports import offer_report
from pages.parts.runs import show_queue
from pages.parts.text import escape, show_metrics
from registry.runs import Run


def accuracy_sections(scores: Scores) -> dict[str, Callable[[Scores], None] | None]:
    """Those that external validation has too."""
    return {
        "FFR errors": _show_errors if scores.held_out.ffr_predicted is not None else None,
        "Calibration": _show_calibration if len(scores.held_out.classes) == 2 else None,
    }


def _show_errors(scores: Scores) -> None:
    show_metrics(scores.summary, ("mae", "me", "mse", "correlation"))
    show_blocks(agreement(scores.held_out), abreast=2)


def _show_calibration(scores: Scores) -> None:
    show_blocks(evidence.usefulness(scores), abreast=2)


def show_classes(scores: Scores) -> None:
    """The headline has the curves of more than two."""
    show_blocks(classes(scores.held_out, curves=len(scores.held_out.classes) == 2))


def show_folds(results: Results) -> None:
    show_blocks(evidence.folds(results))


def show_search(results: Results) -> None:
    show_blocks(evidence.search(results))


def show_analyses(results: Results) -> None:
    asked = analyses.analyses_of(results.run)
    for name, analysis in analyses.offered(results.spec).items():
        with st.container(border=True):
            st.markdown(f"##### {analysis.question}")
            if name == "optimism" and not results.spec.protocols_differ:
                st.write("Not at all: this model is the same under both protocols.")
                continue
            if done := analyses.finished(asked, name):
                show_blocks(evidence.analysis_blocks(results, done))
            own = [each for each in asked if each.summary["analysis"] == name]
            if waiting := [each.id for each in own if each.active]:
                show_queue(waiting)
                continue
            if own and own[0].status in ("failed", "interrupted"):
                st.error(f"The last try failed. {escape(own[0].error)}")
            if not done or analysis.counted:
                _offer(results.run, name, done)


def _offer(run: Run, name: str, done: Run | None) -> None:
    analysis = analyses.ANALYSES[name]
    with st.expander(f"More {analysis.counted.lower()}") if done else st.container():
        row = st.container(horizontal=True, vertical_alignment="bottom")
    repeats = analysis.repeats
    if analysis.counted:
        first = min(2 * done.summary["repeats"], analysis.most) if done else repeats
        repeats = row.number_input(
            analysis.counted, analysis.fewest, analysis.most, first, key=f"{name} {first}", width=150
        )
    if row.button(f"Run the {analysis.title.lower()}", key=f"start {name}", icon=":material/play_arrow:"):
        analyses.request(run, name, repeats)
        st.rerun()
    row.caption(f"Retrains the model: roughly {duration(analyses.expected_seconds(run, name, repeats))}.")


def show_report(results: Results) -> None:
    offer_report([results.run])
    show_blocks(
        [
            "The report includes whichever further tests have finished. This command repeats the run:",
            Command(repeating_text(results.run)),
        ]
    )
