"""From a file of montages or B-scans to pictures kept under their content hash. This runs in other processes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from pathlib import Path

import numpy as np

from engine.errors import InputError
from registry.readers.images.stack import BURNT_IN_TEXT, Scale, Stack, to_8_bit
from registry.readers.messages import naming

VOLUME = (
    "This is a reconstructed volume of one acquisition. It can be viewed, but perfusion models read montages "
    "of stress and rest slices."
)
LIKE_TEXT = (
    "Something in the picture looks like a line of text. Check that it names no patient and no finding."
)
OWN_SCALE = (
    "The file has over 8 bits and states no grey scale, so it was scaled by itself: brightness cannot be "
    "compared with another file's, such as stress with rest."
)
SHARED_SCALE = "The files have over 8 bits and state no grey scale, so each patient's were scaled together."
WHITE_PERCENTILE = 99.9
MOST_TILES = 256


@dataclass(frozen=True)
class Imaging:
    """What the models' side decides: how pixels are kept in a folder and named, and how a mask is measured."""

    store: Callable[[Path, np.ndarray], str]
    thickness: Callable[[np.ndarray, float], float]


@dataclass(frozen=True)
class Decoded:
    """One frame, numbered as in its file. `retina_rows` is the central thickness of its mask in pixels.

    `own_scale` is the black and white that a SPECT file had to take from its own pixels.
    """

    picture: str
    mask: str | None = None
    retina_rows: float | None = None
    volume: bool = False
    note: str = ""
    frame: int = 1
    own_scale: Scale | None = None

    @property
    def scale_unstated(self) -> bool:
        """Whether the picture depends on which of the patient's other files came with it."""
        return OWN_SCALE in self.note or SHARED_SCALE in self.note


def open_scan(path: Path, mask: Path | None) -> tuple[Stack, Stack | None]:
    """Headers only."""
    from registry.readers.images.opening import open_images  # OpenCV and pydicom load slowly

    with naming(path, mask):
        stack, masks = open_images(path), open_images(mask, as_mask=True) if mask else None
    if masks and (len(masks), masks.rows, masks.columns) != (len(stack), stack.rows, stack.columns):
        raise InputError(f"Its mask {masks.name} differs from it in size or in number of frames.")
    return stack, masks


def decode_scan(
    path: Path, mask: Path | None, retinal: bool, folder: Path, imaging: Imaging, shared: Scale | None = None
) -> list[Decoded]:
    """A picture for each frame that is not blank. Grey SPECT frames are a volume, and are tiled as one.

    Frames of over 8 bits take the `shared` scale, else the one that the file states, else their own.
    """
    from registry.readers.scans.lettering import has_text  # OpenCV loads slowly
    from registry.readers.scans.masks import largest_part, retinas

    stack, masks = open_scan(path, mask)
    flagged, decoded = BURNT_IN_TEXT * stack.burnt_in_text, []
    with naming(path, mask):
        if not retinal and len(stack) > 1 and next(stack.frames()).ndim == 2:
            picture = imaging.store(folder, _tiled(stack))
            return [Decoded(picture, volume=True, note=f"{VOLUME} {flagged}".strip())]
        scale = cache(lambda: shared or _grey_scale(stack))
        marked = retinas(masks) if masks else repeat(None)
        for number, (frame, retina) in enumerate(zip(stack.frames(), marked, strict=False), 1):
            if frame.min() == frame.max():
                continue
            deep = frame.dtype != np.uint8
            unstated = deep and not (retinal or stack.white)
            pixels = _as_grey(to_8_bit(frame, scale() if deep else None))
            notes = [
                flagged or LIKE_TEXT * has_text(pixels),
                unstated * (SHARED_SCALE if shared else OWN_SCALE),
            ]
            rows = np.nan if retina is None else imaging.thickness(largest_part(retina), 1.0)
            if masks and np.isnan(rows):
                notes.append(
                    f"The mask {masks.name} is empty at a scan's centre, and gives no thickness there."
                )
            decoded.append(
                Decoded(
                    imaging.store(folder, pixels),
                    imaging.store(folder, retina) if retina is not None and retina.any() else None,
                    None if np.isnan(rows) else rows,
                    note=" ".join(filter(None, notes)),
                    frame=number,
                    own_scale=scale() if unstated and not shared else None,
                )
            )
    if not decoded:
        raise InputError("The picture is blank.")
    return decoded


def _grey_scale(stack: Stack) -> Scale:
    """Black and white for all of a file's frames."""
    if stack.white:
        return 0, stack.white
    ends = np.array(
        [
            np.percentile(np.nan_to_num(frame), [100 - WHITE_PERCENTILE, WHITE_PERCENTILE])
            for frame in stack.frames()
        ]
    )
    return min(0, ends.min()), ends.max()


def _as_grey(pixels: np.ndarray) -> np.ndarray:
    """Grey that was saved as colour is grey, so that one picture has one hash whatever its format."""
    return pixels[..., 0] if pixels.ndim == 3 and (pixels == pixels[..., :1]).all() else pixels


def _tiled(stack: Stack) -> np.ndarray:
    """On one grey scale, since counts are compared between slices."""
    step, shrink = -(-len(stack) // MOST_TILES), -(-max(stack.rows, stack.columns) // 256)
    slices = np.stack(
        [frame[::shrink, ::shrink].copy() for n, frame in enumerate(stack.frames()) if not n % step]
    )
    across = int(np.ceil(np.sqrt(len(slices))))
    slices = np.pad(to_8_bit(slices), ((0, -len(slices) % across), (0, 0), (0, 0)))
    return np.block([list(row) for row in slices.reshape(-1, across, *slices.shape[1:])])
