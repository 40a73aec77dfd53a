"""The spacing and the positions that DICOM tags state."""

import math
from collections.abc import Sequence

import numpy as np
import pydicom
from numpy.typing import NDArray

from registry.readers.fact import Fact

_CENTIMETRES, _TWO_D = 3, 1


def read_spacings(header: pydicom.Dataset, step: Fact | None) -> dict[str, Fact]:
    """Frame timing is never a source: consoles are known to write a false FrameTime."""
    per_frame = list(header.get("PerFrameFunctionalGroupsSequence") or [])
    places = [("", header)] + [
        ("Pixel Measures ", measures)
        for group in [*(header.get("SharedFunctionalGroupsSequence") or []), *per_frame[:1]]
        for measures in group.get("PixelMeasuresSequence") or []
    ]

    def found(keyword: str) -> list[Fact]:
        values = ((magnitude(place, keyword), prefix) for prefix, place in places)
        return [Fact(value, f"DICOM {prefix}{keyword}") for value, prefix in values if value]

    pixel = [*found("PixelSpacing"), *_region_spacing(header)]
    frame = [*found("SpacingBetweenSlices"), *([step] if step else []), *found("SliceThickness")]
    return {
        key: facts[0] for key, facts in (("pixel_spacing_mm", pixel), ("frame_spacing_mm", frame)) if facts
    }


def _region_spacing(header: pydicom.Dataset) -> list[Fact]:
    """That of the cross-section, the largest 2D region: a longitudinal strip has a scale of its own."""
    by_extent: dict[float, set[float]] = {}
    for region in header.get("SequenceOfUltrasoundRegions") or []:
        in_cm = region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES
        area = magnitude(region, "PhysicalDeltaX") * magnitude(region, "PhysicalDeltaY")
        if in_cm and area and (region.get("RegionSpatialFormat") or _TWO_D) == _TWO_D:
            shorter_side = min(
                magnitude(region, f"RegionLocationMax{axis}1")
                - magnitude(region, f"RegionLocationMin{axis}0")
                for axis in "XY"
            )
            by_extent.setdefault(shorter_side, set()).add(10 * math.sqrt(area))
    sizes = by_extent[max(by_extent)] if by_extent else set()
    return [Fact(sizes.pop(), "DICOM SequenceOfUltrasoundRegions")] if len(sizes) == 1 else []


def _numbers(dataset: pydicom.Dataset, keyword: str) -> NDArray[np.float64]:
    """A tag's values; none when it is absent, empty or malformed."""
    try:
        values = np.array(dataset.get(keyword), dtype=float, ndmin=1)
    except ValueError:
        return np.empty(0)
    return values if np.isfinite(values).all() else np.empty(0)


def magnitude(dataset: pydicom.Dataset, keyword: str) -> float:
    """A length, or zero. Two give the side of the square pixel with their area."""
    values = np.abs(_numbers(dataset, keyword))
    return float(values.prod() ** (1 / len(values))) if len(values) else 0.0


def read_positions(planes: Sequence[pydicom.Dataset]) -> tuple[Fact | None, list[float]]:
    """The usual step between frames, and each frame's distance from the first in such steps."""
    positions = [_numbers(plane, "ImagePositionPatient") for plane in planes]
    if len(positions) < 2 or any(len(position) != 3 for position in positions):
        return None, []
    steps_mm = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    if not (step_mm := round(float(np.quantile(steps_mm, 0.5, method="lower")), 6)):
        return None, []
    return Fact(step_mm, "DICOM ImagePositionPatient"), [0.0, *(steps_mm.cumsum() / step_mm).tolist()]
