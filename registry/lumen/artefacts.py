"""Faults that show in the radii alone: spikes, the guide catheter and the heartbeat."""

import numpy as np
from numpy.typing import NDArray

from registry.lumen.arrays import Floats

MEDIAN_WINDOW_MM = 1.0
CATHETER_AREA_MM2 = (1.2, 3.5)  # the bores of 5 F to 7 F guide catheters, as OCT measures them
FLAT = 0.08  # the share by which the radius may vary along a catheter

_FEWEST_FRAMES_FOR_SPIKES = 15
_BEATING_MM, _BEATING_TURNS = 5, 10  # five beats: a pullback at 1 mm/s and 60 a minute


def spikes(position_mm: Floats, radius_mm: Floats) -> NDArray[np.bool_]:
    """Single frames that jump 20% away from both neighbours, where no slope leads up to the jump.

    A real stenosis has flanks. Frames over 0.3 mm apart, or a handful of them, cannot tell the two apart.
    """
    jumps = np.zeros(len(radius_mm), dtype=bool)
    if len(radius_mm) < _FEWEST_FRAMES_FOR_SPIKES:
        return jumps
    padded = np.pad(radius_mm, 1, mode="edge")
    own = radius_mm[1:-1]
    before, after = radius_mm[:-2], radius_mm[2:]
    jumps[1:-1] = ((own - before) * (own - after) > 0) & (position_mm[2:] - position_mm[:-2] <= 0.61)
    for neighbour, beyond in ((before, padded[:-4]), (after, padded[4:])):
        jump = own - neighbour
        jumps[1:-1] &= np.abs(jump) > 0.2 * neighbour
        jumps[1:-1] &= (neighbour - beyond) * np.sign(jump) < 0.5 * np.abs(jump)
    return jumps


def catheter_frames(position_mm: Floats, radius_mm: Floats) -> int:
    """How many frames at the start lie in a guide catheter.

    That is a flat run of a catheter's size which opens by a quarter and levels off. The longer the run,
    the more slowly it may open. Diffuse disease is uneven, or widens gradually.
    """
    bore = np.median(radius_mm[position_mm <= position_mm[0] + 0.5])
    if not CATHETER_AREA_MM2[0] <= np.pi * bore**2 <= CATHETER_AREA_MM2[1]:
        return 0
    smooth = running_median(position_mm, radius_mm)
    flat = int(np.argmax(np.abs(smooth / bore - 1) > FLAT))
    if flat < 3 or np.median(np.abs(radius_mm[:flat] / bore - 1)) > FLAT / 2:
        return 0
    end_mm = position_mm[flat - 1]
    if (length_mm := end_mm - position_mm[0]) < 0.39:
        return 0
    for reach_mm in (0.2,) if length_mm < 0.99 else (1, np.clip(length_mm / 2, 1, 2.4)):
        opening = flat + np.flatnonzero(
            position_mm[flat:] <= max(end_mm + reach_mm + 0.01, position_mm[flat])
        )
        widest = smooth[opening].max()
        # The foot of a smooth stenosis is flat too, but widens both before and after this reach.
        level = np.quantile(smooth[:flat], 0.5 if length_mm > 2.5 else 0.2)
        approach = np.interp(end_mm - min(0.6, length_mm / 4), position_mm, smooth) - level
        onward = np.interp(position_mm[opening[-1]] + 1, position_mm, smooth) - widest
        rise = (widest - bore) / max(reach_mm, 1) ** 2
        if widest >= 1.25 * bore and approach <= 0.06 * rise and onward <= 0.4 * rise:
            return int(opening[np.argmax(smooth[opening] >= bore + 0.9 * (widest - bore))])
    return 0


def running_median(position_mm: Floats, radius_mm: Floats) -> Floats:
    """The median of the frames within half a millimetre, whatever their spacing."""
    reach_mm = MEDIAN_WINDOW_MM / 2 - 1e-6
    first = np.searchsorted(position_mm, position_mm - reach_mm)
    count = np.searchsorted(position_mm, position_mm + reach_mm, side="right") - first
    offsets = np.arange(count.max())
    windows = np.where(
        offsets < count[:, None], radius_mm.take(first[:, None] + offsets, mode="clip"), np.inf
    )
    windows.sort(axis=1)
    rows = np.arange(len(count))
    return (windows[rows, (count - 1) // 2] + windows[rows, count // 2]) / 2


def oscillates(position_mm: Floats, radius_mm: Floats) -> bool:
    """Whether a quarter of the frames stray 4% from the running median, to and fro as a heartbeat does.

    The tip of a stenosis strays as well, but only once.
    """
    offset = radius_mm / running_median(position_mm, radius_mm) - 1
    straying = np.abs(offset) > 0.04
    if straying.mean() < 0.25:
        return False
    turns_mm = position_mm[straying][1:][np.diff(offset[straying] > 0)]
    close_by = np.searchsorted(turns_mm, turns_mm + _BEATING_MM) - np.arange(len(turns_mm))
    return bool(close_by.max(initial=0) >= _BEATING_TURNS and np.ptp(turns_mm) >= _BEATING_MM)
