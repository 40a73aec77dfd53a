"""Choose a cohort and a model, and start a run."""

from typing import get_args

import streamlit as st

from engine.models.base import Preset, Protocol
from engine.models.catalogue import models_for
from engine.reporting.text import OPTIMISTIC, cases_text
from engine.spec import RunSpec
from engine.training.folds import outer_folds
from engine.workflows.estimating import forecast
from engine.workflows.selecting import select, visible
from engine.workflows.training import current_runs, submit
from pages.parts.choices import dead_end, go_to, pick_cohort, pick_dataset, pick_task
from pages.parts.runs import show_runs
from pages.parts.settings import choose_variables, edit_settings
from pages.parts.text import escape, mark_simulated
from registry.variables import list_variables

PRESETS = {
    "quick": "Quick: for a laptop",
    "full": "Full: the paper's sizes, 10 folds",
    "paper": "Paper: its sizes and its splits",
}
PROTOCOLS = {"nested": "Nested: no leakage", "published": "Published: as in the paper, optimistic"}

st.title("Train")
notice = st.container()
data, choice = st.columns(2, gap="medium")
with data:
    dataset = pick_dataset()
    task = pick_task(dataset)
    if task is None:
        dead_end(
            "This dataset has no labels yet. It needs an FFR or an outcome column.", "data", "Import labels"
        )
    cohort = pick_cohort(dataset.name)
with notice:
    mark_simulated(dataset.simulated)
variables = visible(list_variables(dataset.name), task)
with choice:
    entries = {entry.name: entry for entry in models_for(task.name)}
    first_choice = list(entries).index(task.default_model)
    titles = {
        name: each.title + " (recommended)" * (name == task.default_model) for name, each in entries.items()
    }
    entry = entries[
        st.selectbox(
            "Model",
            entries,
            first_choice,
            titles.__getitem__,
            key=f"model {task.name}",
            help="To try several on the same folds, use the Compare page.",
        )
    ]
    preset: Preset = st.selectbox("Preset", get_args(Preset), format_func=PRESETS.__getitem__)
inputs = choose_variables(variables, dataset.name) if "variables" in entry.family.inputs else None

with st.expander("More settings"):
    first, second, third = st.columns([2, 1, 1])
    protocol = first.selectbox("Protocol", get_args(Protocol), format_func=PROTOCOLS.__getitem__)
    seed = second.number_input(
        "Seed", 0, value=0, help="Runs with the same seed and cases have the same folds."
    )
    device = third.selectbox("Device", ("auto", "cpu", "cuda"), help="Auto uses a GPU when there is one.")
    changes = edit_settings(entry, preset, variables)
if protocol == "published":
    st.warning(OPTIMISTIC)

spec = RunSpec.choose(task.name, entry.name, preset, protocol, seed, changes, inputs)
selection = select(cohort, spec)
cases = selection.cases
classes = ", ".join(f"{name} ({(cases.labels == label).sum()})" for label, name in enumerate(cases.classes))
left_out = [f"{count} {reason}" for reason, count in list(selection.flow.items())[1:] if count]
st.write(
    escape(
        f"{cases_text(len(cases), len(set(cases.patient_ids)), task.level)}: {classes}."
        + f" Left out: {', '.join(left_out)}." * bool(left_out)
    )
)
folds = int(outer_folds(cases, spec.settings.folds, seed, selection.groups).max())
expected = forecast(spec, cases, folds, device)
(st.warning if expected.is_long else st.write)(escape(str(expected)))
if st.button("Train", type="primary", icon=":material/play_arrow:", width=180):
    run, cached = submit(cohort, spec, device)
    if cached and run.status == "finished":
        st.toast("This run was in the cache.")
    go_to("results", run=run.id)
with st.expander("The methods paragraph that this run will have"):
    st.write(escape(spec.methods()))

runs = current_runs()
if waiting := [run for run in runs if run.active]:
    st.subheader("In the queue")
    show_runs(waiting[::-1])
if interrupted := [run for run in runs if run.status == "interrupted"]:
    st.subheader("Interrupted")
    st.caption("Open one to resume it.")
    show_runs(interrupted)
