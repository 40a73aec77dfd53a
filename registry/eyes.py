"""Each eye's thickness and response, as they follow from its scans."""

import polars as pl

from registry.observations import observe
from registry.readers.columns import Values
from registry.readers.fields import RETINAL
from registry.readers.messages import some
from registry.readers.records import Column
from registry.scans import baseline_scans, percent_change
from registry.variables import Role

RESPONSIVE_CHANGE_PERCENT = -10
_EYE_ROLES: dict[str, Role] = {
    "thickness_before_um": "measurement",
    "thickness_after_um": "label",
    "thickness_change_um": "label",
    "thickness_change_percent": "label",
    "responsive": "label",
}


def derive_eyes(dataset: str, notes: list[str]) -> None:
    before, after = pl.col("thickness_before_um"), pl.col("thickness_after_um")
    later = after.mean().fill_null(pl.first("later_um"))
    change = pl.mean("change_percent").round(6).fill_null(percent_change(before.mean(), later))
    eyes = (
        baseline_scans(dataset, RETINAL)
        .group_by("patient_id", "case_id", "eye", maintain_order=True)
        .agg(
            thickness_before_um=before.mean().round(3),
            thickness_after_um=later.round(3),
            thickness_change_um=(after - before).mean().fill_null(later - before.mean()).round(3),
            thickness_change_percent=change,
            responsive=(change <= RESPONSIVE_CHANGE_PERCENT).cast(pl.Float64).fill_null(pl.max("responsive")),
            stated=pl.max("responsive"),
        )
    )
    if overruled := eyes.filter(pl.col("stated") != pl.col("responsive"))["case_id"].to_list():
        notes.append(
            f"{some(overruled)}: the change in thickness contradicts `responsive`, and gave the label."
        )
    if len(eyes):
        side = Values.of_words(eyes["eye"])
        columns = [
            Column(name, "eye", Values.of_numbers(eyes[name]), role) for name, role in _EYE_ROLES.items()
        ]
        observe(dataset, eyes, [Column("eye", "eye", side), *columns])
