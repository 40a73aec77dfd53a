"""Baselines, how training went, and the methods."""

import streamlit as st

from engine.evaluation.metrics import mean_fold_auc
from engine.reporting.tables import metrics_table, settings_table
from engine.reporting.text import EQUAL_AREA, duration, value_text
from engine.workflows.deleting import of_run
from engine.workflows.evidence import against_baselines, training_blocks
from engine.workflows.results import Results
from pages.parts.blocks import show_blocks
from pages.parts.deleting import confirm
from pages.parts.text import escape, show_table


def show_baselines(results: Results) -> None:
    blocks = against_baselines(results)
    show_blocks(blocks[:1])
    show_table(metrics_table(results.summaries))
    st.caption("Simple models, on the same cases and folds. A model that does not beat them adds little.")
    if results.task.name == "ffr":
        st.caption(f"{EQUAL_AREA} So the area and the diameter put lesions in the same order.")
    show_blocks(blocks[1:])


def show_training(results: Results) -> None:
    run = results.run
    accuracy, within, took = st.columns(3)
    accuracy.metric(
        "Training accuracy",
        value_text("accuracy", run.summary["training_accuracy"]),
        help="On the cases that each fold trained on. Far above the held-out accuracy, it shows overfitting.",
    )
    within.metric(
        "Mean AUC within folds",
        value_text("auc", mean_fold_auc(results.held_out)),
        help="The headline AUC pools the scores of different folds' models, which tends to lower it a little.",
    )
    took.metric(f"Time on the {run.summary['device'].upper()}", duration(run.summary["seconds"]))
    show_blocks(training_blocks(results), abreast=2)
    if results.task.modality:
        st.caption("Repeated splits, under Further tests, give the losses and the time over repeats.")


def show_methods(results: Results) -> None:
    st.write(escape(results.methods()))
    flow = ", ".join(f"{count} {reason}" for reason, count in results.run.summary["flow"].items() if count)
    st.write(escape(f"Cases: {flow}; {results.run.cases} used."))
    show_table(settings_table(results.spec.options))
    if st.button("Delete this run", icon=":material/delete:"):
        confirm(of_run(results.run.id))
