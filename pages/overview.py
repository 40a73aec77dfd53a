"""What is in the registry, the recent runs, and the next step."""

import polars as pl
import polars.selectors as cs
import streamlit as st

from engine.workflows.demo import first_run, make_demo
from engine.workflows.listings import auc_text, datasets_table
from engine.workflows.training import current_runs
from pages.parts.choices import go_to, run_title
from pages.parts.runs import show_runs
from pages.parts.text import escape, show_table

RECENT_RUNS = 10

st.title("Coronet")
st.caption(
    "From coronary imaging and spreadsheets to a model and honest results. For research; not a medical device."
)
datasets, runs = datasets_table(titled=True), current_runs()
latest = next((run for run in runs if run.active or run.status == "finished"), None)

with st.container(border=True):
    st.subheader("Next step")
    if datasets.is_empty():
        st.write("The registry is empty. Import your own study, or look around with simulated data.")
    elif latest is None and not any(datasets["Labelled for"]):
        st.write(
            "No dataset has labels yet. Import it again with its outcome, or score it on the Predict page."
        )
    elif latest is None:
        st.write("Choose the cases you want to study, or train on all of them: the defaults are sound.")
    else:
        auc = auc_text(latest)
        standing = f"has a held-out AUC of **{auc}**" if auc else f"is {latest.status}"
        standing += " on simulated data" * latest.simulated
        standing += ", which is optimistic" * bool(auc and latest.spec["protocol"] == "published")
        st.write(f"Your latest run {standing}: {escape(run_title(latest))}")
    with st.container(horizontal=True):
        if latest and st.button("Open its results", type="primary"):
            go_to("results", run=latest.id)
        if len(datasets) and st.button("Train a model", type="secondary" if latest else "primary"):
            go_to("train")
        if len(datasets) and st.button("Filter a cohort"):
            go_to("cohort")
        if st.button("Import data", type="secondary" if len(datasets) else "primary"):
            go_to("data")
        if datasets.is_empty() and st.button("Load the simulated demo"):
            with st.spinner("Simulating and importing"):
                make_demo()
            go_to("results", run=first_run().id)

if len(datasets):
    st.subheader("Datasets")
    counts = datasets.select(cs.integer())
    held = [pl.col(column.name).replace(0, None) for column in counts]
    show_table(datasets.with_columns(held).drop(column.name for column in counts if not column.sum()))
if runs:
    st.subheader("Recent runs")
    st.caption("Click a run to open it.")
    show_runs(runs[:RECENT_RUNS])
