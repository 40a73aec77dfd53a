"""A cohort's pictures: those that a model may read, and those that a page shows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from engine.errors import InputError
from engine.images import UNLABELLED, Images, Scan
from engine.training.array_cache import forget
from registry import files
from registry.readers.fields import SPECT
from registry.scans import baseline_scans, contradicted_patients, sharing_patients


def sweep() -> list[Path]:
    """`files.sweep`, which here spares the cached arrays of the pictures that stay."""
    return files.sweep(forget)


def readable_scans(
    dataset: str, modality: str, case_ids: pl.Series
) -> tuple[pl.DataFrame, dict[str, pl.Expr]]:
    """These cases' pictures that a model can read, and what a case needs, by the reason for leaving it out."""
    rows = gallery(dataset, modality, case_ids)
    needs = {"with no baseline picture": _among(rows["case_id"])}
    if modality != SPECT:
        return rows, needs
    if len(rows) and rows["volume"].all():
        raise InputError(
            f"Dataset {dataset!r} holds SPECT volumes of one acquisition, such as rest only. Telling ischemia from "
            "infarction takes a montage of stress and rest slices: export those from the workstation."
        )
    rows = rows.filter(~pl.col("volume"))
    needs["with a SPECT volume but no montage"] = _among(rows["case_id"])
    stress, rest = ((pl.col("state") == state).sum().over("case_id") for state in ("stress", "rest"))
    paired = pl.int_range(pl.len()).over("case_id", "state") < pl.min_horizontal(stress, rest)
    rows = rows.filter(paired | (pl.col("state") == ""))
    return rows, needs | {"without both stress and rest": _among(rows["case_id"])}


def repeated_patients(dataset: str, patient_ids: pl.Series) -> list[str]:
    """Of these patients, all but the first of any who are linked by sharing pictures: they may be one person.

    Where their labels differ, nothing says which is right, so the first is among them too.
    """
    linked: dict[str, frozenset[str]] = {}
    for group in sharing_patients(dataset):
        joined = frozenset(group).union(*(linked.get(patient, ()) for patient in group))
        linked |= dict.fromkeys(joined, joined)
    present, doubtful = set(patient_ids), contradicted_patients(dataset) if linked else set()
    return [
        patient
        for group in set(linked.values())
        for patient in sorted(group & present)[0 if group & doubtful else 1 :]
    ]


def to_images(rows: pl.DataFrame, case_ids: Sequence[str], threshold: float | None = None) -> Images:
    """With a `threshold`, each B-scan has its own label where its change in thickness is known."""
    by_case: dict[str, list[Scan]] = {case_id: [] for case_id in case_ids}
    for row in rows.filter(_among(pl.Series(case_ids, dtype=pl.String))).iter_rows(named=True):
        change = row["change_percent"]
        by_case[row["case_id"]].append(
            Scan(
                row["picture"],
                row["mask"] or "",
                np.nan if row["slice"] is None else row["slice"],
                row["state"],
                row["thickness_before_um"] or np.nan,
                UNLABELLED if change is None or threshold is None else int(change <= threshold),
            )
        )
    return Images.of(files.scans_folder(), list(by_case.values()))


def _among(case_ids: pl.Series) -> pl.Expr:
    return pl.col("case_id").is_in(case_ids.implode())


def gallery(dataset: str, modality: str, case_ids: pl.Series) -> pl.DataFrame:
    """The baseline pictures of these cases, volumes too, as `to_images` takes them."""
    return baseline_scans(dataset, modality).filter(_among(case_ids))
