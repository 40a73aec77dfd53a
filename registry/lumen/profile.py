"""From the frames as imported, with a reviewer's edits, to the profile that models and measurements use."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from engine.errors import InputError
from registry.lumen import doubts
from registry.lumen.arrays import Floats
from registry.lumen.artefacts import oscillates, running_median
from registry.lumen.frames import OTHER_PHASE, STATUS_TYPE, USED, VOUCHED, Frames, check_frame
from registry.lumen.measurements import SPACING_MM, measure


@dataclass(frozen=True)
class Limits:
    """Source frame numbers, in either order; None is proposed. Alone, `first` is the lower-numbered end."""

    first_frame: int | None = None
    last_frame: int | None = None
    lesion_first_frame: int | None = None
    lesion_last_frame: int | None = None


@dataclass(frozen=True)
class Edits:
    """A reviewer's changes, by source frame number. Rejecting wins over restoring and redrawing."""

    rejected: frozenset[int] = frozenset()
    restored: frozenset[int] = frozenset()
    redrawn: Mapping[int, float] = field(default_factory=dict)
    limits: Limits = Limits()
    flipped: bool = False


@dataclass(frozen=True, eq=False)
class Lumen:
    """A finished profile. `radius_mm` is sampled every 0.2 mm from `start_mm`, a position among `frames`.

    `traced_mm` has each frame's radius before any interpolation, and `narrowest` is the sample of the MLA.
    """

    frames: Frames
    inside: NDArray[np.bool_]
    limits: Limits
    start_mm: float
    radius_mm: Floats
    measurements: dict[str, float]
    certainty: float
    traced_mm: Floats
    narrowest: int
    doubts: list[str]


_PROPOSED, _UNEDITED = Limits(), Edits()


def derive(frames: Frames, limits: Limits = _PROPOSED, edits: Edits = _UNEDITED) -> Lumen:
    """Apply limits and edits, interpolate rejected frames (FFR networks paper, section 2.2), and measure."""
    frames = _edited(frames.flipped() if edits.flipped else frames, edits)
    position, status = frames.position_mm, frames.status.astype(STATUS_TYPE)
    used = np.isin(frames.status, USED)
    if used.sum() < 2:
        raise InputError(f"Only {used.sum()} of {len(frames)} frames have a usable lumen; a profile needs 2.")
    chosen = _chosen(
        (limits.first_frame, limits.last_frame), (edits.limits.first_frame, edits.limits.last_frame)
    )
    first, last = _span(frames, chosen, *np.flatnonzero(used)[[0, -1]])
    inside = (position >= position[first]) & (position <= position[last])
    used &= inside
    if used.sum() < 2:
        raise InputError(
            f"Frames {frames.frame[first]} to {frames.frame[last]} hold fewer than 2 with a usable lumen."
        )

    # The median sees the spikes too: taking out only the dips of a heartbeat would widen the lumen.
    measured = used | (inside & (status == "spike"))
    beating = oscillates(position[measured], frames.radius_mm[measured])
    along_mm, smooth_mm = position[used], frames.radius_mm[used]
    if beating:
        along_mm, smooth_mm = position[measured], frames.radius_mm[measured]
        vouched = np.isin(frames.status[measured], VOUCHED)
        smooth_mm = np.where(vouched, smooth_mm, running_median(along_mm, smooth_mm))

    start_mm = float(position[first])
    grid_mm = start_mm + SPACING_MM * np.arange(max(round((position[last] - start_mm) / SPACING_MM), 1) + 1)
    radius_mm = np.interp(grid_mm, along_mm, smooth_mm)
    narrowest = _keep_minimum(radius_mm, along_mm - start_mm, smooth_mm)
    measurements = measure(radius_mm)
    lesion = _chosen(
        (limits.lesion_first_frame, limits.lesion_last_frame),
        (edits.limits.lesion_first_frame, edits.limits.lesion_last_frame),
    )
    in_phase = np.flatnonzero(inside & ~np.isin(frames.status, OTHER_PHASE))
    proposed = [
        in_phase[np.abs(position[in_phase] - start_mm - measurements[key]).argmin()]
        for key in ("lesion_start_mm", "lesion_end_mm")
    ]
    lesion_span = np.clip(_span(frames, lesion, *proposed), first, last)
    sought = np.ones_like(inside)
    if lesion != (None, None):
        low_mm, high_mm = position[lesion_span]
        sought = (position >= low_mm) & (position <= high_mm)
        if (within := (along_mm >= low_mm) & (along_mm <= high_mm)).any():
            _keep_minimum(radius_mm, along_mm[within] - start_mm, smooth_mm[within])
        start, end = np.rint((position[lesion_span] - start_mm) / SPACING_MM).astype(int)
        measurements = measure(radius_mm, (start, end))
        narrowest = int(start + radius_mm[start : end + 1].argmin())
    minimum_mm = radius_mm[narrowest]
    unfiltered_mm = frames.radius_mm[measured & sought].min(initial=minimum_mm)
    measurements["unfiltered_mla_mm2"] = float(np.pi * unfiltered_mm**2)

    # Whoever set the segment's start has said where the catheter ends, and a heartbeat explains its spikes.
    start_given = chosen[0 if frames.numbers_rise else 1] is not None
    unexplained = sought & (inside | (not start_given)) & ~(measured & beating)
    doubted = [
        *doubts.narrower_frames(frames.status[unexplained], frames.radius_mm[unexplained], minimum_mm),
        *([] if start_given else doubts.proximal_catheter(radius_mm, narrowest)),
        *doubts.distal_catheter(position[used], frames.radius_mm[used]),
    ]

    final = np.where(inside, np.interp(position, position[used], frames.radius_mm[used]), frames.radius_mm)
    final[used] = frames.radius_mm[used]
    status[~inside & ~np.isin(frames.status, ("catheter", *OTHER_PHASE))] = "outside"
    return Lumen(
        Frames(frames.frame, position, final, status.tolist(), frames.confidence),
        inside,
        Limits(*sorted(frames.frame[[first, last]].tolist()), *sorted(frames.frame[lesion_span].tolist())),
        start_mm,
        radius_mm,
        measurements,
        _certainty(frames, in_phase, grid_mm[narrowest]) * (0.5 if doubted else 1),
        frames.radius_mm,
        narrowest,
        doubted,
    )


