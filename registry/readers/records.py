"""A patients or lesions table, as ids and the variables observed for them."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from engine.errors import InputError
from registry.readers import cells, columns, fields, roles, suspect_rows
from registry.readers.columns import Values
from registry.readers.ids import differs_within, find_field, read_ids, with_case_ids
from registry.readers.options import ImportOptions
from registry.readers.table import Table
from registry.variables import Level, Role


@dataclass(frozen=True)
class Column:
    """A variable's values, one for each row of its table."""

    name: str
    level: Level
    values: Values
    role: Role = "input"
    note: str = ""
    categorical: bool = False


@dataclass(frozen=True)
class Records:
    """`ids` has `patient_id` and `case_id`, and for lesions `lesion_id`. `numbered` says that rows made them.

    `outcome` is the name of the variable that `--outcome` made the source of the CAD label.
    """

    table: Table
    level: Level
    ids: pl.DataFrame
    numbered: bool
    simulated: bool
    duplicates: int
    outcome: str | None
    columns: list[Column] = field(default_factory=list)
    implausible: set[int] = field(default_factory=set)
    of_images: bool = False


def read_records(table: Table, level: Level, options: ImportOptions, notes: list[str]) -> Records:
    known = (
        "patient_id",
        "simulated",
        *fields.PATIENT_FIELDS,
        *(fields.LESION_FIELDS if level == "lesion" else ()),
    )
    headers = {name: header for name in known if (header := find_field(table, name))}
    names = {header: header for header in table.cells.columns} | {
        header: name for name, header in headers.items()
    }
    simulated = "simulated" in headers and bool(cells.to_yes_no(table.cells[headers["simulated"]]).sum())
    table, duplicates = suspect_rows.without_repeats(table, "patient_id" in headers, notes)
    notes.extend(table.notes)
    ids, numbered = _ids(table, level, headers), "patient_id" not in headers
    _check_other_ids(table, ids["patient_id"], names, numbered)
    outcome = options.outcome and options.header(table, options.outcome)
    if outcome and names[outcome] in fields.LABELS and (names[outcome] == "ffr" or not options.positive):
        outcome = None
    if outcome and "cad" in headers:
        names[headers["cad"]] = "cad as recorded"
    records = Records(table, level, ids, numbered, simulated, duplicates, names[outcome] if outcome else None)
    categorical = {options.header(table, name) for name in options.categorical}
    left_out = {
        "patient_id",
        "lesion_id",
        "simulated",
        *(fields.PULLBACK_FIELDS if level == "lesion" else ()),
    }
    identifying = _identifying(table, names, options, notes)
    for header, name in names.items():
        if (
            name in left_out
            or header in identifying
            or (name == "case_id" and (table.cells[header] == ids["case_id"]).all())
        ):
            continue
        name = "original case_id" if name == "case_id" else name
        if header == outcome and name != "cad_rads":
            values = columns.read_outcome(table, header, bool(options.positive))
        else:
            values = columns.read_values(table, header, name, header in categorical, notes)
        role, note = _role("cad" if header == outcome else name, level, values)
        if header in categorical and (name in fields.LABELS or role == "measurement"):
            raise InputError(f"{header!r} is a {role}, so it cannot be made categorical.")
        if role == "measurement" and values.number.count() < values.text.count():
            values = Values.of_numbers(table.numbers(header))  # never categories
        if role == "input" and header not in categorical:
            records.implausible.update(suspect_rows.implausible(table, header, values.number, notes))
        differs = differs_within(values.text, ids["patient_id"])
        # The CAD models see only patients' variables.
        for_cad = bool(outcome or {"cad", "cad_rads"} & set(headers)) and name not in fields.LESION_FIELDS
        of_patient = name in fields.PATIENT_FIELDS or header == outcome
        if of_patient:
            table.refuse(header, differs, "differs from an earlier row of the same patient")
        owner: Level = "patient" if of_patient or (for_cad and not differs.any()) else level
        records.columns.append(Column(name, owner, values, role, note, header in categorical))
    _check_pressures(records, headers)
    if withheld := [
        f"{each.name} ({each.note})" for each in records.columns if each.note and each.name != "source"
    ]:
        notes.append(f"For filtering only, until you make them inputs: {', '.join(withheld)}.")
    if numbered and level == "lesion":
        notes.append(f"{table.name} has no patient_id, so each row is taken for a different patient.")
    return records


def _ids(table: Table, level: Level, headers: dict[str, str]) -> pl.DataFrame:
    if "patient_id" in headers:
        ids = read_ids(table, headers["patient_id"]).to_frame("patient_id")
    elif "lesion_id" in headers:
        raise InputError(
            f'{table.name} has lesion ids but no patient_id: name it with --map "COLUMN=patient_id".'
        )
    else:
        count, stem = len(table.rows), Path(table.name).stem
        ids = pl.DataFrame({"patient_id": [f"{stem}-{row:03}" for row in range(1, count + 1)]})
    if level == "patient":
        ids = ids.with_columns(case_id="patient_id")
    else:
        lesion_ids = read_ids(table, headers["lesion_id"]) if "lesion_id" in headers else pl.lit("1")
        ids = with_case_ids(ids.with_columns(lesion_id=lesion_ids))
    if "patient_id" in headers:
        cause = "is listed twice" + (
            " with the same lesion" if "lesion_id" in headers else ", and no lesion_id tells the rows apart"
        )
        table.refuse(headers["patient_id"], ~ids["case_id"].is_first_distinct(), cause)
    return ids


def _check_other_ids(table: Table, patient_ids: pl.Series, names: dict[str, str], numbered: bool) -> None:
    """One person under two ids would fall in two folds."""
    for header, name in names.items():
        given = table.cells[header]
        personal = roles.is_record_number(name) or (numbered and roles.is_id(name))
        if personal and 2 * given.n_unique() >= given.count():  # Few distinct values are those of sites.
            shared = differs_within(patient_ids, given) & given.is_not_null()
            way = f'--map "{header}=patient_id"' if numbered else "one patient_id for each person"
            table.refuse(header, shared, f"repeats an earlier patient: use {way}, or --ignore the column")


def _identifying(table: Table, names: dict[str, str], options: ImportOptions, notes: list[str]) -> list[str]:
    kept = {options.header(table, name) for name in (*options.keep, *filter(None, [options.outcome]))}
    headers = [header for header, name in names.items() if roles.identifies(name) and header not in kept]
    if headers:
        notes.append(
            f"Left out, as they may identify people: {', '.join(headers)}. To import one: --keep COLUMN."
        )
    return headers


def _role(name: str, level: Level, values: Values) -> tuple[Role, str]:
    if name in fields.LABELS or cells.plain(name) == "ffr":
        return "label", ""
    if name in fields.MEASUREMENTS and level == "lesion":
        return "measurement", ""
    if values.is_date or roles.identifies(name):
        return "filter", roles.FREE_TEXT
    reason = "made from the outcome" * (name == "cad as recorded") or roles.reason_in_name(name)
    if name not in fields.PATIENT_FIELDS:
        reason = roles.reason_in_values(values.text, values.number) or reason
    return ("filter" if reason else "input"), reason


def _check_pressures(records: Records, headers: dict[str, str]) -> None:
    if "pa" in headers and "pd" in headers:
        given = {column.name: column.values.number for column in records.columns}
        ffr = columns.corrected_ffr(given["pa"], given["pd"], given.get("drift", given["pa"] * 0))
        impossible = ~ffr.is_between(*columns.FFR_RANGE)
        records.table.refuse(headers["pd"], impossible, "gives an impossible FFR with this row's Pa")
