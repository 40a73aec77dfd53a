"""What goes into and comes out of every pullback reader."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine.errors import InputError
from registry.lumen.frames import Frames
from registry.readers.fact import Fact

DISTAL_TO_PROXIMAL, PROXIMAL_TO_DISTAL = "distal-to-proximal", "proximal-to-distal"
GIVEN, ENTERED = "lesions table", "entered at import"


class SpacingNeeded(InputError):
    """A refusal that the user can answer by giving the spacings in `names`. `stride` is the stack's."""

    def __init__(self, message: str, *names: str, stride: int = 1) -> None:
        super().__init__(message)
        self.names, self.stride = names, stride


def explain_stride(stride: int) -> str:
    return (
        f"The files are numbered every {stride}, and the frame spacing is from one file to the next: "
        f"{stride} times the console's if frames were left out."
    )


@dataclass(frozen=True)
class PullbackOptions:
    """What the lesions table says about a file. It overrides what the file says of itself."""

    mask: Path | None = None
    pixel_spacing_mm: float | None = None
    frame_spacing_mm: float | None = None
    direction: str | None = None

    def __post_init__(self) -> None:
        if self.direction not in (None, DISTAL_TO_PROXIMAL, PROXIMAL_TO_DISTAL):
            raise InputError(
                f"direction is {self.direction!r}, and must be {DISTAL_TO_PROXIMAL} or {PROXIMAL_TO_DISTAL}."
            )
        for name in ("pixel_spacing_mm", "frame_spacing_mm"):
            if (value := getattr(self, name)) is not None and not 0 < value < np.inf:
                raise InputError(f"{name} is {value:g}, and must be above zero.")


@dataclass(frozen=True)
class ReviewFrame:
    """A small JPEG. The centre of the pixel in (row, column) lies at (row + 0.5, column + 0.5) pixels."""

    jpeg: bytes
    mm_per_pixel: float


@dataclass(frozen=True, eq=False)
class Pullback:
    """A pullback as imported. `contours` and `pictures` are keyed by source frame number.

    A contour is a float32 array of (x, y) points in mm from its picture's top left corner, y downwards.
    Contours from a table of points have no picture, and keep the table's coordinates.
    `longitudinal` is a JPEG of the horizontal cut through the frames' centres: evenly spaced columns, as many as
    `frames`, proximal at the left, and a row for each pixel of a picture's width.
    """

    frames: Frames
    facts: dict[str, Fact]
    notes: list[str] = field(default_factory=list)
    contours: dict[int, NDArray[np.float32]] = field(default_factory=dict)
    pictures: dict[int, ReviewFrame] = field(default_factory=dict)
    longitudinal: bytes | None = None