def _edited(frames: Frames, edits: Edits) -> Frames:
    radius, confidence = frames.radius_mm.copy(), frames.confidence.copy()
    status = frames.status.astype(STATUS_TYPE)
    restorable = np.isfinite(radius) & ~np.isin(frames.status, ("ok", *OTHER_PHASE))
    restored = restorable & np.isin(frames.frame, list(edits.restored))
    status[restored], confidence[restored] = "restored", 1
    for number, radius_mm in edits.redrawn.items():
        if not 0 < radius_mm < np.inf:
            raise InputError(f"The contour redrawn on frame {number} encloses no area.")
        index = _index(frames, number)
        radius[index], status[index], confidence[index] = radius_mm, "redrawn", 1
    status[np.isin(frames.frame, list(edits.rejected))] = "rejected"
    return Frames(frames.frame, frames.position_mm, radius, status.tolist(), confidence)


_Pair = tuple[int | None, int | None]


def _chosen(given: _Pair, edited: _Pair) -> _Pair:
    low, high = given
    if low is not None and high is not None:
        low, high = sorted((low, high))
    return low if edited[0] is None else edited[0], high if edited[1] is None else edited[1]


def _span(frames: Frames, numbers: _Pair, *proposed: int) -> list[int]:
    """The indices of two limits, proximal first."""
    ends = sorted(proposed, key=lambda index: frames.frame[index])
    return sorted(
        end if number is None else _index(frames, number) for number, end in zip(numbers, ends, strict=True)
    )


def _index(frames: Frames, number: int) -> int:
    """Where a frame is, or its nearest in number when the source skips frames."""
    check_frame(number, frames.frame.min(), frames.frame.max())
    return int(np.abs(frames.frame - number).argmin())


def _keep_minimum(sampled_mm: Floats, position_mm: Floats, radius_mm: Floats) -> int:
    """Put the smallest radius on its nearest sample: it seldom falls on one, and interpolation would shave it."""
    sampled_mm[round(position_mm[radius_mm.argmin()] / SPACING_MM)] = radius_mm.min()
    return int(sampled_mm.argmin())


def _certainty(frames: Frames, segment: NDArray[np.intp], narrowest_mm: float) -> float:
    """Mean confidence, interpolated frames counting as none, with half the weight near the minimum."""
    confidence = np.where(np.isin(frames.status, USED), frames.confidence, 0)[segment]
    distance_mm = np.abs(frames.position_mm[segment] - narrowest_mm)
    return float(confidence.mean() + confidence[distance_mm <= distance_mm.min() + 2].mean()) / 2
