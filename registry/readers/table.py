"""A table: text under a header, with the row numbers that the user sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NoReturn, Self

import polars as pl

from engine.errors import InputError
from registry.readers import cells as cell
from registry.readers.grids import SAMPLE_ROWS, Grid, read_grids
from registry.readers.messages import counted


@dataclass(frozen=True)
class Table:
    """Stripped text, null where a cell is empty or says "missing".

    `rows` numbers them as in the file, and `notes` say what was odd about its layout.
    """

    name: str
    cells: pl.DataFrame
    rows: pl.Series
    delimiter: str = ""
    notes: tuple[str, ...] = ()

    def find(self, *names: str) -> str | None:
        """The header that matches the first possible name, whatever its case, spacing or punctuation."""
        headers = {cell.plain(header): header for header in reversed(self.cells.columns)}
        headers |= {header: header for header in self.cells.columns}
        keys = (key for name in names for key in (name, cell.plain(name)))
        return next((headers[key] for key in keys if key in headers), None)

    def require(self, name: str) -> str:
        if header := self.find(name):
            return header
        raise InputError(f"{self.name} has no column {name!r}. Its columns: {', '.join(self.cells.columns)}.")

    def with_cells(self, cells: pl.DataFrame) -> Self:
        return replace(self, cells=cells)

    def rows_where(self, chosen: pl.Series) -> Self:
        return replace(self, cells=self.cells.filter(chosen), rows=self.rows.filter(chosen))

    def refuse(self, header: str, where: pl.Series, cause: str) -> None:
        """Stop at the first cell, if any, where `where` is true."""
        if where.any():
            self.fail(header, int(where.arg_true()[0]), cause)

    def fail(self, header: str, index: int, cause: str) -> NoReturn:
        text = self.cells[header][index]
        shown = "the empty cell" if text is None else repr(text)
        raise InputError(f"{self.name}, row {self.rows[index]}, column {header!r}: {shown} {cause}.")

    def parse(self, header: str) -> tuple[pl.Series, pl.Series]:
        """A column's numbers, and where it holds something else."""
        texts = self.cells[header]
        numbers = texts.cast(pl.Float64, strict=False)
        plainly_numbers = numbers.null_count() == texts.null_count() and numbers.is_finite().all()
        # Decimal commas come with semicolons, with tabs or as a workbook's text. There a point may mark thousands.
        regional = self.delimiter == ";" or (self.delimiter in ("\t", "") and self._decimal_mark == ",")
        if plainly_numbers and not regional:
            return numbers, texts.is_null() & False
        mark = cell.decimal_mark(texts) or self._decimal_mark
        if mark is None:
            either = cell.ambiguous(texts, ",." if regional else ",")
            self.refuse(header, either, "may have a decimal mark or a thousands separator")
        numbers = cell.to_numbers(texts, mark or ".")
        absent = texts.is_null() | texts.str.to_lowercase().is_in(cell.MISSING_NUMBER)
        return numbers, numbers.is_null() & ~absent

    def numbers(self, header: str) -> pl.Series:
        numbers, other = self.parse(header)
        self.refuse(header, other, "is not a number")
        return numbers

    def frame_numbers(self, header: str, required: bool = True) -> pl.Series:
        numbers = self.numbers(header)
        odd = (numbers % 1 != 0) | (numbers.abs() > 1e9)
        self.refuse(header, odd.fill_null(required), "is not a frame's number")
        return numbers.cast(pl.Int64)

    def answers(self, header: str, advice: str = "") -> pl.Series:
        """A column of yes and no, as 1 and 0."""
        answers = cell.to_yes_no(self.cells[header])
        self.refuse(header, answers.is_null() & self.cells[header].is_not_null(), f"is not yes or no{advice}")
        return answers

    @cached_property
    def _decimal_mark(self) -> cell.DecimalMark | None:
        sample = self.cells.head(10 * SAMPLE_ROWS)
        return cell.decimal_mark(pl.concat(sample.get_columns()))


