"""What every catalogued model promises. A new model is enrolled by its line in the catalogue."""

import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from engine.cases import Cases
from engine.evaluation.metrics import pooled_auc
from engine.evaluation.permutation import shuffle_patients
from engine.images import store_picture
from engine.models.base import Context
from engine.models.catalogue import CATALOGUE
from engine.models.images.pretrained import TIMM_NAMES
from engine.simulation.cad_study import simulate_cad_study
from engine.training.cross_validation import cross_validate, fit_folds
from engine.training.folds import outer_folds
from scripts.benchmarks.cohorts import cad_cases, lesion_cohort
from tests.engine.models.pictures import dme_cohort, perfusion_cohort, write_untrained_backbone

SMALL = {
    "epochs": 3,
    "members": 5,
    "candidates": 2,
    "trees": 10,
    "seeds": 1,
    "ranking_folds": 2,
    "top_features": 5,
}
SMALL_FOR_PICTURES = {
    "epochs": 2,
    "members": 2,
    "image_size": 16,
    "dense": "8",
    "convolutions": "4-4",
    "l1_ratios": 1,
}
SMALL_FOR_PICTURES |= {"unet_size": 16, "unet_convolutions": "4-4", "unet_steps": 5, "trees": 5}
MODELS = {f"{task}/{name}": entry for (task, name), entry in CATALOGUE.items()}
every_model = pytest.mark.parametrize("name", MODELS)
scratch = TemporaryDirectory()


@pytest.fixture(scope="module", autouse=True)
def _scratch_is_removed():
    with scratch:
        yield


@cache
def untrained_backbone(timm_name):
    return str(write_untrained_backbone(Path(scratch.name) / timm_name, timm_name))


def small_settings(entry):
    small = SMALL_FOR_PICTURES if "images" in entry.family.inputs else SMALL
    if backbone := entry.variant.get("backbone"):
        side = 75 if backbone == "inception-v3" else 32
        small = small | {"image_size": side, "weights_file": untrained_backbone(TIMM_NAMES[backbone])}
    return entry.settings("quick", {key: value for key, value in small.items() if key in entry.adjustable})


@cache
def cohort(task) -> Cases:
    if task == "perfusion":
        return perfusion_cohort(Path(scratch.name), 24, seed=7)
    if task == "dme":  # with a scan or two an eye
        cases = dme_cohort(Path(scratch.name), 18, seed=7)
        pictures = cases.images.pictures.copy()
        pictures[:, 2:] = pictures[:-3, 1] = ""
        return cases.replace(images=cases.images.replace(pictures=pictures))
    cases = lesion_cohort(36, seed=7) if task == "ffr" else cad_cases(simulate_cad_study(60, seed=7))
    return cases.replace(variables=cases.variables[:4] + cases.variables[-4:])


def setting(name):
    entry = MODELS[name]
    cases = cohort(entry.tasks[0])
    return entry, small_settings(entry), cases, outer_folds(cases, 3, seed=0)


def first_fold(name, cases=None, seed=0):
    """The fit that held out fold 1, by the path that runs take."""
    entry, settings, usual, folds = setting(name)
    return next(fit_folds(entry.family, settings, cases or usual, folds, Context(seed)))


usual_fit = cache(first_fold)


def assert_same(first, second, rows=slice(None)):
    for field, values in first:
        if values is not None:
            np.testing.assert_allclose(
                getattr(second, field)[rows], values[rows], atol=1e-6, rtol=0, err_msg=field
            )


def relabelled(cases, rows):
    labels = np.where(rows, (cases.labels + 1) % len(cases.classes), cases.labels)
    if images := cases.images:
        cases = cases.replace(
            images=images.replace(labels=np.where(rows[:, None], 1 - images.labels, images.labels))
        )
    return cases.replace(
        labels=labels, ffr=None if cases.ffr is None else np.where(rows, 0.95 - 0.4 * labels, cases.ffr)
    )


def with_other_inputs(cases, rows):
    """Extreme values, missing values, new categories, the longest and shortest profiles, and noise for pictures."""
    if images := cases.images:
        noise = store_picture(
            Path(scratch.name), np.random.default_rng(0).integers(0, 256, (40, 50), np.uint8)
        )
        changed = rows[:, None] & images.present
        pictures, thickness_um = (
            np.where(changed, noise, images.pictures),
            np.where(changed, 1e4, images.thickness_um),
        )
        return cases.replace(images=images.replace(pictures=pictures, thickness_um=thickness_um))
    variables = [
        each.replace(
            values=np.where(
                rows, (1e4, np.nan, "new", "")[2 * (each.kind == "category") + place % 2], each.values
            )
        )
        for place, each in enumerate(cases.variables)
    ]
    profiles = [
        np.resize(2 * profile, (376, 40)[row % 2]) if rows[row] else profile
        for row, profile in enumerate(cases.profiles)
    ]
    measurements = {key: np.where(rows, values / 2, values) for key, values in cases.measurements.items()}
    return cases.replace(variables=tuple(variables), profiles=tuple(profiles), measurements=measurements)


