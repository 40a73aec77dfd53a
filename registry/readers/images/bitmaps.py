"""PNG, JPEG, BMP and TIFF, the last with any number of pages."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from engine.errors import InputError
from registry.readers.images.stack import Loader, Stack, too_many_pixels

_FORMATS = ("PNG", "JPEG", "BMP", "TIFF")
_SIDEWAYS = (5, 6, 7, 8)


def open_bitmap(path: Path, as_mask: bool = False) -> Stack:
    """Read the header only. A picture's dots per inch are a printing hint, and never taken as spacing."""
    with _opened(path) as image:
        pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        rows, columns = image.size if _orientation(image) in _SIDEWAYS else image.size[::-1]
        loaders = partial(_loaders, path, pages, as_mask)
        return Stack(path.name, range(1, pages + 1), rows, columns, loaders, lossy=image.format == "JPEG")


def _loaders(path: Path, pages: int, as_mask: bool) -> Iterator[Loader]:
    with _opened(path) as image:
        size = image.size
        for page in range(pages):
            image.seek(page)
            if image.size != size:
                raise InputError(f"{path.name}: page {page + 1} differs in size from page 1.")
            upright = image if _orientation(image) == 1 else ImageOps.exif_transpose(image)
            yield partial(np.asarray, _marked(upright) if as_mask else _as_seen(upright))


def _orientation(image: Image.Image) -> int:
    """Pillow turns a TIFF itself. A PNG's own `getexif` would decode its pixels."""
    return 1 if image.format == "TIFF" else Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)


def _as_seen(image: Image.Image) -> np.ndarray:
    """Grey or RGB, and black where it is transparent."""
    if image.mode == "F" or image.mode.startswith("I"):
        return np.asarray(image)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _marked(image: Image.Image) -> np.ndarray:
    """Zero on the background: what is black, or else transparent, or else a palette's first colour."""
    seen = _as_seen(image)
    if image.has_transparency_data and not seen.any():
        alpha = np.asarray(image.convert("RGBA"))[..., 3]
        return alpha - alpha.min()
    return np.asarray(image) if image.mode == "P" and seen.any(axis=2).all() else seen


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        # Given a path, Pillow maps the file into memory, which garbles a TIFF that lies on its side.
        with path.open("rb") as file, Image.open(file, formats=_FORMATS) as image:
            yield image
    except Image.DecompressionBombError:
        raise too_many_pixels(path.name) from None
    except (OSError, SyntaxError, ValueError, TypeError, EOFError, KeyError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, truncated or not a picture"
        raise InputError(f"{path.name} cannot be read: {cause}.") from error
