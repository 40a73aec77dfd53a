"""What is particular to logistic, easy-boost and blend."""

import subprocess
import sys
from functools import cache
from typing import get_args

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from engine.cases import Cases, Variable
from engine.errors import InputError
from engine.evaluation.log_odds import sigmoid
from engine.models.base import Context
from engine.models.blend import Blend, BlendSettings
from engine.models.easy_boost import EasyBoost, EasyBoostSettings, balanced_subset
from engine.models.logistic import Logistic, LogisticSettings
from engine.models.tabular.classifiers import Classifier
from engine.models.tabular.selection import Selector
from engine.training.cross_validation import cross_validate
from engine.training.decision import Decision
from engine.training.folds import outer_folds
from scripts.benchmarks.public_tables import z_alizadeh_sani

SMALL = {
    Logistic: LogisticSettings(),
    EasyBoost: EasyBoostSettings(members=5, candidates=3, trees=40),
    Blend: BlendSettings(trees=10),
}
every_model = pytest.mark.parametrize("model", SMALL)


def cohort(size, seed):
    """Simulated cases, a quarter of them positive, and their true risks."""
    random = np.random.default_rng(seed)
    age, gappy, *noise = random.normal(size=(12, size))
    pain = random.choice(["none", "atypical", "typical"], size)
    risk = sigmoid(1.5 * age + 2 * (pain == "typical") - 2.3)
    numbers = {"age": age, "gappy": np.where(gappy > 0.5, np.nan, gappy)}
    numbers |= {f"noise{index}": values for index, values in enumerate(noise)}
    variables = [Variable(name=name, kind="number", values=values) for name, values in numbers.items()]
    variables.append(Variable(name="pain", kind="category", values=np.where(gappy < -2, "", pain)))
    ids, labels = np.arange(size).astype(str), (random.random(size) < risk).astype(int)
    return Cases(
        case_ids=ids, patient_ids=ids, labels=labels, classes=("no", "yes"), variables=variables
    ), risk


TRAINING, _ = cohort(400, 0)
NEW, RISK = cohort(2000, 1)


@cache
def fitted(model, protocol="nested"):
    return model.fit(TRAINING, SMALL[model], Context(protocol=protocol))


@every_model
def test_scores_are_near_the_true_risks(model):
    scores = fitted(model).predict(NEW).scores[:, 1]
    assert scores.mean() == pytest.approx(TRAINING.labels.mean(), abs=0.03)
    assert np.mean((scores - RISK) ** 2) < RISK.var() / 2


@every_model
def test_a_refitted_and_reloaded_model_gives_a_lone_case_the_same_score(model, tmp_path):
    progress = []
    model.fit(TRAINING, SMALL[model], Context(report=progress.append)).save(tmp_path / "model")
    alone = model.load(tmp_path / "model").predict(NEW.take([7])).scores
    np.testing.assert_allclose(alone, fitted(model).predict(NEW).scores[[7]], atol=1e-12)
    assert progress == sorted(progress)
    assert 0 <= progress[0] < progress[-1] <= 1


@pytest.mark.parametrize(
    ("model", "protocol"), [*((model, "nested") for model in SMALL), (EasyBoost, "published")]
)
def test_shapley_values_sum_to_the_score_and_find_the_signal(model, protocol):
    cases = NEW.take(np.arange(20))
    explanations = fitted(model, protocol).explain(cases, "shapley", rounds=1)
    values = np.array([list(each.variables.values()) for each in explanations])
    scores = fitted(model, protocol).predict(cases).scores[:, 1]
    np.testing.assert_allclose(values.sum(axis=1), scores - explanations[0].baseline, atol=1e-6)
    names = np.array(list(explanations[0].variables))
    assert set(names[np.abs(values).mean(axis=0).argsort()[-2:]]) == {"age", "pain"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("model", "changes"),
    [(Logistic, {}), (Blend, {"trees": 2})]
    + [(EasyBoost, {"classifier": name, "trees": 2}) for name in get_args(Classifier)]
    + [(EasyBoost, {"selector": name, "trees": 2, "candidates": 1}) for name in get_args(Selector)],
)
def test_three_patients_a_class_are_enough_for_any_setting(model, changes):
    cases = TRAINING.take(
        [*np.flatnonzero(TRAINING.labels == 0)[:3], *np.flatnonzero(TRAINING.labels == 1)[:3]]
    )
    settings = SMALL[model].replace(**changes)
    scores = model.fit(cases, settings, Context()).predict(cases).scores
    assert ((scores > 0) & (scores < 1)).all()
    assert "training patients" in model.describe(settings, "nested")


def test_the_penalty_is_stronger_on_noise():
    shuffled = TRAINING.replace(labels=np.random.default_rng(0).permutation(TRAINING.labels))
    assert Logistic.fit(shuffled, SMALL[Logistic], Context()).penalty > 10 * fitted(Logistic).penalty


def test_the_blend_leans_on_the_learner_that_suits_the_table():
    age = TRAINING.variables[0].values
    curved = Blend.fit(TRAINING.replace(labels=(np.abs(age) > 1).astype(int)), SMALL[Blend], Context())
    assert curved.members[0].weights[0] < 1 / 4
    assert fitted(Blend).members[0].weights[0] > 1 / 3


def test_published_is_the_plain_majority_vote():
    model = fitted(EasyBoost, "published")
    prediction = model.predict(NEW)
    votes = (prediction.members[..., 1] > 0.5).sum(axis=1)
    assert model.decision == Decision()
    np.testing.assert_allclose(prediction.scores[:, 1], votes / 5, atol=1e-9)
    np.testing.assert_array_equal(prediction.predicted, votes >= 3)


def test_easy_boost_tells_what_it_selected_and_dropped():
    model = fitted(EasyBoost)
    shares = model.selection_shares()
    assert model.encoding.dropped == ("gappy",)
    assert (shares["age"], shares["pain"], shares["gappy"]) == (1, 1, 0)
    assert (model.selected.sum(axis=1) == model.chosen.features).all()


def test_a_subset_is_the_smaller_class_and_as_many_others():
    labels, among = np.array([1] * 4 + [0] * 16), np.arange(20) % 4 > 0
    rows = balanced_subset(labels, among, np.random.default_rng(0))
    assert among[rows].all()
    assert len(set(rows)) == 6
    assert sorted(rows[labels[rows] == 1]) == [1, 2, 3]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"variables": ()}, "at least one variable"),
        ({"variables": TRAINING.variables[1:2]}, "too often missing"),
        ({"classes": ("a", "b", "c")}, "two classes"),
    ],
)
def test_unusable_cases_are_refused_before_training(changes, message):
    with pytest.raises(InputError, match=message):
        EasyBoost.check(TRAINING.replace(**changes), EasyBoostSettings())


def test_importing_the_models_is_light():
    code = (
        "import sys, engine.models.blend, engine.models.easy_boost, engine.models.logistic;"
        "print({'sklearn', 'torch', 'scipy', 'captum'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("model", "settings", "least"), [(EasyBoost, EasyBoostSettings(), 0.88), (Blend, BlendSettings(), 0.914)]
)
def test_quick_learns_a_real_table(data, model, settings, least):
    cases = z_alizadeh_sani(data)
    held_out = cross_validate(model, settings, cases, outer_folds(cases, 5, 0), Context())
    assert roc_auc_score(cases.labels, held_out.score) >= least
