"""What leads any results: the main metrics, the ROC curve and the confusion matrix."""

import streamlit as st

from engine.reporting.figures.performance import confusion_matrix, roc
from engine.workflows.results import Scores
from pages.parts.text import show_figure, show_metrics


def show_headline(scores: Scores) -> None:
    held_out, summary = scores.held_out, scores.summary
    show_metrics(
        summary,
        (
            "auc_within",
            "auc",
            "accuracy",
            *(("sensitivity", "specificity", "ppv", "npv") if "ppv" in summary else ("balanced_accuracy",)),
        ),
    )
    curve, matrix = st.columns([3, 2], gap="large")
    with curve:
        st.subheader(
            "ROC curve",
            help="Cut-offs come from training patients, fold by fold, so the operating point may lie off the curve.",
        )
        if summary["auc"]:
            show_figure(roc(scores.models))
        else:
            st.info("A ROC curve needs cases of every class.")
    with matrix:
        st.subheader("Confusion matrix")
        cells = st.segmented_control(
            "Cells", ("Counts", "Shares"), default="Counts", required=True, label_visibility="collapsed"
        )
        show_figure(confusion_matrix(held_out, shares=cells == "Shares"))
