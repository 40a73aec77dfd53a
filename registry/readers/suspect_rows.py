"""Rows and values that can be imported but deserve a second look."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from registry.readers.table import Table

FEWEST_VALUES = 10
FAR_OUT = 5
"""An implausible number lies this many times the range of the middle 90% beyond it, as a code such as 999 does."""
MISSING_CODES = (0, -1, -9, -99, -999, 99, 999, 9999)
SMALLEST_SPIKE = 3
CODE_COUNTS = range(3, 7)


def without_repeats(table: Table, has_ids: bool, notes: list[str]) -> tuple[Table, int]:
    """A row typed twice is read once. With no ids the two may be different people, so both stay."""
    first = table.cells.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    if count := len(first) - int(first.sum()):
        row = table.rows.filter(~first)[0]
        repeats = (
            f"row {row} repeats an earlier one and was"
            if count == 1
            else f"{count} rows, such as row {row}, repeat an earlier one and were"
        )
        fate = (
            "read once" if has_ids else "kept, as the table has no ids; delete any that is the same patient"
        )
        notes.append(f"{table.name}: {repeats} {fate}.")
    return table.rows_where(first | (not has_ids)), count


def implausible(table: Table, header: str, numbers: pl.Series, notes: list[str]) -> set[int]:
    """The rows whose number is far from all the others."""
    low, high = (numbers.quantile(share, way) for share, way in ((0.05, "higher"), (0.95, "lower")))  # type: ignore[call-overload]
    if numbers.count() < FEWEST_VALUES or low == high:
        return set()
    reach = FAR_OUT * (high - low)
    far = (~numbers.is_between(low - reach, high + reach)).fill_null(False)
    if far.any():
        text = table.cells[header].filter(far)[0]
        notes.append(
            f"{table.name}, row {table.rows.filter(far)[0]}, column {header!r}: {text!r} is far from the other values, "
            f"and was kept. {_if_a_code(header, text)}"
        )
    return set(table.rows.filter(far))


def note_codes(columns: Mapping[str, pl.Series], notes: list[str]) -> None:
    """Numbers that may stand for "not recorded" or for categories.

    Each column holds the numbers of all tables together, since one site's may be nothing but a code.
    """
    for name, numbers in columns.items():
        for code in MISSING_CODES:
            advice = _if_a_code(name, str(code))
            if _is_spike(numbers, code) and not any(note.endswith(advice) for note in notes):
                others = numbers.filter(numbers != code)
                notes.append(
                    f"{name!r} is {code} in {len(numbers) - len(others):,} rows, far from its other values "
                    f"({others.min():g} to {others.max():g}), and would count as measured. {advice}"  # type: ignore[str-bytes-safe]
                )
    if few := [
        name
        for name, numbers in columns.items()
        if len(numbers) >= 2 * FEWEST_VALUES
        and numbers.n_unique() in CODE_COUNTS
        and (numbers % 1 == 0).all()
    ]:
        notes.append(
            f"Read as numbers, but with so few values that they may be codes: {', '.join(few)}. "
            "To make categories of any, name them in --categorical."
        )


def _is_spike(numbers: pl.Series, code: int) -> bool:
    """Whether a code stands apart from many-valued others. Zero does not, among amounts that come near it."""
    others = numbers.filter(numbers != code).to_numpy()
    if len(numbers) - len(others) < SMALLEST_SPIKE or len(np.unique(others)) < FEWEST_VALUES:
        return False
    if code < 0 <= others.min():
        return code != -1 or others.min() > 1  # A change or a grade may well be -1.
    distances = (others - code) * (1 if code < others.min() else -1)
    nearest, near, middle = np.quantile(distances, [0, 0.05, 0.5])
    return bool(min(2 * nearest, near) > middle - near)


def _if_a_code(header: str, text: str) -> str:
    return f'If it means "not recorded", add --missing "{header}={text}".'
