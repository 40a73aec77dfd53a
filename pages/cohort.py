"""Filter a dataset down to a cohort, and see who is in it."""

import streamlit as st

from engine.workflows.selecting import visible
from pages.parts.choices import pick_cohort, pick_dataset, pick_task
from pages.parts.cohort.charts import show_charts
from pages.parts.cohort.filters import show_filters
from pages.parts.cohort.header import show_header
from pages.parts.cohort.tables import show_cases, show_table_one
from pages.parts.scans import show_gallery
from registry.store import kept_open
from registry.variables import Level, list_variables

st.title("Cohort")
side, main = st.columns([1, 3], gap="medium")
with kept_open():
    with side:
        dataset = pick_dataset()
        task = pick_task(dataset)
        cohort = pick_cohort(dataset.name)
        every_variable = list_variables(dataset.name)
        show_filters(cohort, every_variable)
    level: Level = (
        task.level if task else "lesion" if dataset.lesions else "eye" if dataset.eyes else "patient"
    )
    variables = visible(every_variable, task) if task else every_variable
    pictured = level == "eye" or (level == "patient" and dataset.spect_pictures > 0)
    with main:
        if not show_header(dataset, cohort, level, labelled=task is not None):
            st.stop()
        tabs = ["Charts", "Table 1", "Cases", *["Pictures"] * pictured]
        charts, described, listed, *shown = st.tabs(tabs, key="cohort tab", on_change="rerun")
    if charts.open:
        with charts:
            show_charts(cohort, level, task, variables)

if described.open:
    with described:
        show_table_one(cohort, level, task)
elif listed.open:
    with listed:
        show_cases(cohort, level, variables, lumens=level == "lesion" and dataset.profiles > 0)
elif shown and shown[0].open:
    with shown[0]:
        label = [each for each in variables if task and task.modality and each.name == task.label]
        show_gallery(cohort, level, label)
