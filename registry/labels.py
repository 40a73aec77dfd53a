"""Labels that follow from other values. They are worked out from all that is stored, whichever tables brought it."""

from collections.abc import Sequence

import polars as pl

from engine.errors import InputError
from registry.observations import observe
from registry.readers import cells
from registry.readers.columns import FFR_RANGE, Values, corrected_ffr
from registry.readers.records import Column
from registry.store import transaction
from registry.variables import Level, find_variable, list_variables

LARGEST_DRIFT_MMHG = 3
FIRST_OBSTRUCTIVE_GRADE = 3


def outcome_rule(dataset: str) -> tuple[str, list[str]] | None:
    """The column that an earlier import named as the outcome, and its positive values."""
    with transaction() as database:
        sql = "SELECT outcome, positive FROM datasets WHERE name = $name AND outcome IS NOT NULL"
        return next(iter(database.execute(sql, name=dataset).fetchall()), None)


def set_outcome(dataset: str, name: str | None, positive: Sequence[str]) -> None:
    """From now on this variable alone makes the CAD label, or with None, `cad`. An earlier one becomes a filter."""
    with transaction() as database:
        name = name and find_variable(list_variables(dataset), name).name
        database.execute(
            """UPDATE variables SET role = 'filter', note = 'an earlier outcome' FROM datasets
               WHERE dataset = $dataset AND datasets.name = dataset AND variables.name = outcome
               AND outcome NOT IN (coalesce($name, ''), 'cad_rads')""",
            dataset=dataset,
            name=name,
        )
        sql = "UPDATE datasets SET outcome = $name, positive = $positive WHERE name = $dataset"
        database.execute(sql, dataset=dataset, name=name, positive=list(positive))


def derive_labels(dataset: str) -> list[str]:
    """And say what the user should know."""
    with transaction() as database:
        database.execute("DELETE FROM observations WHERE dataset = $dataset AND derived", dataset=dataset)
        _derive_cad(dataset)
        return _derive_ffr(dataset)


def _derive_cad(dataset: str) -> None:
    if rule := outcome_rule(dataset):
        name, positive = rule
        # Two reference standards are never mixed.
        with transaction() as database:
            database.execute(
                "DELETE FROM observations WHERE dataset = $dataset AND variable = 'cad'", dataset=dataset
            )
        rows = _stored(dataset, name)
        answers = cells.to_text(cells.to_yes_no(pl.Series(positive))).drop_nulls()
        diseased = cells.among(rows["text"], [*positive, *answers])
    else:
        rows = _stored(dataset, "cad_rads").join(_stored(dataset, "cad"), on="case_id", how="anti")
        diseased = rows["number"] >= FIRST_OBSTRUCTIVE_GRADE
    _store(dataset, "cad", "patient", rows, diseased)


def _derive_ffr(dataset: str) -> list[str]:
    rows = _stored(dataset, "pa").filter(pl.col("case_id") != pl.col("patient_id")).rename({"number": "pa"})
    for name in ("pd", "drift", "ffr", "measured_ffr"):
        rows = rows.join(
            _stored(dataset, name).select("case_id", pl.col("number").alias(name)), on="case_id", how="left"
        )
    rows = rows.drop_nulls("pd")
    corrected, measured = (
        corrected_ffr(rows["pa"], rows["pd"], drift) for drift in (rows["drift"], rows["pa"] * 0)
    )
    if len(impossible := rows.filter(~corrected.is_between(*FFR_RANGE))):
        raise InputError(
            f"Lesion {impossible['case_id'][0]} would have an impossible FFR from its Pa and Pd."
        )
    for name, values in (("ffr", corrected), ("measured_ffr", measured)):
        _store(
            dataset, name, "lesion", rows.filter(rows[name].is_null()), values.filter(rows[name].is_null())
        )
    counts = {
        "have an ffr that is not what their Pa, Pd and drift give; the ffr is used": (
            rows["ffr"] - corrected
        ).abs()
        > 0.005,
        "drifted by over 3 mmHg, which calls for measuring FFR again": rows["drift"].abs()
        > LARGEST_DRIFT_MMHG,
    }
    return [
        f"{found.sum()} lesions, such as {rows['case_id'].filter(found).min()!r}, {words}."
        for words, found in counts.items()
        if found.any()
    ]


def _stored(dataset: str, name: str) -> pl.DataFrame:
    with transaction() as database:
        sql = "SELECT patient_id, case_id, number, text FROM observations WHERE dataset = $dataset AND variable = $name"
        return database.frame(sql, dataset=dataset, name=name)


def _store(dataset: str, name: str, level: Level, ids: pl.DataFrame, values: pl.Series) -> None:
    if len(ids):
        observe(dataset, ids, [Column(name, level, Values.of_numbers(values), "label")], derived=True)
