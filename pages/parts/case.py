"""One case: what a model said of it, and why."""

from collections.abc import Callable
from functools import partial

import polars as pl
import streamlit as st

from engine.cases import UNLABELLED, Cases
from engine.evaluation.predictions import HeldOut
from engine.models.base import Explanation, Model
from engine.models.feature_vote import FeatureVote
from engine.models.images.model import ImageNetwork
from engine.models.physics import Physics
from engine.reporting import explanations as words
from engine.reporting.figures.case import member_scores, radius_profile, waterfall
from engine.reporting.predictions import outcomes
from engine.reporting.text import COLUMN_HELP
from engine.tasks import FFR_THRESHOLD
from engine.workflows.describing import in_words
from engine.workflows.explaining import explain_case, found_masks
from engine.workflows.results import Results
from engine.workflows.run_files import load_model, load_snapshot, model_path
from pages.parts.scans import show_scans
from pages.parts.stent import show_stent
from pages.parts.text import escape, show_figure, show_table
from registry.runs import get_run

PRESSURE = "Pressure and virtual stent"
_HELP = {
    "Score": COLUMN_HELP["score"],
    "Cut-off": COLUMN_HELP["cutoff"],
    "90% interval": COLUMN_HELP["ffr_low"],
}


def show_verdict(held_out: HeldOut, position: int) -> None:
    case = held_out.take([position])
    labelled = case.labels[0] != UNLABELLED
    st.subheader(escape(case.case_ids[0] + f": {outcomes(case)[0]}" * bool(labelled)))
    cards = {"Truth": case.classes[case.labels[0]]} if labelled else {}
    cards["Predicted"] = case.classes[case.predicted[0]]
    scores = {f"Score for {name}": score for name, score in zip(case.classes, case.scores[0], strict=True)}
    cards |= {
        title: f"{score:.2f}"
        for title, score in (scores if len(scores) > 2 else {"Score": case.score[0]}).items()
    }
    if case.cutoff is not None:
        cards["Cut-off"] = f"{case.cutoff[0]:.2f}"
    if labelled and case.ffr is not None:
        cards["Measured FFR"] = f"{case.ffr[0]:.2f}"
    if case.ffr_predicted is not None:
        cards["Predicted FFR"] = f"{case.ffr_predicted[0]:.2f}"
    if case.ffr_low is not None and case.ffr_high is not None:
        cards["90% interval"] = f"{case.ffr_low[0]:.2f} to {case.ffr_high[0]:.2f}"
    with st.container(horizontal=True):
        for title, value in cards.items():
            st.metric(title, escape(value), help=_HELP.get(title), border=True)


def show_reasons(
    family: type[Model], load: Callable[[], Model], case: Cases, explain: Callable[[str], Explanation]
) -> None:
    """Each way that a model can account for a case. The model is loaded only for those that need it."""
    view, *others = views = [*[PRESSURE] * (family is Physics), *family.methods]
    if others:
        view = st.segmented_control(
            "Explanation",
            views,
            default=view,
            required=True,
            format_func=lambda view: words.METHOD_TITLES.get(view, view),
            label_visibility="collapsed",
        )
    if view == PRESSURE and isinstance(physics := load(), Physics):
        show_stent(physics, case)
        return
    if family is FeatureVote and isinstance(vote := load(), FeatureVote):
        ballot = vote.ballot(case)[0]
        show_table(words.ballot_table(ballot))
        st.caption(
            escape(
                f"Votes times weights add up to {ballot.share:.3f}. "
                f"More than 0.5 means {case.classes[1]}; a missing value votes 0.5."
            )
        )
        return
    with st.spinner("Working out the explanation"):
        explanation = explain(view)
    if explanation.profile is not None:
        show_figure(radius_profile(case.profiles[0], explanation.profile, case.classes))
    else:
        table = words.attribution_table(case, explanation).with_columns(
            pl.col("variable").replace(in_words(case))
        )
        show_figure(waterfall(table, explanation.baseline or 0.0, explanation.quantity))
    st.caption(escape(words.explanation_words(explanation, case.classes)))


def show_pictures(
    family: type[Model],
    load: Callable[[], Model] | None,
    case: Cases,
    scored: HeldOut,
    explain: Callable[[str, int], Explanation],
) -> bool:
    """A case's pictures, if it has any. Says whether the model's explanation is drawn on them."""
    drawn = issubclass(family, ImageNetwork)
    if case.images:
        segment = (lambda: found_masks(load(), case)) if load and scored.scan_overlap is not None else None
        show_scans(case.images, scored, family.methods if drawn else (), explain, segment)
    return drawn


def show_held_out_reasons(results: Results, position: int) -> None:
    snapshot, family = load_snapshot(run := results.run), results.spec.entry.family
    case, fold = snapshot.cases.take([position]), int(snapshot.folds[position])
    load, explain = partial(load_model, run, fold), partial(_explained, run.id, str(case.case_ids[0]))
    kept = load if model_path(run, fold).exists() else None
    if not show_pictures(family, kept, case, results.held_out.take([position]), explain):
        show_reasons(family, load, case.unlabelled(), explain)


def show_members(held_out: HeldOut, position: int) -> None:
    if held_out.member_ffr is not None:
        show_figure(
            member_scores(
                held_out.member_ffr[position], "Each member's predicted FFR", FFR_THRESHOLD, (0.6, 1)
            )
        )
    elif held_out.members is not None:
        label = 1 if len(held_out.classes) == 2 else held_out.predicted[position]
        of_class = f" for {held_out.classes[label]}" * (len(held_out.classes) > 2)
        title = f"Each member's score{of_class}, before calibration"
        show_figure(member_scores(held_out.members[position, :, label], title, 0.5, (0, 1)))


def show_patient(results: Results, position: int) -> None:
    row = results.case_values(results.variables).row(position, named=True)
    ordered = sorted(
        results.variables, key=lambda each: (each.level != results.task.level, each.name == "source")
    )
    values = [words.value_words(row[each.name], each.unit) for each in ordered]
    st.dataframe(
        pl.DataFrame({"Variable": [each.words for each in ordered], "Value": values}),
        hide_index=True,
        height=min(620, 38 + 35 * len(values)),
        column_config={"Variable": st.column_config.Column(width=205)},
    )


@st.cache_resource(max_entries=64, show_spinner=False)
def _explained(run_id: str, case_id: str, method: str, target: int | None = None) -> Explanation:
    return explain_case(get_run(run_id), case_id, method, target)[1]
