"""The `profiles` table: the lumen profiles of many lesions, a row for each frame."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from engine.errors import InputError
from registry.lumen.frames import STATUSES, USED, Frames, screened
from registry.readers import fields
from registry.readers.ids import read_lesion_ids
from registry.readers.pullbacks.sizes import to_radius_mm
from registry.readers.table import Table

LARGEST_RADIUS_MM = 10


@dataclass(frozen=True)
class ProfileTable:
    """`ids` has one row a lesion, and `frames` that lesion's profile by case id."""

    name: str
    ids: pl.DataFrame
    frames: dict[str, Frames]


def read_profiles_table(table: Table) -> ProfileTable:
    position = table.require("position_mm")
    size = next((name for name in fields.LUMEN_SIZES if table.find(name)), None)
    if size is None:
        raise InputError(f"{table.name} needs one of the columns {', '.join(fields.LUMEN_SIZES)}.")
    sizes = table.numbers(table.require(size))
    radius_mm = to_radius_mm(sizes, size)
    table.refuse(
        table.require(size), (sizes < 0) | (radius_mm > LARGEST_RADIUS_MM), "is not a lumen's size in mm"
    )
    table.refuse(position, table.numbers(position).is_null(), "should hold a position")
    frame, status = table.find("frame"), table.find("status")
    rows = read_lesion_ids(table).with_columns(
        frame=table.frame_numbers(frame) if frame else pl.int_range(1, pl.len() + 1).over("case_id"),
        position_mm=table.numbers(position),
        radius_mm=radius_mm,
        status=table.cells[status].set(~table.cells[status].is_in(STATUSES).fill_null(False), "ok")
        if status
        else pl.lit("ok"),
    )
    if traced := table.find("traced_radius_mm"):  # an export, whose other radii are interpolated
        rows = rows.with_columns(
            radius_mm=pl.when(pl.col("status").is_in(USED)).then("radius_mm").otherwise(table.numbers(traced))
        )
    frames = {}
    for (case_id,), part in rows.group_by("case_id", maintain_order=True):
        number, position_mm, radii = (part[name].to_numpy() for name in ("frame", "position_mm", "radius_mm"))
        try:
            frames[str(case_id)] = screened(
                number, position_mm, radii, part["status"].to_list(), np.ones(len(part))
            )
        except InputError as error:
            raise InputError(f"{table.name}, lesion {case_id}: {error}") from error
    ids = rows.select("patient_id", "lesion_id", "case_id").unique(maintain_order=True)
    return ProfileTable(table.name, ids, frames)
