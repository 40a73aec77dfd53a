"""CSV, TSV and Excel files as raw cells."""

import csv
import io
import math
import zipfile
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import charset_normalizer
import fastexcel
import polars as pl

from engine.errors import InputError
from registry.readers.folder import WORKBOOK_SUFFIXES

SAMPLE_ROWS = 100
"""Enough to tell a table's layout."""
MOST_BYTES = 1_000_000_000
MOST_ROWS = 30_000_000
MOST_COLUMNS = 5_000


@dataclass(frozen=True)
class Grid:
    """Raw cells, null past the end of a line. A workbook's have no delimiter."""

    cells: pl.DataFrame
    delimiter: str = ""


def read_grids(path: Path) -> dict[str, Grid]:
    """The raw cells of each sheet that holds a table; a text file has one, named ""."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path.name} is over the limit of {MOST_BYTES // 10**6} MB for a table.")
        if path.suffix.lower() not in WORKBOOK_SUFFIXES:
            return {"": _text_grid(path)}
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as packed:
                if sum(part.file_size for part in packed.infolist()) > MOST_BYTES:
                    raise InputError(f"{path.name} unpacks to over the limit of {MOST_BYTES // 10**6} MB.")
        workbook = fastexcel.read_excel(path)
        grids = {
            name: workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in workbook.sheet_names
        }
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path.name} is damaged, has a password, or is not a workbook: copy or save it again."
        ) from error
    except csv.Error as error:
        raise InputError(f"{path.name} is not a readable table: {str(error).splitlines()[0]}.") from error
    if any(grid.width > MOST_COLUMNS for grid in grids.values()):
        raise InputError(f"{path.name} is over the limit of {MOST_COLUMNS} columns.")
    return {name: Grid(grid) for name, grid in grids.items() if min(grid.shape) > 1} or {
        "": Grid(pl.DataFrame())
    }


def _text_grid(path: Path) -> Grid:
    # The first that decodes. Judging a longer sample, the library takes some valid UTF-8 for Windows-1252.
    text = charset_normalizer.from_path(
        path,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path.name} is not text: save it as CSV (UTF-8) or as an Excel workbook.")
    if str(text).count("\n") > MOST_ROWS:
        raise InputError(f"{path.name} is over the limit of {MOST_ROWS:,} rows.")
    lines = io.StringIO(str(text), newline=None)
    sample = list(islice(lines, SAMPLE_ROWS))
    lines.seek(0)
    delimiter = max("\t;,|", key=lambda mark: _regularity(sample, mark))
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    batches = iter(lambda: list(islice(reader, 100_000)), [])
    frames = []
    for batch in batches:
        if (width := max(map(len, batch))) > MOST_COLUMNS:
            raise InputError(f"{path.name} is over the limit of {MOST_COLUMNS} columns.")
        padded = [[*row, *[None] * (width - len(row))] for row in batch]
        frames.append(pl.DataFrame(padded, {str(index): pl.String for index in range(width)}, orient="row"))
    return Grid(pl.concat(frames, how="diagonal") if frames else pl.DataFrame(), delimiter)


def _regularity(lines: list[str], delimiter: str) -> float:
    """The share of rows that this delimiter splits into one same number of cells."""
    widths = [len(row) for row in csv.reader(lines, delimiter=delimiter)]
    return max(Counter(width for width in widths if width > 1).values(), default=0) / max(len(widths), 1)
