"""The tables and folders given to one import, read and validated before anything is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from engine.errors import InputError
from registry.readers import cells, fields
from registry.readers.angiograms.requests import AngiogramRequest, read_angiogram_requests
from registry.readers.finding import find_tables
from registry.readers.folder import entries
from registry.readers.ids import find_field
from registry.readers.images_table import read_modalities
from registry.readers.messages import some
from registry.readers.named_files import StudyFolder
from registry.readers.options import ImportOptions
from registry.readers.pullbacks.profiles_table import ProfileTable, read_profiles_table
from registry.readers.pullbacks.requests import PullbackRequest, paired_by_name, read_pullback_requests
from registry.readers.records import Records, read_records
from registry.readers.scans.requests import ScanRequest, read_scan_requests
from registry.readers.table import Table

_EXPORTS = (".dcm", ".tif", ".tiff")


@dataclass(frozen=True)
class Study:
    """`descriptions` gives some variables a unit, group, type or role, by name."""

    records: list[Records] = field(default_factory=list)
    profiles: list[ProfileTable] = field(default_factory=list)
    pullbacks: dict[str, PullbackRequest] = field(default_factory=dict)
    angiograms: list[AngiogramRequest] = field(default_factory=list)
    scans: list[ScanRequest] = field(default_factory=list)
    descriptions: dict[str, dict[str, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    options: ImportOptions = field(default_factory=ImportOptions)
    uploaded: bool = False

    @property
    def patient_of(self) -> dict[str, str]:
        """The patient of each case that any table names."""
        ids = [each.ids for each in self.records] + [each.ids for each in self.profiles]
        return {
            case_id: patient_id
            for part in ids
            for case_id, patient_id in part["case_id", "patient_id"].rows()
        }


def read_study(
    paths: Sequence[Path],
    options: ImportOptions,
    uploaded: bool = False,
    earlier: tuple[str, list[str]] | None = None,
) -> Study:
    """The tables of an upload may name no file outside their own folder.

    `earlier` is the outcome and its positive values from the dataset's earlier imports, which still hold.
    """
    notes: list[str] = []
    found = [entry for path in paths for entry in find_tables(path, options, notes)]
    options.check([entry.table for entry in found])
    stated = options
    if earlier and not options.outcome:
        column = "cad" if earlier[0] == "cad as recorded" else earlier[0]
        if any(options.header(options.apply(entry.table), column) for entry in found):
            options = replace(options, outcome=column, positive=earlier[1])
        elif any(entry.table.find("cad") for entry in found):
            raise InputError(
                f"This dataset's CAD label comes from {column!r}. To change that, add --outcome cad."
            )
    study = Study(notes=notes, options=options, uploaded=uploaded)
    pictures = []
    for kind, original, path in found:
        table = original if kind == "variables" else options.apply(original)
        kind = kind or _kind(table, options)
        folder = StudyFolder(path if path.is_dir() else path.parent, uploaded)
        if kind == "profiles":
            study.profiles.append(read_profiles_table(table))
        elif kind == "variables":
            study.descriptions.update(_descriptions(table))
        elif kind == "images":
            for_models = read_modalities(table) != fields.ANGIOGRAM
            if not for_models.all():
                study.angiograms.extend(read_angiogram_requests(table.rows_where(~for_models), folder))
            if for_models.any():
                pictures.append((table.rows_where(for_models), folder))
        else:
            if kind == "patients" and (header := table.find("file")):
                table = table.with_cells(table.cells.drop(header))  # a path can carry a name
                study.notes.append(
                    f"{table.name} is read as patients, so {header!r} is left out. "
                    "If it names pullbacks, add a lesion_id column."
                )
            records = read_records(table, "patient" if kind == "patients" else "lesion", options, study.notes)
            study.records.append(records)
            if kind == "lesions":
                requests = read_pullback_requests(records, folder)
                if path.is_dir() and not table.find("file"):
                    requests = paired_by_name(records, requests, folder, study.notes)
                study.pullbacks.update(requests)
    others = list(study.records)
    for table, folder in pictures:
        scans, described = read_scan_requests(table, folder, others, options, study.notes)
        study.scans.extend(scans)
        study.records.extend(described)
    study.records.sort(key=lambda records: records.level == "lesion")
    _check_outcome(study, stated)
    _check_overlap(study)
    _note_unclaimed(study, [path for path in paths if path.is_dir()])
    return study


def _note_unclaimed(study: Study, folders: Sequence[Path]) -> None:
    claimed = {path for each in study.pullbacks.values() for path in (each.path, each.options.mask)}
    claimed |= {each.path for each in study.angiograms}
    claimed |= {path for each in study.scans for path in (each.path, each.mask_path)}
    exports = (path for folder in folders for path in entries(folder.absolute()))
    names = [
        path.name for path in exports if path.suffix.lower() in _EXPORTS and not {path, path.parent} & claimed
    ]
    if names:
        study.notes.append(f"Left out, because no row's file column names them: {some(names)}.")


def _kind(table: Table, options: ImportOptions) -> str:
    if table.find("position_mm") and table.find(*fields.LUMEN_SIZES):
        return "profiles"
    if table.find("modality") and table.find("file") and not table.find("ffr", "pa", "vessel"):
        return "images"
    pressures = find_field(table, "ffr") or (find_field(table, "pa") and find_field(table, "pd"))
    labelled_for_cad = options.outcome or table.find("cad", "cad_rads")
    if (
        table.find("lesion_id")
        or pressures
        or (table.find("file") and (find_field(table, "lesion_id") or not labelled_for_cad))
    ):
        return "lesions"
    return "patients"


def _descriptions(table: Table) -> dict[str, dict[str, str]]:
    name = table.find("variable") or table.require("name")
    words = {"unit": "unit", "group": "group", "kind": "type", "role": "role"}
    headers = {key: header for key, word in words.items() if (header := table.find(word))}
    return {
        row[name]: {key: row[header] for key, header in headers.items() if row[header]}
        for row in table.cells.iter_rows(named=True)
        if row[name]
    }


def _check_outcome(study: Study, options: ImportOptions) -> None:
    if not (options.outcome and options.positive):
        return
    tables = [records.table for records in study.records]
    parts = [table.cells[header] for table in tables if (header := options.header(table, options.outcome))]
    if not parts:
        raise InputError(f"The outcome {options.outcome!r} is not a column of patients or lesions.")
    values = pl.concat(parts).drop_nulls().unique().sort()
    negative = values.filter(~cells.among(values, [*options.positive, *cells.UNKNOWN]))
    unseen = [value for value in options.positive if not cells.among(values, [value]).any()]
    if len(unseen) == len(options.positive):
        listed = ", ".join(values[:12])
        raise InputError(
            f"{options.outcome!r} is never {' or '.join(options.positive)}. Its values: {listed}."
        )
    study.notes.append(
        f"{options.outcome!r} counts as no CAD where it is: {', '.join(negative[:12]) or 'never'}."
        + f" It is never {' or '.join(unseen)}." * bool(unseen)
    )


def _check_overlap(study: Study) -> None:
    """Two tables may give one case different variables, but not the same one: those may be different people."""
    for index, first in enumerate(study.records):
        for second in study.records[index + 1 :]:
            if first.level != second.level:
                continue
            shared = first.ids["case_id"].filter(first.ids["case_id"].is_in(second.ids["case_id"].implode()))
            names = {cells.plain(column.name) for column in first.columns}
            if len(shared) and any(cells.plain(column.name) in names for column in second.columns):
                raise InputError(
                    f"{first.table.name} and {second.table.name} both have {first.level} {shared[0]!r}: "
                    "give different people different ids, or import a correction on its own."
                )
