"""What is kept of a pullback for the eye, as one NumPy archive."""

import io
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from registry.lumen.contours import POINTS
from registry.readers.pullbacks.pullback import Pullback


@dataclass(frozen=True, eq=False)
class Views:
    """`jpegs` holds every picture end to end. `spans` says where each frame's lies, and then the cut's.

    Contours and the longitudinal cut are as in `Pullback`.
    """

    jpegs: bytes
    spans: dict[int, tuple[int, int]]
    longitudinal: tuple[int, int] | None
    mm_per_pixel: float
    contours: dict[int, NDArray[np.float32]]


def pack_views(pullback: Pullback) -> bytes:
    pictures = list(pullback.pictures.values())
    jpegs = [*(picture.jpeg for picture in pictures), pullback.longitudinal or b""]
    np.savez(
        archive := io.BytesIO(),
        jpegs=np.frombuffer(b"".join(jpegs), np.uint8),
        offsets=np.cumsum([0, *map(len, jpegs)]),
        pictured=np.array(list(pullback.pictures), np.int64),
        mm_per_pixel=pictures[0].mm_per_pixel if pictures else 0.0,
        outlined=np.array(list(pullback.contours), np.int64),
        contours=np.array(list(pullback.contours.values()), np.float32).reshape(-1, POINTS, 2),
    )
    return archive.getvalue()


def read_views(path: Path) -> Views:
    with np.load(path) as archive:
        offsets = archive["offsets"].tolist()
        *spans, cut = pairwise(offsets)
        return Views(
            archive["jpegs"].tobytes(),
            dict(zip(archive["pictured"].tolist(), spans, strict=True)),
            cut if spans else None,
            float(archive["mm_per_pixel"]),
            dict(zip(archive["outlined"].tolist(), archive["contours"], strict=True)),
        )
