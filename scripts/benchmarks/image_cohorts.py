"""Simulated image studies as `Cases`, without a registry, for benchmarks and tests."""

from pathlib import Path

import polars as pl

from engine.cases import Cases
from engine.images import Images, Scan, store_picture
from engine.simulation.image_study import ImageStudy
from engine.tasks import RESPONSE_THRESHOLD, TASKS, perfusion_labels
from scripts.benchmarks.cohorts import to_text

RESPONSIVE_CHANGE = RESPONSE_THRESHOLD / 100


def perfusion_cases(study: ImageStudy, folder: Path) -> Cases:
    """One case a patient. Pictures are written to `folder`."""
    ids = to_text(study.patients["patient_id"])
    labels, classes = perfusion_labels(to_text(study.patients["perfusion"]), abnormal=False)
    images = Images.of(folder, [[Scan(store_picture(folder, pixels))] for pixels in study.pictures])
    return Cases(case_ids=ids, patient_ids=ids, labels=labels, classes=classes, images=images)


def dme_cases(study: ImageStudy, folder: Path) -> Cases:
    """One case an eye, with its scans in the order of `study.images`."""
    assert study.masks is not None
    table = study.images.with_columns(change=pl.col("thickness_after_um") / pl.col("thickness_before_um") - 1)
    scans = [
        Scan(
            store_picture(folder, pixels),
            store_picture(folder, mask),
            slice=row["slice"],
            thickness_um=row["thickness_before_um"],
            label=int(row["change"] <= RESPONSIVE_CHANGE),
        )
        for pixels, mask, row in zip(study.pictures, study.masks, table.rows(named=True), strict=True)
    ]
    by_eye = table.with_row_index().group_by("patient_id", "eye", maintain_order=True)
    eyes = by_eye.agg("index", pl.mean("change"))
    return Cases(
        case_ids=to_text(eyes["patient_id"] + "/" + eyes["eye"]),
        patient_ids=to_text(eyes["patient_id"]),
        labels=(eyes["change"].to_numpy() <= RESPONSIVE_CHANGE).astype(int),
        classes=TASKS["dme"].classes,
        images=Images.of(folder, [[scans[row] for row in rows] for rows in eyes["index"]]),
    )
