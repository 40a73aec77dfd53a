"""Text that is burnt into a picture."""

import cv2
import numpy as np

FEWEST_LETTERS = 6


def has_text(pixels: np.ndarray) -> bool:
    """Whether several bright or dark marks of a letter's shape stand close together on one line."""
    grey = pixels if pixels.ndim == 2 else pixels.max(axis=2)
    for marks in (grey > 180, grey < 75):
        left, top, width, height, area = cv2.connectedComponentsWithStats(marks.astype(np.uint8))[2][1:].T
        letter = (height >= 6) & (height <= 48) & (width <= 1.5 * height) & (area >= height)
        bottom = top + height
        for line in np.flatnonzero(np.bincount(bottom[letter]) >= FEWEST_LETTERS):
            own = letter & (bottom == line)
            if np.sum(np.diff(np.sort(left[own])) <= 1.5 * np.median(height[own])) >= FEWEST_LETTERS - 1:
                return True
    return False
