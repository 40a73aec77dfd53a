"""Reviewing lumen profiles: the queue, what a reviewer sees, and the edits. Nothing here reads a label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from engine.errors import InputError
from registry import datasets, files
from registry.angiograms import load_angiogram
from registry.lumen.arrays import Floats
from registry.lumen.contours import contour_radius_mm, evenly_spaced, signed_area
from registry.lumen.frames import OTHER_PHASE, USED, check_frame
from registry.lumen.history import Edit, redrawn_contours, standing
from registry.profiles import Profile, load_profiles, store_profiles
from registry.readers.pullbacks.views import Views, read_views
from registry.store import now, transaction


@dataclass(frozen=True)
class Lesion:
    """A lesion as it is shown."""

    profile: Profile
    views: Views | None
    angiogram: bytes | None

    @property
    def redrawn(self) -> dict[int, Floats]:
        return redrawn_contours(self.profile.history, self.profile.unit_mm)


def review_queue(dataset: str) -> pl.DataFrame:
    """`case_id`, `certainty` and `reviewed`: those still to review first, and of them the least certain."""
    with transaction() as database:
        return database.frame(
            """SELECT case_id, certainty, reviewed FROM profiles WHERE dataset = $dataset
               ORDER BY reviewed, certainty, case_id""",
            dataset=dataset,
        )


def load_lesion(dataset: str, case_id: str) -> Lesion | None:
    """None if it has no profile."""
    with transaction():
        if not (profiles := load_profiles(dataset, case_id)):
            return None
        [profile] = profiles
        try:
            return Lesion(
                profile,
                read_views(files.stored(profile.file)) if profile.file else None,
                load_angiogram(dataset, profile.patient_id, case_id),
            )
        except FileNotFoundError:
            raise InputError(f"The pictures of lesion {case_id} are gone: import its files again.") from None


@dataclass(frozen=True)
class Review:
    """The edits of one lesion. Each is stored at once, or refused if it would leave no profile."""

    dataset: str
    case_id: str

    def reject(self, first: int, last: int) -> None:
        """These two frames, and all that lie between them."""
        with transaction():
            self._record("reject", frames=_between(self._profile(), first, last))

    def restore(self, first: int, last: int) -> None:
        with transaction():
            profile = self._profile()
            frames = _between(profile, first, last)
            restored = self._with(profile, "restore", frames=frames).lumen.frames
            before = profile.lumen.frames
            if not (np.isin(restored.status, USED) & ~np.isin(before.status, USED)).any():
                raise InputError(
                    "Nothing to restore here: these frames are in use, have no contour, are not in diastole, "
                    "or lie beyond a limit of the segment."
                )
            self._record("restore", frames=frames)

    def set_limits(
        self, part: Literal["segment", "lesion"], proximal: int | None, distal: int | None
    ) -> None:
        """Move one limit or both."""
        prefix = "lesion_" if part == "lesion" else ""
        with transaction():
            lumen = self._profile().lumen
            names = sorted(
                (f"{prefix}first_frame", f"{prefix}last_frame"),
                key=lambda name: _place(lumen.frames.frame, getattr(lumen.limits, name)),
            )
            moved = {
                name: frame
                for name, frame in zip(names, (proximal, distal), strict=True)
                if frame is not None
            }
            start, end = (
                _place(lumen.frames.frame, moved.get(name, getattr(lumen.limits, name))) for name in names
            )
            if start >= end:
                raise InputError(f"The {part} must start before it ends.")
            if part == "lesion" and not lumen.inside[[start, end]].all():
                raise InputError("The lesion must lie within the segment: widen the segment first.")
            self._record("limits", **moved)

    def propose_limits(self) -> None:
        self._record("propose")

    def flip(self) -> None:
        with transaction():
            self._record("flip", numbers_rise=not self._profile().lumen.frames.numbers_rise)

    def redraw(self, frame: int, points_mm: ArrayLike) -> None:
        """Points around the lumen, placed as the stored contours are."""
        contour_radius_mm(points_mm)
        points = evenly_spaced(np.asarray(points_mm, dtype=float))
        if 4 * np.pi * signed_area(points) < 0.2 * np.hypot(*(points - np.roll(points, 1, 0)).T).sum() ** 2:
            raise InputError("That line does not go around a lumen: draw it in one loop.")
        with transaction():
            profile = self._profile()
            if profile.frames.status[_place(profile.frames.frame, frame)] in OTHER_PHASE:
                raise InputError(f"Frame {frame} is not in diastole, and phases are not mixed.")
            self._record("redraw", frame=frame, points=(points / profile.unit_mm).round(4).tolist())

    def mark_reviewed(self) -> None:
        self._record("reviewed")

    def undo(self) -> None:
        with transaction():
            if not standing(self._profile().history):
                raise InputError("There is nothing to undo.")
            self._record("undo")

    def _profile(self) -> Profile:
        if not (profiles := load_profiles(self.dataset, self.case_id)):
            raise InputError(f"Lesion {self.case_id} has no lumen profile.")
        return profiles[0]

    @staticmethod
    def _with(profile: Profile, action: str, **details: Any) -> Profile:
        return replace(profile, history=[*profile.history, Edit(now(), action, details)])

    def _record(self, action: str, **details: Any) -> None:
        with transaction():
            store_profiles(self.dataset, [self._with(self._profile(), action, **details)])
            datasets.touch(self.dataset)


def _between(profile: Profile, first: int, last: int) -> list[int]:
    """By position, since a gated table's frame numbers need not follow it. The other phase is left as it is."""
    frames = profile.frames
    start, end = sorted(_place(frames.frame, number) for number in (first, last))
    numbers = frames.frame[start : end + 1][~np.isin(frames.status[start : end + 1], OTHER_PHASE)]
    if not len(numbers):
        raise InputError("Only frames in diastole are used, and these are not.")
    return numbers.tolist()


def _place(numbers: Sequence[int] | np.ndarray, number: int) -> int:
    check_frame(number, min(numbers), max(numbers))
    if not len(places := np.flatnonzero(np.equal(numbers, number))):
        raise InputError(f"The pullback has no frame {number}.")
    return int(places[0])
