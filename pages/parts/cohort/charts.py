"""The linked charts of the Cohort page: selecting in one sets a filter, which redraws them all."""

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from engine.reporting.figures import cohort as figures
from engine.tasks import Task
from engine.workflows.distributions import distributions
from pages.parts.choices import cohort_version
from pages.parts.cohort.filters import set_filter
from pages.parts.text import escape, show_figure
from registry.cohorts import Cohort, Condition
from registry.variables import Level, Variable, titles

_OF_EYES = ("thickness_change_percent", "thickness_change_um", "thickness_before_um")


def show_charts(cohort: Cohort, level: Level, task: Task | None, variables: Sequence[Variable]) -> None:
    st.caption("Click a bar or drag across a chart to filter the others.")
    named = {each.name: each for each in variables}
    label = named[task.label] if task else None
    usual = {"lesion": ("vessel",), "patient": ("age",), "eye": _OF_EYES}[level]
    fixed = [*filter(None, [label]), *(named[name] for name in usual if name in named)]
    columns = [column for _ in fixed[::2] for column in st.columns(2)]
    charts = dict(zip(fixed, columns, strict=False))
    if others := sorted(
        (name for name, each in named.items() if each not in fixed),
        key=lambda name: (name != "mla_mm2", name == "source"),
    ):
        name = st.selectbox(
            "Chart any variable",
            others,
            0,
            titles(variables).__getitem__,
            key=f"chart {cohort.dataset}",
            width=320,
        )
        charts[named[name]] = st.container()
    for variable, found in distributions(cohort, level, list(charts), label).items():
        title = variable.words
        if task and (task.label, variable.name) == ("ffr", "vessel"):
            title, drawn = (
                "FFR by vessel",
                figures.ffr_by_category(found.chosen, found.offered, "Vessel", task),
            )
        else:
            drawn = figures.distribution(found.chosen, found.offered, variable.title, found.step, task, level)
        with charts[variable]:
            if variable in fixed:
                st.markdown(f"**{escape(title)}**")
            _linked(
                figures.with_gray_zone(drawn) if variable.name == "ffr" else drawn,
                cohort,
                variable,
                found.step,
            )


def _linked(drawn: go.Figure, cohort: Cohort, variable: Variable, step: float | None) -> None:
    key = f"chart {variable.name} {cohort_version()}"

    def selected() -> None:
        values = [
            point["customdata"][0]
            for point in st.session_state[key].selection.points
            if "customdata" in point
        ]
        if not values:
            return
        if step:
            bounds = {">": min(values) - step, "<=": max(values)}
            conditions = [
                Condition(variable.name, operator, (f"{round(bound, 10):.10g}",))
                for operator, bound in bounds.items()
            ]
        else:
            conditions = [Condition(variable.name, "=", tuple(sorted(set(map(str, values)))))]
        set_filter(cohort.dataset, variable.name, conditions)

    show_figure(drawn, key=key, on_select=selected, selection_mode=("points", "box"))
