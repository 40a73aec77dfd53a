"""The retina in a B-scan's mask."""

from collections.abc import Iterator

import cv2
import numpy as np

from engine.errors import InputError
from registry.readers.images.stack import Stack


def retinas(masks: Stack) -> Iterator[np.ndarray]:
    for frame in masks.frames():
        grey = frame if frame.ndim == 2 else frame.max(axis=2)
        retina = grey > (grey.max() / 2 if masks.lossy else 0)
        if min(retina[0].mean(), retina[-1].mean()) > 0.5:
            raise InputError(
                f"Its mask {masks.name} marks both the top and the bottom as retina: make its background black."
            )
        yield retina


def largest_part(retina: np.ndarray) -> np.ndarray:
    """Thickness runs from the first marked row to the last, so one stray pixel would add to it."""
    count, parts, sizes, _ = cv2.connectedComponentsWithStats(retina.astype(np.uint8))
    return parts == 1 + sizes[1:, cv2.CC_STAT_AREA].argmax() if count > 2 else retina
