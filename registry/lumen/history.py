"""A lesion's edits in the order they were made, and what they come to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import numpy as np

from registry.lumen.arrays import Floats
from registry.lumen.contours import contour_radius_mm
from registry.lumen.frames import Frames
from registry.lumen.profile import Edits, Limits

_WORDS = {
    "propose": "Went back to the imported limits",
    "flip": "Flipped the direction",
    "reviewed": "Marked as reviewed",
    "undo": "Undid the last edit",
    "changed": "An import changed the profile, and the edits were kept",
    "replaced": "An import brought another pullback, and the edits were set aside",
}


@dataclass(frozen=True)
class Edit:
    """Details stay true when a lesion is imported again with another spacing or direction.

    `reject` and `restore` have `frames`; `limits` has fields of `Limits`; `flip` has `numbers_rise`;
    `redraw` has `frame`, and `points` in units of the lesion's pixel spacing.
    """

    made_at: datetime
    action: str
    details: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        if self.action in ("reject", "restore"):
            low, high = min(self.details["frames"]), max(self.details["frames"])
            verb = "Rejected" if self.action == "reject" else "Restored"
            return f"{verb} frame {low}" if low == high else f"{verb} frames {low} to {high}"
        if self.action == "limits":
            part = "lesion" if next(iter(self.details)).startswith("lesion") else "segment"
            return f"Limited the {part} at frame {' and frame '.join(map(str, self.details.values()))}"
        return _WORDS.get(self.action) or f"Redrew the contour of frame {self.details['frame']}"


def standing(history: Sequence[Edit]) -> list[Edit]:
    """The reviewer's edits that are in force. A profile that an import has changed needs reviewing again."""
    edits: list[Edit] = []
    for edit in history:
        if edit.action == "undo":
            edits.pop()
        elif edit.action == "replaced":
            edits = []
        elif edit.action == "changed":
            edits = [each for each in edits if each.action != "reviewed"]
        else:
            edits.append(edit)
    return edits


def redrawn_contours(history: Sequence[Edit], unit_mm: float) -> dict[int, Floats]:
    return {
        edit.details["frame"]: np.array(edit.details["points"]) * unit_mm
        for edit in standing(history)
        if edit.action == "redraw"
    }


def replay(history: Sequence[Edit], frames: Frames, unit_mm: float) -> Edits:
    """Of two edits to one frame or limit, the later wins."""
    rejected: set[int] = set()
    restored: set[int] = set()
    limits, flipped = Limits(), False
    for edit in standing(history):
        if edit.action == "reject":
            rejected.update(edit.details["frames"])
        elif edit.action == "restore":
            rejected.difference_update(edit.details["frames"])
            restored.update(edit.details["frames"])
        elif edit.action == "redraw":
            rejected.discard(edit.details["frame"])
        elif edit.action == "limits":
            limits = replace(limits, **edit.details)
        elif edit.action == "propose":
            limits = Limits()
        elif edit.action == "flip":
            flipped = edit.details["numbers_rise"] != frames.numbers_rise
    redrawn = {
        frame: contour_radius_mm(points) for frame, points in redrawn_contours(history, unit_mm).items()
    }
    return Edits(frozenset(rejected), frozenset(restored), redrawn, limits, flipped)


def same_recording(earlier: Frames, later: Frames) -> bool:
    """Whether edits by frame number carry over: the radii are the same, up to one common scale.

    Two healthy walls can be much alike, so three frames in a row that differ are enough to say no.
    """
    _, old, new = np.intersect1d(earlier.frame, later.frame, return_indices=True)
    ratios = earlier.radius_mm[old] / later.radius_mm[new]
    if 2 * np.isfinite(ratios).sum() < np.isfinite(earlier.radius_mm).sum():
        return False
    change = np.abs(ratios / np.nanmedian(ratios) - 1)
    differs = change[(earlier.status[old] == "ok") & (later.status[new] == "ok")] > 0.05
    return bool(np.nanmedian(change) < 0.02 and not (differs[:-2] & differs[1:-1] & differs[2:]).any())
