"""Stored scans: the pictures that models read."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from registry import files
from registry.readers.fields import RETINAL
from registry.readers.scans.decoding import Decoded
from registry.store import transaction

MOST_B_SCANS = 49
"""Of an eye, the central ones, as in the DME paper."""


def decoded_before(dataset: str) -> dict[str, list[Decoded]]:
    """By signature, the files whose pictures are all still there."""
    with transaction() as database:
        rows = database.records(
            """SELECT DISTINCT ON (signature, frame) signature, frame, picture, mask, retina_rows, volume, note
               FROM scans WHERE dataset = $dataset ORDER BY signature, frame, case_id""",
            dataset=dataset,
        )
        present = {path.stem for path in files.scans_folder().iterdir()} | {None}
    found: dict[str, list[Decoded]] = {}
    for row in rows:
        found.setdefault(row.pop("signature"), []).append(Decoded(**row))
    return {
        signature: frames
        for signature, frames in found.items()
        if all({each.picture, each.mask} <= present for each in frames)
    }


def baseline_scans(dataset: str, modality: str) -> pl.DataFrame:
    """What models may read, in order of case and slice, with each B-scan's thickness and its change.

    A follow-up scan gives only a thickness: to the baseline scan of its slice, or as the eye's `later_um`.
    """
    with transaction() as database:
        rows = database.frame(
            "FROM scans WHERE dataset = $dataset AND modality = $modality ORDER BY case_id, slice, position",
            dataset=dataset,
            modality=modality,
        )
    measured = pl.col("retina_rows") * pl.col("axial_spacing_um")
    if modality == RETINAL:
        place, count = pl.int_range(pl.len()).over("case_id", "visit"), pl.len().over("case_id", "visit")
        rows = rows.filter(
            (place - (count.cast(pl.Int64) - MOST_B_SCANS) // 2).is_between(0, MOST_B_SCANS - 1)
        )
    later = rows.filter(visit="follow-up").select(
        "case_id", "slice", um=pl.coalesce("thickness_after_um", measured)
    )
    return (
        rows.filter(visit="baseline")
        .join(later.group_by("case_id", "slice").mean(), ["case_id", "slice"], "left", maintain_order="left")
        .join(later.group_by("case_id").agg(later_um=pl.mean("um")), "case_id", "left", maintain_order="left")
        .with_columns(
            thickness_before_um=pl.coalesce("thickness_before_um", measured),
            thickness_after_um=pl.coalesce("thickness_after_um", "um"),
        )
        .with_columns(
            change_percent=percent_change(pl.col("thickness_before_um"), pl.col("thickness_after_um"))
        )
    )


def sharing_patients(dataset: str) -> list[list[str]]:
    """The groups of patients who have the same picture, or the same file on two grey scales."""
    with transaction() as database:
        rows = database.execute(
            """SELECT DISTINCT list_sort(list(DISTINCT patient_id)) FROM scans WHERE dataset = $dataset
               GROUP BY GROUPING SETS (picture, signature) HAVING count(DISTINCT patient_id) > 1 ORDER BY ALL""",
            dataset=dataset,
        ).fetchall()
    return [group for (group,) in rows]


def contradicted_patients(dataset: str) -> set[str]:
    """Those who share a picture with a patient whose outcome is another."""
    with transaction() as database:
        rows = database.execute(
            """SELECT unnest(list(DISTINCT patient_id))
               FROM scans JOIN observations USING (dataset, patient_id, case_id)
               WHERE dataset = $dataset AND variable IN ('perfusion', 'responsive', 'thickness_change_percent')
               GROUP BY variable, GROUPING SETS (picture, signature)
               HAVING count(DISTINCT patient_id) > 1 AND count(DISTINCT text) > 1""",
            dataset=dataset,
        ).fetchall()
    return {patient for (patient,) in rows}


@contextmanager
def retaining(dataset: str) -> Iterator[None]:
    """Pictures that leave the dataset meanwhile stay on disk for as long as its present runs do."""
    named = (
        "SELECT DISTINCT patient_id, unnest([picture, mask]) AS picture FROM scans WHERE dataset = $dataset"
    )
    with transaction() as database:
        before = database.frame(named, dataset=dataset).drop_nulls()
        yield
        if len(before):
            database.execute(
                f"""INSERT INTO retained SELECT id, dataset, patient_id, picture
                    FROM runs, (FROM earlier EXCEPT {named}) WHERE dataset = $dataset AND parent = ''""",
                dataset=dataset,
                earlier=before,
            )


def percent_change(before: pl.Expr, after: pl.Expr) -> pl.Expr:
    """Rounded, so that 400 to 360 is a fall of exactly 10%."""
    return (100 * (after - before) / before).round(6)
