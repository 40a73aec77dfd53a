import json
import subprocess
import sys

import numpy as np
import pytest

from engine.errors import InputError
from engine.models.base import Context
from engine.models.feature_vote import FeatureForest, FeatureVote
from engine.models.feature_vote.features import profile_features
from engine.models.feature_vote.forest import ForestSettings
from engine.models.feature_vote.ranking import Correlation, kept
from engine.models.feature_vote.vote import VoteSettings
from engine.training.cross_validation import fit_folds, pool
from engine.training.folds import outer_folds
from scripts.benchmarks.cohorts import lesion_cohort

SMALL = {"ranking_folds": 3, "seeds": 2}
SETTINGS = {FeatureVote: VoteSettings(**SMALL), FeatureForest: ForestSettings(**SMALL, trees=10)}


@pytest.fixture(scope="module")
def cases():
    return lesion_cohort(60, 1)


@pytest.fixture(scope="module")
def fresh():
    return lesion_cohort(80, 2)


@pytest.fixture(scope="module")
def vote(cases):
    return FeatureVote.fit(cases, SETTINGS[FeatureVote], Context())


@pytest.fixture(scope="module")
def forest(cases):
    return FeatureForest.fit(cases, SETTINGS[FeatureForest], Context())


@pytest.fixture(params=["vote", "forest"])
def model(request):
    return request.getfixturevalue(request.param)


def own_variant(model, cases):
    own = (getattr(model.settings, "method", "forest"), getattr(model.settings, "voting", ""))
    variants = {(each.top_features, each.method, each.voting): each for each in model.variants(cases)}
    return variants[model.top_features, *own]


def test_it_learns_from_the_papers_25_features(model, fresh):
    assert len(model.ranking) == 25
    assert model.correlation.pruned == {"Minimum over mean reference radius": "Diameter reduction"}
    assert np.mean(model.predict(fresh.unlabelled()).predicted == fresh.labels) > 0.6


def test_without_a_readers_diameter_the_minimum_radius_is_a_duplicate(cases):
    unread = cases.replace(measurements=cases.measurements | {"reader_mld_mm": np.full(len(cases), np.nan)})
    pruned = Correlation.fit(profile_features(unread), cases.labels).pruned
    assert pruned["Minimum radius"] == "Minimal lumen diameter"


def test_same_seed_gives_the_same_file_and_progress_rises(model, cases, tmp_path):
    done = []
    type(model).fit(cases, model.settings, Context(report=done.append)).save(tmp_path / "again")
    model.save(tmp_path / "first")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "first").read_bytes()
    assert len(done) > 25
    assert done == sorted(done)


def test_a_loaded_model_answers_alike_with_numpy_alone(model, fresh, tmp_path):
    model.save(tmp_path / "model")
    fresh.save(tmp_path / "cases")
    code = f"""
import sys
from engine.cases import Cases
from engine.models.feature_vote import {type(model).__name__} as family
model, cases = family.load(sys.argv[1]), Cases.load(sys.argv[2])
assert model.variants(cases)
print(model.predict(cases).scores.tolist())
assert not {{"sklearn", "torch", "scipy"}} & set(sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "model", tmp_path / "cases"])
    np.testing.assert_array_equal(json.loads(printed), model.predict(fresh).scores)


def test_a_case_is_scored_alike_alone(model, fresh):
    alone = [model.predict(fresh.take([row])).scores[0] for row in range(10)]
    np.testing.assert_allclose(alone, model.predict(fresh).scores[:10], atol=1e-12)


def test_the_model_is_one_of_its_variants(model, fresh):
    np.testing.assert_array_equal(own_variant(model, fresh).predicted, model.predict(fresh).predicted)
    assert len(model.variants(fresh)) == (13 * 4 * 2 if isinstance(model, FeatureVote) else 9)


def test_attributions_sum_to_output_less_baseline(model, fresh):
    for explanation in model.explain(fresh.take([0, 1]), model.methods[0]):
        assert len(explanation.variables) == model.top_features
        assert sum(explanation.variables.values()) == pytest.approx(
            explanation.output - explanation.baseline, abs=1e-5
        )


@pytest.mark.parametrize(
    ("method", "voting", "count"), [("M1", "simple", 4), ("M2", "weighted", 13), ("M3", "simple", 12)]
)
def test_a_ballot_redone_by_hand_gives_the_prediction(vote, fresh, method, voting, count):
    model = vote.replace(settings=vote.settings.replace(method=method, voting=voting), top_features=count)
    gaps = np.arange(len(fresh)) % 4 == 0
    blank = {"number": np.nan, "category": ""}
    fresh = fresh.replace(
        variables=tuple(
            each.replace(values=np.where(gaps, blank[each.kind], each.values)) for each in fresh.variables
        )
    )

    def by_hand(each):
        if each.value is None:
            return 0.5
        if each.rule.levels is not None:
            return each.rule.levels.get(each.value, 0.5)
        return (each.rule.starts_positive + sum(each.value >= edge for edge in each.rule.thresholds)) % 2

    ballots, prediction = model.ballot(fresh), model.predict(fresh)
    shares = np.array([sum(by_hand(each) * each.weight for each in b.votes) for b in ballots]).round(10)
    assert all(each.vote == by_hand(each) for ballot in ballots for each in ballot.votes)
    assert [ballot.share for ballot in ballots] == pytest.approx(shares)
    assert [ballot.predicted for ballot in ballots] == list(shares > 0.5) == list(prediction.predicted)
    assert (np.diff(prediction.scores[np.argsort(shares), 1]) >= -1e-9).all()


def test_all_variables_can_vote_and_an_absent_one_is_named(cases):
    tell = cases.variables[1].replace(name="tell", values=cases.labels * 1.0)
    told = cases.replace(variables=(tell,))
    model = FeatureVote.fit(told, VoteSettings(**SMALL, clinical="all", top_features=40), Context())
    assert model.ranking[0].name == "tell"
    assert model.top_features == len(kept(model.ranking)) == 12
    with pytest.raises(InputError, match="lack: tell"):
        model.predict(cases)


@pytest.mark.parametrize("family", SETTINGS)
def test_a_screen_that_nothing_passes_keeps_the_best_feature(family, cases):
    settings = SETTINGS[family].replace(least_accuracy=1.0, clinical="none")
    model = family.fit(cases, settings, Context())
    assert model.top_features == 1
    assert len({each.scores.round(9).tobytes() for each in model.variants(cases)}) <= 3


@pytest.mark.parametrize("family", SETTINGS)
def test_published_reports_the_best_k_of_its_own_test_results(family, cases):
    folds = outer_folds(cases, 3, 0)
    context = Context(protocol="published")
    fitted = list(fit_folds(family, SETTINGS[family], cases, folds, context))
    held_out = pool(family, cases, folds, context, {each.fold: each.prediction for each in fitted})
    settings = fitted[0].model.settings
    assert type(settings).model_validate_json(settings.model_dump_json()) == settings
    assert all(each.model.ranking == settings.published_ranking for each in fitted)
    own = own_variant(fitted[0].model, cases)
    correct = sum(
        np.array(
            [
                np.sum(variant.predicted == cases.labels[folds == each.fold])
                for variant in each.model.variants(cases.take(folds == each.fold))
                if (variant.method, variant.voting) == (own.method, own.voting)
            ]
        )
        for each in fitted
        if each.fold
    )
    assert np.sum(held_out.predicted == cases.labels) == correct.max() > correct.min()
