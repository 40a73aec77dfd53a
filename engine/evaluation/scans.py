"""Results by B-scan rather than by eye."""

import numpy as np

from engine.evaluation.predictions import HeldOut
from engine.images import UNLABELLED


def by_scan(held_out: HeldOut, scan_labels: np.ndarray) -> HeldOut:
    """One case a scan, still grouped by patient. A scan with no label of its own has its eye's."""
    assert held_out.scan_votes is not None
    assert held_out.scan_scores is not None
    present = held_out.scan_votes != UNLABELLED
    owners, own = np.nonzero(present)[0], scan_labels[present]
    return HeldOut(
        case_ids=held_out.case_ids[owners],
        patient_ids=held_out.patient_ids[owners],
        classes=held_out.classes,
        labels=np.where(own == UNLABELLED, held_out.labels[owners], own),
        scores=held_out.scan_scores[present],
        predicted=held_out.scan_votes[present],
        folds=None if held_out.folds is None else held_out.folds[owners],
    )
