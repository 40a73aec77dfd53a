"""The reference size: the radius that a vessel would have without its disease.

In numpy alone, so that scoring a lesion and dragging a stent do not wait for SciPy to import.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.cases import PROFILE_STEP_MM

WALL_POINTS = 11
"""A running median over 2 mm, so that no artefact of half that length sets the reference."""
HEALTHY_QUANTILE = 0.65
TAPER_PER_MM = 0.003
LARGEST_FALL = 0.2
LARGEST_ECTASIA = 0.1
"""Of the outlet. The rest of its width is healthy, however long the disease before it."""
NARROWED_END = 0.6
"""An end of the profile with under this share of its widest radius lies in disease, or close to it."""


def reference_radius_mm(radius_mm: np.ndarray) -> np.ndarray:
    """A healthy vessel only tapers, so each point is as wide as the widest wall beyond it.

    That alone would take ectasia, and disease at the distal end, for health. So the reference stays below a
    steady taper from the inlet (or from the wider part of the profile, when the inlet is narrowed), and falls
    no further below such a taper than side branches explain.

    >>> reference_radius_mm(np.repeat([1.5, 0.7, 1.4], 20))[[0, 30, 50]]
    array([1.5, 1.4, 1.4])
    """
    half = WALL_POINTS // 2
    windows = sliding_window_view(np.pad(radius_mm, half, mode="reflect"), WALL_POINTS)
    wall_mm = np.sort(windows)[:, half]
    taper = np.exp(-TAPER_PER_MM * PROFILE_STEP_MM * np.arange(len(radius_mm)))
    inlet_mm, outlet_mm = (max(wall[0], np.median(wall[:WALL_POINTS])) for wall in (wall_mm, wall_mm[::-1]))
    widest_start_mm = max(inlet_mm, np.quantile(radius_mm / taper, HEALTHY_QUANTILE))
    steady_mm = np.maximum(taper * widest_start_mm, (1 - LARGEST_ECTASIA) * outlet_mm)
    # What both ends reach is not ectasia, so a vessel that does not taper is its own reference.
    ceiling_mm = np.maximum(steady_mm, min(inlet_mm, outlet_mm))
    widest_beyond_mm = without_narrowings(np.minimum(wall_mm, ceiling_mm))
    return np.maximum(widest_beyond_mm, (1 - LARGEST_FALL) * widest_beyond_mm[0] * taper)


def without_narrowings(radius_mm: np.ndarray) -> np.ndarray:
    """The same vessel, only tapering: each point is as wide as the widest one from there to the distal end.

    >>> without_narrowings(np.array([2.0, 1.8, 0.9, 1.6, 1.5]))
    array([2. , 1.8, 1.6, 1.6, 1.5])
    """
    return np.maximum.accumulate(radius_mm[::-1])[::-1].copy()


def ends_in_disease(radius_mm: np.ndarray) -> bool:
    """Whether the profile may miss part of a lesion, and of the pressure that it costs."""
    narrower_end_mm = min(radius_mm[0], radius_mm[-1])
    return bool(
        narrower_end_mm < NARROWED_END * reference_radius_mm(radius_mm).max()
        and narrower_end_mm < 1.1 * radius_mm.min()
    )
