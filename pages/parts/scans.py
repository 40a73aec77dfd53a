"""Montages and B-scans: a cohort's gallery, and one case with its explanation."""

from collections.abc import Callable

import numpy as np
import polars as pl
import streamlit as st

from engine.cases import UNLABELLED
from engine.evaluation.predictions import HeldOut
from engine.images import Images
from engine.models.base import Explanation
from engine.reporting import pictures
from engine.reporting.explanations import METHOD_TITLES, explanation_words
from engine.workflows.scans import gallery, to_images
from pages.parts.text import escape, show_table
from registry.cohorts import Cohort
from registry.queries import case_table
from registry.variables import Level, Variable

ACROSS, ON_A_PAGE = 6, 24
_IMPORTED, _FOUND = "Imported", "Found by the U-Net"


def show_gallery(cohort: Cohort, level: Level, label: list[Variable]) -> None:
    """The middle picture of each case. Only those of the open page are read."""
    cases = case_table(cohort, level, label)
    rows = gallery(cohort.dataset, "retinal-oct" if level == "eye" else "spect", cases["case_id"])
    cases = cases.join(rows.select("case_id"), on="case_id", how="semi", maintain_order="left")
    if cases.is_empty():
        st.info("No case of this cohort has a picture from before treatment.")
        return
    pages = -(-len(cases) // ON_A_PAGE)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        page = st.number_input(f"Page, of {pages}", 1, pages, width=150) if pages > 1 else 1
        shown = cases.slice((page - 1) * ON_A_PAGE, ON_A_PAGE)
        case_ids = shown["case_id"].to_list()
        opened = st.selectbox("Open a case", case_ids, None, placeholder="Choose one of this page", width=320)
    images = to_images(rows, case_ids)
    if opened:
        case = images.take(np.array([case_ids.index(opened)]))
        scan = _pick_scan(case)
        st.image(
            pictures.enlarged(case.folder, case.pictures[0, scan], case.masks[0, scan]), output_format="PNG"
        )
        for note in rows.filter(case_id=opened)["note"].unique().sort():
            st.caption(escape(note))
    for place, row in enumerate(shown.iter_rows(named=True)):
        if not place % ACROSS:
            columns = st.columns(ACROSS)
        count = int(images.present[place].sum())
        words = [
            row["case_id"],
            *(_class_words(each, row[each.name]) for each in label),
            f"{count} pictures" * (count > 1),
        ]
        with columns[place % ACROSS].container(gap=None):
            st.image(pictures.thumbnail(images.folder, images.pictures[place, count // 2]), width="stretch")
            st.caption("  \n".join(map(escape, filter(None, words))))


def show_scans(
    images: Images,
    scored: HeldOut,
    methods: tuple[str, ...],
    explain: Callable[[str, int], Explanation],
    segment: Callable[[], list[np.ndarray]] | None,
) -> None:
    """Of one case. With no `methods`, its pictures and votes alone. `segment` gives the U-Net's masks."""
    classes, explanation, opacity = scored.classes, None, 0.0
    if methods:
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            method = st.segmented_control(
                "Explanation",
                methods,
                default=methods[0],
                required=True,
                format_func=METHOD_TITLES.__getitem__,
            )
            default = int(scored.predicted[0])
            key = f"class {scored.case_ids[0]} {classes}"
            target = st.selectbox(
                "For the class", range(len(classes)), default, classes.__getitem__, key=key, width=170
            )
            opacity = st.slider("Opacity", 0, 100, round(100 * pictures.OPACITY), 5, "%d%%", width=170) / 100
        with st.spinner("Working out the explanation"):
            explanation = explain(method, target)
    left, right = st.columns(2)
    with st.container(horizontal=True, gap="large"):
        scan = _pick_scan(images)
        masks = [*[_IMPORTED] * bool(images.masks[0, scan]), *[_FOUND] * bool(segment)]
        mask = st.segmented_control("Mask of the retina", masks, default=masks[0]) if masks else None
    picture = bare = pictures.enlarged(images.folder, images.pictures[0, scan])
    if mask == _IMPORTED:
        picture = pictures.enlarged(images.folder, images.pictures[0, scan], images.masks[0, scan])
    elif mask == _FOUND and segment:
        picture = pictures.outlined(bare, segment()[scan])
    left.image(picture, width="stretch", output_format="PNG")
    if explanation:
        drawn = pictures.overlaid(
            bare, explanation.maps[scan], pictures.colour_limit(explanation.maps), opacity
        )
        right.image(drawn, width="stretch", output_format="PNG")
        colours = "They are orange, and negative ones blue."
        st.caption(escape(f"{explanation_words(explanation, classes)} {colours}"))
    if images.present.sum() > 1:
        show_table(_votes(images, scored, scan))


def _pick_scan(images: Images) -> int:
    count = int(images.present.sum())
    return st.slider("Scan", 1, count, count // 2 + 1) - 1 if count > 1 else 0


def _votes(images: Images, scored: HeldOut, shown: int) -> pl.DataFrame:
    assert scored.scan_votes is not None
    assert scored.scan_scores is not None
    rows = []
    for scan in np.flatnonzero(images.present[0]):
        vote, own, thickness_um = (
            scored.scan_votes[0, scan],
            images.labels[0, scan],
            images.thickness_um[0, scan],
        )
        explained = 1 if len(scored.classes) == 2 else vote
        rows.append(
            {
                "Scan": f"{scan + 1}{' (shown)' * bool(scan == shown)}",
                "State": str(images.states[0, scan]) or None,
                "Thickness (µm)": None if np.isnan(thickness_um) else f"{thickness_um:.0f}",
                "Its own response": None if own == UNLABELLED else scored.classes[own],
                "Vote": scored.classes[vote],
                "Score": f"{scored.scan_scores[0, scan, explained]:.2f}",
            }
        )
    table = pl.DataFrame(rows, infer_schema_length=None)
    return table.select(column for column in table if column.count())


def _class_words(label: Variable, value: str | None) -> str:
    named = {"yes": "responsive", "no": "non-responsive"} if label.kind == "yes-no" else {}
    return named.get(value or "", value or "no label")
