"""Deleting from a page, after asking."""

from collections.abc import Callable

import streamlit as st

from engine.errors import InputError
from engine.workflows import deleting
from pages.parts.choices import current_cohort, set_cohort
from pages.parts.text import escape
from registry.cohorts import Cohort
from registry.saved_cohorts import list_cohorts


@st.dialog("Delete for good")
def confirm(deletion: deleting.Deletion, afterwards: Callable[[], None] = lambda: None) -> None:
    st.write(escape(deletion.question))
    if st.button("Yes, delete", type="primary"):
        deletion.carry_out()
        afterwards()
        st.query_params.clear()
        st.rerun()


def _let_go(dataset: str, name: str) -> None:
    if current_cohort(dataset).name == name:
        set_cohort(Cohort(dataset))


def offer_deletions(dataset: str) -> None:
    st.caption("`coronet backup FILE` keeps a copy of the whole registry.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        patient_id = st.text_input("Patient's id", width=260).strip()
        if st.button("Delete this patient"):
            if not patient_id:
                raise InputError("Type the id of the patient to delete.")
            confirm(deleting.of_patient(dataset, patient_id))
    if names := [cohort.name for cohort in list_cohorts(dataset)]:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.selectbox("Saved cohort", names, width=260)
            if st.button("Delete this cohort"):
                confirm(deleting.of_cohort(dataset, name), lambda: _let_go(dataset, name))
    if st.button("Delete the whole dataset", icon=":material/delete:"):
        confirm(deleting.of_dataset(dataset))