@every_model
def test_the_same_seed_gives_the_same_predictions(name):
    prediction = usual_fit(name).prediction
    np.testing.assert_array_equal(first_fold(name).prediction.scores, prediction.scores)
    np.testing.assert_allclose(prediction.scores.sum(axis=1), 1, atol=1e-6)
    assert np.ptp(prediction.scores[:, -1]) > 0


@every_model
def test_a_saved_model_predicts_the_same(name, tmp_path):
    entry, _, cases, folds = setting(name)
    usual_fit(name).model.save(tmp_path / "model")
    loaded = entry.family.load(tmp_path / "model")
    assert_same(usual_fit(name).prediction, loaded.predict(cases.take(folds == 1).unlabelled()))


@every_model
def test_held_out_labels_change_no_prediction_of_their_fold(name):
    _, _, cases, folds = setting(name)
    assert_same(usual_fit(name).prediction, first_fold(name, relabelled(cases, folds == 1)).prediction)


@every_model
def test_a_held_out_patients_inputs_change_no_one_elses_prediction(name):
    _, _, cases, folds = setting(name)
    changed = np.isin(cases.patient_ids, np.unique(cases.patient_ids[folds == 1])[:4])
    before, after = usual_fit(name).prediction, first_fold(name, with_other_inputs(cases, changed)).prediction
    assert_same(before, after, ~changed[folds == 1])
    assert not np.allclose(before.scores, after.scores, atol=1e-6, rtol=0)


@every_model
def test_each_explanation_accounts_for_a_case(name):
    entry, _, cases, folds = setting(name)
    cases = cases.take(folds == 1)
    # An eye of the usual thickness has nothing for a thickness model to explain.
    case = cases.take([cases.images.thickness_um[:, 0].argmin() if cases.images else 0]).unlabelled()
    for method in entry.family.methods:
        [explanation] = usual_fit(name).model.explain(case, method)
        along = np.zeros(0) if explanation.profile is None else explanation.profile
        shares = np.r_[along, list(explanation.variables.values()), *map(np.ravel, explanation.maps)]
        assert np.isfinite(shares).all()
        assert np.abs(shares).sum() > 0
        if explanation.baseline is not None:
            tolerance = 0.1 if explanation.maps else 0.02 if len(along) else 1e-6
            assert shares.sum() == pytest.approx(explanation.output - explanation.baseline, abs=tolerance)


@pytest.mark.parametrize("name", ["ffr/ann-regression", "ffr/feature-vote"])
def test_the_published_protocol_fails_the_leakage_test(name):
    entry, settings, cases, folds = setting(name)
    before, after = (
        cross_validate(entry.family, settings, each, folds, Context(protocol="published")).take(folds == 1)
        for each in (cases, relabelled(cases, folds == 1))
    )
    assert (before.predicted != after.predicted).any() or np.abs(before.scores - after.scores).max() > 1e-3


@pytest.mark.parametrize("name", ["ffr/mld", "cad/logistic"])
def test_shuffled_labels_give_chance(name):
    entry = MODELS[name]
    cases = lesion_cohort(80, seed=1) if name == "ffr/mld" else cad_cases(simulate_cad_study(187, seed=1))
    random, aucs = np.random.default_rng(0), []
    for seed in range(20):
        shuffled = cases.replace(labels=cases.labels[shuffle_patients(cases.patient_ids, random)])
        folds = outer_folds(shuffled, 5, seed)
        aucs.append(
            pooled_auc(cross_validate(entry.family, entry.settings(), shuffled, folds, Context(seed)))
        )
    assert 0.45 <= np.mean(aucs) <= 0.55


@every_model
@pytest.mark.parametrize("preset", ["quick", "full", "paper"])
def test_every_preset_is_valid_and_described(name, preset):
    entry = MODELS[name]
    assert entry.family.describe(entry.settings(preset), "nested").endswith(".")
    assert all(entry.settings_type.model_fields[key].description for key in entry.adjustable)


def test_listing_models_and_reading_results_imports_nothing_slow():
    script = (
        "import sys, engine.workflows.results, engine.workflows.training, engine.workflows.listings;"
        "print(*sorted({'torch', 'sklearn', 'captum', 'scipy', 'streamlit'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
