"""Pullbacks that another program has traced: a table with a row for each frame."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from engine.errors import InputError
from registry.lumen.arrays import Floats
from registry.lumen.contours import contour_radius_mm, evenly_spaced, signed_area
from registry.lumen.frames import screened
from registry.readers.cells import plain, to_numbers
from registry.readers.fact import Fact
from registry.readers.grids import SAMPLE_ROWS, read_grids
from registry.readers.messages import counted
from registry.readers.pullbacks.pullback import (
    DISTAL_TO_PROXIMAL,
    GIVEN,
    PROXIMAL_TO_DISTAL,
    Pullback,
    PullbackOptions,
    SpacingNeeded,
)
from registry.readers.pullbacks.sizes import to_radius_mm
from registry.readers.table import Table, to_table

_FRAME = ("frame", "frame_number", "slice")
_POSITION = ("position_mm", "position", "distance_mm", "z_mm", "z")
_X, _Y = ("x_mm", "x_px", "x"), ("y_mm", "y_px", "y")
_SIZES = {
    "lumen_area_mm2": ("lumen_area", "area_mm2", "area"),
    "diameter_mm": ("lumen_diameter_mm", "mean_diameter_mm"),
    "radius_mm": (),
}
_WIDEST_RADIUS_MM = 6
_MOST_FRAMES = 50_000


def read_frame_table(path: Path, options: PullbackOptions) -> Pullback:
    """Read areas, diameters, radii or contour points. Rows may be unordered, uneven and of two phases.

    Contour points given as the `mask` are joined to the table's frames by number.
    """
    table = _table(path)
    points = _table(options.mask) if options.mask else table
    contours: dict[int, Floats] = {}
    if options.mask or (points.find(*_X) and points.find(*_Y)):
        contours, scale = _contours_mm(points, options)
        facts = {
            "tracing": Fact("contour points", "the mask column" if options.mask else "the file"),
            "contour_scale_mm": scale,
        }
        frame = _frame_numbers(table)
        rows = np.arange(len(frame)) if options.mask else np.unique(frame, return_index=True)[1]
        frame = frame[rows]
        radius_mm = np.array([_radius(contours.get(number)) for number in frame.tolist()])
    else:
        radius_mm, column = _radius_mm(table)
        facts = {"tracing": Fact("as given", f"column {column}")}
        frame = _frame_numbers(table)
        rows = np.arange(len(frame))
    if (radius_mm > _WIDEST_RADIUS_MM).mean() > 0.5:
        raise InputError(f"The lumen is over {2 * _WIDEST_RADIUS_MM} mm wide: sizes must be in millimetres.")
    if len(frame) > _MOST_FRAMES:
        raise InputError(f"There are {len(frame):,} frames, over the limit of {_MOST_FRAMES:,}.")
    status = _phases(table)[rows]
    notes = _phase_notes(status)

    if header := table.find(*_POSITION):
        positions = table.numbers(header)
        table.refuse(header, positions.is_null(), "is not a position")
        position_mm = positions.to_numpy()[rows]
        steps_mm = np.diff(np.sort(position_mm[status == "ok"]))
        step_mm = round(float(np.median(steps_mm)), 4) if len(steps_mm) else 0.0
        facts["frame_spacing_mm"] = Fact(step_mm, f"median step of column {header}")
        if step_mm and not plain(header).endswith("mm") and (doubt := _not_millimetres(position_mm, step_mm)):
            if not options.frame_spacing_mm:
                raise SpacingNeeded(
                    f"Column {header} has no unit, and {doubt}. Give frame_spacing_mm in the lesions table, "
                    "or head the column position_mm.",
                    "frame_spacing_mm",
                )
            position_mm = position_mm * options.frame_spacing_mm / np.median(steps_mm)
            facts["frame_spacing_mm"] = Fact(options.frame_spacing_mm, GIVEN)
        elif options.frame_spacing_mm and abs(step_mm / options.frame_spacing_mm - 1) > 0.01:
            notes.append(f"The positions in column {header} were used, and not frame_spacing_mm.")
    elif options.frame_spacing_mm:
        position_mm = frame * options.frame_spacing_mm
        facts["frame_spacing_mm"] = Fact(options.frame_spacing_mm, GIVEN)
    else:
        raise SpacingNeeded(
            "There is no position column. Give frame_spacing_mm in the lesions table.", "frame_spacing_mm"
        )

    facts["direction"] = _direction(table, frame, position_mm, options)
    sign = -1 if facts["direction"].value == DISTAL_TO_PROXIMAL else 1
    frames = screened(frame, sign * position_mm, radius_mm, status, np.ones(len(frame)))
    compact = {
        number: evenly_spaced(contours[number]).astype(np.float32)
        for number in frame[np.isfinite(radius_mm)].tolist()
        if number in contours
    }
    return Pullback(frames, facts, notes, compact)


def _not_millimetres(position: Floats, step: float) -> str | None:
    """Why positions with no unit cannot be taken for millimetres."""
    if (position % 1 == 0).all():
        return "its whole numbers may count frames"
    if np.ptp(position) < (15 if step < 0.05 else 5):
        return f"spans only {np.ptp(position):.3g}, so it may be in centimetres"
    return None


def _table(path: Path) -> Table:
    """The first table in the file. Three or four columns with no header are contour points."""
    raw = next(iter(read_grids(path).values()))
    rows = (
        [text for text in row if text and text.strip()] for row in raw.cells.head(SAMPLE_ROWS).iter_rows()
    )
    first = pl.Series(next((row for row in rows if len(row) > 1), []), dtype=pl.String).str.strip_chars()
    if 2 * to_numbers(first).count() <= len(first):
        return to_table(path.name, raw)
    if len(first) not in (3, 4):
        raise InputError(f"{path.name} starts with numbers: add a header, such as frame, lumen_area_mm2.")
    return to_table(path.name, raw, ("frame", "x", "y", "z")[: len(first)])


def _contours_mm(table: Table, options: PullbackOptions) -> tuple[dict[int, Floats], Fact]:
    """Contours by frame, and the size of their unit. No lumen is plausible both in mm and in pixels."""
    x, y = table.find(*_X), table.find(*_Y)
    if not (x and y and table.find(*_FRAME)):
        raise InputError(f"{table.name} needs the columns frame, x and y to be read as contours.")
    columns = {"frame": _frame_numbers(table), "x": table.numbers(x), "y": table.numbers(y)}
    by_frame = pl.DataFrame(columns).partition_by("frame", as_dict=True, include_key=False)
    contours = {int(number): points.drop_nulls().to_numpy() for (number,), points in by_frame.items()}
    radii = np.array([_radius(contour) for contour in contours.values()])
    if table.find("x_mm"):
        scale = Fact(1.0, f"column {x}")
    elif not table.find("x_px") and (radii > _WIDEST_RADIUS_MM).mean() < 0.5:
        scale = Fact(1.0, "the contours are a vessel's size in millimetres, and too small to be in pixels")
    elif options.pixel_spacing_mm:
        scale = Fact(options.pixel_spacing_mm, GIVEN)
    else:
        raise SpacingNeeded(
            f"{table.name} has contours in pixels. Give pixel_spacing_mm in the lesions table.",
            "pixel_spacing_mm",
            "frame_spacing_mm",
        )
    return {number: contour * float(scale.value) for number, contour in contours.items()}, scale


def _radius(contour: Floats | None) -> float:
    return (
        contour_radius_mm(contour)
        if contour is not None and len(contour) and signed_area(contour)
        else np.nan
    )


def _radius_mm(table: Table) -> tuple[Floats, str]:
    for field, aliases in _SIZES.items():
        if header := table.find(field, *aliases):
            return to_radius_mm(table.numbers(header), field).to_numpy(), header
    raise InputError("There is no lumen_area_mm2, diameter_mm or radius_mm column.")


def _frame_numbers(table: Table) -> NDArray[np.int64]:
    header = table.find(*_FRAME)
    return table.frame_numbers(header).to_numpy() if header else np.arange(1, table.cells.height + 1)


def _phases(table: Table) -> NDArray[np.str_]:
    """Where some frames are marked diastolic, only those are used."""
    if header := table.find("phase", "cardiac_phase"):
        initial = table.cells[header].fill_null("").str.to_lowercase().str.head(1).to_numpy()
        if (initial == "d").any():
            return np.select([initial == "d", initial == "s"], ["ok", "systole"], "ungated")
    return np.full(table.cells.height, "ok")


def _phase_notes(status: NDArray[np.str_]) -> list[str]:
    counts = {"systolic": (status == "systole").sum(), "ungated": (status == "ungated").sum()}
    left_out = " and ".join(counted(int(count), f"{word} frame") for word, count in counts.items() if count)
    used = f"Only frames in diastole are used, {(status == 'ok').sum()} of {len(status)}"
    return [f"{used}, which leaves out {left_out}."] if left_out else []


def _direction(table: Table, frame: NDArray[np.int64], position_mm: Floats, options: PullbackOptions) -> Fact:
    """The direction of rising position. Frames are numbered as recorded, so the late ones are proximal."""
    if options.direction:
        return Fact(options.direction, GIVEN)
    if table.find(*_FRAME) and np.dot(frame - frame.mean(), position_mm) < 0:
        return Fact(PROXIMAL_TO_DISTAL, "assumed: frame numbers fall as position rises")
    return Fact(DISTAL_TO_PROXIMAL, "assumed")
