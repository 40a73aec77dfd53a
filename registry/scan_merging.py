"""How newly read scans join those that a dataset has."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from engine.errors import InputError
from registry.eyes import derive_eyes
from registry.readers.messages import some
from registry.readers.scans.decoding import Decoded
from registry.readers.scans.requests import UNSTATED_EYE, ScanRequest
from registry.scans import sharing_patients
from registry.store import transaction

ReadScan = tuple[ScanRequest, str, list[Decoded]]
"""A row, the signature of its files, and their frames: none if they could not be read."""
_SET = ("case_id", "modality", "visit", "state")
"""The pictures that an import replaces together."""
_NOT_STORED = ("path", "mask_path", "guessed", "own_scale")


def store_scans(dataset: str, read: Sequence[ReadScan], notes: list[str]) -> Counter[str]:
    """Each set of pictures replaces the earlier one, unless a file of it failed. Counts files by outcome."""
    if not read:
        return Counter()
    with transaction() as database:
        sql = f"SELECT DISTINCT {', '.join(_SET)}, signature FROM scans WHERE dataset = $dataset"
        stored = set(database.execute(sql, dataset=dataset).fetchall())
        staying = {_set_of(request) for request, _, frames in read if not frames} & {
            row[:-1] for row in stored
        }
        if staying:
            cases = some(sorted({case_id for case_id, *_ in staying}))
            notes.append(f"{cases}: the earlier pictures stay, as a file among their replacements failed.")
        _refuse_other_people([each for each in read if _set_of(each[0]) not in staying], stored)
        _drop_unstated_eyes(dataset, read, {case_id for case_id, *_ in stored}, notes)
        counts, rows = Counter[str](), []
        for request, signature, frames in read:
            unchanged = (*_set_of(request), signature) in stored
            outcome = "unchanged" if unchanged else "refused" if _set_of(request) in staying else "read"
            counts[outcome if frames else "refused"] += 1
            given = _columns(request) | {"signature": signature}
            for each in () if _set_of(request) in staying else frames:
                number = {"slice": float(each.frame)} if frames[-1].frame > 1 else {}
                rows.append(given | _columns(each) | number)
        if rows:
            table = pl.DataFrame(rows, infer_schema_length=None).with_row_index("position")
            same = " AND ".join(f"scans.{name} = given.{name}" for name in _SET)
            database.execute(
                f"DELETE FROM scans USING given WHERE dataset = $dataset AND {same}",
                dataset=dataset,
                given=table.select(_SET).unique(),
            )
            database.insert("scans", table, dataset=dataset)
            derive_eyes(dataset, notes)
    return counts


def _columns(item: ScanRequest | Decoded) -> dict[str, object]:
    return {name: value for name, value in vars(item).items() if name not in _NOT_STORED}


def _set_of(request: ScanRequest) -> tuple[str, ...]:
    return tuple(getattr(request, name) for name in _SET)


def _refuse_other_people(read: Sequence[ReadScan], stored: set[tuple[str, ...]]) -> None:
    """A correction changes a few patients' files. A new batch that is numbered alike changes them all."""
    known = {_set_of(request) for request, _, _ in read if request.guessed} & {row[:-1] for row in stored}
    same = {_set_of(request) for request, signature, _ in read if (*_set_of(request), signature) in stored}
    if 2 * len(other := known - same) > len(known):
        raise InputError(
            f"The dataset has other pictures for {some(sorted({case_id for case_id, *_ in other}))}. Give "
            "other people other names, or ids in an images table; if this is a correction, add --overwrite."
        )


def _drop_unstated_eyes(dataset: str, read: Sequence[ReadScan], stored: set[str], notes: list[str]) -> None:
    """An eye of no stated side may be either of the others, so a patient never has both kinds."""
    for request, _, _ in read:
        if request.eye == UNSTATED_EYE and stored & {
            f"{request.patient_id}/{eye}" for eye in ("left", "right")
        }:
            raise InputError(
                f"The dataset knows the side of {request.patient_id}'s eyes, so {request.path.name} needs its eye too."
            )
    stated = {
        each.patient_id for each, _, _ in read if each.eye in ("left", "right") and each.visit == "baseline"
    }
    stated -= {request.patient_id for request, _, frames in read if not frames}
    if gone := sorted(stored & {f"{patient}/{UNSTATED_EYE}" for patient in stated}):
        with transaction() as database:
            for table in ("scans", "observations"):
                database.execute(
                    f"DELETE FROM {table} WHERE dataset = $dataset AND list_contains($gone::VARCHAR[], case_id)",
                    dataset=dataset,
                    gone=gone,
                )
        notes.append(f"{some(gone)}: replaced by the eyes whose side is now given.")


def scan_notes(dataset: str, read: Sequence[ReadScan]) -> list[str]:
    notes = []
    if read and (groups := sharing_patients(dataset)):
        notes.append(
            f"The same picture is under several patients: {'; '.join(map(' and '.join, groups[:20]))}"
            f"{f'; and {len(groups) - 20} more groups' * (len(groups) > 20)}. A run takes only the first of "
            "each group, so that no one is on both sides of a fold, and none of a group whose labels differ."
        )
    unscaled = {
        request.case_id
        for request, _, _ in read
        if request.mask_path
        and not (request.axial_spacing_um or request.thickness_before_um or request.thickness_after_um)
    }
    if unscaled:
        notes.append(f"{some(sorted(unscaled))}: a mask gives a thickness only with axial_spacing_um.")
    return notes
