"""Stored angiograms: one JPEG for a lesion or a patient."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import polars as pl

from registry import files
from registry.readers.fields import ANGIOGRAM
from registry.store import transaction


@dataclass(frozen=True)
class Angiogram:
    """With no lesion, `case_id` is the patient's id."""

    patient_id: str
    case_id: str
    signature: str
    file: str


def store_angiograms(dataset: str, angiograms: Sequence[Angiogram]) -> None:
    """In place of their cases' earlier ones."""
    if not angiograms:
        return
    rows = pl.DataFrame(list(map(asdict, angiograms)))
    with transaction() as database:
        sql = "DELETE FROM images WHERE dataset = $dataset AND case_id IN (SELECT case_id FROM given)"
        database.execute(sql, dataset=dataset, given=rows)
        database.insert("images", rows, dataset=dataset, modality=ANGIOGRAM)


def angiogram_signatures(dataset: str) -> dict[str, str]:
    """By case id, for those whose picture is still there."""
    with transaction() as database:
        sql = "SELECT case_id, signature, file FROM images WHERE dataset = $dataset"
        rows = database.execute(sql, dataset=dataset).fetchall()
    return {case_id: signature for case_id, signature, file in rows if files.stored(file).exists()}


def load_angiogram(dataset: str, patient_id: str, case_id: str) -> bytes | None:
    """A lesion's own, or else its patient's."""
    with transaction() as database:
        found = database.execute(
            """SELECT file FROM images WHERE dataset = $dataset AND case_id IN ($case_id, $patient_id)
               ORDER BY case_id = patient_id""",
            dataset=dataset,
            case_id=case_id,
            patient_id=patient_id,
        ).fetchall()
        return files.stored(found[0][0]).read_bytes() if found else None
