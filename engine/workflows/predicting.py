"""Scoring a cohort with a finished model. Where the cohort has labels, that is external validation."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from engine.cases import UNLABELLED, Cases
from engine.errors import InputError
from engine.evaluation.predictions import HeldOut
from engine.evaluation.triage import Targets, triage
from engine.physiology.reference import ends_in_disease
from engine.reporting.predictions import predictions_table
from engine.reporting.text import SHARED_PHYSICS, SIMULATED
from engine.training.cross_validation import gather
from engine.training.familiarity import FAR_MORE
from engine.workflows.describing import in_words
from engine.workflows.matching import matched_variables
from engine.workflows.results import Scores
from engine.workflows.run_files import load_snapshot
from engine.workflows.saved_models import SavedModel
from engine.workflows.selecting import OUTSIDE, select, tasks_of
from engine.workflows.training import current_runs, submit
from registry.cohorts import Cohort
from registry.datasets import Dataset, get_dataset
from registry.exporting import to_csv
from registry.runs import Run
from registry.store import transaction

UNCALIBRATED = (
    "Uncalibrated: this model has seen no measured FFR, so its scores and intervals rest on its priors."
)
UNCHECKED = (
    "This model came from a file, so it knows a training patient only by exactly the same values, and may have "
    "missed some: make sure yourself that none is validated on."
)
SIMULATED_MODEL = "This model learnt from simulated data: do not rely on its scores for real patients."
MOST_NAMED = 6
INCOMPLETE = "the profile's ends, which lie in disease"


@dataclass(frozen=True)
class Predictions:
    """A model's scores for a cohort.

    Attributes:
        scored: Cases of training patients are unlabelled here, so that nothing can validate on them.
        unusual: For each variable or measurement, the cases whose value is unlike the training data.
        run: The run that made the model, unless the model came from elsewhere.
        lacking: The variables that this cohort mostly lacks, each with words that say so.
    """

    saved: SavedModel
    run: Run | None
    dataset: Dataset
    cohort: Cohort
    cases: Cases
    scored: HeldOut
    in_training: np.ndarray
    unusual: dict[str, np.ndarray]
    lacking: dict[str, str]
    left_out: dict[str, int]

    @property
    def simulated(self) -> bool:
        return self.dataset.simulated or self.saved.simulated

    @property
    def validation(self) -> Scores | None:
        """The labelled cases of patients who were not in training, if there are any."""
        labelled = self.scored.take(self.scored.labels != UNLABELLED)
        return Scores(self.dataset.name, self.saved.spec, labelled, {}) if len(labelled) else None

    def validated(self) -> Scores:
        if not (validation := self.validation):
            raise InputError("There is nothing to validate on: no labelled patient here is new to the model.")
        return validation

    @property
    def caveats(self) -> list[str]:
        known, familiar, words = self.in_training.sum(), self.saved.familiarity, in_words(self.cases)
        unusual = {name: rows for name, rows in self.unusual.items() if name != INCOMPLETE}
        strange = [words.get(name, name) for name, rows in unusual.items() if rows.mean() >= FAR_MORE]
        incomplete = np.sum(self.unusual.get(INCOMPLETE, 0))
        doubtful = familiar and (self.lacking or strange or known or not familiar.distinctive)
        conditions = {
            SIMULATED: self.dataset.simulated,
            SIMULATED_MODEL: self.saved.simulated and not self.dataset.simulated,
            SHARED_PHYSICS: self.dataset.simulated and self.saved.spec.model == "physics",
            UNCALIBRATED: familiar is None,
            "The model's training data has changed since it was trained.": self.run and self.run.stale,
            UNCHECKED: doubtful and not self.run and self.validation,
            f"The model trained on the patients of {known} of these cases: they are scored, but not validated on."
            + " To validate it, choose another cohort or dataset." * bool(self.in_training.all()): known,
            f"This cohort lacks variables of the model: {_lacking_text(self.lacking)}.": self.lacking,
            f"Many values are unlike the training data, so check their units and codes: {'; '.join(strange)}.": strange,
            f"Profiles that end inside a narrowing, whose reference size is a guess: {incomplete}.": incomplete,
        }
        conditions |= {
            f"{count} cases {reason} were not scored.": count for reason, count in self.left_out.items()
        }
        return [caveat for caveat, applies in conditions.items() if applies]

    def table(self, targets: Targets, titled: bool = False) -> pl.DataFrame:
        """The public columns of predictions, with uncertainty, triage and warnings."""
        scored, extra, words = self.scored, {}, in_words(self.cases) if titled else {}
        if scored.members is not None and scored.members.shape[1] > 1:
            of_the_prediction = scored.members[np.arange(len(scored)), :, scored.predicted]
            extra["member_deviation"] = of_the_prediction.std(axis=1, ddof=1)
        if scored.assurance is not None and scored.ffr is not None:
            extra["triage"] = triage(scored, targets)
        unusual = [
            ", ".join(words.get(name, name) for name, rows in self.unusual.items() if rows[case]) or None
            for case in range(len(scored))
        ]
        table = predictions_table(scored).with_columns(
            **{name: pl.Series(values) for name, values in extra.items()},
            unlike_training=pl.Series(unusual, dtype=pl.String),
            in_training=pl.Series(self.in_training.astype(int)),
        )
        return table if self.saved.familiarity else table.with_columns(uncalibrated=1)

    def csv(self, targets: Targets) -> str:
        return to_csv(self.table(targets), self.simulated)


def scorable_tasks(dataset: Dataset) -> set[str]:
    """Those whose models find something to read. A study of pictures is taken for one of CAD only if labelled so."""
    found = {"ffr": dataset.lesions, "perfusion": dataset.spect_pictures, "dme": dataset.eyes}
    found["cad"] = not (dataset.spect_pictures or dataset.eyes)
    return {name for name, count in found.items() if count} | {task.name for task in tasks_of(dataset.name)}


def predict(saved: SavedModel, cohort: Cohort) -> Predictions:
    familiar = saved.familiarity
    with transaction():
        dataset, run = get_dataset(cohort.dataset), next(iter(current_runs(id=saved.id)), None)
        selection = select(cohort, saved.spec.replace(variables=()), labelled=False, classes=saved.classes)
        variables, unusable = matched_variables(
            dataset.name, saved.spec, familiar.variables if familiar else (), selection.cases
        )
    cases = selection.cases.replace(variables=variables)
    shared = tuple(each for each in variables if each.name not in unusable)
    if saved.spec.entry.family.inputs == ("variables",) and 2 * len(shared) < len(variables):
        raise InputError(
            f"Dataset {dataset.name!r} lacks most of the model's variables ({_lacking_text(unusable)}). "
            f"Train a model on those that it has: {', '.join(each.name for each in shared) or 'none'}."
        )
    scored = gather(cases, None, [saved.model.predict(cases.unlabelled())])
    left_out = {
        reason: count for reason, count in list(selection.flow.items())[1:] if not reason.startswith(OUTSIDE)
    }
    unusual = (
        {INCOMPLETE: np.array([ends_in_disease(each) for each in cases.profiles])} if cases.profiles else {}
    )
    in_training, lacking = np.zeros(len(cases), dtype=bool), {}
    if familiar:
        training = load_snapshot(run).cases if run else None
        in_training = familiar.trained_on(cases.replace(variables=shared), dataset.identity, training)
        unusual |= familiar.unusual(cases)
        lacking = {
            name: f"{name} is missing in {here:.0%} of cases, against {there:.0%} in training"
            for name, (here, there) in familiar.far_more_missing(cases).items()
        } | unusable
    scored = scored.replace(labels=np.where(in_training, UNLABELLED, scored.labels))
    if scored.assurance is not None and unusual:  # The triage band promises nothing for such cases.
        scored = scored.replace(
            assurance=np.where(np.any(list(unusual.values()), axis=0), 0, scored.assurance)
        )
    return Predictions(saved, run, dataset, cohort, cases, scored, in_training, unusual, lacking, left_out)


def _lacking_text(lacking: dict[str, str]) -> str:
    more = len(lacking) - MOST_NAMED
    return "; ".join([*list(lacking.values())[:MOST_NAMED], *[f"and {more} more"] * (more > 0)])


def retrain_on_shared(predictions: Predictions) -> Run:
    """The model's run again, on its cohort as that now is, without the variables that this one lacks."""
    if not (run := predictions.run):
        raise InputError(
            "This model came from a file, so only those who have its training data can retrain it."
        )
    shared = tuple(each.name for each in predictions.cases.variables if each.name not in predictions.lacking)
    return submit(run.cohort, predictions.saved.spec.replace(variables=shared), run.device)[0]
