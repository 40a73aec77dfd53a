"""Telling that two cases are of one patient, by hashes of their ids, inputs and pictures."""

import hashlib
import math
from collections.abc import Iterator

import numpy as np

from engine.cases import Cases, Variable

NEGLIGIBLE = 1e-4
"""The chance of taking a stranger for a training patient, below which a single match is believed."""
MOST = 0.8
"""Where it is higher, matches of id and inputs count only if this share of the smaller cohort matches."""
MOST_CHANGED = 0.2
"""The share of a patient's inputs that may have been recoded, corrected or dropped since training."""
_PAIRS_AT_ONCE = 2**22
_LUMEN_MEASUREMENTS = ("mla_mm2", "segment_length_mm", "proximal_reference_mm", "distal_reference_mm")


def are_distinctive(cases: Cases) -> bool:
    """Whether a stranger is unlikely to have the inputs of any of these cases."""
    return len(cases) * _chance_of_a_match(cases) < NEGLIGIBLE


def found_among(cases: Cases, training: Cases) -> np.ndarray:
    """Which cases are training cases, compared on just the variables of `cases`."""
    if not _columns(cases):
        return np.zeros(len(cases), dtype=bool)
    training = _on_the_variables_of(cases, training)
    _, with_id, alone = np.isin(case_marks(cases, ""), case_marks(training, ""))
    most_match = with_id.sum() >= MOST * min(len(cases), len(training))
    believable = most_match or _chance_of_a_match(training) < 10 * NEGLIGIBLE
    return (with_id & believable) | (alone & are_distinctive(training))


def nearly_among(cases: Cases, training: Cases) -> np.ndarray:
    """Which cases differ from a training case in a few inputs, and agree in the rest as no stranger would.

    Each agreement counts by how rare its value is in training. The chance has to be a hundredth of `NEGLIGIBLE`,
    since inputs are not independent.
    """
    found, columns = np.zeros(len(cases), dtype=bool), _columns(cases)
    known = _columns(_on_the_variables_of(cases, training))
    if len(known) != len(columns) or not (most_changed := int(MOST_CHANGED * len(columns))):
        return found
    codes = np.array(
        [np.unique(np.r_[old, new], return_inverse=True)[1] for old, new in zip(known, columns, strict=True)]
    )
    old, new = np.split(codes.astype(np.int32), [len(training)], axis=1)
    log_shares = np.log([np.bincount(own)[own] / len(training) for own in old])
    log_ways = np.array([math.log(math.comb(len(columns), changed)) for changed in range(most_changed + 1)])
    for start in range(0, len(cases), step := max(1, _PAIRS_AT_ONCE // len(training))):
        changed = np.zeros((len(found[start : start + step]), len(training)), dtype=np.int16)
        for theirs, ours in zip(old, new[:, start : start + step], strict=True):
            changed += ours[:, None] != theirs
        case, twin = np.nonzero(changed <= most_changed)
        log_chance = log_ways[changed[case, twin]] + sum(
            shares[twin] * (theirs[twin] == ours[start + case])
            for shares, theirs, ours in zip(log_shares, old, new, strict=True)
        )
        found[start + case[log_chance < np.log(NEGLIGIBLE / 100 / len(training))]] = True
    return found


def _on_the_variables_of(cases: Cases, training: Cases) -> Cases:
    shared = {each.name for each in cases.variables}
    return training.replace(variables=tuple(each for each in training.variables if each.name in shared))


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
