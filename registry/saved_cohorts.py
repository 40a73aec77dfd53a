"""Cohorts that have been given a name."""

import polars as pl

from engine.errors import InputError
from registry.cohorts import Cohort
from registry.datasets import get_dataset
from registry.queries import check_cohort
from registry.store import transaction


def save_cohort(cohort: Cohort) -> None:
    """Store it under its name, in place of any cohort of that name in its dataset."""
    if not cohort.name.strip():
        raise InputError("A cohort needs a name.")
    with transaction() as database:
        get_dataset(cohort.dataset)
        check_cohort(cohort)
        remove_cohort(cohort)
        row = {"dataset": cohort.dataset, "name": cohort.name, "conditions": cohort.conditions_json()}
        database.insert("cohorts", pl.DataFrame([row]))


def remove_cohort(cohort: Cohort) -> None:
    with transaction() as database:
        sql = "DELETE FROM cohorts WHERE dataset = $dataset AND name = $name"
        database.execute(sql, dataset=cohort.dataset, name=cohort.name)


def list_cohorts(dataset: str | None = None) -> list[Cohort]:
    with transaction() as database:
        rows = database.records("FROM cohorts ORDER BY dataset, name")
    return [Cohort.from_json(**row) for row in rows if dataset in (None, row["dataset"])]


def get_cohort(dataset: str, name: str | None) -> Cohort:
    """A saved cohort, or with no name, the whole dataset."""
    get_dataset(dataset)
    if not name:
        return Cohort(dataset)
    saved = {cohort.name: cohort for cohort in list_cohorts(dataset)}
    if name not in saved:
        raise InputError(f"Dataset {dataset!r} has no cohort {name!r}. It has: {', '.join(saved) or 'none'}.")
    return saved[name]
