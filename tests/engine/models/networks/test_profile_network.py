from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from engine.cases import Cases
from engine.errors import InputError
from engine.models.base import Context
from engine.models.catalogue import get_model, models_for
from engine.models.networks import ProfileNetwork
from engine.models.networks.rows import learnable
from engine.training.cross_validation import make_choices
from engine.training.decision import Decision
from engine.training.folds import fold_seed, outer_folds

NAMES = [entry.name for entry in models_for("ffr") if entry.family is ProfileNetwork]
ONE_OF_EACH = ["ann-classification", "cnn-fewshot", "rnn-regression"]
PUBLISHED = Context(protocol="published")


def lesions(count, seed):
    """Tapering vessels with one narrowing each, whose depth sets the FFR; two lesions a patient."""
    random, profiles = np.random.default_rng(seed), []
    for length in random.integers(80, 140, count):
        position = np.linspace(0, 1, length)
        narrowing = random.uniform(0.3, 0.65) * np.exp(-(((position - random.uniform(0.3, 0.7)) / 0.1) ** 2))
        profiles.append((1.7 - 0.3 * position) * (1 - narrowing) + random.normal(0, 0.01, length))
    ffr = np.round([0.8 + 0.4 * (profile.min() - 0.8) for profile in profiles], 2)
    return Cases(
        case_ids=np.array([f"L{row}" for row in range(count)]),
        patient_ids=np.array([f"P{row // 2}" for row in range(count)]),
        labels=(ffr <= 0.8).astype(int),
        classes=("negative", "positive"),
        ffr=ffr,
        profiles=tuple(profiles),
    )


TRAINING, FRESH = lesions(40, seed=1), lesions(40, seed=2)


def fit(name, cases=TRAINING, context=None, **changes):
    settings = get_model(name, "ffr").settings("quick", {"epochs": 2, "batch_size": 16} | changes)
    return ProfileNetwork.fit(cases, settings, context or Context())


@cache
def fitted(name):
    return fit(name, epochs=25)


def with_first_profile(cases, profile):
    return cases.replace(profiles=(profile, *cases.profiles[1:]))


@pytest.mark.parametrize("name", NAMES)
def test_every_network_learns(name):
    prediction = fitted(name).predict(FRESH.unlabelled())
    assert roc_auc_score(FRESH.labels, prediction.scores[:, 1]) > 0.9
    assert prediction.members.shape == (40, 5, 2)


