"""The parts of the Compare page."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import streamlit as st

from engine.models.base import Preset
from engine.models.catalogue import models_for
from engine.reporting.sections import Caution
from engine.reporting.text import duration
from engine.tasks import Task
from engine.workflows import analyses
from engine.workflows.comparing import Compared
from engine.workflows.dme_experiments import ablation_specs, sweep_specs
from engine.workflows.evaluating import evaluate_file
from engine.workflows.run_sets import submit_all, submit_set
from engine.workflows.selecting import visible
from pages.parts.blocks import show_blocks
from pages.parts.choices import pick_cohort, remember
from pages.parts.runs import show_queue
from pages.parts.text import escape
from registry.cohorts import Cohort
from registry.readers.folder import TABLE_SUFFIXES
from registry.variables import list_variables

_ALL = "All inputs"


def offer_set(dataset: str, task: Task) -> None:
    """By default every model and, where variables have a clinical group, all of them against that group."""
    entries = {entry.name: entry for entry in models_for(task.name)}
    names = st.multiselect(
        "Models", list(entries), list(entries), lambda name: entries[name].title, key=f"set {task.name}"
    )
    first, second, third = st.columns(3)
    with first:
        cohort = pick_cohort(dataset)
    preset = second.selectbox("Preset", get_args(Preset), format_func=str.capitalize)
    groups = sorted(
        {each.group for each in visible(list_variables(dataset), task) if each.role == "input"} - {""}
    )
    sets = [_ALL]
    if len(groups) > 1 and any(entries[name].family.inputs == ("variables",) for name in names):
        sets = third.multiselect(
            "Train each on",
            [_ALL, *groups],
            [_ALL, *(group for group in groups if group.casefold() == "clinical")],
            lambda group: group if group == _ALL else f"Only {group}",
            key=f"groups {dataset}",
        )
    if st.button(
        "Train and compare", type="primary", icon=":material/play_arrow:", disabled=not (names and sets)
    ):
        variables = [None if group == _ALL else [group] for group in sets]
        with st.spinner("Queueing"):
            runs, st.session_state["refusals"] = submit_set(cohort, task.name, names, preset, variables)
        remember(runs=",".join(run.id for run in runs))
        st.rerun()
    if task.name == "dme":
        _offer_experiments(cohort, preset, names[0] if names else task.default_model)


def _offer_experiments(cohort: Cohort, preset: str, model: str) -> None:
    experiments = {
        "Ablate the attention": (ablation_specs(preset), "CADNet with and without each of its two kinds."),
        "Sweep the threshold": (
            sweep_specs(model, preset),
            f"{model}, the first model above, at -20, -15, -10 and -5%.",
        ),
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        st.write("Or an experiment of the DME paper, in four runs:")
        for label, (specs, about) in experiments.items():
            if st.button(label, help=about, icon=":material/science:"):
                runs, st.session_state["refusals"] = submit_all(cohort, specs)
                remember(runs=",".join(run.id for run in runs))
                st.rerun()


def show_repeats(compared: Compared) -> None:
    if compared.task.modality:
        _show_single_split(compared)
    st.markdown("##### Does the order survive other splits?")
    if not compared.can_repeat:
        st.write("Rank tests need runs with the same cases and the same number of folds.")
        return
    show_blocks(compared.rank_blocks())
    if _under_way(compared, "splits"):
        return
    analysis = analyses.ANALYSES["splits"]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        splits = st.number_input("Splits", analysis.fewest, analysis.most, analysis.repeats, width=150)
        if st.button("Retrain on other splits", icon=":material/play_arrow:"):
            compared.repeat(splits)
            st.rerun()
        st.caption(
            f"For Friedman's, Nemenyi's and Wilcoxon's tests: roughly {_time(compared, 'splits', splits)}."
        )


def _show_single_split(compared: Compared) -> None:
    st.markdown(f"##### {analyses.ANALYSES['single-split'].question}")
    if blocks := compared.split_blocks():
        show_blocks(blocks)
    elif not _under_way(compared, "single-split"):
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.button("Retrain on one split", icon=":material/play_arrow:"):
                for each in compared.results.values():
                    analyses.request(each.run, "single-split")
                st.rerun()
            st.caption(f"Roughly {_time(compared, 'single-split', 1)}.")


def _under_way(compared: Compared, analysis: str) -> bool:
    """Shows the runs' latest analyses of this name while any is, and otherwise why any failed."""
    asked = compared.asked(analysis)
    if any(each.active for own in asked for each in own):
        show_queue([own[0].id for own in asked if own])
        return True
    for error in {own[0].error for own in asked if own and own[0].status in ("failed", "interrupted")}:
        st.error(f"The last try failed. {escape(error)}")
    return False


def _time(compared: Compared, analysis: str, repeats: int) -> str:
    runs = [each.run for each in compared.results.values()]
    return duration(sum(analyses.expected_seconds(run, analysis, repeats) for run in runs))


def evaluate_upload() -> None:
    upload = st.file_uploader(
        "A table with the columns patient\\_id, label (0 or 1) and score",
        [suffix.removeprefix(".") for suffix in TABLE_SUFFIXES],
        help="A column named fold marks the scores as cross-validated. The file is not kept.",
    )
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        lower = st.selectbox(
            "Positive cases have",
            (False, True),
            format_func=("Higher scores", "Lower scores, as FFR").__getitem__,
        )
        cutoff = st.number_input(
            "Cut-off",
            value=0.8 if lower else None,
            format="%g",
            placeholder="The column predicted, or else 0.5",
            help="Fix it before you look: a cut-off chosen on these results flatters them.",
        )
    if upload:
        with TemporaryDirectory() as folder:
            (path := Path(folder) / Path(upload.name).name).write_bytes(upload.getvalue())
            found = evaluate_file(path, cutoff, lower)
        show_blocks([*map(Caution, found.caveats), *found.blocks()], abreast=2)
