import subprocess
import sys

import numpy as np
import pytest

from engine.cases import UNLABELLED
from engine.errors import InputError
from engine.images import Images, Scan, read_picture, store_picture
from engine.models.base import Context
from engine.models.images.deciding import prediction
from engine.models.images.retina import overlap
from engine.models.images.views import Views
from engine.simulation.dme_study import simulate_dme_study
from engine.training import trainer
from engine.training.cross_validation import fit_folds
from engine.training.decision import Decision
from scripts.benchmarks.image_cohorts import dme_cases
from scripts.benchmarks.images import ENTRIES, randomised, share_on_defect


@pytest.mark.parametrize(
    "name",
    [
        "perfusion/rgb-cnn",
        "perfusion/vgg16",
        "dme/cadnet-select",
        "dme/thickness-logistic",
        "dme/thickness-trees",
    ],
)
def test_a_seed_gives_one_model_that_saves_and_scores_each_case_alone(tiny, name, tmp_path):
    family, settings, cases = tiny(name)
    first = family.fit(cases, settings, Context(3)).predict(cases.unlabelled())
    family.fit(cases, settings, Context(3)).save(tmp_path / "model")
    model = family.load(tmp_path / "model")
    for field, values in model.predict(cases.take([5, 2]).unlabelled()):
        if values is not None:
            np.testing.assert_allclose(values, getattr(first, field)[[5, 2]], atol=1e-12, rtol=0)
    np.testing.assert_allclose(first.scores.sum(axis=1), 1)
    assert np.array_equal(first.scan_votes != UNLABELLED, cases.images.present)
    assert not np.array_equal(family.fit(cases, settings, Context(4)).predict(cases).scores, first.scores)


def test_listing_the_models_imports_nothing_heavy():
    heavy = "{'torch', 'timm', 'sklearn', 'scipy', 'captum'}"
    subprocess.run(
        [
            sys.executable,
            "-c",
            f"import sys; from engine.models.images import *; assert not {heavy} & set(sys.modules)",
        ],
        check=True,
    )


def test_members_leave_out_whole_patients_and_report_both_losses(tiny, monkeypatch):
    from engine.models.images import fitting

    family, settings, cases = tiny(
        "dme/cadnet", members=5, thickness_attention=False, squeeze_excitation=False
    )
    given, losses = [], []
    monkeypatch.setattr(
        fitting, "Trainer", lambda *each, **named: given.append(each[4]) or trainer.Trainer(*each, **named)
    )
    model = family.fit(cases, settings, Context(report=lambda done, **found: found and losses.append(found)))
    patients = cases.patient_ids[Views(cases, retinal=True).owners]
    assert all(not set(patients[rows]) & set(patients[~rows]) for rows in given[0])
    assert ((~given[0]).sum(axis=0) == 1).all()
    curves = {prefix + name for prefix in ("", "inner_") for name in ("loss", "accuracy", "precision")}
    assert [set(each) for each in losses] == [curves] * 2
    assert model.epoch == 1 + np.argmin([each["inner_loss"] for each in losses])
    assert model.retina is None
    assert not any("excitation" in name for name in model.weights)


def test_the_curves_agree_with_scikit_learn_on_the_device_and_off_it():
    import torch
    from sklearn import metrics

    from engine.models.images.fitting import named, tally
    from engine.training.objectives import tallied_cross_entropy

    random = np.random.default_rng(0)
    probabilities, labels = random.dirichlet([1, 1], 50), random.integers(2, size=50)
    calls = probabilities.argmax(axis=1)
    expected = {
        "loss": metrics.log_loss(labels, probabilities),
        "accuracy": metrics.accuracy_score(labels, calls),
        "precision": metrics.precision_score(labels, calls),
    }
    in_training = tallied_cross_entropy(torch.tensor(probabilities).log()[None], torch.tensor(labels)[None])
    left_out = tally(np.r_[probabilities, [[np.nan, np.nan]]], np.r_[labels, 1])
    for tallied in (in_training[0].numpy(), left_out):
        assert named(tallied, retinal=True) == pytest.approx(expected)


def test_the_validation_curve_is_of_the_patients_that_the_kept_network_left_out(tiny):
    from engine.models.images.fitting import Fit

    family, settings, cases = tiny("perfusion/rgb-cnn", members=1, epochs=3)
    fit, points = Fit(family, cases, settings, Context()), []
    model = fit.run(lambda done, **found: points.append(found))
    left_out = cases.take(fit.left_out[0])
    right = model.predict(left_out.unlabelled()).predicted == left_out.labels
    assert points[model.epoch - 1]["inner_accuracy"] == right.mean()


def test_an_eye_is_called_as_most_of_its_scans_and_a_tie_is_not_responsive(eyes):
    views = Views(eyes, retinal=True)
    positive = np.random.default_rng(0).random((len(views), 2))
    found = prediction(
        views, np.stack([1 - positive, positive], axis=2), Decision(slope=2, intercept=0.3, cutoff=0.6)
    )
    lead = (found.scan_votes == 1).sum(axis=1) - (found.scan_votes == 0).sum(axis=1)
    assert set(np.sign(lead)) == {-1, 0, 1}
    assert np.array_equal(found.predicted, lead > 0)


