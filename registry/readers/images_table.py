"""The columns that every row of an `images` table has."""

from pathlib import Path

import polars as pl

from registry.readers import cells, fields
from registry.readers.named_files import StudyFolder
from registry.readers.table import Table


def read_modalities(table: Table) -> pl.Series:
    header = table.require("modality")
    modalities = cells.hyphenated(table.cells[header])
    cause = f"is not a modality that Coronet reads ({', '.join(fields.MODALITIES)})"
    table.refuse(header, ~modalities.is_in(fields.MODALITIES).fill_null(False), cause)
    return modalities


def read_paths(table: Table, folder: StudyFolder) -> list[Path]:
    header = table.require("file")
    table.refuse(header, table.cells[header].is_null(), "should name a file")
    return [path for path in folder.paths(table, header) if path]
