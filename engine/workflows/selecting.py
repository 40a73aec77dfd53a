"""From a cohort in the registry to the plain arrays that a model sees."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from engine import cases as plain
from engine.cases import UNLABELLED, Cases
from engine.errors import InputError
from engine.spec import RunSpec
from engine.tasks import RESPONSE_THRESHOLD, TASKS, Task, get_task, perfusion_labels
from engine.workflows.scans import readable_scans, repeated_patients, to_images
from registry.cohorts import MISSING, Cohort, Condition
from registry.profiles import resampled_profiles
from registry.queries import case_table, count_cases
from registry.store import transaction
from registry.variables import Variable, find_variable, list_variables

OUTSIDE = "outside the cohort"
THICKNESS_CHANGE = "thickness_change_percent"
_LABEL_HINTS = {
    "cad": ": import it with --outcome",
    "dme": ": give the thickness before and after treatment, or masks of both visits with axial_spacing_um",
}


@dataclass(frozen=True)
class Selection:
    """`flow` counts the dataset's cases and then those left out, by reason. `groups` may set the folds."""

    cases: Cases
    flow: dict[str, int]
    groups: np.ndarray | None

    def fingerprint(self) -> str:
        groups = None if self.groups is None else self.groups.tolist()
        return hashlib.sha256(repr((self.cases.fingerprint(), groups)).encode()).hexdigest()


def tasks_of(dataset: str) -> list[Task]:
    """The tasks that a dataset has labels for."""
    labels = {(each.name, each.level) for each in list_variables(dataset) if each.role == "label"}
    return [task for task in TASKS.values() if (task.label, task.level) in labels]


def visible(variables: Sequence[Variable], task: Task) -> list[Variable]:
    """The variables that have one value for each of a task's cases."""
    return [each for each in variables if each.level in ("patient", task.level)]


def select(cohort: Cohort, spec: RunSpec, labelled: bool = True, classes: tuple[str, ...] = ()) -> Selection:
    """The cohort's cases that have what the model reads and, unless `labelled` is off, a label.

    `classes` are those of a model that has been trained already.
    """
    task, reads = get_task(spec.task), spec.entry.family.inputs
    with transaction():
        variables = visible(list_variables(cohort.dataset), task)
        label = [each for each in variables if each.name == task.label and each.role == "label"]
        scans, needs_pictures = pl.DataFrame(), dict[str, pl.Expr]()
        if task.modality:
            case_ids = case_table(cohort, task.level, [])["case_id"]
            scans, needs_pictures = readable_scans(cohort.dataset, task.modality, case_ids)
        if labelled and not label:
            hint = _LABEL_HINTS.get(task.name, "")
            raise InputError(f"Dataset {cohort.dataset!r} has no {task.label} labels{hint}.")
        inputs = choose_inputs(variables, spec.variables) if "variables" in reads else []
        measured = [each for each in variables if each.role == "measurement"]
        by = (
            [find_variable(variables, spec.options["folds_by"])]
            if labelled and spec.options["folds_by"]
            else []
        )
        inputs = [each for each in inputs if each not in by]  # A held-out value is one that no fold has seen.
        change = [each for each in variables if each.name == THICKNESS_CHANGE and task.name == "dme"]
        table = case_table(
            cohort, task.level, list(dict.fromkeys([*label, *inputs, *measured, *by, *change]))
        )
        profiles = resampled_profiles(cohort.dataset, table["case_id"]) if "profiles" in reads else {}
        flow = _cohort_flow(cohort, task)
    needs = {f"with no {each.name}": pl.col(each.name).is_not_null() for each in (*label, *by) if labelled}
    threshold = spec.options.get("response_threshold")
    if threshold not in (None, RESPONSE_THRESHOLD):
        responds = pl.col(THICKNESS_CHANGE) <= threshold if change else pl.lit(None, pl.Boolean)
        table = table.with_columns(responds.replace_strict({True: "yes", False: "no"}).alias(task.label))
    if labelled and task.name == "perfusion":
        needs[f"whose perfusion is none of {', '.join(task.classes)}"] = pl.col(task.label).is_in(
            task.classes
        )
    needs |= needs_pictures
    if "profiles" in reads:
        needs["with no lumen profile"] = pl.col("case_id").is_in(
            pl.Series(list(profiles), dtype=pl.String).implode()
        )
    elif "measurements" in reads:
        needs["with no lumen profile"] = pl.any_horizontal(
            False, *(pl.col(each.name).is_not_null() for each in measured)
        )
        if (own := spec.options.get("measurement")) in table.columns:
            needs[f"with no {own}"] = pl.col(own).is_not_null()
    for reason, condition in needs.items():
        flow[reason] = len(table) - len(table := table.filter(condition))
    if labelled and task.modality:
        kept = ~pl.col("patient_id").is_in(repeated_patients(cohort.dataset, table["patient_id"]))
        flow["sharing a picture with another patient"] = len(table) - len(table := table.filter(kept))
    if table.is_empty():
        counts = ", ".join(f"{count} {reason}" for reason, count in flow.items() if count)
        raise InputError(
            f"The cohort has no {task.level}s that {spec.model} can use ({counts or 'none in the dataset'})."
        )
    if labelled and reads == ("variables",) and not inputs:
        raise InputError(f"{spec.model} needs at least one variable to learn from.")
    outcome = table[task.label] if label else pl.Series(dtype=pl.Float64).clear(len(table))
    if task.name == "perfusion":
        labels, classes = perfusion_labels(
            to_array(outcome.cast(pl.String)), spec.options["two_classes"], classes
        )
    else:
        labels = np.where(outcome.is_null(), UNLABELLED, task.classify(to_array(outcome)))
    cases = Cases(
        case_ids=to_array(table["case_id"]),
        patient_ids=to_array(table["patient_id"]),
        labels=labels,
        classes=classes or task.classes,
        ffr=to_array(outcome) if task.label == "ffr" else None,
        variables=tuple(to_plain(each, table[each.name]) for each in inputs),
        profiles=tuple(profiles[case_id] for case_id in table["case_id"]) if profiles else (),
        measurements={each.name: to_array(table[each.name]) for each in measured},
        images=to_images(scans, table["case_id"].to_list(), threshold) if task.modality else None,
    )
    return Selection(cases, flow, to_array(table[by[0].name]) if by else None)


