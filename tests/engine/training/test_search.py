"""With a model of one variable, whose grid says which."""

import numpy as np
import pytest
from pydantic import Field
from sklearn.metrics import accuracy_score, log_loss, precision_score

from engine.cases import Cases, Variable
from engine.errors import InputError
from engine.evaluation.log_odds import sigmoid
from engine.evaluation.metrics import pooled_auc
from engine.models.base import Context, Model, Settings
from engine.spec import RunSpec
from engine.training.cross_validation import cross_validate, fit_fold, fit_folds
from engine.training.decision import Decision
from engine.training.folds import outer_folds
from engine.training.search import from_numbers, search
from engine.training.trials import Experiment, Trial, run_trial, shuffle_labels

COLUMNS = 12


class PickSettings(Settings):
    column: int = Field(0, ge=0, lt=COLUMNS)
    gain: int = 1


class Pick(Model):
    settings: PickSettings

    @classmethod
    def grid(cls, settings):
        return {"column": tuple(range(COLUMNS))}

    @classmethod
    def describe(cls, settings, protocol):
        return ""

    @classmethod
    def fit(cls, cases, settings, context):
        return cls(settings=settings, decision=Decision())

    def predict(self, cases, device="cpu"):
        return self.decide(sigmoid(cases.variables[self.settings.column].values))

    def explain(self, cases, method, device="cpu"):
        return []


def cohort(signal, seed=0, count=60):
    """Only column 7 can know the label."""
    values, labels = np.random.default_rng(seed).normal(size=(COLUMNS, count)), np.arange(count) % 2
    values[7] += signal * (2 * labels - 1)
    ids = np.arange(count).astype(str)
    variables = tuple(Variable(name=str(n), kind="number", values=each) for n, each in enumerate(values))
    return Cases(case_ids=ids, patient_ids=ids, labels=labels, classes=("a", "b"), variables=variables)


def choices(cases, folds, protocol):
    fitted = fit_folds(Pick, PickSettings(search=True), cases, folds, Context(protocol=protocol))
    return [each.model.settings.column for each in fitted]


def test_search_keeps_each_best_value_and_passes_over_invalid_ones():
    def measure(settings, report):
        return {"loss": -settings.column + abs(settings.gain - 2)}

    grid = {"column": (0, 5, 99, 3), "gain": (2, 3)}
    found, tried = search(PickSettings(search=True), grid, measure, lambda found: found["loss"], print)
    assert (found.column, found.gain, found.search) == (5, 2, False)
    assert {
        name: {value: own["loss"] for value, own in values.items()} for name, values in tried.items()
    } == {
        "column": {"0": 1, "5": -4, "3": -2},
        "gain": {"2": -5, "3": -4, "1": -4},
    }


def test_a_fold_reports_what_each_value_scored_on_its_training_patients():
    cases, numbers = cohort(signal=1), {}
    folds = outer_folds(cases, 3, 0)
    context = Context(report=lambda done, **found: numbers.update(found))
    fit_fold(Pick, PickSettings(search=True), cases, folds, context, 1)
    tried, training = from_numbers(numbers)["column"], cases.take(folds != 1)
    for column in training.variables:
        assert tried[column.name]["accuracy"] == accuracy_score(training.labels, column.values > 0)
        assert tried[column.name]["test_loss"] == pytest.approx(
            log_loss(training.labels, sigmoid(column.values))
        )


def test_every_fold_finds_the_signal_and_progress_only_rises():
    cases, reports = cohort(signal=1.5), {}
    folds = outer_folds(cases, 4, 0)
    assert choices(cases, folds, "nested") == [7] * 4

    def reporter(fold):
        return lambda done, **found: reports.setdefault(fold, []).append(done)

    cross_validate(Pick, PickSettings(search=True), cases, folds, Context(), reporter=reporter)
    assert all(shares == sorted(shares) and shares[-1] == 1 for shares in reports.values())


@pytest.mark.parametrize(("protocol", "leaks"), [("nested", False), ("published", True)])
def test_only_the_published_search_sees_held_out_labels(protocol, leaks):
    cases = cohort(signal=0)
    folds = outer_folds(cases, 2, 0)
    chosen = {
        choices(cases.replace(labels=np.where(folds == 1, column.values > 0, cases.labels)), folds, protocol)[
            0
        ]
        for column in cases.variables[:4]
    }
    assert (len(chosen) > 1) == leaks


def test_on_noise_only_the_published_search_beats_chance():
    found = {"nested": [], "published": []}
    for seed in range(12):
        cases = cohort(signal=0, seed=seed)
        for protocol, aucs in found.items():
            context, folds = Context(protocol=protocol), outer_folds(cases, 3, seed)
            aucs.append(pooled_auc(cross_validate(Pick, PickSettings(search=True), cases, folds, context)))
    assert np.mean(found["nested"]) == pytest.approx(0.5, abs=0.05)
    assert np.mean(found["published"]) > 0.57


def test_a_model_without_a_grid_refuses_to_search():
    with pytest.raises(InputError, match="no grid"):
        RunSpec.choose("ffr", "mla", changes={"search": "true"})


def test_a_shuffle_moves_ffr_with_its_label_and_stays_within_a_centre():
    ffr, centres = np.linspace(0.6, 0.95, 60), np.arange(60) // 20
    cases = cohort(0).replace(ffr=ffr, labels=(ffr <= 0.8).astype(int))
    shuffled = shuffle_labels(cases, centres, np.random.default_rng(0))
    assert (shuffled.labels == (shuffled.ffr <= 0.8)).all()
    assert (shuffled.ffr != ffr).mean() > 0.8
    assert (np.sort(shuffled.ffr.reshape(3, 20)).ravel() == ffr).all()


def test_trials_shuffle_draw_shares_and_survive_too_few_patients():
    experiment = Experiment(Pick, PickSettings(column=7), cohort(signal=2), None, Context())
    shuffles = [Trial(seed, shuffled=True) for seed in range(20)]
    whole, half, tenth, *shuffled = [
        run_trial(experiment, each) for each in (Trial(1), Trial(1, 5), Trial(1, 1), *shuffles)
    ]
    assert (whole.patients, half.patients, tenth.patients, tenth.auc) == (60, 30, 6, None)
    assert whole.ppv == precision_score(experiment.cases.labels, experiment.cases.variables[7].values > 0)
    assert min(whole.auc, half.auc) > 0.95
    assert np.mean([each.auc for each in shuffled]) == pytest.approx(0.5, abs=0.05)
