"""Runs that are on their way, and lists of runs."""

from collections.abc import Sequence

import streamlit as st

from engine.reporting.figures.performance import loss_curves
from engine.reporting.text import activity
from engine.workflows import training
from engine.workflows.listings import runs_table
from engine.workflows.progress import read_progress
from engine.workflows.run_files import spec_of
from pages.parts.choices import go_to
from pages.parts.text import escape, show_figure
from registry.runs import Run
from registry.store import transaction


@st.fragment(run_every=1.5)
def show_progress(run_id: str) -> None:
    """The run lives in the worker, so leaving or reloading the page does nothing to it."""
    if not (found := [run for run in training.current_runs(id=run_id) if run.active]):
        st.rerun()
    run = found[0]
    progress = read_progress(run)
    st.progress(progress.done, activity(run.status, progress.done, progress.seconds_left).capitalize())
    st.caption("You can leave this page or close the dashboard: the run goes on.")
    if st.button("Cancel this run", icon=":material/stop_circle:"):
        training.cancel(run.id)
        st.rerun()
    if progress.losses:
        show_figure(loss_curves(progress.losses), key="live losses")


def show_queue(run_ids: Sequence[str]) -> None:
    """One bar for several runs or analyses. The page is drawn again whenever one of them ends."""

    @st.fragment(run_every=1.5)
    def show(waiting_before: int) -> None:
        runs = current()
        if len(waiting := [run for run in runs if run.active]) != waiting_before or not waiting:
            st.rerun()
        first = min(waiting, key=lambda run: run.status != "running")
        progress = read_progress(first)
        words = activity(first.status, progress.done, progress.seconds_left)
        if len(runs) > 1:
            words = (
                f"{len(runs) - len(waiting)} of {len(runs)} have ended. {spec_of(first).entry.title}: {words}"
            )
        done = len(runs) - len(waiting) + progress.done
        st.progress(done / len(runs), escape(words[0].upper() + words[1:]))
        if st.button("Cancel", key=f"cancel {run_ids[0]}", icon=":material/stop_circle:"):
            with transaction():
                for run in current():
                    if run.active:
                        training.cancel(run.id)
            st.rerun()

    def current() -> list[Run]:
        with transaction():
            return [run for run_id in run_ids for run in training.current_runs(id=run_id)]

    show(sum(run.active for run in current()))


def offer_retraining(run: Run, label: str) -> None:
    if st.button(label, type="primary", icon=":material/refresh:"):
        go_to("results", run=training.retrain(run).id)


def show_unfinished(run: Run) -> None:
    if run.active:
        show_progress(run.id)
        return
    if run.status == "failed":
        st.error(f"This run failed. {escape(run.error)}")
    elif run.status == "interrupted":
        st.warning(
            "This run was interrupted. Its finished fits are kept, and resuming gives the same result."
        )
    else:
        st.info("This run was cancelled.")
    if run.stale:
        offer_retraining(run, "Train on today's data")
    if st.button("Resume", type="secondary" if run.stale else "primary", icon=":material/play_arrow:"):
        training.resume(run.id)
        st.rerun()


def show_runs(runs: Sequence[Run]) -> None:
    """Clicking a row opens its results."""
    chosen = st.dataframe(
        runs_table(runs, titled=True), hide_index=True, on_select="rerun", selection_mode="single-cell"
    )
    for row, _ in chosen.selection.cells:
        go_to("results", run=runs[row].id)