def test_stress_is_shown_above_rest_and_rest_alone_is_refused(tiny, tmp_path):
    family, settings, cases = tiny("perfusion/rgb-cnn")
    cases = cases.replace(labels=cases.labels.clip(0, 1), classes=("well", "ill"))
    scans = []
    for (name,) in cases.images.pictures:
        pixels = read_picture(cases.images.folder, name, colour=True)
        scans.append(
            [
                Scan(store_picture(tmp_path, pixels[32:64] * 0), state="rest"),
                Scan(store_picture(tmp_path, pixels[:32]), state="stress"),
            ]
        )
    paired = cases.replace(images=Images.of(tmp_path, scans))
    assert [half.any() for half in np.split(Views(paired, retinal=False).pixels(16)[0], 2)] == [True, False]
    model = family.fit(paired, settings, Context())
    assert model.predict(paired).scan_scores.shape == (20, 2, 2)
    rest, stress = model.explain(paired.take([0]), "integrated-gradients")[0].maps
    assert rest.shape == stress.shape == (8, 16)
    assert np.abs(rest).sum() < np.abs(stress).sum()
    with pytest.raises(InputError, match="P001 has 0 stress and 1 rest"):
        family.check(cases.replace(images=Images.of(tmp_path, [own[:1] for own in scans])), settings)


def test_cadnet_learns_finds_the_retina_and_is_explained_by_the_fluid(tiny, tmp_path):
    family, settings, _ = tiny(
        "dme/cadnet-select", members=1, epochs=8, image_size=24, convolutions="8-8", unet_steps=75
    )
    study = simulate_dme_study(48, seed=5)
    cases = dme_cases(study, tmp_path)
    training = cases.patient_ids <= "P030"
    model, held_out = family.fit(cases.take(training), settings, Context()), cases.take(~training)
    found = model.predict(held_out.unlabelled())
    assert np.diff([found.scores[held_out.labels == label, 1].mean() for label in (0, 1)]) > 0.15
    assert found.scan_overlap[..., 0].mean() > 0.9

    row = np.flatnonzero(~training)[found.scores[:, 1].argmax()]
    case, fluid = cases.take([row]).unlabelled(), study.defects[5 * row : 5 * row + 5]
    for method in model.methods:
        explanation, untrained = (each.explain(case, method)[0] for each in (model, randomised(model)))
        assert share_on_defect(explanation.maps, fluid) > 3 * fluid.mean()
        assert np.corrcoef(np.ravel(explanation.maps), np.ravel(untrained.maps))[0, 1] < 0.8
    explanation, opposite = (model.explain(case, "integrated-gradients", target=each)[0] for each in (1, 0))
    assert np.sum(explanation.maps) == pytest.approx(explanation.output - explanation.baseline, rel=0.05)
    np.testing.assert_allclose(explanation.maps, -np.array(opposite.maps), atol=1e-5)


def test_masks_come_from_a_saved_unet_or_the_user_and_their_lack_is_named(tiny, tmp_path):
    family, settings, cases = tiny("dme/cadnet", epochs=1)
    retina = family.fit(cases, settings, Context()).retina
    retina.save(path := tmp_path / "unet")
    bare = cases.replace(images=cases.images.replace(masks=np.full_like(cases.images.masks, "")))
    loaded = family.fit(bare, tiny("dme/cadnet", weights_file=str(path))[1], Context(1))
    np.testing.assert_equal(loaded.retina.weights, retina.weights)
    assert np.isnan(loaded.predict(bare).scan_overlap).all()
    with pytest.raises(InputError, match="turn thickness_attention off"):
        family.check(bare, settings)
    with pytest.raises(InputError, match="no retina mask"):
        family.fit(cases, settings.replace(masks="imported"), Context()).predict(bare)
    path.write_bytes(b"something else")
    with pytest.raises(InputError, match="not a retina U-Net"):
        family.check(bare, tiny("dme/cadnet", weights_file=str(path))[1])


def test_overlap_agrees_with_scikit_learn():
    from sklearn import metrics

    found, true = np.random.default_rng(0).random((2, 200)) < [[0.5], [0.3]]
    measures = (
        metrics.f1_score,
        metrics.jaccard_score,
        metrics.recall_score,
        metrics.balanced_accuracy_score,
    )
    np.testing.assert_allclose(overlap(found, true), [measure(true, found) for measure in measures])


def test_published_chooses_one_epoch_and_selector_for_all_folds_and_does_not_calibrate(tiny):
    family, settings, cases = tiny("dme/cadnet-select", members=1, selector="best", masks="imported")
    folds = np.unique(cases.patient_ids, return_inverse=True)[1] % 2 + 1
    first, second = (
        fit.model for fit in fit_folds(family, settings, cases, folds, Context(protocol="published"))
    )
    assert first.settings == second.settings
    assert first.epoch == second.epoch == first.settings.epochs
    assert first.choice.selector == first.settings.selector
    assert first.decision == Decision()


@pytest.mark.parametrize("name", ENTRIES)
def test_every_preset_is_valid_and_montages_are_flipped_only_under_paper(name):
    entry = ENTRIES[name]
    for preset in ("quick", "full", "paper"):
        settings = entry.settings(preset)
        assert entry.family.describe(settings, "nested") != entry.family.describe(settings, "published")
        if name.startswith("perfusion"):
            assert settings.flips == (preset == "paper")


@pytest.mark.parametrize("changes", [{"dense": "8,8"}, {"dense": "0"}, {"convolutions": "4-4-4-4-4-4"}])
def test_layers_that_cannot_be_built_are_refused(changes):
    with pytest.raises(InputError, match="is not valid"):
        ENTRIES["perfusion/rgb-cnn"].settings("quick", changes)
