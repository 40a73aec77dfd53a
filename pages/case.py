"""One case of a run: what the model said, and why."""

import numpy as np
import streamlit as st

from engine.reporting.predictions import outcomes
from engine.workflows.results import load_results
from pages.parts.case import show_held_out_reasons, show_members, show_patient, show_verdict
from pages.parts.choices import pick, pick_run
from pages.parts.lumen import show_pullback
from pages.parts.results.sections import show_standing
from pages.parts.text import escape

results = load_results(pick_run("Case", finished_only=True))
held_out = results.held_out
show_standing(results)

kinds = outcomes(held_out)
counts = {"all": len(kinds)} | {
    kind: int((kinds == kind).sum()) for kind in sorted(set(kinds.tolist()), reverse=True)
}
among, which = st.columns([3, 1], vertical_alignment="bottom")
kind = among.segmented_control(
    "Show",
    list(counts),
    default="all",
    required=True,
    format_func=lambda kind: f"{kind.capitalize()} ({counts[kind]})",
    key=f"kind {results.run.id}",
    label_visibility="collapsed",
)
linked = st.query_params.get("case")
if linked and linked not in held_out.case_ids and linked != st.session_state.get("case"):
    st.warning(f"This run has no case {escape(linked)}.")
with which:
    case_id = pick("Case", "case", held_out.case_ids[(kinds == kind) | (kind == "all")].tolist(), bare=True)
position = int(np.flatnonzero(held_out.case_ids == case_id)[0])

show_verdict(held_out, position)
main, side = st.columns([5, 2], gap="large")
with side:
    show_patient(results, position)
with main:
    show_held_out_reasons(results, position)
    show_members(held_out, position)
    st.caption(
        "The score and its reasons come from the fold that held the case out. The page's address is a link to it."
    )
if results.task.level == "lesion":
    show_pullback(results.dataset, case_id)
