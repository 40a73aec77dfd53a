"""Pullbacks that come as images: streamed, traced and shrunk for review in one pass."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, repeat, starmap
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine.errors import InputError
from registry.lumen.frames import screened
from registry.lumen.tracing import IMAGE, MASK, OVERLAY, Glance, glance, to_jpeg, trace
from registry.readers.fact import Fact
from registry.readers.images.opening import open_images
from registry.readers.images.stack import BURNT_IN_TEXT, Loader, Stack, to_8_bit
from registry.readers.pullbacks.pullback import (
    DISTAL_TO_PROXIMAL,
    GIVEN,
    Pullback,
    PullbackOptions,
    ReviewFrame,
    SpacingNeeded,
    explain_stride,
)

_SMALLEST_SIDE = 32
_SMALLEST_RADIUS_MM = 0.15  # far less than an imaging catheter
_LARGEST_MM = {"pixel_spacing_mm": 0.2, "frame_spacing_mm": 5.0}


def open_pullback(path: Path, options: PullbackOptions) -> tuple[Stack, dict[str, Fact]]:
    """The frames and their spacing, from headers alone."""
    stack = open_images(path)
    if len(stack) < 2:
        raise InputError(f"{stack.name} is a single frame. For a series, name its folder.")
    if min(stack.rows, stack.columns) < _SMALLEST_SIDE:
        raise InputError(f"{stack.name} is too small to trace: {stack.columns} x {stack.rows} pixels.")
    return stack, _spacings(stack, options)


def read_image_pullback(path: Path, options: PullbackOptions) -> Pullback:
    stack, facts = open_pullback(path, options)
    pixel_mm, frame_mm = float(facts["pixel_spacing_mm"].value), float(facts["frame_spacing_mm"].value)
    masks = (
        _masks(stack, open_images(options.mask, as_mask=True)) if options.mask else repeat(None, len(stack))
    )
    are_masks = not options.mask and _are_masks(stack)

    def look(load: Loader, load_mask: Loader | None) -> Glance:
        frame = to_8_bit(load())
        if are_masks:
            return glance(frame * np.uint8(255 // max(int(frame.max()), 1)), frame)
        return glance(frame, _as_mask(load_mask()) if load_mask else None)

    # Threads pay where each frame is a file to decode; within one file they mostly wait on each other.
    pairs = zip(stack.loaders(), masks, strict=True)
    glances = _on_threads(look, pairs) if stack.stems else list(starmap(look, pairs))
    tracing = trace(glances, frame_mm)
    sources = {
        MASK: "the mask column" if options.mask else "the frames have two values only",
        OVERLAY: "drawn on the frames",
        IMAGE: "no green contour or mask was found",
    }
    facts["tracing"] = Fact(tracing.method, sources[tracing.method])
    facts["direction"] = Fact(
        options.direction or DISTAL_TO_PROXIMAL, GIVEN if options.direction else "assumed"
    )

    position_mm = np.array(stack.places or range(len(stack))) * frame_mm
    step = -1 if facts["direction"].value == DISTAL_TO_PROXIMAL else 1
    too_narrow = (tracing.status == "ok") & (tracing.radius_pixels * pixel_mm < _SMALLEST_RADIUS_MM)
    frames = screened(
        np.array(stack.numbers),
        step * position_mm,
        tracing.radius_pixels * pixel_mm,
        np.where(too_narrow, "uncertain", tracing.status),
        tracing.confidence,
    )
    even_mm = np.linspace(0, position_mm[-1], len(stack))
    nearest = np.interp(even_mm, position_mm, np.arange(len(stack))).round().astype(int)
    return Pullback(
        frames,
        facts,
        _notes(stack, facts) + tracing.notes,
        {
            number: (contour * pixel_mm).astype(np.float32)
            for number, contour in zip(stack.numbers, tracing.contours, strict=True)
            if contour is not None
        },
        {
            number: ReviewFrame(each.jpeg, each.shrink * pixel_mm)
            for number, each in zip(stack.numbers, glances, strict=True)
        },
        to_jpeg(np.stack([glances[index].cut for index in nearest[::step]], axis=1)),
    )


def _on_threads(look: Callable[..., Glance], pairs: Iterable[tuple[Loader, Loader | None]]) -> list[Glance]:
    """joblib takes only a few frames ahead, where `Executor.map` would hold them all."""
    from joblib import Parallel, cpu_count, delayed

    return Parallel(min(cpu_count(), 8), backend="threading")(starmap(delayed(look), pairs))


def _spacings(stack: Stack, options: PullbackOptions) -> dict[str, Fact]:
    given = {key: Fact(value, GIVEN) for key in _LARGEST_MM if (value := getattr(options, key))}
    facts = stack.facts | given
    missing = [key for key in _LARGEST_MM if key not in facts]
    if coarse := [key for key, fact in facts.items() if float(fact.value) > _LARGEST_MM[key]]:
        fact = facts[coarse[0]]
        raise SpacingNeeded(
            f"{coarse[0]} is {fact.value:g} ({fact.source}), too coarse for a pullback. "
            "Give it in millimetres in the lesions table.",
            *coarse,
            *missing,
            stride=stack.stride,
        )
    if missing:
        timing = " (its frame timing is not trusted)" if stack.timed and "frame_spacing_mm" in missing else ""
        skips = f" {explain_stride(stack.stride)}" * (stack.stride > 1 and "frame_spacing_mm" in missing)
        raise SpacingNeeded(
            f"{stack.name} does not state its spacing{timing}. "
            f"Give {' and '.join(missing)} in the lesions table.{skips}",
            *missing,
            stride=stack.stride,
        )
    return facts


def _masks(stack: Stack, masks: Stack) -> Iterator[Loader | None]:
    """A mask for each frame: by file name where every frame has a namesake, else in order."""
    if abs(masks.rows * stack.columns / (masks.columns * stack.rows) - 1) > 0.005:
        raise InputError(f"The masks in {masks.name} are not the shape of the frames.")
    if stack.stems and set(stack.stems) <= set(masks.stems):
        by_stem = dict(zip(masks.stems, masks.loaders(), strict=True))
        return (by_stem[stem] for stem in stack.stems)
    if set(stack.stems) & set(masks.stems):
        unpaired = next(stem for stem in stack.stems if stem not in masks.stems)
        raise InputError(f"{masks.name} has no mask named {unpaired}.")
    if len(masks) != len(stack):
        raise InputError(f"{masks.name} has {len(masks)} masks for the {len(stack)} frames of {stack.name}.")
    return masks.loaders()


def _as_mask(mask: NDArray) -> NDArray[np.uint8]:
    """Small whole numbers are labels, which stretching would hide."""
    return mask.astype(np.uint8) if mask.dtype.kind in "iu" and mask.max() < 256 else to_8_bit(mask)


def _are_masks(stack: Stack) -> bool:
    """Whether the first frame that is not blank holds black and one grey only."""
    for frame in islice(stack.frames(), 50):
        if brightest := frame.max():
            middle = frame[len(frame) // 4 :: 4]
            is_grey = frame.ndim == 2 or (middle[..., 1] == middle[..., 0]).all()
            return bool(is_grey and ((middle == 0) | (middle == brightest)).all())
    return False


def skipped_frames(stack: Stack, facts: dict[str, Fact]) -> list[str]:
    """What numbers that skip mean for the pullback's length, which only the user can confirm."""
    if stack.places or np.diff(stack.numbers).max() == 1:
        return []
    frame_mm = float(facts["frame_spacing_mm"].value)
    taken = f"At {frame_mm:g} mm a file, the pullback is {frame_mm * (len(stack) - 1):.4g} mm long."
    if stack.stride == 1:
        return [f"Some files' numbers are skipped, and no gap is left for them. {taken}"]
    note, wider_mm = f"{explain_stride(stack.stride)} {taken}", frame_mm * stack.stride
    if wider_mm <= _LARGEST_MM["frame_spacing_mm"]:
        note += (
            f" If {frame_mm:g} mm is the console's spacing, lengths and computed FFR will be wrong. "
            f"Give frame_spacing_mm as {wider_mm:g} in the lesions table, and import with that."
        )
    return [note]


def _notes(stack: Stack, facts: dict[str, Fact]) -> list[str]:
    notes = skipped_frames(stack, facts)
    if stack.burnt_in_text:
        notes.append(BURNT_IN_TEXT)
    if np.diff(stack.places).max(initial=0) > 1.5:
        notes.append("The frames' positions have a gap, across which the profile is interpolated.")
    for key, own in stack.facts.items():
        if abs(float(own.value) / float(facts[key].value) - 1) > 0.01:
            notes.append(f"{key} is {facts[key].value:g} as given, but {own.value:g} in {own.source}.")
    return notes
