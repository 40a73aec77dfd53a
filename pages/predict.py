"""Score new cases with a finished model; with labels, validate it on them."""

import streamlit as st

from engine.workflows.predicting import scorable_tasks
from pages.parts import predictions as parts
from pages.parts.choices import dead_end, pick_cohort, pick_dataset
from pages.parts.text import show_caveats

st.title("Predict")
model, files = st.columns([5, 1], vertical_alignment="bottom")
first, second = st.columns(2)
with first:
    dataset = pick_dataset(keep_run=True)
with second:
    cohort = pick_cohort(dataset.name)
with model:
    saved = parts.pick_model(scorable_tasks(dataset))
with files:
    parts.show_model_files(saved)
if saved is None:
    dead_end("No finished model can score this dataset yet.", "train", "Train a model")

predictions = parts.score(saved, cohort)
show_caveats(predictions.caveats)
parts.offer_shared_variables(predictions)
views = ("External validation", "Scores")
if (
    predictions.validation
    and st.segmented_control("View", views, default=views[0], required=True, label_visibility="collapsed")
    == views[0]
):
    parts.show_validation(predictions)
else:
    parts.show_scores(predictions)
