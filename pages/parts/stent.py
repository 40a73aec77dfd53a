"""The pressure along a vessel, and what a stent would do to it."""

import streamlit as st

from engine.cases import Cases
from engine.models.physics import Physics
from engine.reporting.figures.case import pressure_curve
from pages.parts.text import show_figure


@st.fragment
def show_stent(model: Physics, case: Cases) -> None:
    state = f"stents {case.case_ids[0]}"
    stretches: list[tuple[float, float]] = st.session_state.setdefault(state, [])
    key = f"{state} {st.session_state.setdefault('stent drawings', 0)}"

    def change(new: list[tuple[float, float]]) -> None:
        st.session_state[state] = new
        st.session_state["stent drawings"] += 1

    def dragged() -> None:
        change([*stretches, *((min(box["x"]), max(box["x"])) for box in st.session_state[key].selection.box)])

    before, after = (model.stent(case, each)[0] for each in ([], stretches))
    if stretches:
        with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
            title, gain = (
                "FFR with the stent" + "s" * (len(stretches) > 1),
                after.pressure[-1] - before.pressure[-1],
            )
            st.metric(title, f"{after.pressure[-1]:.2f}", f"{gain:+.2f}", width="content")
            st.button("Remove the stents", on_click=change, args=([],))
    st.caption(
        "Drag across a stretch to restore it to the reference size. "
        "This is a calculation for research: it has not been checked against FFR measured after stenting."
    )
    show_figure(pressure_curve(before, after, stretches), key=key, on_select=dragged, selection_mode="box")
