"""Check and correct lumen profiles, blind to FFR."""

from functools import partial

import streamlit as st

from pages.parts.choices import dead_end, pick, pick_dataset, remember
from pages.parts.review import apply_edit, attempt, show_measurements, show_provenance, show_refusal
from pages.parts.text import escape, mark_simulated
from pages.parts.viewer import show_viewer
from registry.lumen.history import standing
from registry.reviewing import Review, load_lesion, review_queue

st.title("Review")
left, middle, right = st.columns([2, 3, 4], vertical_alignment="bottom")
with left:
    dataset = pick_dataset()
queue = {row["case_id"]: row for row in review_queue(dataset.name).iter_rows(named=True)}
if not queue and not dataset.lesions:
    dead_end("Only pullbacks need a review, and this dataset has none.", "cohort", "Go on to its cohort")
if not queue:
    dead_end("This dataset has no lumen profiles to review.", "data", "Import pullbacks")
with middle:
    case_id = pick(
        "Lesion, least certain first",
        "lesion",
        list(queue),
        lambda each: (
            f"{each} · certainty {queue[each]['certainty']:.0%}" + " · reviewed" * queue[each]["reviewed"]
        ),
    )
if not (lesion := load_lesion(dataset.name, case_id)):
    st.rerun()
profile, review = lesion.profile, Review(dataset.name, case_id)
waiting = [each for each in queue if not queue[each]["reviewed"]]


def finish() -> None:
    attempt(review.mark_reviewed)
    remember(lesion=next((each for each in waiting if each != case_id), case_id))


with right.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"):
    st.caption(f"{len(queue) - len(waiting)} of {len(queue)} reviewed", width="content")
    st.button(
        "Mark as reviewed",
        type="primary",
        icon=":material/check:",
        on_click=finish,
        disabled=profile.reviewed,
    )
mark_simulated(dataset.simulated)
with st.container():
    for note in (*profile.notes, *profile.lumen.doubts):
        st.warning(escape(note))
show_measurements(profile)
show_viewer(dataset.name, lesion, on_edit=partial(apply_edit, review))

edits = standing(profile.history)
with st.container(horizontal=True, vertical_alignment="center"):
    st.button("Undo", icon=":material/undo:", on_click=attempt, args=[review.undo], disabled=not edits)
    st.button("Flip direction", icon=":material/swap_horiz:", on_click=attempt, args=[review.flip])
    st.button(
        "Reset limits",
        on_click=attempt,
        args=[review.propose_limits],
        disabled=not any(edit.action == "limits" for edit in edits),
    )
    if edits:
        st.caption(f"Last: {edits[-1]}. Runs made with an earlier profile are marked as out of date.")
with st.container():
    show_refusal()
st.caption(
    "Click on the profile to see a frame, and step with the arrow keys. Drag across it to select frames, or "
    "drag a handle to move a limit. Orange frames are flagged, and interpolated. FFR is hidden on this page."
)
show_provenance(profile)
