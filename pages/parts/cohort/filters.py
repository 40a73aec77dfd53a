"""The filters of the Cohort page. The cohort's conditions are the only state: widgets and charts both edit them."""

from collections.abc import Sequence

import streamlit as st

from pages.parts.choices import cohort_version, current_cohort, set_cohort
from pages.parts.text import escape
from registry.cohorts import MISSING, Cohort, Condition
from registry.queries import categories, value_range
from registry.variables import Variable, titles

_BOUNDS = ({">=": "From", ">": "Over"}, {"<=": "Up to", "<": "Under"})


def set_filter(dataset: str, name: str, conditions: Sequence[Condition]) -> None:
    set_cohort(Cohort(dataset, (*current_cohort(dataset).without(name).conditions, *conditions)))


def show_filters(cohort: Cohort, variables: Sequence[Variable]) -> None:
    opened: list[str] = st.session_state.setdefault(f"filters {cohort.dataset}", [])
    shown = {each.name: each for each in variables if each.name in opened or cohort.conditions_on(each.name)}
    key = f"add filter {cohort_version()}"

    def add() -> None:
        opened.append(st.session_state[key])
        set_cohort(cohort)

    def clear() -> None:
        opened.clear()
        set_cohort(Cohort(cohort.dataset))

    offered = [each.name for each in variables if each.name not in shown]
    st.selectbox(
        "Add a filter",
        offered,
        None,
        titles(variables).__getitem__,
        key=key,
        placeholder="Any variable",
        on_change=add,
    )
    for variable in shown.values():
        with st.container(border=True, gap="xsmall"):
            (_range_filter if variable.kind == "number" else _category_filter)(cohort, variable)
    if shown or cohort.conditions:
        st.button("Clear all filters", icon=":material/filter_alt_off:", on_click=clear)


def _category_filter(cohort: Cohort, variable: Variable) -> None:
    options = [*categories(cohort.dataset, variable), MISSING]
    own, key = cohort.conditions_on(variable.name), f"filter {variable.name} {cohort_version()}"
    simple = len(own) == 1 and own[0].operator == "=" and set(own[0].values) <= set(options)

    def change() -> None:
        values = tuple(st.session_state[key])
        set_filter(cohort.dataset, variable.name, [Condition(variable.name, "=", values)] if values else [])

    st.multiselect(
        escape(variable.title),
        options,
        own[0].values if simple else (),
        lambda value: "missing" if value == MISSING else value,
        key=key,
        on_change=change,
        placeholder="Any" if simple or not own else " and ".join(map(str, own)),
    )


def _range_filter(cohort: Cohort, variable: Variable) -> None:
    own = cohort.conditions_on(variable.name)
    st.markdown(escape(variable.title))

    def change(key: str, operators: dict[str, str], operator: str) -> None:
        value = st.session_state[key]
        kept = [each for each in own if each.operator not in operators]
        new = [] if value is None else [Condition(variable.name, operator, (f"{value:.10g}",))]
        set_filter(cohort.dataset, variable.name, [*kept, *new])

    for column, operators, extreme in zip(
        st.columns(2), _BOUNDS, value_range(cohort.dataset, variable), strict=True
    ):
        bound = next((each for each in own if each.operator in operators), None)
        operator = bound.operator if bound else next(iter(operators))
        key = f"filter {variable.name} {operator} {cohort_version()}"
        value = bound.number if bound else None
        column.number_input(
            operators[operator],
            value=value,
            format="%g",
            placeholder=f"{extreme:.4g}",
            key=key,
            on_change=change,
            args=(key, operators, operator),
        )
    if others := [str(each) for each in own if each.operator in ("=", "!=")]:
        st.caption(escape(" and ".join(others)))
