"""The rows of an `images` table that models read: SPECT montages and retinal B-scans."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from engine.errors import InputError
from registry.readers import cells, fields
from registry.readers.fields import RETINAL
from registry.readers.ids import differs_within, patient_header, read_ids
from registry.readers.images_table import read_modalities, read_paths
from registry.readers.messages import some
from registry.readers.named_files import StudyFolder
from registry.readers.options import ImportOptions
from registry.readers.records import Records, read_records
from registry.readers.scans.class_folders import ImpliedTable
from registry.readers.table import Table

UNSTATED_EYE = "unstated"
_TIMES = re.compile("timepoint|visit|session|follow|date|day|week|month")
_RANGES_UM = dict(zip(fields.THICKNESS_FIELDS, ((0.1, 100), (20, 3000), (20, 3000)), strict=True))


@dataclass(frozen=True)
class ScanRequest:
    """`case_id` is the patient's id for SPECT, and `patient/eye` for a B-scan.

    `guessed` says that the id comes from a file's name, and that the user has not allowed overwriting.
    """

    patient_id: str
    case_id: str
    modality: str
    path: Path
    mask_path: Path | None
    state: str
    eye: str
    visit: str
    slice: float | None
    axial_spacing_um: float | None
    thickness_before_um: float | None
    thickness_after_um: float | None
    responsive: float | None
    guessed: bool


def read_scan_requests(
    table: Table, folder: StudyFolder, others: Sequence[Records], options: ImportOptions, notes: list[str]
) -> tuple[list[ScanRequest], list[Records]]:
    """The pictures, and the patients and eyes that the further columns describe."""
    patient, paths = patient_header(table), read_paths(table, folder)
    retinal = pl.col("modality") == RETINAL
    rows = pl.DataFrame(
        {"patient_id": read_ids(table, patient), "modality": read_modalities(table)}
        | {name: _word(table, name) for name in fields.SCAN_SPELLINGS}
        | {name: _number(table, name) for name in ("slice", *fields.THICKNESS_FIELDS, "responsive")}
    )
    if unstated := len(rows.filter(retinal & pl.col("eye").is_null())):
        if (eye := table.find("eye")) and rows["eye"].count():
            mixed = retinal & pl.col("eye").is_null() & (pl.col("eye").count().over("patient_id") > 0)
            table.refuse(
                eye, rows.select(mixed).to_series(), "should be left or right, like the patient's others"
            )
        notes.append(f"{unstated} B-scans do not say which eye they show, so each such patient has one eye.")
    rows = rows.with_columns(
        state=pl.when(~retinal).then("state").fill_null(""),
        eye=pl.when(retinal).then(pl.col("eye").fill_null(UNSTATED_EYE)).fill_null(""),
        visit=pl.col("visit").fill_null("baseline"),
        guessed=isinstance(table, ImpliedTable) and not options.overwrite,
    ).with_columns(
        case_id=pl.when(retinal).then(pl.format("{}/{}", "patient_id", "eye")).otherwise("patient_id")
    )
    own = {patient, *map(table.find, ("file", "mask", "lesion_id", "frame", *fields.SCAN_FIELDS))}
    further = [header for header in table.cells.columns if header not in own]
    if not table.find("visit"):
        _refuse_other_visits(table, further, rows)
    if unread := rows.filter(pl.col("thickness_before_um").is_not_null(), visit="follow-up")[
        "case_id"
    ].to_list():
        notes.append(
            f"{some(sorted(set(unread)))}: thickness_before_um is not read from a follow-up row. "
            "That scan's own thickness belongs in thickness_after_um."
        )
    if header := table.find("slice"):
        twice = ~pl.struct("case_id", "visit", "slice").is_first_distinct() & pl.col("slice").is_not_null()
        table.refuse(
            header, rows.select(twice & retinal).to_series(), "is listed twice for this eye and visit"
        )
    if header := table.find("responsive"):
        table.refuse(header, differs_within(rows["responsive"], rows["case_id"]), "differs within one eye")
    mask = table.find("mask")
    masks = folder.paths(table, mask) if mask else [None] * len(rows)
    requests = [
        ScanRequest(**row, path=path, mask_path=own if row["modality"] == RETINAL else None)
        for row, path, own in zip(rows.iter_rows(named=True), paths, masks, strict=True)
    ]
    described = {cells.plain(column.name) for records in others for column in records.columns}
    if repeated := [header for header in further if cells.plain(header) in described]:
        notes.append(f"{table.name}: {some(repeated)} came from another table too, whose values were used.")
    table = table.with_cells(table.cells.with_columns(rows["patient_id"].alias(patient)))
    return requests, _records(table, patient, [h for h in further if h not in repeated], rows, options, notes)


def _refuse_other_visits(table: Table, headers: list[str], rows: pl.DataFrame) -> None:
    """With no `visit` column every scan is an input, which one taken after treatment must never be."""
    for header in headers:
        texts = table.cells[header]
        words = set(map(cells.plain, texts.drop_nulls().unique()))
        varies = differs_within(texts.fill_null(""), rows["case_id"])
        timed = _TIMES.search(cells.plain(header)) and (varies & (rows["modality"] == RETINAL)).any()
        if timed or "followup" in words or (varies.any() and words & fields.SCAN_SPELLINGS["visit"].keys()):
            raise InputError(
                f"{table.name}: {header!r} seems to tell visits apart, and follow-up scans must not be inputs. "
                f'Add --map "{header}=visit", or --ignore it if all scans are from before treatment.'
            )


def _records(
    table: Table,
    patient: str,
    headers: list[str],
    rows: pl.DataFrame,
    options: ImportOptions,
    notes: list[str],
) -> list[Records]:
    """A column is the patient's if it has one value for each, or else the eye's if it has one for each eye."""

    def read(key: str, chosen: list[str], among: pl.Series) -> Records:
        values = [pl.col(header).drop_nulls().first().over(patient) for header in chosen]
        keyed = table.cells.select(chosen or [patient]).with_columns(rows[key].alias(patient))
        part = table.with_cells(keyed.select(patient, *values)).rows_where(among)
        return replace(read_records(part, "patient", options, notes), of_images=True)

    varying = [header for header in headers if differs_within(table.cells[header], rows["patient_id"]).any()]
    for header in varying:
        if cells.plain(header) in map(cells.plain, fields.LABELS):
            cause = "differs from an earlier row of the same patient"
            table.refuse(header, differs_within(table.cells[header], rows["patient_id"]), cause)
    of_scan = [header for header in varying if differs_within(table.cells[header], rows["case_id"]).any()]
    if of_scan:
        notes.append(f"Left out, as they differ between the pictures of one case: {some(of_scan)}.")
    steady = [header for header in headers if header not in varying]
    found = [read("patient_id", steady, rows["patient_id"].is_first_distinct())]
    if (eyes := rows["case_id"].is_first_distinct() & (rows["modality"] == RETINAL)).any():
        records = read("case_id", [header for header in varying if header not in of_scan], eyes)
        columns = [replace(column, level="eye") for column in records.columns]
        found.append(
            replace(records, level="eye", ids=rows.filter(eyes)["patient_id", "case_id"], columns=columns)
        )
    return found


def _word(table: Table, name: str) -> pl.Series:
    if not (header := table.find(name)):
        return pl.Series(dtype=pl.String).clear(len(table.rows))
    texts, spellings = table.cells[header], fields.SCAN_SPELLINGS[name]
    words = pl.Series([text and spellings.get(cells.plain(text)) for text in texts], dtype=pl.String)
    known = " or ".join(dict.fromkeys(spellings.values()))
    table.refuse(header, words.is_null() & texts.is_not_null(), f"is not {known}")
    return words


def _number(table: Table, name: str) -> pl.Series:
    if not (header := table.find(name)):
        return pl.Series(dtype=pl.Float64).clear(len(table.rows))
    if name == "responsive":
        return table.answers(header)
    numbers = table.numbers(header)
    if name in _RANGES_UM:
        low, high = _RANGES_UM[name]
        table.refuse(header, ~numbers.is_between(low, high), f"is not from {low} to {high} micrometres")
    return numbers
