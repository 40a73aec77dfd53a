"""Who was in a run, for its report."""

import numpy as np
import polars as pl

from engine.reporting.figures.evidence import flow_diagram
from engine.reporting.sections import Block, Figure, Table
from engine.workflows.describing import table_one
from engine.workflows.results import Results
from registry.cohorts import Cohort
from registry.variables import titles


def participants(results: Results, described_in: str) -> list[Block]:
    """`described_in` names an earlier chapter with the same cases."""
    return [_flow(results), *_characteristics(results, described_in), _missing(results)]


def class_counts(results: Results) -> str:
    held_out = results.held_out
    counts = np.bincount(held_out.labels, minlength=len(held_out.classes))
    return "; ".join(f"{name}: {count}" for name, count in zip(held_out.classes, counts, strict=True))


def _flow(results: Results) -> Figure:
    run, task = results.run, results.task
    (_, left), *exclusions = run.summary["flow"].items()
    steps, words = [], f"{left} {task.level}s in the dataset"
    for reason, count in exclusions:
        if count:
            steps.append((words, f"{count} {reason}"))
            words = f"{(left := left - count)} {task.level}s"
    if not steps:
        steps.append((words, "none left out"))
    of_patients = f" of {run.patients} patients" * (task.level != "patient")
    steps.append((f"{run.cases} {task.level}s{of_patients} analysed\n{class_counts(results)}", ""))
    conditions = " and ".join(map(str, run.cohort.conditions))
    return Figure("Flow of cases", flow_diagram(steps), f"The cohort: {conditions}." * bool(conditions))


def _characteristics(results: Results, described_in: str) -> list[Block]:
    if described_in:
        return [f"These are the same cases as those of {described_in}, where their characteristics stand."]
    run, task = results.run, results.task
    caption = (
        "Shares are of the recorded values."
        + " Among patients, one is positive if any of their cases is." * (run.cases > run.patients)
        + " The data has changed since the run, and this table shows it as it is now." * run.stale
    )
    tables = table_one(Cohort(run.cohort.dataset), task.level, task, results.held_out)
    return [Table(f"Characteristics of the {name.lower()}", rows, caption) for name, rows in tables.items()]


def _missing(results: Results) -> Block:
    values, named = results.case_values(results.variables), titles(results.variables)
    counts = {name: values[name].null_count() for name in named}
    rows = [
        {
            "Variable": named[name],
            "Offered to the model": "yes" if name in results.run.summary["variables"] else "no",
            "Cases without it": count,
            "Share": f"{count / len(values):.1%}",
        }
        for name, count in sorted(counts.items(), key=lambda item: -item[1])
        if count
    ]
    if not rows:
        return "No value is missing in these cases."
    return Table("Missing values", pl.DataFrame(rows), "The other variables are complete.")
