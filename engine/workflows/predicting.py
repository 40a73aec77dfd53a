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
    "This model came from a file, and these variables do not suffice to recognise its training patients: "
    "make sure yourself that none is here."
)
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

    @property
    def caveats(self) -> list[str]:
        known, strange = (
            self.in_training.sum(),
            [name for name, rows in self.unusual.items() if rows.mean() >= FAR_MORE],
        )
        familiar = self.saved.familiarity
        conditions = {
            SIMULATED: self.simulated,
            SHARED_PHYSICS: self.dataset.simulated and self.saved.spec.model == "physics",
            UNCALIBRATED: familiar is None,
            "The model's training data has changed since it was trained.": self.run and self.run.stale,
            UNCHECKED: familiar
            and not self.run
            and (self.lacking or not familiar.distinctive)
            and self.validation,
            f"{known} cases are of patients that the model trained on: they are scored, but not validated on.": known,
            f"This cohort lacks variables of the model: {'; '.join(self.lacking.values())}.": self.lacking,
            f"Many values are unlike the training data, so check their units and codes: {', '.join(strange)}.": strange,
        }
        conditions |= {
            f"{count} cases {reason} were not scored.": count for reason, count in self.left_out.items()
        }
        return [caveat for caveat, applies in conditions.items() if applies]

    def table(self, targets: Targets) -> pl.DataFrame:
        """The public columns of predictions, with uncertainty, triage and warnings."""
        scored, extra = self.scored, {}
        if scored.members is not None and scored.members.shape[1] > 1:
            of_the_prediction = scored.members[np.arange(len(scored)), :, scored.predicted]
            extra["member_deviation"] = of_the_prediction.std(axis=1, ddof=1)
        if scored.assurance is not None and scored.ffr is not None:
            extra["triage"] = triage(scored, targets)
        unusual = [
            ", ".join(name for name, rows in self.unusual.items() if rows[case]) or None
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
            f"Dataset {dataset.name!r} lacks most of the model's variables ({'; '.join(unusable.values())}). "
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
    return Predictions(saved, run, dataset, cases, scored, in_training, unusual, lacking, left_out)


def retrain_on_shared(predictions: Predictions) -> Run:
    """The model's run again, on its cohort as that now is, without the variables that this one lacks."""
    if not (run := predictions.run):
        raise InputError(
            "This model came from a file, so only those who have its training data can retrain it."
        )
    shared = tuple(each.name for each in predictions.cases.variables if each.name not in predictions.lacking)
    return submit(run.cohort, predictions.saved.spec.replace(variables=shared), run.device)[0]