def read_table(path: Path, columns: Sequence[str] = (), sheet: str | None = None) -> Table:
    """Read a file's one table. `columns` names the columns of a file that has no header."""
    grids = read_grids(path)
    if sheet is None and len(grids) > 1:
        raise InputError(
            f"{path.name} has several sheets with tables ({', '.join(grids)}): choose with --sheet."
        )
    if sheet is not None and sheet not in grids:
        raise InputError(f"{path.name} has no table on a sheet named {sheet!r}.")
    return to_table(path.name, grids[sheet or next(iter(grids))], columns)


def to_table(name: str, raw: Grid, columns: Sequence[str] = ()) -> Table:
    """Find the header below any title, and leave out empty rows and columns."""
    # Exports put an apostrophe before text that a spreadsheet would run.
    tidy = pl.all().str.normalize("NFC").str.strip_chars().str.replace(r"^'([=+@-])", "${1}")
    grid = raw.cells.select(tidy.replace("", None))
    filled = (
        grid.select(pl.sum_horizontal(pl.all().is_not_null())).to_series() if grid.width else pl.Series([0])
    )
    if not filled.sum():
        raise InputError(f"{name} is empty.")
    widest = max(filled.filter(filled > 0).head(SAMPLE_ROWS))
    # With no header, a sparse row may be data, so only a cell by itself is taken for a title.
    top = int((filled >= min(2, widest) if columns else 2 * filled > widest).arg_max() or 0) + (not columns)
    headers = [*columns, *[None] * grid.width][: grid.width] if columns else list(grid.row(top - 1))
    rows = (filled[top:] > 0).arg_true() + top
    footnotes = 0
    while footnotes < len(rows) and _is_footnote(grid.row(rows[-1 - footnotes])):
        footnotes += 1
    rows = rows.head(len(rows) - footnotes)
    if rows.is_empty():
        raise InputError(f"{name} has a header but no rows.")
    if len(columns) > grid.width:
        raise InputError(f"{name} has {grid.width} columns, but --columns names {len(columns)}.")
    if not columns and 2 * cell.to_numbers(pl.Series(headers, dtype=pl.String), ".").count() > widest:
        raise InputError(f"{name} starts with numbers, not a header: name its columns with --columns.")
    body = {}
    for position, (header, texts) in enumerate(zip(headers, grid[rows].get_columns(), strict=True), 1):
        if header is None:
            counts_rows = (
                position == 1 and (texts.cast(pl.Int64, strict=False).diff() > 0).sum() == len(rows) - 1
            )
            if texts.count() and columns:
                advice = "separate them with commas" if len(columns) == 1 else "name every column"
                raise InputError(
                    f"{name}: {counted(len(columns), 'name')} for {grid.width} columns: {advice}."
                )
            if texts.count() and not counts_rows:
                row = rows[texts.is_not_null().arg_true()[0]] + 1
                raise InputError(f"{name}, row {row}: column {position} has a value but no name.")
        elif (header := _header(header)) in body:
            raise InputError(f"{name} has two columns named {header!r}.")
        else:
            body[header] = cell.without(texts, cell.MISSING)
    notes = [f"{name}: what stands below row {rows[-1] + 1} was taken for remarks, and left out."] * bool(
        footnotes
    )
    last = max(place for place, header in enumerate(headers) if header)
    if raw.delimiter and len(short := rows.filter(raw.cells[rows].to_series(last).is_null())):
        row = short[0] + 1
        ending = f"row {row} ends" if len(short) == 1 else f"{len(short)} rows, such as row {row}, end"
        notes.append(f"{name}: {ending} early. Check that no cell is missing from the middle.")
    return Table(name, pl.DataFrame(body), rows + 1, raw.delimiter, tuple(notes))


def _header(text: str) -> str:
    """polars would take `*` and `^...$` for patterns."""
    return "(*)" if text == "*" else " ".join(text.split()).removeprefix("^" * text.endswith("$"))


def _is_footnote(row: tuple[str | None, ...]) -> bool:
    """A remark by itself below a table, which an id would not look like."""
    [first, *others] = [text for text in row if text]
    return len(row) > 2 and not others and (len(first.split()) > 2 or not any(map(str.isalnum, first)))
