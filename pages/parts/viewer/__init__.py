"""A pullback's frame, longitudinal view and profile, linked in the browser so that stepping never waits."""

import base64
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from registry.lumen.artefacts import MEDIAN_WINDOW_MM
from registry.lumen.frames import OTHER_PHASE, USED
from registry.lumen.measurements import SPACING_MM
from registry.reviewing import Lesion

STATUS_WORDS = {
    "ok": "in use",
    "restored": "restored",
    "redrawn": "redrawn",
    "rejected": "rejected, so interpolated",
    "catheter": "guide catheter",
    "blood": "blood, so interpolated",
    "branch": "side branch, so interpolated",
    "lost": "no contour, so interpolated",
    "uncertain": "uncertain contour, so interpolated",
    "spike": "spike, so interpolated",
    "systole": "systole, not used",
    "ungated": "not in diastole, not used",
    "outside": "outside the segment",
}


def show_viewer(
    dataset: str,
    lesion: Lesion,
    angiogram: bool = False,
    on_edit: Callable[[dict[str, Any]], None] | None = None,
) -> None:
    """With `on_edit` it has the reviewer's tools. An edit has `action`, and frame numbers or a drawn line."""
    identity = f"{dataset} {lesion.profile.case_id}"
    data: dict[str, Any] = _data(lesion) | {"id": identity, "editable": bool(on_edit)}
    # Models and measurements count from the segment's start, which in a review is on the move.
    data["origin_mm"] = 0 if on_edit else lesion.profile.lumen.start_mm
    if angiogram and lesion.angiogram:
        data["angiogram"] = f"data:image/jpeg;base64,{base64.b64encode(lesion.angiogram).decode()}"

    def edited() -> None:
        if on_edit and (edit := st.session_state["viewer"].get("edit")) and edit["id"] == identity:
            on_edit(edit)

    component = st.components.v2.component
    with st.container(gap=None):
        viewer = component(
            "viewer",
            html=_source("viewer.html"),
            css=_source("viewer.css"),
            js=_source("drawing.js", "viewer.js"),
        )
        viewer(key="viewer", data=data, on_edit_change=edited)
        if lesion.views and data["pictures"]:
            pictures = component("pictures", js=_source("pictures.js"))
            pictures(key="pictures", data=data["pictures"].encode() + lesion.views.jpegs)


def _source(*names: str) -> str:
    return "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)


def _data(lesion: Lesion) -> dict[str, Any]:
    """Lists have an entry for each frame, proximal to distal, and limits are places in them."""
    profile, views, lumen = lesion.profile, lesion.views, lesion.profile.lumen
    frames, limits = lumen.frames, lumen.limits
    numbers = frames.frame.tolist()
    flipped = bool(numbers[0] != profile.frames.frame[0])
    used = np.isin(frames.status, USED)
    spans, contours = (views.spans, views.contours) if views else ({}, {})
    # After filtering, no one frame need have the smallest radius: the most alike of those near it stands in.
    distance_mm = np.abs(frames.position_mm - lumen.start_mm - SPACING_MM * lumen.narrowest)
    near = used & (distance_mm <= distance_mm[used].min() + MEDIAN_WINDOW_MM / 2)
    unlike_mm = np.abs(frames.radius_mm - lumen.radius_mm[lumen.narrowest])
    return {
        "frame": numbers,
        "position_mm": frames.position_mm.tolist(),
        "radius_mm": _listed(frames.radius_mm),
        "read_mm": _listed(profile.frames.radius_mm[:: -1 if flipped else 1]),
        "status": frames.status.tolist(),
        "words": STATUS_WORDS,
        "used": used.tolist(),
        "flagged": (lumen.inside & ~used & ~np.isin(frames.status, OTHER_PHASE)).tolist(),
        "profile_mm": _listed(lumen.radius_mm),
        "step_mm": SPACING_MM,
        "narrowest": int(np.where(near, unlike_mm, np.inf).argmin()),
        "segment": sorted(map(numbers.index, (limits.first_frame, limits.last_frame))),
        "lesion": sorted(map(numbers.index, (limits.lesion_first_frame, limits.lesion_last_frame))),
        "flipped": flipped,
        "pictures": profile.file if spans else None,
        "spans": [spans.get(number) for number in numbers],
        "longitudinal": views and views.longitudinal,
        "mm_per_pixel": views and views.mm_per_pixel,
        "contours": [_listed(contours[number][::2]) if number in contours else None for number in numbers],
        "redrawn": {number: _listed(points) for number, points in lesion.redrawn.items()},
    }


def _listed(values_mm: np.ndarray) -> list:
    """JSON has no NaN."""
    return np.where(np.isnan(values_mm), None, values_mm.astype(float).round(3)).tolist()  # type: ignore[call-overload]