def _cohort_flow(cohort: Cohort, task: Task) -> dict[str, int]:
    """The dataset's cases, and how many each condition in turn leaves out, for want of a value or by it."""

    def count(*conditions: Condition) -> int:
        return count_cases(Cohort(cohort.dataset, conditions), task.level)[0]

    flow = {"in the dataset": (left := count())}
    for place, condition in enumerate(cohort.conditions):
        earlier, recorded = cohort.conditions[:place], Condition(condition.variable, "!=", (MISSING,))
        if MISSING not in condition.values:
            flow.setdefault(
                f"{OUTSIDE} (no {condition.variable})", left - (left := count(*earlier, recorded))
            )
        flow.setdefault(f"{OUTSIDE} (failing {condition})", left - (left := count(*earlier, condition)))
    return flow


def choose_inputs(variables: Sequence[Variable], names: Sequence[str] | None) -> list[Variable]:
    """The variables of these names or groups, in the dataset's order. A group stands for its inputs only."""
    inputs = [each for each in variables if each.role == "input"]
    if names is None:
        return inputs
    chosen = set()
    for name in names:
        is_variable = any(each.name == name for each in variables)
        grouped = [each for each in inputs if each.group.casefold() == name.casefold() and not is_variable]
        for variable in grouped or [find_variable(variables, name)]:
            if variable.role == "label" or variable.name == "source":
                why = "is a label or made from one" if variable.role == "label" else "is a file name"
                raise InputError(f"{variable.name!r} {why}, so it cannot be an input.")
            chosen.add(variable)
    return [each for each in variables if each in chosen]


def values_of(dataset: str, task: Task, variables: Sequence[Variable], case_ids: np.ndarray) -> pl.DataFrame:
    """These variables as the registry now has them, for these cases in their order."""
    table = case_table(Cohort(dataset), task.level, variables)
    return pl.DataFrame({"case_id": case_ids}).join(table, on="case_id", how="left", maintain_order="left")


def to_array(column: pl.Series) -> np.ndarray:
    """Floats with NaN for missing, or text with ""."""
    if column.dtype == pl.String:
        return np.array(column.fill_null("").to_list(), dtype=str)
    return column.to_numpy(writable=True)


def to_plain(variable: Variable, column: pl.Series) -> plain.Variable:
    return plain.Variable(
        name=variable.name,
        kind="number" if variable.kind == "number" else "category",
        values=to_array(column),
        unit=variable.unit,
        group=variable.group,
    )
