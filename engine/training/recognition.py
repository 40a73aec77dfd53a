"""Telling that two cases are of one patient, by hashes of their ids, inputs and pictures."""

import hashlib
from collections.abc import Iterator

import numpy as np

from engine.cases import Cases, Variable

NEGLIGIBLE = 1e-4
"""The chance of taking a stranger for a training patient, below which a single match is believed."""
MOST = 0.8
"""Where it is higher, matches of id and inputs count only if this share of the smaller cohort matches."""
_LUMEN_MEASUREMENTS = ("mla_mm2", "segment_length_mm", "proximal_reference_mm", "distal_reference_mm")


def are_distinctive(cases: Cases) -> bool:
    """Whether a stranger is unlikely to have the inputs of any of these cases."""
    return len(cases) * _chance_of_a_match(cases) < NEGLIGIBLE


def found_among(cases: Cases, training: Cases) -> np.ndarray:
    """Which cases are training cases, compared on just the variables of `cases`."""
    if not _columns(cases):
        return np.zeros(len(cases), dtype=bool)
    shared = {each.name for each in cases.variables}
    training = training.replace(variables=tuple(each for each in training.variables if each.name in shared))
    _, with_id, alone = np.isin(case_marks(cases, ""), case_marks(training, ""))
    most_match = with_id.sum() >= MOST * min(len(cases), len(training))
    believable = most_match or _chance_of_a_match(training) < 10 * NEGLIGIBLE
    return (with_id & believable) | (alone & are_distinctive(training))


def lumen_variables(cases: Cases) -> Iterator[Variable]:
    for name in _LUMEN_MEASUREMENTS:
        if name in cases.measurements:
            yield Variable(name=name, kind="number", values=cases.measurements[name])


def picture_marks(cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    """Each picture's case, and the start of its hash: one picture in common is enough to know a patient by."""
    pictures = cases.images.pictures if cases.images else np.empty((0, 0), dtype=str)
    starts = bytes.fromhex("".join(picture[:16] for picture in pictures[pictures != ""]))
    return np.nonzero(pictures != "")[0], np.frombuffer(starts, "<i8")


def _columns(cases: Cases) -> list[np.ndarray]:
    """What tells cases apart. A lumen does so better than its patient's variables, which a table may lack."""
    if cases.images:
        return [cases.images.pictures[:, 0]]
    columns = [each.values for each in (list(lumen_variables(cases)) or cases.variables)]
    return [column if column.dtype.kind == "U" else column.round(4) for column in columns]


def _chance_of_a_match(cases: Cases) -> float:
    """That two strangers have the same inputs, if the columns are independent."""
    if cases.images:
        return 0.0
    shares = (np.unique(column, return_counts=True)[1] / len(cases) for column in _columns(cases))
    return float(np.prod([np.sum(each**2) for each in shares]))


def case_marks(cases: Cases, dataset_identity: str) -> np.ndarray:
    """Shaped (3, cases): hashes of the dataset with the id, of the id with the inputs, and of the inputs alone."""
    columns = [column.tolist() for column in _columns(cases)]
    inputs = [tuple(column[row] for column in columns) for row in range(len(cases))]
    texts = [
        [repr(parts) for parts in ((dataset_identity, patient), (patient, row), row)]
        for patient, row in zip(cases.patient_ids.tolist(), inputs, strict=True)
    ]
    digests = b"".join(
        hashlib.blake2b(text.encode(), digest_size=8).digest() for row in texts for text in row
    )
    return np.frombuffer(digests, "<i8").reshape(-1, 3).T
