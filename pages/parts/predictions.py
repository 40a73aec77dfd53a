"""The parts of the Predict page."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import streamlit as st

from engine.evaluation.triage import Targets
from engine.models.base import Explanation
from engine.reporting.text import cases_text
from engine.workflows.explaining import explain_with
from engine.workflows.predicting import Predictions, predict, retrain_on_shared
from engine.workflows.run_files import spec_of
from engine.workflows.saved_models import (
    FROM_PRIORS,
    SUFFIX,
    SavedModel,
    get_saved_model,
    load_model_file,
    loaded_ids,
)
from engine.workflows.training import current_runs
from pages.parts.case import show_pictures, show_reasons, show_verdict
from pages.parts.choices import pick, remember, run_title
from pages.parts.memory import forget, once
from pages.parts.reports import offer_validation_report
from pages.parts.results import evidence, subgroups, triage
from pages.parts.results.headline import show_headline
from pages.parts.runs import show_unfinished
from pages.parts.text import escape, offer_csv, pick_row, show_tabs
from registry.cohorts import Cohort
from registry.datasets import list_datasets
from registry.runs import list_runs


def pick_model(tasks: set[str]) -> SavedModel | None:
    """Among finished runs, loaded files and the physics model's priors. A run on its way shows its progress."""
    runs = {
        run.id: run
        for run in current_runs()
        if spec_of(run).task in tasks and (run.active or run.status == "finished")
    }
    others = [get_saved_model(each) for each in (*loaded_ids(), FROM_PRIORS) if each not in runs]
    titles = {run.id: run_title(run) for run in runs.values()}
    titles |= {each.id: f"{each.title} · {each.id}" for each in others if each.spec.task in tasks}
    if not titles:
        return None
    chosen = pick("Model", "run", list(titles), titles.__getitem__)
    if chosen in runs and runs[chosen].active:
        show_unfinished(runs[chosen])
        st.stop()
    return once("saved model", chosen, lambda: get_saved_model(chosen))


def score(saved: SavedModel, cohort: Cohort) -> Predictions:
    """Again only when a dataset has changed: the model's own decides who counts as a training patient."""
    with st.spinner("Scoring the cases"):
        inputs = (saved.id, bool(list_runs(id=saved.id)), cohort, list_datasets())
        return once("predictions", inputs, lambda: predict(saved, cohort))


def show_model_files(saved: SavedModel | None) -> None:
    def file_bytes() -> bytes:
        assert saved
        with TemporaryDirectory() as folder:
            saved.save(path := Path(folder) / "model")
            return path.read_bytes()

    with st.popover("Model files", icon=":material/swap_horiz:", width="stretch"):
        if saved and saved.familiarity:
            st.download_button(
                "Save this model",
                file_bytes,
                f"{saved.id}{SUFFIX}",
                icon=":material/download:",
                on_click="ignore",
            )
            st.caption("One file for another installation, with no training case and no code in it.")
        upload = st.file_uploader("Open a saved model")
        if upload and st.button("Load it"):
            with TemporaryDirectory() as folder:
                (path := Path(folder) / "The file").write_bytes(upload.getvalue())
                remember(run=load_model_file(path).id)
            forget("saved model", "predictions")
            st.rerun()


def offer_shared_variables(predictions: Predictions) -> None:
    retrainable = predictions.lacking and predictions.run
    if retrainable and st.button(
        "Retrain on the shared variables", type="primary", icon=":material/refresh:"
    ):
        remember(run=retrain_on_shared(predictions).id)
        st.rerun()


def show_scores(predictions: Predictions) -> None:
    scored = predictions.scored
    targets = Targets()
    if scored.assurance is not None and scored.ffr is not None:
        with st.expander("Targets of the triage"):
            targets = triage.choose_targets()
    classes = dict(enumerate(scored.classes))
    table = predictions.table(targets, titled=True).drop("patient_id", "fold", "uncalibrated", strict=False)
    table = table.with_columns(
        pl.col("label", "predicted").replace_strict(classes, default=None), pl.col("in_training") == 1
    )
    table = table.select(column for column in table if column.count())
    st.caption("Click a case to see why it got its score.")
    position = pick_row(table, height=280) or 0
    offer_csv("Download the scores", lambda: predictions.csv(targets), f"scores-{predictions.dataset.name}")
    show_verdict(scored, position)
    if strange := table.row(position, named=True).get("unlike_training"):
        st.warning(escape(f"Distrust this score, because of: {strange}."))
    case, model = predictions.cases.take([position]).unlabelled(), predictions.saved.model

    def explain(method: str, target: int | None = None) -> Explanation:
        asked = (predictions.saved.id, case.fingerprint(), method, target)
        return once("explanation", asked, lambda: explain_with(model, case, method, target))

    if not show_pictures(type(model), lambda: model, case, scored.take([position]), explain):
        show_reasons(type(model), lambda: model, case, explain)


def show_validation(predictions: Predictions) -> None:
    scores = predictions.validated()
    held_out = scores.held_out
    st.caption(
        f"{cases_text(len(held_out), len(set(held_out.patient_ids)), scores.task.level)} "
        "who have a label and are new to the model, with 95% intervals."
    )
    show_headline(scores)
    sections = {
        "Classes": evidence.show_classes if scores.task.modality else None,
        "Subgroups": subgroups.show,
        "Triage": triage.show if held_out.ffr is not None else None,
        **evidence.accuracy_sections(scores),
        "Report": lambda _: offer_validation_report(predictions),
    }
    show_tabs("validation tab", sections, scores)
