"""One run: its progress, and then its held-out performance."""

import streamlit as st

from engine.reporting.text import cases_text
from engine.workflows.evidence import few_events
from engine.workflows.results import load_results
from pages.parts.blocks import show_blocks
from pages.parts.choices import pick_run
from pages.parts.results.headline import show_headline
from pages.parts.results.sections import show_sections, show_standing
from pages.parts.runs import show_unfinished
from pages.parts.text import mark_simulated

run = pick_run("Results")
if run.status != "finished":
    mark_simulated(run.simulated)
    show_unfinished(run)
    st.stop()

results = load_results(run)
show_standing(results)
st.caption(
    f"{cases_text(run.cases, run.patients, results.task.level)}, each scored by a model that never saw them, "
    "with 95% intervals."
)
show_headline(results)
show_blocks(few_events(results))
show_sections(results)
