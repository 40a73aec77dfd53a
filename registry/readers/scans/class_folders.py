"""A folder of pictures with no `images` table, as the table that its names imply."""

import re
from functools import cache
from pathlib import Path

import polars as pl

from engine.errors import InputError
from registry.readers import cells, fields
from registry.readers.fields import RETINAL, SPECT
from registry.readers.folder import BITMAP_SUFFIXES, entries, natural_order
from registry.readers.messages import some
from registry.readers.table import Table

_SUFFIXES = (*BITMAP_SUFFIXES, ".dcm", "")
HINT = (
    "For SPECT or retinal scans, add an images table, or name a subfolder for each class: normal, ischemia, "
    "infarction, abnormal or unlabelled for SPECT, and responsive or non-responsive for retinal OCT."
)
_CLASSES: dict[str, dict[str, str]] = {
    **{word: {"modality": SPECT, "perfusion": name} for word, name in fields.SPELLINGS["perfusion"].items()},
    **{word: {"modality": SPECT} for word in ("unlabelled", "unlabeled")},
    **{
        f"{prefix}{word}": {"modality": RETINAL, "responsive": "no" if prefix else "yes"}
        for word in ("responsive", "responder", "responders")
        for prefix in ("", "non", "un")
    },
}
_OF_NAME = {SPECT: ("state",), RETINAL: ("eye", "visit")}
_LETTER, _GAP = r"[^\W\d_]", r"[-_. ]*"
_SPLIT = re.compile(r"(train(ing)?|test(ing)?|val(id(ation)?)?)(set)?")
_DATE = r"(?<!\d)(?:19|20)\d\d[-_. ]?[01]\d[-_. ]?[0-3]\d(?!\d)"
_MASK = re.compile(rf"(?<!{_LETTER})(mask|seg|segmentation)s?(?!{_LETTER})", re.I)
_TIME = re.compile(rf"(?<!{_LETTER})(day|week|wk|month|year|visit|timepoint|fu)s?(?!{_LETTER})", re.I)
_SHORT_TIME = re.compile(r"(?<![^\W_])([mwv]\d\d?|\d\d?[mw])(?![^\W_])", re.I)


class ImpliedTable(Table):
    """Its ids were guessed from names, so a later batch may use them for other people."""


def implied_table(path: Path, notes: list[str]) -> Table | None:
    """Of class subfolders, or of nuclear medicine DICOM files. None if `path` is neither."""
    inside = entries(path) if path.is_dir() else [path]
    folders = [each for each in inside if each.is_dir()]
    classed = {each: _CLASSES[name] for each in folders if (name := cells.plain(each.name)) in _CLASSES}
    rows = [_row(file, folder, own) for folder, own in classed.items() for file in _pictures(folder)]
    _check_together(rows)
    if rows and (others := [each.name for each in folders if each not in classed]):
        notes.append(f"Left out, as they are not the name of a class: {some(others)}.")
    rows = rows or [
        {"patient_id": patient_in_name(file.stem), "file": file.name, "modality": SPECT}
        for file in _nuclear(inside)
    ]
    if not rows:
        return None
    table = pl.DataFrame(rows, infer_schema_length=None)
    table = _apart(table.drop("split", "words"), notes) if "folder" in table.columns else table
    notes.append(
        f"{len(table)} files are of {table['patient_id'].n_unique()} patients, going by their names: "
        f"{table['file'][0]} is of {table['patient_id'][0]!r}."
    )
    return ImpliedTable(path.name, table, pl.int_range(1, len(table) + 1, eager=True))


def patient_in_name(name: str) -> str:
    """A file's name up to the end of its first word with a digit, or else to its first underscore.

    >>> [patient_in_name(name) for name in ("P007_stress_2", "case 12-rest", "abc_left", "1.2.840.4267.32")]
    ['P007', 'case 12', 'abc', '1.2.840.4267.32']
    """
    found = re.match(r"\d+(\.\d+){4,}|\D*\d[^\W_]*\)?|[^_]+", name)
    return found[0] if found else name


def _pictures(folder: Path) -> list[Path]:
    return [
        file
        for each in sorted(entries(folder), key=natural_order)
        for file in (_pictures(each) if each.is_dir() and not each.is_symlink() else [each])
        if file.suffix.lower() in _SUFFIXES and file.name != "DICOMDIR" and file.is_file()
    ]


def _unclear(cause: str) -> InputError:
    return InputError(f"{cause}: rename or move files, or add an images table that says what each one is.")


