"""The geometry of closed contours, held as rows of (x, y)."""

import numpy as np
from numpy.typing import ArrayLike

from engine.errors import InputError
from registry.lumen.arrays import Floats

POINTS = 128  # a circle loses 0.02% of its radius to this many chords


def contour_radius_mm(points_mm: ArrayLike) -> float:
    """The radius of the circle with the contour's area (FFR networks paper, section 2.2).

    >>> round(contour_radius_mm([(0, 0), (2, 0), (2, 2), (0, 2)]), 3)
    1.128
    """
    points = np.asarray(points_mm, dtype=float)
    if points.ndim != 2 or len(points) < 3 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise InputError("A contour needs at least 3 points, each with an x and a y.")
    if not (area := abs(signed_area(points))):
        raise InputError("The contour encloses no area.")
    return float(np.sqrt(area / np.pi))


def signed_area(points: Floats) -> float:
    x, y = (points - points[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def evenly_spaced(points: Floats) -> Floats:
    """The same outline as a fixed number of points, turning so that its signed area is positive."""
    closed = np.concatenate([points, points[:1]]) @ (1, 1j)
    if signed_area(points) < 0:
        closed = closed[::-1]
    travelled = np.concatenate([[0], np.abs(np.diff(closed)).cumsum()])
    spaced = np.interp(np.arange(POINTS) * travelled[-1] / POINTS, travelled, closed)
    return np.column_stack([spaced.real, spaced.imag])


def outward_normals(points: Floats) -> Floats:
    """Unit normals of an `evenly_spaced` contour."""
    wrapped = np.concatenate([points[-1:], points, points[:1]])
    along = wrapped[2:] - wrapped[:-2]
    return along[:, ::-1] * (1, -1) / np.hypot(*along.T).clip(1e-9)[:, None]
