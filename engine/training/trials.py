"""Whole cross-validations made again: on shuffled labels, on fewer patients, or on other splits."""

import time
from dataclasses import dataclass, field, replace

import numpy as np

from engine.cases import Cases
from engine.errors import InputError
from engine.evaluation.metrics import mean_fold_auc
from engine.evaluation.permutation import shuffle_patients
from engine.models.base import Context, Model, Settings
from engine.training.cross_validation import cross_validate_quietly
from engine.training.folds import deal, outer_folds

TENTHS = range(3, 11)
"""The shares of the patients in section 3.4 of the FFR networks paper."""


@dataclass(frozen=True)
class Trial:
    """One cross-validation, on so many tenths of the patients. `seed` deals its folds and starts its models."""

    seed: int
    tenths: int = 10
    shuffled: bool = False


@dataclass(frozen=True)
class Score:
    """The metrics are None where the trial left too few patients to train on, or the model does not give them."""

    tenths: int
    patients: int
    auc: float | None = None
    accuracy: float | None = None
    ppv: float | None = None
    validation_accuracy: float | None = None
    validation_loss: float | None = None
    test_loss: float | None = None
    seconds: float = field(default=0.0, compare=False)


@dataclass(frozen=True)
class Experiment:
    """What the trials vary. `groups` holds the folds when a variable sets them."""

    family: type[Model]
    settings: Settings
    cases: Cases
    groups: np.ndarray | None
    context: Context


def shuffle_labels(cases: Cases, groups: np.ndarray | None, random: np.random.Generator) -> Cases:
    """Labels, FFR and scans' labels exchanged between patients, within each group."""
    givers = np.arange(len(cases))
    groups = np.zeros(len(cases)) if groups is None else groups
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        givers[rows] = rows[shuffle_patients(cases.patient_ids[rows], random)]
    given = cases.take(givers)
    images = cases.images and given.images and cases.images.replace(labels=given.images.labels)
    return cases.replace(labels=given.labels, ffr=given.ffr, images=images)


def run_trial(experiment: Experiment, trial: Trial) -> Score:
    report = experiment.context.report
    random = np.random.default_rng([trial.seed, trial.tenths])
    kept = deal(experiment.cases, 10, random) <= trial.tenths
    cases = experiment.cases.take(kept)
    groups = None if experiment.groups is None else experiment.groups[kept]
    if trial.shuffled:
        cases = shuffle_labels(cases, groups, random)
    score = Score(trial.tenths, len(np.unique(cases.patient_ids)))
    context = replace(experiment.context, seed=trial.seed)
    started = time.perf_counter()
    try:
        folds = outer_folds(cases, experiment.settings.folds, trial.seed, groups)
        held_out, found = cross_validate_quietly(
            experiment.family, experiment.settings, cases, folds, context
        )
    except InputError:
        report(1.0)
        return score
    if groups is not None and (within := mean_fold_auc(held_out)) is not None:
        found["auc"] = within
    if len(cases.classes) == 2 and (called := held_out.predicted == 1).any():
        found["ppv"] = float(held_out.labels[called].mean())
    return Score(score.tenths, score.patients, **found, seconds=time.perf_counter() - started)
