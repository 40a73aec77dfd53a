"""What is in the registry and the catalogue, as the tables that pages and commands both show."""

from collections.abc import Sequence
from datetime import UTC
from typing import get_args

import polars as pl

from engine.errors import InputError
from engine.models.base import Preset
from engine.models.catalogue import CATALOGUE, models_for
from engine.tasks import TASKS
from engine.workflows.run_files import spec_of
from engine.workflows.selecting import tasks_of
from registry.datasets import get_dataset, list_datasets
from registry.queries import count_cases
from registry.runs import Run
from registry.saved_cohorts import list_cohorts
from registry.store import transaction
from registry.variables import list_variables


def datasets_table(titled: bool = False) -> pl.DataFrame:
    """Tasks and models go by the names that commands take or, if `titled`, by their titles."""
    with transaction():
        return pl.DataFrame(
            {
                "Dataset": dataset.name,
                "Data": "simulated" if dataset.simulated else "real",
                "Patients": dataset.patients,
                "Lesions": dataset.lesions,
                "Profiles": dataset.profiles,
                "Eyes": dataset.eyes,
                "SPECT pictures": dataset.spect_pictures,
                "Variables": dataset.variables,
                "Labelled for": ", ".join(
                    task.title if titled else task.name for task in tasks_of(dataset.name)
                ),
            }
            for dataset in list_datasets()
        )


def variables_table(dataset: str) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "Variable": each.name,
            "Of": each.level,
            "Type": each.kind,
            "Role": each.role,
            "Unit": each.unit,
            "Group": each.group,
            "Note": each.note,
        }
        for each in list_variables(get_dataset(dataset).name)
    )


def cohorts_table() -> pl.DataFrame:
    rows = []
    with transaction():
        for cohort in list_cohorts():
            try:
                patients = str(count_cases(cohort, "patient")[0])
            except InputError as error:
                patients = str(error)
            conditions = " and ".join(map(str, cohort.conditions))
            rows.append(
                {
                    "Cohort": cohort.name,
                    "Dataset": cohort.dataset,
                    "Conditions": conditions,
                    "Patients": patients,
                }
            )
    return pl.DataFrame(rows)


def auc_text(run: Run) -> str:
    """The figure that its results lead with, if it has any."""
    if (within := run.summary.get("auc_within")) is not None:
        return f"{within:.3f} within centres"
    return "" if run.summary.get("auc") is None else f"{run.summary['auc']:.3f}"


def runs_table(runs: Sequence[Run], titled: bool = False) -> pl.DataFrame:
    return pl.DataFrame(
        [
            {
                "Run": run.id,
                "Model": spec_of(run).entry.title if titled else run.spec["model"],
                "AUC": auc_text(run),
                "Status": run.status + ", data changed since" * run.stale,
                "Dataset": run.cohort.dataset + " (simulated)" * run.simulated,
                "Cohort": run.cohort.title,
                "Cases": run.cases,
                "Preset": run.spec["preset"],
                "Protocol": run.spec["protocol"] + " (optimistic)" * (run.spec["protocol"] == "published"),
                "Asked for": f"{run.created_at.replace(tzinfo=UTC).astimezone():%Y-%m-%d %H:%M}",
            }
            for run in runs
        ]
    )


def models_table() -> pl.DataFrame:
    return pl.DataFrame(
        {
            "Task": task.name,
            "Model": entry.name,
            "What it is": entry.title + " (default)" * (entry.name == task.default_model),
        }
        for task in TASKS.values()
        for entry in models_for(task.name)
    )


def settings_table(model: str) -> pl.DataFrame:
    """A name that two tasks share is given as `task/model`."""
    found = {
        f"{task}/{name}": entry
        for (task, name), entry in CATALOGUE.items()
        if model in (name, f"{task}/{name}")
    }
    if not found:
        raise InputError(f"There is no model {model!r}. `coronet models` lists them.")
    if len(found) > 1:
        raise InputError(f"Several tasks have a model {model!r}: ask for {' or '.join(found)}.")
    [entry] = found.values()
    presets = {preset: entry.settings(preset) for preset in get_args(Preset)}
    return pl.DataFrame(
        {"Setting": name}
        | {preset: str(getattr(settings, name)) for preset, settings in presets.items()}
        | {"Meaning": entry.settings_type.model_fields[name].description}
        for name in entry.adjustable
    )
