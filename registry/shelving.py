"""From an original to the file that the registry keeps. For images, these run in processes of their own."""

import os
from dataclasses import replace
from pathlib import Path

from engine.errors import InputError
from registry.readers.messages import naming
from registry.readers.pullbacks.pullback import Pullback, PullbackOptions
from registry.readers.pullbacks.reading import read_pullback
from registry.readers.pullbacks.views import pack_views


def shelve_angiogram(path: Path, frame: int | None, target: Path) -> list[str]:
    """And give its notes."""
    from registry.readers.angiograms.decoding import read_angiogram  # OpenCV and pydicom load slowly

    with naming(path):
        jpeg, notes = read_angiogram(path, frame)
    _write(target, jpeg)
    return notes


def shelve_pullback(path: Path, options: PullbackOptions, target: Path) -> Pullback:
    """Write a pullback's pictures and contours, if it has any, and give back the little that remains."""
    pullback = read_pullback(path, options)
    if pullback.contours or pullback.pictures:
        _write(target, pack_views(pullback))
    return replace(pullback, contours={}, pictures={}, longitudinal=None)


def _write(target: Path, content: bytes) -> None:
    try:
        with target.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError(f"Its pictures cannot be stored: {error.strerror}.") from None
