"""Performance within groups of cases. The group "" holds missing values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.evaluation.metrics import Summary, summarise
from engine.evaluation.predictions import HeldOut


@dataclass(frozen=True)
class Subgroup:
    """`positives` counts the cases of label 1, and is None with three classes or more."""

    name: str
    cases: int
    patients: int
    positives: int | None
    metrics: Summary


def subgroups(held_out: HeldOut, groups: np.ndarray, order: Sequence[str] | None = None) -> list[Subgroup]:
    """The groups that have cases: those in `order`, then the others alphabetically, then "missing"."""
    place = {name: index for index, name in enumerate(order or ())}
    names = sorted(set(groups.tolist()), key=lambda name: (name == "", place.get(name, len(place)), name))
    parts = {name: held_out.take(groups == name) for name in names}
    return [
        Subgroup(
            name=name or "missing",
            cases=len(part),
            patients=len(np.unique(part.patient_ids)),
            positives=int(np.sum(part.labels == 1)) if len(part.classes) == 2 else None,
            metrics=summarise(part),
        )
        for name, part in parts.items()
    ]
