"""An angiogram's representative frame."""

from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.errors import InputError
from registry.lumen.tracing import to_jpeg
from registry.readers.images.opening import open_images
from registry.readers.images.stack import BURNT_IN_TEXT, to_8_bit

_LONGEST_SIDE = 768
_WIDER_THAN_AN_ARTERY = np.ones((11, 11), np.uint8)  # in a picture of 256 pixels


def read_angiogram(path: Path, frame: int | None) -> tuple[bytes, list[str]]:
    """A JPEG of the given frame, or else of the one best filled with contrast."""
    stack = open_images(path)
    if frame is None:
        chosen = to_8_bit(max(stack.frames(), key=_filling))
    elif frame in stack.numbers:
        chosen = to_8_bit(next(islice(stack.loaders(), stack.numbers.index(frame), None))())
    else:
        raise InputError(
            f"There is no frame {frame}: it has frames {stack.numbers[0]} to {stack.numbers[-1]}."
        )
    if (shrink := _LONGEST_SIDE / max(chosen.shape)) < 1:
        size = [max(round(side * shrink), 1) for side in chosen.shape[1::-1]]
        chosen = cv2.resize(chosen, size, interpolation=cv2.INTER_AREA).astype(np.uint8)
    return to_jpeg(chosen), [BURNT_IN_TEXT] * stack.burnt_in_text


def _filling(frame: NDArray) -> float:
    """How much of a frame is thin and darker than its surroundings.

    In stored values: stretched, the noise of a frame with no contrast would outdo any artery.
    """
    small = cv2.resize(frame.astype(np.float32), (256, 256), interpolation=cv2.INTER_AREA)
    return float(
        np.square(cv2.morphologyEx(small, cv2.MORPH_BLACKHAT, _WIDER_THAN_AN_ARTERY), dtype=float).mean()
    )
