"""A pullback's frames as imported: a position, a radius and a status for each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.errors import InputError
from registry.lumen.arrays import Floats
from registry.lumen.artefacts import catheter_frames, spikes

VOUCHED = ("restored", "redrawn")  # by a reviewer, so never filtered
USED = ("ok", *VOUCHED)  # a frame of any other status has its radius interpolated
OTHER_PHASE = ("systole", "ungated")  # never restored: phases are not mixed
STATUSES = (
    *USED,
    *OTHER_PHASE,
    "catheter",
    "blood",
    "branch",
    "lost",
    "uncertain",
    "spike",
    "rejected",
    "outside",
)
MAX_LENGTH_MM = 1000
_MOST_FRAMES_PER_MM = 500
_NARROWEST_VESSEL_MM = 0.3  # in radius; an imaging catheter is wider
STATUS_TYPE = np.dtypes.StringDType()  # of any length, so that a status can be overwritten by a longer one


@dataclass(frozen=True, eq=False)
class Frames:
    """One entry a source frame, proximal to distal. The radius is NaN where there is none."""

    frame: NDArray[np.int64]
    position_mm: Floats
    radius_mm: Floats
    status: NDArray[np.str_]
    confidence: Floats

    def __post_init__(self) -> None:
        types = {"frame": np.int64, "status": np.str_}
        for name, given in list(vars(self).items()):
            values = np.array(given.tolist() if name == "status" and hasattr(given, "tolist") else given)
            values = values.astype(types.get(name, float))
            values.flags.writeable = False
            object.__setattr__(self, name, values)

    def __len__(self) -> int:
        return len(self.frame)

    def flipped(self) -> "Frames":
        """The same frames with the other end taken as proximal."""
        position_mm = np.round(self.position_mm[-1] - self.position_mm[::-1], 6)
        radius_mm, status = self.radius_mm[::-1], self.status[::-1].astype(STATUS_TYPE)
        _mark_catheter(position_mm, radius_mm, status, np.flatnonzero(status == "ok"))
        return Frames(self.frame[::-1], position_mm, radius_mm, status.tolist(), self.confidence[::-1])

    @property
    def numbers_rise(self) -> bool:
        """Whether the proximal end has the lower frame numbers."""
        return bool(np.dot(self.frame - self.frame.mean(), self.position_mm) > 0)


def screened(
    frame: NDArray[np.int64], position_mm: Floats, radius_mm: Floats, status: ArrayLike, confidence: Floats
) -> Frames:
    """Order frames by position, and flag those still "ok" that are lost, spikes or in the guide catheter."""
    if len(frame) < 2:
        raise InputError(f"A lumen profile needs at least 2 frames, and this has {len(frame)}.")
    if not np.isfinite(position_mm).all():
        raise InputError(f"Frame {frame[~np.isfinite(position_mm)][0]} has no position.")
    if np.ptp(position_mm) > MAX_LENGTH_MM:
        raise InputError(
            f"The positions span {np.ptp(position_mm):,.0f} mm, over the limit of {MAX_LENGTH_MM}."
        )
    numbers, counts = np.unique(frame, return_counts=True)
    if counts.max() > 1:
        raise InputError(f"Frame {numbers[counts.argmax()]} is listed more than once.")
    order = np.argsort(position_mm, kind="stable")
    position = np.round(position_mm[order] - position_mm.min(), 6)
    if (position[_MOST_FRAMES_PER_MM:] - position[:-_MOST_FRAMES_PER_MM] < 1).any():
        raise InputError(
            f"Over {_MOST_FRAMES_PER_MM} frames lie within 1 mm: positions must be in millimetres."
        )
    radius = np.where(np.isfinite(radius_mm) & (radius_mm > 0), radius_mm, np.nan)[order]
    marks = np.asarray(status).astype(STATUS_TYPE)[order]
    marks[np.isin(marks.tolist(), USED) & np.isnan(radius)] = "lost"
    good = np.flatnonzero(marks == "ok")
    if (radius[good] < _NARROWEST_VESSEL_MM).sum() > 0.9 * len(good):
        raise InputError(
            f"The lumen is under {2 * _NARROWEST_VESSEL_MM} mm wide, less than an imaging catheter: "
            "sizes must be in millimetres."
        )
    if len(good) > 2:
        repeated = good[1:][np.diff(position[good]) == 0]
        if len(repeated) > len(good) / 4:
            raise InputError(
                f"Many frames share their position, such as {position_mm[order][repeated[0]]:g} mm."
            )
        marks[good[spikes(position[good], radius[good])]] = "spike"
    _mark_catheter(position, radius, marks, good)
    confidence = np.where((marks == "spike") | (marks == "lost"), 0.0, confidence[order])
    return Frames(frame[order], position, radius, marks.tolist(), confidence)


def _mark_catheter(position_mm: Floats, radius_mm: Floats, status: NDArray, good: NDArray[np.intp]) -> None:
    if len(good) > 2 and (tail := catheter_frames(position_mm[good], radius_mm[good])):
        status[: good[tail]][~np.isin(status[: good[tail]].tolist(), OTHER_PHASE)] = "catheter"


def check_frame(number: int, low: int, high: int) -> None:
    if not low <= number <= high:
        raise InputError(f"Frame {number} is outside the pullback, which has frames {low} to {high}.")
