"""The parts of the Review page."""

from collections.abc import Callable
from datetime import UTC
from typing import Any

import polars as pl
import streamlit as st

from engine.errors import InputError
from engine.reporting.text import EQUAL_AREA
from pages.parts.text import escape, show_table
from registry.profiles import Profile
from registry.reviewing import Review

_FACTS = {
    "proximal_end": "Proximal end at import",
    "tracing": "Lumen",
    "pixel_spacing_mm": "Pixel spacing (mm)",
    "contour_scale_mm": "Unit of the contours (mm)",
    "frame_spacing_mm": "Frame spacing (mm)",
}


def attempt(change: Callable[..., None], *arguments: Any) -> None:
    """Make an edit from a widget's callback. A refusal waits for `show_refusal`."""
    try:
        change(*arguments)
    except InputError as error:
        st.session_state["refusal"] = str(error)


def show_refusal() -> None:
    if refusal := st.session_state.pop("refusal", None):
        st.error(escape(refusal))


def apply_edit(review: Review, edit: dict[str, Any]) -> None:
    action, ends = edit["action"], (edit.get("proximal"), edit.get("distal"))
    if action == "redraw":
        attempt(review.redraw, edit["frame"], edit["points"])
    elif action in ("segment", "lesion"):
        attempt(review.set_limits, action, *ends)
    else:
        attempt(review.reject if action == "reject" else review.restore, *ends)


def show_measurements(profile: Profile) -> None:
    measured = profile.lumen.measurements
    cards = {"Minimal lumen area": f"{measured['mla_mm2']:.2f} mm²"}
    if measured["mla_mm2"] - measured["unfiltered_mla_mm2"] >= 0.005:
        cards["Before filtering"] = f"{measured['unfiltered_mla_mm2']:.2f} mm²"
    cards |= {
        "Minimal lumen diameter": f"{measured['mld_mm']:.2f} mm",
        "Diameter stenosis": f"{measured['stenosis_percent']:.0f}%",
        "Reference diameter": f"{measured['proximal_reference_mm'] + measured['distal_reference_mm']:.2f} mm",
        "Lesion length": f"{measured['lesion_length_mm']:.1f} mm",
        "Segment length": f"{measured['segment_length_mm']:.1f} mm",
    }
    with st.container(horizontal=True):
        for title, value in cards.items():
            st.metric(title, value, help=EQUAL_AREA if title == "Minimal lumen diameter" else None)


def show_provenance(profile: Profile) -> None:
    with st.expander(f"History of edits ({len(profile.history)})", key="history"):
        edits = [
            {"Time": f"{edit.made_at.replace(tzinfo=UTC).astimezone():%Y-%m-%d %H:%M:%S}", "Edit": str(edit)}
            for edit in reversed(profile.history)
        ]
        if edits:
            show_table(pl.DataFrame(edits))
        st.caption("The frames stay as they were imported. Every edit is kept, and so is every undo.")
    if profile.facts:
        with st.expander("Spacing, direction and tracing"):
            facts = [
                {
                    "What": title,
                    "Value": f"{fact.value:.4g}" if isinstance(fact.value, float) else fact.value,
                    "From": fact.source,
                }
                for name, title in _FACTS.items()
                if (fact := profile.facts.get(name))
            ]
            show_table(pl.DataFrame(facts))
