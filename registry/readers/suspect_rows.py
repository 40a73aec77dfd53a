"""Rows that can be imported but deserve a second look."""

import polars as pl

from registry.readers.table import Table

FEWEST_VALUES = 10
FAR_OUT = 5
"""An implausible number lies this many times the range of the middle 90% beyond it, as a code such as 999 does."""


def without_repeats(table: Table, has_ids: bool, notes: list[str]) -> tuple[Table, int]:
    """A row typed twice is read once. With no ids the two may be different people, so both stay."""
    first = table.cells.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    if count := len(first) - int(first.sum()):
        fate = (
            "were read once"
            if has_ids
            else "were kept, as the table has no ids; delete them if they are the same patient"
        )
        notes.append(
            f"{table.name}: {count} rows, such as row {table.rows.filter(~first)[0]}, repeat an earlier one and {fate}."
        )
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
            f'and was kept. If it is a code, add --missing "{header}={text}".'
        )
    return set(table.rows.filter(far))
