"""Images of any format as one thing: a known number of frames, decoded one at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from engine.errors import InputError
from registry.readers.fact import Fact

MOST_FRAMES = 5_000
MOST_PIXELS = 6_000 * 6_000
BURNT_IN_TEXT = "The file is marked as having burnt-in text, which may name the patient in its pictures."

Loader = Callable[[], NDArray]
Scale = tuple[float, float]
"""The values that are shown as black and as white."""


@dataclass(frozen=True)
class Stack:
    """Frames of one size, each grey (rows, columns) or RGB (rows, columns, 3), in their stored type.

    `loaders` gives a function for each frame, so that separate files can be decoded side by side.
    Nothing here comes from an identifying tag. `facts` may hold `pixel_spacing_mm` and `frame_spacing_mm`.
    `places` has each frame's distance from the first, in frame spacings, if the file states positions.
    `white` is the top of the grey scale, if the file states one.
    """

    name: str
    numbers: Sequence[int]
    rows: int
    columns: int
    loaders: Callable[[], Iterator[Loader]]
    stems: Sequence[str] = ()
    facts: dict[str, Fact] = field(default_factory=dict)
    burnt_in_text: bool = False
    timed: bool = False
    places: Sequence[float] = ()
    white: int | None = None
    lossy: bool = False

    def __post_init__(self) -> None:
        check_frame_count(self.name, len(self))
        if self.rows * self.columns > MOST_PIXELS:
            raise too_many_pixels(self.name)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def stride(self) -> int:
        """The usual step between the frames' numbers, where no positions say how far apart they are."""
        return 1 if self.places or len(self) < 2 else median_low(np.diff(self.numbers).tolist())

    def frames(self) -> Iterator[NDArray]:
        return (load() for load in self.loaders())


def join(name: str, stacks: Sequence[Stack]) -> Stack:
    """Files of one frame each as one stack."""
    first = stacks[0]
    for stack in stacks:
        if len(stack) > 1:
            raise InputError(f"{name} holds {stack.name}, which has many frames; name that file itself.")
        if (stack.rows, stack.columns) != (first.rows, first.columns):
            raise InputError(f"{name}: {stack.name} differs in size from {first.name}.")
        if stack.facts.get("pixel_spacing_mm") != first.facts.get("pixel_spacing_mm"):
            raise InputError(f"{name}: {stack.name} differs in pixel spacing from {first.name}.")
    return replace(
        first,
        name=name,
        numbers=_numbers([stack.name for stack in stacks]),
        loaders=lambda: (partial(_only_frame, stack) for stack in stacks),
        burnt_in_text=any(stack.burnt_in_text for stack in stacks),
        white=first.white if all(stack.white == first.white for stack in stacks) else None,
        lossy=any(stack.lossy for stack in stacks),
    )


def _numbers(names: Sequence[str]) -> Sequence[int]:
    """The one number that changes from name to name, if it rises and is no date or id; else from 1."""
    parts = [re.split(r"(\d+)", name.casefold()) for name in names]
    if len(set(map(len, parts))) == 1:
        changing = [column for column in zip(*parts, strict=True) if len(set(column)) > 1]
        if len(changing) == 1 and changing[0][0].isdecimal():
            numbers = list(map(int, changing[0]))
            if numbers == sorted(set(numbers)) and numbers[-1] < 100_000:
                return numbers
    return range(1, len(names) + 1)


def _only_frame(stack: Stack) -> NDArray:
    (frame,) = stack.frames()
    return frame


def check_frame_count(name: str, count: int) -> None:
    if count > MOST_FRAMES:
        raise InputError(f"{name} has {count:,} frames, over the limit of {MOST_FRAMES:,}.")


def too_many_pixels(name: str) -> InputError:
    return InputError(f"{name} is over the limit of {MOST_PIXELS // 10**6} million pixels a frame.")


def to_8_bit(frame: NDArray, scale: Scale | None = None) -> NDArray[np.uint8]:
    """Leave 8-bit frames as they are, and stretch any other over `scale`, by default its own extremes."""
    if frame.dtype == np.uint8:
        return np.ascontiguousarray(frame)
    values = np.nan_to_num(frame.astype(np.float32))
    black, white = scale or (values.min(), values.max())
    return np.rint((values - black) * (255 / (white - black or 1))).clip(0, 255).astype(np.uint8)