@cache
def _words(*names: str) -> re.Pattern[str]:
    """The spellings of these fields. One of a single letter may not touch a digit, as the R of R12 does."""
    words = [word for name in names for word in fields.SCAN_SPELLINGS[name]]
    options = [word if len(word) > 1 else rf"(?<!\d){word}(?!\d)" for word in words]
    either = "|".join(options).replace("followup", "follow.?up")
    return re.compile(rf"{_GAP}\(?(?<!{_LETTER})({either})(?!{_LETTER})\)?{_GAP}", re.I)


def _row(file: Path, folder: Path, own: dict[str, str]) -> dict[str, str]:
    shown, names = file.relative_to(folder.parent).as_posix(), _OF_NAME[own["modality"]]
    *folders, stem = parts = file.relative_to(folder).with_suffix("").parts
    splits = [each for each in folders if _SPLIT.fullmatch(cells.plain(each))]
    folders = [
        each for each in folders if each not in splits and _words(*fields.SCAN_SPELLINGS).sub("", each)
    ]
    bare = "/".join(_words(*names).sub("_", each).strip("_") for each in (*folders, stem))
    patient = bare.split("/")[0] if folders else patient_in_name(bare)
    rest, whole = bare.removeprefix(patient), "/".join(parts)
    if _MASK.search(whole):
        raise _unclear(f"{shown} is named like a mask, and class folders hold only scans")
    if "visit" in names and (time := _TIME.search(whole) or _SHORT_TIME.search(rest)):
        raise _unclear(f"{shown} names a visit, {time[0]!r}, that is not baseline or follow-up")
    dated = re.match(_DATE, bare) and (not patient.isdecimal() or re.search(_LETTER + r"\d", rest))
    if not patient or dated or re.match(r"-\d" if patient.isdecimal() else r"-\d{3}", rest):
        raise _unclear(f"It is not clear which part of {shown} is the patient's id")
    row = {"patient_id": patient, "file": shown, "folder": folder.name, "split": "/".join(splits)}
    row["words"] = " ".join(re.findall(rf"{_LETTER}{{4,}}|{_DATE}", rest.casefold()))
    for name in names:
        found = {fields.SCAN_SPELLINGS[name][cells.plain(word)] for word in _words(name).findall(whole)}
        if len(found) == 1:
            row[name] = found.pop()
        elif found and name != "state":
            raise _unclear(f"{shown} is named as both {' and '.join(sorted(found))}")
    return row | own


def _check_together(rows: list[dict[str, str]]) -> None:
    """Refuse names that are clear one by one, but not side by side."""
    seen: dict[tuple[str | None, ...], dict[str, str]] = {}
    for row in rows:
        patient, folder = row["patient_id"], row["folder"]
        checks: list[tuple[str, tuple[str | None, ...], str]] = [
            ("split", (folder, patient), "may be of one patient or of two")
        ]
        if row["modality"] == RETINAL:
            checks += [
                ("patient_id", (re.sub(r"(?<=\d)[LRlr]$", "", patient),), "may be one patient's two eyes"),
                ("words", (folder, patient, row.get("eye"), row.get("visit")), "may be of different visits"),
            ]
        for name, group, doubt in checks:
            if (first := seen.setdefault((name, *group), row))[name] != row[name]:
                raise _unclear(f"{first['file']} and {row['file']} {doubt}")


def _apart(table: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """A case has one class. Only where most names of the smaller classes recur is a name several people."""
    case = [name for name in ("patient_id", "eye") if name in table.columns]
    cases = table.unique([*case, "folder"], keep="first", maintain_order=True)
    twice = cases.filter(pl.len().over(case) > 1)
    if twice.is_empty():
        return table.drop("folder")
    smaller = pl.col("folder") != cases["folder"].mode().sort()[0]
    if twice["patient_id"].n_unique() < 2 or 2 * len(twice.filter(smaller)) <= len(cases.filter(smaller)):
        same = twice.filter(pl.col("patient_id") == twice["patient_id"][0]).unique("folder").sort("file")
        raise _unclear(
            f"{' and '.join(same['file'])} are named as of one patient, {same['patient_id'][0]!r}, but lie "
            "in different classes"
        )
    notes.append("Each class folder numbers its files afresh, so its name joins the patients' ids.")
    return table.with_columns(patient_id=pl.col("folder") + "-" + pl.col("patient_id")).drop("folder")


def _nuclear(paths: list[Path]) -> list[Path]:
    """The DICOM files, if those that can be read are all of nuclear medicine."""
    if not (files := [each for each in paths if each.suffix.lower() == ".dcm" and each.is_file()]):
        return []
    from registry.readers.images.dicom import modality_of  # pydicom loads slowly

    return (
        files
        if modality_of(files[0]) in ("NM", None) and {*map(modality_of, files)} - {None} == {"NM"}
        else []
    )
