"""Where the radii alone cannot tell an artefact from the lesion, so that a person has to look."""

import numpy as np
from numpy.typing import NDArray

from registry.lumen.arrays import Floats
from registry.lumen.artefacts import CATHETER_AREA_MM2, FLAT, catheter_frames

_LEFT_OUT = {
    "catheter": "Frames left out as guide catheter are narrower than the MLA: "
    "restore them if they show an ostial lesion.",
    "spike": "A frame left out as a spike is narrower than the MLA: restore it if its contour is right.",
}


def narrower_frames(status: NDArray[np.str_], radius_mm: Floats, minimum_mm: float) -> list[str]:
    return [doubt for name, doubt in _LEFT_OUT.items() if (radius_mm[status == name] < minimum_mm).any()]


def proximal_catheter(radius_mm: Floats, narrowest: int) -> list[str]:
    """A minimum no wider than a guide catheter, in a flat run from the start of a profile that widens later."""
    minimum = radius_mm[narrowest]
    flat = radius_mm[: narrowest + 1].max() <= (1 + 2 * FLAT) * minimum
    if flat and np.pi * minimum**2 <= CATHETER_AREA_MM2[1] and radius_mm.max() >= 1.25 * minimum:
        return ["The MLA lies at the proximal end: start the segment later if that is the guide catheter."]
    return []


def distal_catheter(position_mm: Floats, radius_mm: Floats) -> list[str]:
    if catheter_frames(-position_mm[::-1], radius_mm[::-1]):
        return ["The distal end looks like a guide catheter: the direction may be reversed."]
    return []
