"""A cohort's Table 1, and its variables in a reader's words."""

from collections import Counter

import numpy as np
import polars as pl

from engine.cases import Cases
from engine.evaluation.predictions import HeldOut
from engine.reporting.tables import characteristics
from engine.tasks import Task, perfusion_labels
from engine.workflows.selecting import to_array, to_plain
from registry.cohorts import Cohort
from registry.labels import outcome_rule
from registry.queries import case_table
from registry.readers.roles import FREE_TEXT
from registry.store import transaction
from registry.variables import Level, Variable, list_variables

_LEFT_OUT = ("pa", "pd", "drift", "measured_ffr", "unfiltered_mla_mm2", "lesion_start_mm", "lesion_end_mm")


def in_words(cases: Cases) -> dict[str, str]:
    """For each variable and measurement, unless two would then read alike."""
    units = dict.fromkeys(cases.measurements, "") | {each.name: each.unit for each in cases.variables}
    words = {name: Variable(name, "patient", "number", "input", unit).words for name, unit in units.items()}
    counts = Counter(words.values())
    return {name: own if counts[own] == 1 else name for name, own in words.items()}


def table_one(
    cohort: Cohort, level: Level, task: Task | None, held_out: HeldOut | None = None
) -> dict[str, pl.DataFrame]:
    """The patients' characteristics and, for lesions, the lesions': in all and by class.

    A patient counts once, in the highest class of any of their lesions or eyes. With `held_out`, the cases are
    those of a run, and so are the labels of a task whose runs choose them.
    """
    with transaction():
        variables = [
            each
            for each in list_variables(cohort.dataset)
            if each.level in ("patient", level) and each.name not in _LEFT_OUT and each.note != FREE_TEXT
        ]
        table = case_table(cohort, level, variables)
        rule = outcome_rule(cohort.dataset)
    # The columns are the classes already.
    repeated = {
        "source",
        *([rule[0]] if rule else []),
        *([task.label] if task and task.label != "ffr" else []),
    }
    variables = [each for each in variables if each.name not in repeated]
    if held_out is not None:
        table = table.filter(pl.col("case_id").is_in(pl.Series(held_out.case_ids).implode()))
    labels = pl.Series(dtype=pl.Int64).clear(len(table))
    names = task.classes if task else ()
    if task and task.modality and held_out is not None:
        labels, names = table["case_id"].replace_strict(held_out.case_ids, held_out.labels), held_out.classes
    elif task and task.name == "perfusion":
        found, names = perfusion_labels(to_array(table[task.label]), abnormal=False)
        labels = pl.Series(found)
    elif task:
        labels = pl.Series(task.classify(to_array(table[task.label])).astype(int)).set(
            table[task.label].is_null(), None
        )
    classed = table.select("patient_id", label=labels)
    tables = {}
    for own_level in dict.fromkeys(("patient", level)):
        by_patient = own_level == "patient"
        rows = table["patient_id"].is_first_distinct() | (not by_patient)
        classes = (
            classed.select(pl.col("label").max().over("patient_id") if by_patient else "label")
            .filter(rows)["label"]
            .to_numpy()
        )
        groups = {"All": np.ones(len(classes), dtype=bool)} | {
            name: classes == label for label, name in enumerate(names)
        }
        columns = [
            to_plain(each, table[each.name].filter(rows)).replace(name=each.words)
            for each in variables
            if each.level == own_level
        ]
        tables[f"{own_level.capitalize()}s"] = characteristics(columns, groups, f"{own_level.capitalize()}s")
    return tables
