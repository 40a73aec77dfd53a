"""Splits that keep each patient's cases together."""

import numpy as np

from engine.cases import Cases
from engine.errors import InputError

INNER_FOLDS = 5
FEWEST_TRAINING_PATIENTS = 3
"""Of each class, so that every member keeps two after leaving out its inner fold."""
TEST_SHARE = 0.15
"""Of the patients, in the SPECT paper's single split."""


def deal(cases: Cases, count: int, random: np.random.Generator) -> np.ndarray:
    """A fold from 1 to `count` for each case, stratified by label and grouped by patient.

    Patients are shuffled, sorted by their mean label and number of cases, and dealt out in turn.
    """
    _, patient, sizes = np.unique(cases.patient_ids, return_inverse=True, return_counts=True)
    mean_label = np.bincount(patient, cases.labels) / sizes
    order = np.lexsort((random.random(len(sizes)), sizes, mean_label))
    return (np.argsort(order) % count + 1)[patient]


def outer_folds(cases: Cases, count: int, seed: int, groups: np.ndarray | None = None) -> np.ndarray:
    """The fold, from 1, that holds out each case: `count` random ones, one a patient (0), or one a group."""
    patients = _patients_by_class(cases)
    if absent := [name for name, found in patients.items() if not found]:
        present = [name for name in patients if name not in absent]
        raise InputError(
            f"Training needs every class, but all {len(cases)} cases are {' or '.join(present)}."
        )
    if groups is not None or count == 0:
        folds = np.unique(cases.patient_ids if groups is None else groups, return_inverse=True)[1] + 1
        if len(set(zip(cases.patient_ids, folds, strict=True))) > len(set(cases.patient_ids)):
            raise InputError("The variable that sets the folds must be the same for all cases of a patient.")
    elif patients[rarest := min(patients, key=patients.__getitem__)] < count:
        raise InputError(
            f"Too few patients for {count} folds: each class needs {count}, and {rarest} has {patients[rarest]}."
        )
    else:
        folds = deal(cases, count, np.random.default_rng(seed))
    if folds.max() < 2:
        raise InputError("Cross-validation needs two folds or more, and these settings give one.")
    for fold in range(1, folds.max() + 1):
        for name, found in _patients_by_class(cases, folds != fold).items():
            if found < FEWEST_TRAINING_PATIENTS:
                raise InputError(
                    f"Too few patients for these folds: without fold {fold}, {name} has {found} "
                    f"to train on, and each class needs {FEWEST_TRAINING_PATIENTS}."
                )
    return folds


def single_split(cases: Cases, seed: int) -> np.ndarray:
    """Which cases one split holds out: those of `TEST_SHARE` of the patients, stratified as by `deal`."""
    count = len(np.unique(cases.patient_ids))
    wanted = max(1, round(TEST_SHARE * count))
    places = (2 * np.arange(wanted) + 1) * count // (2 * wanted) + 1
    held_out = np.isin(deal(cases, count, np.random.default_rng(seed)), places)
    for side, among, fewest in (("test", held_out, 1), ("train", ~held_out, FEWEST_TRAINING_PATIENTS)):
        for name, found in _patients_by_class(cases, among).items():
            if found < fewest:
                raise InputError(
                    f"Too few patients for a single split: {name} has {found} to {side} on, "
                    f"and each class needs {fewest}."
                )
    return held_out


def fold_seed(seed: int, fold: int) -> int:
    """An independent random stream for each fold of a run."""
    return int(np.random.SeedSequence([seed, fold]).generate_state(1)[0])


def member_splits(cases: Cases, members: int, random: np.random.Generator) -> np.ndarray:
    """Which cases each member leaves out, shaped (members, cases).

    Each round of `INNER_FOLDS` members leaves every patient out once; the next round deals afresh.
    """
    rounds = [deal(cases, INNER_FOLDS, random) for _ in range(0, members, INNER_FOLDS)]
    return np.stack([rounds[member // INNER_FOLDS] == member % INNER_FOLDS + 1 for member in range(members)])


def pool_left_out(scores: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """Each case's mean score over the members that left it out, or NaN. Both are shaped (members, cases)."""
    with np.errstate(invalid="ignore"):
        return np.where(left_out, scores, 0).sum(axis=0) / left_out.sum(axis=0)


def _patients_by_class(cases: Cases, among: np.ndarray | bool = True) -> dict[str, int]:
    return {
        name: len(np.unique(cases.patient_ids[(cases.labels == label) & among]))
        for label, name in enumerate(cases.classes)
    }
