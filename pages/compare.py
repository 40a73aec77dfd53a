"""Several runs side by side, and predictions made elsewhere."""

import streamlit as st

from engine.reporting.figures.performance import MOST_INSIDE
from engine.reporting.sections import Caution
from engine.workflows.comparing import compare_runs
from engine.workflows.dme_experiments import labels_differ, sweep_blocks
from engine.workflows.naming import name_runs
from engine.workflows.results import load_results
from engine.workflows.run_files import spec_of
from engine.workflows.training import current_runs
from pages.parts.blocks import show_blocks
from pages.parts.choices import dead_end, pick_dataset, pick_task, remember, remembered
from pages.parts.comparing import evaluate_upload, offer_set, show_repeats
from pages.parts.memory import once
from pages.parts.reports import offer_report
from pages.parts.runs import show_queue
from pages.parts.text import escape, mark_simulated, show_caveats

LATEST_RUNS = 6

st.title("Compare")
sources = ("Runs", "Predictions made elsewhere")
if (
    st.segmented_control("What", sources, default="Runs", required=True, label_visibility="collapsed")
    != "Runs"
):
    evaluate_upload()
    st.stop()

left, right = st.columns([1, 3], gap="medium")
with left:
    dataset = pick_dataset()
    task = pick_task(dataset)
if task is None:
    dead_end("This dataset has no labels yet. It needs an FFR or an outcome column.", "data", "Import labels")
runs = {run.id: run for run in current_runs(dataset=dataset.name) if run.spec["task"] == task.name}
wanted = [runs[run_id] for run_id in (remembered("runs") or "").split(",") if run_id in runs]
usable = [run for run in runs.values() if run.active or run.status == "finished"]
names = name_runs(usable)
if not wanted and remembered("runs") != "none":
    wanted = [run for run in usable if not run.stale][:LATEST_RUNS]
st.session_state["pick runs"] = [run.id for run in wanted if run.id in names]
picked = right.multiselect(
    "Runs",
    list(names),
    format_func=names.__getitem__,
    key="pick runs",
    wrap=True,
    on_change=lambda: remember(runs=",".join(st.session_state["pick runs"]) or "none"),
)
finished = [runs[run_id] for run_id in picked if runs[run_id].status == "finished"]
with st.expander("Train a set of models on the same folds", expanded=len(picked) < 2):
    offer_set(dataset.name, task)
failures = [
    f"{spec_of(run).entry.title} failed. {run.error}"
    for run in wanted
    if run.status in ("failed", "interrupted")
]
for problem in (*st.session_state.pop("refusals", ()), *failures):
    st.error(escape(problem))
if len(finished) < len(picked):
    show_queue(picked)
if len(finished) < 2:
    mark_simulated(dataset.simulated)
    if len(finished) == len(picked):
        st.info("Choose two runs or more, or train a set of models.")
    st.stop()

if task.modality and labels_differ(results := [load_results(run) for run in finished]):
    show_caveats(list(dict.fromkeys(caveat for each in results for caveat in each.caveats)))
    show_blocks(sweep_blocks(results, names))
    offer_report(finished)
    st.stop()

answer = st.container()
reference = st.selectbox(
    "Test against one run",
    [run.id for run in finished],
    None,
    names.__getitem__,
    placeholder="No: test every pair",
    help="Fewer tests have more power, but only a reference that you chose before seeing the results is fair.",
    width=420,
)
compared = once("comparison", (finished, reference), lambda: compare_runs(finished, reference))
blocks = once(
    "compared", (finished, reference), lambda: [*map(Caution, compared.caveats), *compared.blocks()]
)
with answer:
    show_blocks(blocks, abreast=1 if len(finished) > MOST_INSIDE else 2)
with st.container(border=True):
    show_repeats(compared)
offer_report(finished, reference)
