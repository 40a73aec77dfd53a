"""The dataset, cohort, run and case that follow the user between pages, and into links."""

from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import streamlit as st

from engine.errors import InputError
from engine.reporting.text import setting_text
from engine.tasks import Task
from engine.workflows.run_files import spec_of
from engine.workflows.selecting import tasks_of
from engine.workflows.training import current_runs
from pages.parts.memory import forget
from pages.parts.text import escape, show_title
from registry.cohorts import Cohort
from registry.datasets import Dataset, list_datasets
from registry.queries import check_cohort
from registry.runs import Run
from registry.saved_cohorts import list_cohorts

_MOST_CHANGES_NAMED = 3


def remembered(name: str) -> str | None:
    """What the link says, or else what was last chosen."""
    return st.query_params.get(name) or st.session_state.get(name)


def remember(**choices: str) -> None:
    st.session_state.update(choices)
    st.query_params.update(choices)


def go_to(page: str, **choices: str) -> NoReturn:
    st.session_state.update(choices)
    st.switch_page(f"pages/{page}.py", query_params=choices)


def pick(
    label: str, name: str, options: Sequence[str], title: Callable[[str], str] = str, bare: bool = False
) -> str:
    """A select box whose choice is remembered, and stands in the page's address."""
    wanted, key = remembered(name), f"pick {name}"
    chosen = st.session_state[key] = wanted if wanted and wanted in options else options[0]
    remember(**{name: chosen})
    st.selectbox(
        label,
        options,
        format_func=title,
        key=key,
        on_change=lambda: remember(**{name: st.session_state[key]}),
        label_visibility="collapsed" if bare else "visible",
    )
    return chosen


def dead_end(message: str, page: str, label: str) -> NoReturn:
    """An empty state, with the way on."""
    st.info(message)
    st.page_link(f"pages/{page}.py", label=label, icon=":material/arrow_forward:")
    st.stop()


def _refuse_broken_link(name: str, known: Container[str], what: str) -> None:
    """Showing something else in its place could be taken for what the link meant."""
    if (linked := st.query_params.get(name)) and linked not in known:
        st.warning(f"There is no {what} {escape(linked)} in this registry.")
        st.button("Show the others", on_click=st.query_params.clear)
        st.stop()


def pick_dataset(keep_run: bool = False) -> Dataset:
    """Turning to another dataset lets go of the chosen run, unless that is to score it."""
    datasets = {dataset.name: dataset for dataset in list_datasets()}
    _refuse_broken_link("dataset", datasets, "dataset")
    if not datasets:
        dead_end("The registry is empty.", "data", "Import your data")
    name = pick(
        "Dataset", "dataset", list(datasets), lambda name: name + " (simulated)" * datasets[name].simulated
    )
    if not keep_run and st.session_state.get("dataset of the run", name) != name:
        forget("run", "dataset of the run")
    return datasets[name]


def pick_task(dataset: Dataset) -> Task | None:
    """The dataset's task; a choice only when it has labels for several."""
    tasks = {task.name: task for task in tasks_of(dataset.name)}
    if len(tasks) > 1:
        return tasks[pick("Question", "task", list(tasks), lambda name: tasks[name].title)]
    return next(iter(tasks.values()), None)


def current_cohort(dataset: str) -> Cohort:
    """After a reload, the one that the page's address describes."""
    cohorts = st.session_state.setdefault("cohorts", {})
    if not cohorts and "filters" in st.query_params:
        with suppress(ValueError, TypeError, KeyError):
            cohorts[dataset] = Cohort.from_json(
                dataset, st.query_params["filters"], st.query_params.get("cohort", "")
            )
    return cohorts.get(dataset, Cohort(dataset))


def set_cohort(cohort: Cohort) -> None:
    """Widgets that show the cohort have `cohort_version` in their keys, so that they start afresh."""
    st.session_state.setdefault("cohorts", {})[cohort.dataset] = cohort
    st.session_state["cohort_version"] = cohort_version() + 1


def cohort_version() -> int:
    return st.session_state.get("cohort_version", 0)


def pick_cohort(dataset: str) -> Cohort:
    """All cases, a saved cohort, or the filters set on the Cohort page."""
    current = current_cohort(dataset)
    options = list(dict.fromkeys([Cohort(dataset), *list_cohorts(dataset), current]))
    for name, text in (
        ("filters", current.conditions and current.conditions_json()),
        ("cohort", current.name),
    ):
        st.query_params.update({name: text}) if text else st.query_params.pop(name, None)
    key = f"cohort {dataset} {cohort_version()}"
    st.selectbox(
        "Cohort",
        range(len(options)),
        options.index(current),
        lambda index: options[index].title,
        key=key,
        on_change=lambda: set_cohort(options[st.session_state[key]]),
    )
    try:
        check_cohort(current)
    except InputError as error:
        raise InputError(
            f"The cohort {current.title!r} no longer fits its dataset, so choose another. {error}"
        ) from error
    return current


def run_title(run: Run) -> str:
    spec = spec_of(run)
    choices = [
        spec.preset,
        *[setting_text(*change) for change in spec.changes.items()][:_MOST_CHANGES_NAMED],
        *[f"{len(run.summary['variables'])} variables"] * (spec.variables is not None),
        *(["published"] * (spec.protocol == "published")),
        *([run.status] * (run.status != "finished")),
    ]
    return f"{spec.entry.title} on {run.cohort.dataset}, {run.cohort.title} ({', '.join(choices)}) · {run.id}"


def pick_run(page: str, finished_only: bool = False) -> Run:
    """Beside the page's title."""
    beside = show_title(page)
    runs = {run.id: run for run in current_runs() if run.status == "finished" or not finished_only}
    _refuse_broken_link("run", runs, "finished run" if finished_only else "run")
    if not runs:
        dead_end("No run has finished yet.", "train", "Train a model")
    titles = {run_id: run_title(run) for run_id, run in runs.items()}
    if remembered("run") not in runs and (dataset := st.session_state.get("dataset")):
        if not (own := [run_id for run_id, run in runs.items() if run.cohort.dataset == dataset]):
            bare: dict[str, Any] = {
                "placeholder": "A run of another dataset",
                "label_visibility": "collapsed",
            }
            if other := beside.selectbox("Run", list(titles), None, titles.__getitem__, **bare):
                remember(run=other)
                st.rerun()
            dead_end(f"The dataset {escape(dataset)} has no run to show yet.", "train", "Train a model")
        st.session_state["run"] = own[0]
    with beside:
        run = runs[pick("Run", "run", list(runs), titles.__getitem__, bare=True)]
    st.session_state["dataset"] = st.session_state["dataset of the run"] = run.cohort.dataset
    return run
