"""What a model sees: plain arrays with one entry a case."""

import hashlib
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np

from engine.errors import InputError
from engine.images import UNLABELLED, Images
from engine.values import Value

PROFILE_STEP_MM = 0.2


class Variable(Value):
    """One column. Numbers are floats with NaN for missing; categories are text with "" for missing."""

    name: str
    kind: Literal["number", "category"]
    values: np.ndarray
    unit: str = ""
    group: str = ""

    @property
    def missing(self) -> np.ndarray:
        return np.isnan(self.values) if self.kind == "number" else self.values == ""

    def check_kind(self, trained_as: str) -> None:
        """A column without values passes for either kind."""
        if self.kind != trained_as and not self.missing.all():
            raise InputError(f"{self.name} was a {trained_as} in training, but here it is a {self.kind}.")


def pick(variables: Sequence[Variable], names: Sequence[str]) -> list[Variable]:
    """The variables that a model needs, in the order of their names."""
    by_name = {variable.name: variable for variable in variables}
    if absent := [name for name in names if name not in by_name]:
        raise InputError(f"The model needs variables that these cases lack: {', '.join(absent)}.")
    return [by_name[name] for name in names]


class Cases(Value):
    """Lesions or patients, with their inputs and labels.

    Attributes:
        labels: Index into `classes`, or `UNLABELLED`. With two classes, 1 is the positive one.
        ffr: The measured FFR that made the label, for the `ffr` task. A target, never an input.
        variables: The clinical inputs that the user chose.
        profiles: Lumen radius in mm, proximal to distal, every `PROFILE_STEP_MM`; lengths differ.
        measurements: What was measured on each profile, such as `mla_mm2`.
        images: Each case's montages or B-scans.
    """

    case_ids: np.ndarray
    patient_ids: np.ndarray
    labels: np.ndarray
    classes: tuple[str, ...]
    ffr: np.ndarray | None = None
    variables: tuple[Variable, ...] = ()
    profiles: tuple[np.ndarray, ...] = ()
    measurements: dict[str, np.ndarray] = {}  # noqa: RUF012 (pydantic copies defaults)
    images: Images | None = None

    def __len__(self) -> int:
        return len(self.case_ids)

    def check_two_classes(self) -> None:
        if len(self.classes) != 2:
            raise InputError(f"This model takes two classes, and these cases have {len(self.classes)}.")

    def take(self, rows: np.ndarray | list[int]) -> Self:
        """The cases at these positions, or where this mask is true."""
        index = np.arange(len(self))[rows]
        return self.replace(
            case_ids=self.case_ids[index],
            patient_ids=self.patient_ids[index],
            labels=self.labels[index],
            ffr=None if self.ffr is None else self.ffr[index],
            variables=tuple(variable.replace(values=variable.values[index]) for variable in self.variables),
            profiles=tuple(self.profiles[row] for row in index) if self.profiles else (),
            measurements={name: values[index] for name, values in self.measurements.items()},
            images=self.images and self.images.take(index),
        )

    def unlabelled(self) -> Self:
        """The inputs alone: all that a model is given of the cases it scores."""
        images = self.images and self.images.unlabelled()
        return self.replace(labels=np.full(len(self), UNLABELLED), ffr=None, images=images)

    def fingerprint(self) -> str:
        """A hash of ids, labels, inputs and their types."""
        named = [("case", self.case_ids), ("patient", self.patient_ids), ("label", self.labels)]
        named += [] if self.ffr is None else [("ffr", self.ffr)]
        named += [(f"{variable.kind} {variable.name}", variable.values) for variable in self.variables]
        named += [("profile", profile) for profile in self.profiles]
        named += sorted(self.measurements.items())
        named += self.images.contents() if self.images else []
        digest = hashlib.sha256()
        for name, values in named:
            digest.update(repr((name, len(values))).encode())
            if values.dtype.kind == "U":
                digest.update(repr(values.tolist()).encode())
            else:
                digest.update(np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
        return digest.hexdigest()
