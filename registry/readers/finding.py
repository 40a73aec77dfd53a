"""Which tables a file or a folder holds."""

from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from engine.errors import InputError
from registry.readers import cells, fields
from registry.readers.folder import WORKBOOK_SUFFIXES, entries, is_table
from registry.readers.grids import read_grids
from registry.readers.messages import some
from registry.readers.options import ImportOptions
from registry.readers.scans.class_folders import HINT, implied_table
from registry.readers.table import Table, read_table, to_table

KINDS = ("patients", "lesions", "profiles", "images", "variables")


class NoSpreadsheet(InputError):
    """A folder has files, but no table that says what they are."""


class Found(NamedTuple):
    """A table, its kind if its name tells, and the file or folder that the user gave."""

    kind: str | None
    table: Table
    path: Path


def find_tables(path: Path, options: ImportOptions, notes: list[str]) -> list[Found]:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if not path.is_dir():
        implied = implied_table(path, notes)
        return [Found("images", implied, path)] if implied else _in_file(path, path, options)
    files = [file for file in entries(path) if is_table(file) and file.is_file()]
    named = {file: kind for file in files if (kind := _named(file.stem))}
    for kind in KINDS:
        if len(twins := [file.name for file in named if named[file] == kind]) > 1:
            raise InputError(f"{path.name} has {' and '.join(twins)}: keep one of them.")
    found = {file: _in_file(file, path, options) for file in named}
    others = [file for file in files if file not in named]
    remarks: list[str] = []
    implied = None if {"images", "lesions"} & {*named.values()} else implied_table(path, remarks)
    if "lesions" not in named.values():
        sheets = [file for file in others if not (implied and file.suffix == ".txt")]
        found |= _spreadsheets(sheets, path, options, alone=not named)
    tables = [entry for each in found.values() for entry in each]
    if implied and not any(
        entry.kind == "images" or _header(entry.table, "file", options) for entry in tables
    ):
        notes += remarks
        pictures = [Found("images", implied, path)]
    elif tables:
        pictures = []
    else:
        raise NoSpreadsheet(
            f"{path.name} holds no spreadsheet of patients or lesions. Pullbacks need a lesions sheet beside "
            f"them, whose `file` column names each one's file or folder of frames. {HINT}"
        )
    if len(found) > 1 and not named:
        notes.append(f"Read as tables of this study: {some([file.name for file in found])}.")
    exports = _named_files(tables, options)
    if left := [f.name for f in others if f not in found and f.name not in exports and f.suffix != ".txt"]:
        notes.append(f"Not read as tables of this study: {some(left)}. Import such a table on its own.")
    return tables + pictures


def _in_file(file: Path, given: Path, options: ImportOptions) -> list[Found]:
    is_workbook = file.suffix.lower() in WORKBOOK_SUFFIXES
    grids = read_grids(file) if is_workbook and not options.sheet else {}
    if sheets := {sheet: kind for sheet in grids if (kind := _named(sheet)) and len(grids) > 1}:
        return [
            Found(kind, to_table(f"{file.name} [{sheet}]", grids[sheet]), given)
            for sheet, kind in sheets.items()
        ]
    kind = _named(file.stem)
    table = read_table(file, options.columns, options.sheet if is_workbook or file == given else None)
    return [Found(None if kind == "patients" and file == given else kind, table, given)]


def _spreadsheets(
    files: list[Path], folder: Path, options: ImportOptions, alone: bool
) -> dict[Path, list[Found]]:
    """Of tables with names of the user's own, those that describe the study and are not a pullback's.

    Beside tables with Coronet's names, only one that names files counts: another may be a result.
    """
    read, errors = {}, {}
    for file in files:
        try:
            read[file] = _in_file(file, folder, options)
        except InputError as error:
            errors[file] = error
    exports = _named_files([entry for each in read.values() for entry in each], options)
    read = {file: found for file, found in read.items() if file.name not in exports}

    def having(*names: str) -> dict[Path, list[Found]]:
        return {
            file: found
            for file, found in read.items()
            if any(_header(entry.table, name, options) for entry in found for name in names)
        }

    if not alone:
        return having("file")
    chosen = having("file", "patient_id", *fields.ALIASES["patient_id"])
    for file, refusal in errors.items():
        if (
            file.name not in exports
            and file.suffix != ".txt"
            and (not chosen or file.suffix in WORKBOOK_SUFFIXES)
        ):
            raise refusal
    per_frame = having("frame")
    return chosen or {file: read[file] for file in read if file.suffix != ".txt" and file not in per_frame}


def _named_files(found: list[Found], options: ImportOptions) -> set[str]:
    return {
        PureWindowsPath(cell).name
        for entry in found
        for name in ("file", "mask")
        if (header := _header(entry.table, name, options))
        for cell in entry.table.cells[header].drop_nulls()
    }


def _header(table: Table, name: str, options: ImportOptions) -> str | None:
    """A field's column, in a table that has not been renamed yet."""
    theirs = (theirs for theirs, ours in options.mapping.items() if cells.plain(ours) == cells.plain(name))
    return table.find(*theirs, name)


def _named(name: str) -> str | None:
    return next((kind for kind in KINDS if cells.plain(name) in (kind, kind[:-1])), None)
