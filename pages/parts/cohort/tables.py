"""A cohort's Table 1, and its cases one by one."""

from collections.abc import Sequence

import streamlit as st

from engine.tasks import Task
from engine.workflows.describing import table_one
from pages.parts.lumen import show_lumen
from pages.parts.text import escape, show_table
from registry.cohorts import Cohort
from registry.queries import case_table
from registry.variables import Level, Variable, titles


def show_table_one(cohort: Cohort, level: Level, task: Task | None) -> None:
    for title, table in table_one(cohort, level, task).items():
        st.subheader(title)
        show_table(table)
    if task and level != "patient":
        st.caption(f"A patient is under {escape(task.classes[1])} if any of their {level}s in the cohort is.")


def show_cases(cohort: Cohort, level: Level, variables: Sequence[Variable], lumens: bool) -> None:
    table = case_table(
        cohort, level, sorted(variables, key=lambda each: (each.role != "label", each.level != level))
    )
    chosen = st.dataframe(
        table.drop("patient_id" if level == "eye" else "case_id"),
        hide_index=True,
        height=320 if lumens else 560,
        placeholder="",
        column_config={"patient_id": "Patient", "lesion_id": "Lesion", "case_id": "Eye", **titles(variables)},
        on_select="rerun",
        selection_mode="single-cell",
    )
    if lumens:
        st.caption("Click a lesion to draw its lumen.")
        row = next((row for row, _ in chosen.selection.cells if row < len(table)), 0)
        show_lumen(cohort.dataset, table["case_id"][row])