@pytest.mark.parametrize("name", NAMES)
def test_a_prediction_survives_saving_and_ignores_the_other_cases(name, tmp_path):
    fitted(name).save(tmp_path / "model")
    loaded, together = ProfileNetwork.load(tmp_path / "model"), fitted(name).predict(FRESH)
    for row in (0, 7):
        np.testing.assert_allclose(
            loaded.predict(FRESH.take([row])).scores[0], together.scores[row], atol=1e-10
        )


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_the_seed_decides_the_model(name):
    first, again, other = (
        fit(name, context=Context(seed=seed), noise_mm=0.02).predict(FRESH).scores for seed in (3, 3, 4)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("name", ["ann-regression", "cnn-classification", "rnn-fewshot"])
def test_the_papers_form_trains_with_fewer_members_than_inner_folds(name):
    settings = get_model(name, "ffr").settings(
        "full", {"members": 2, "epochs": 2, "widest": 4, "head_width": 4}
    )
    scores = ProfileNetwork.fit(TRAINING, settings, Context()).predict(FRESH).scores
    assert 0 < scores.min() < scores.max() < 1


@pytest.mark.parametrize(("preset", "folds"), [("full", 10), ("paper", 0)])
def test_the_papers_presets_leave_our_departures_off(preset, folds):
    for name in NAMES:
        settings = get_model(name, "ffr").settings(preset)
        assert (settings.folds, settings.members, settings.epochs) == (folds, 20, 300)
        assert not settings.smooth_start
        assert (settings.scale, settings.pooling, settings.averaging, settings.noise_mm) == (
            "radius",
            False,
            0,
            0,
        )


def test_regression_gives_ffr_and_a_normal_probability_about_it():
    model = fitted("rnn-regression")
    prediction = model.predict(FRESH)
    np.testing.assert_allclose(prediction.ffr, prediction.member_ffr.mean(axis=1))
    assert np.abs(prediction.ffr - FRESH.ffr).mean() < FRESH.ffr.std() / 2
    assert model.spread < TRAINING.ffr.std() / 2
    expected = model.decision.calibrate(norm.cdf(0.8, prediction.ffr, model.spread))
    np.testing.assert_allclose(prediction.scores[:, 1], expected, atol=1e-9)


def test_normalisation_averages_over_pullbacks_without_padding():
    model = fitted("cnn-regression")
    assert model.mean == pytest.approx(np.mean([profile.mean() for profile in TRAINING.profiles]))
    assert model.deviation == pytest.approx(np.mean([profile.std() for profile in TRAINING.profiles]))


def test_the_epoch_kept_has_the_least_inner_loss():
    reports, shuffled = [], TRAINING.replace(profiles=TRAINING.profiles[::-1])
    context = Context(report=lambda done, loss, inner_loss: reports.append((done, inner_loss)))
    model = fit("ann-classification", shuffled, context, epochs=30, pooling=False)
    done, inner_losses = np.transpose(reports)
    np.testing.assert_allclose(done, np.arange(1, 31) / 30)
    assert model.epoch == inner_losses.argmin() + 1 < 30
    stopped = fit("ann-classification", shuffled, epochs=model.epoch, pooling=False)
    np.testing.assert_array_equal(stopped.predict(FRESH).scores, model.predict(FRESH).scores)


def test_the_gray_zone_is_found_whatever_the_floating_point():
    ffr = np.array([0.78, 0.79, np.float32(0.79), 0.1 + 0.7, 0.9 * 0.9, np.float32(0.81), 0.82])
    cases = TRAINING.take(list(range(7))).replace(ffr=ffr)
    assert learnable(cases, "fewshot").tolist() == [True, False, False, False, False, False, True]
    assert learnable(cases, "regression").all()


@pytest.mark.parametrize(
    ("name", "used"), [("cnn-classification", False), ("cnn-fewshot", False), ("cnn-regression", True)]
)
def test_only_regression_learns_from_the_gray_zone(name, used):
    gray = TRAINING.replace(ffr=np.r_[0.8, TRAINING.ffr[1:]])
    reversed_ = with_first_profile(gray, gray.profiles[0][::-1])
    first, second = (fit(name, cases, PUBLISHED).predict(FRESH).scores for cases in (gray, reversed_))
    assert np.allclose(first, second, atol=1e-9, rtol=0) != used


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_published_picks_the_epoch_where_refitted_folds_score_best(name):
    shuffled = TRAINING.replace(profiles=FRESH.profiles)
    folds, context = outer_folds(shuffled, 2, seed=0), replace(PUBLISHED, seed=5)
    settings = get_model(name, "ffr").settings(
        "quick", {"epochs": 5, "members": 2, "batch_size": 8, "smooth_start": False}
    )
    correct = np.zeros(5)
    for fold in (1, 2):
        own, held_out = replace(context, seed=fold_seed(5, fold)), shuffled.take(folds == fold)
        for epochs in range(1, 6):
            model = ProfileNetwork.fit(shuffled.take(folds != fold), settings.replace(epochs=epochs), own)
            correct[epochs - 1] += np.sum(model.predict(held_out).predicted == held_out.labels)
    assert model.decision == Decision()
    assert np.ptp(correct) > 0
    chosen = make_choices(ProfileNetwork, settings, shuffled, folds, context)
    assert chosen == settings.replace(epochs=correct.argmax() + 1)


def test_only_the_recurrent_network_takes_a_long_profile():
    long = with_first_profile(TRAINING, np.linspace(2, 1, 377))
    for name in ("ann-fewshot", "cnn-regression"):
        with pytest.raises(InputError, match=r"L0 has 377 points.*rnn"):
            ProfileNetwork.check(long, fitted(name).settings)
        with pytest.raises(InputError, match="L0 has 377 points"):
            fitted(name).predict(long)
    assert np.isfinite(fit("rnn-regression", long).predict(long).scores).all()


@pytest.mark.parametrize(
    ("name", "cases", "message"),
    [
        ("cnn-regression", TRAINING.replace(ffr=None), "measured FFR"),
        ("cnn-fewshot", TRAINING.replace(ffr=TRAINING.ffr.clip(min=0.79)), "leaves positive with 0"),
        ("rnn-fewshot", with_first_profile(TRAINING, np.array([1, np.nan])), "L0 is empty or has a missing"),
        ("ann-fewshot", TRAINING.replace(profiles=()), "need a lumen profile"),
    ],
)
def test_unusable_cases_are_refused(name, cases, message):
    with pytest.raises(InputError, match=message):
        fit(name, cases)


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_integrated_gradients_sum_to_the_change_in_score_and_point_at_the_narrowing(name):
    cases = FRESH.take(np.argsort(FRESH.ffr)[:3])
    explanations = fitted(name).explain(cases, "integrated-gradients")
    scores = fitted(name).predict(cases).scores[:, 1]
    for explanation, score, profile in zip(explanations, scores, cases.profiles, strict=True):
        assert explanation.output == pytest.approx(score)
        assert explanation.profile.shape == profile.shape
        assert explanation.profile.sum() == pytest.approx(score - explanation.baseline, abs=0.005)
        assert abs(explanation.profile.argmax() - profile.argmin()) < 12


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_saliency_is_the_rise_in_score_for_each_mm_of_a_smooth_narrowing(name):
    cases = FRESH.take(np.argsort(abs(FRESH.ffr - 0.8))[:2])
    explanation, profile = fitted(name).explain(cases, "saliency")[0], cases.profiles[0]
    tightest = profile.argmin()
    narrower = profile - 1e-6 * norm.pdf(np.arange(len(profile)), tightest, 5)
    rise = fitted(name).predict(with_first_profile(cases, narrower)).scores[0, 1] - explanation.output
    assert rise > 0
    assert explanation.profile[tightest] == pytest.approx(rise / 1e-6, rel=0.01)


def test_the_methods_sentences_follow_the_settings():
    paper = ProfileNetwork.describe(get_model("cnn-fewshot", "ffr").settings("paper"), "published")
    assert all(
        words in paper for words in ("20 convolutional", "64-128-256-512-512", "prototyp", "optimistic")
    )
    assert "pooling" not in paper
    assert "pooling" in ProfileNetwork.describe(get_model("cnn-fewshot", "ffr").settings(), "nested")
