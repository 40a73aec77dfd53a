"""A cohort's size, and what can be done with it."""

from dataclasses import replace

import streamlit as st

from pages.parts.choices import go_to, set_cohort
from pages.parts.text import escape, mark_simulated, offer_csv
from registry.cohorts import Cohort
from registry.datasets import Dataset
from registry.exporting import cases_csv
from registry.queries import count_cases
from registry.saved_cohorts import save_cohort
from registry.variables import Level


def show_header(dataset: Dataset, cohort: Cohort, level: Level, labelled: bool) -> int:
    """And give the number of cases."""
    cases, patients = count_cases(cohort, level)
    mark_simulated(dataset.simulated)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        st.metric("Patients", f"{patients:,} of {dataset.patients:,}", width="content")
        if level != "patient":
            every = dataset.lesions if level == "lesion" else dataset.eyes
            st.metric(f"{level.capitalize()}s", f"{cases:,} of {every:,}", width="content")
        st.space("stretch")
        _offer_saving(cohort)
        offer_csv(
            "Download", lambda: cases_csv(cohort, level, with_patients=True), cohort.name or dataset.name
        )
        if st.button("Train on this cohort", type="primary", disabled=not (labelled and cases)):
            go_to("train", dataset=dataset.name)
    if not cases:
        st.info("No case meets all the filters. Loosen one, or clear them all.")
    return cases


def _offer_saving(cohort: Cohort) -> None:
    with st.popover("Save", icon=":material/save:"), st.form("save", border=False):
        name = st.text_input("Name of the cohort", cohort.name).strip()
        if st.form_submit_button("Save cohort"):
            save_cohort(saved := replace(cohort, name=name))
            set_cohort(saved)
            st.toast(f"Saved {escape(name)}.")
            st.rerun()
