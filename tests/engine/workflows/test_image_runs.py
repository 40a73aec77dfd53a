"""Runs on pictures, through the commands that every task uses."""

import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from engine.evaluation.scans import by_scan
from engine.images import picture_path
from engine.reporting.sections import Table
from engine.simulation.perfusion_study import simulate_perfusion_study
from engine.spec import RunSpec
from engine.training import executors
from engine.workflows import deleting, worker
from engine.workflows.comparing import compare_runs
from engine.workflows.dme_experiments import ablation_specs
from engine.workflows.importing import import_study
from engine.workflows.progress import read_progress
from engine.workflows.results import load_results
from engine.workflows.run_files import load_snapshot
from engine.workflows.run_sets import submit_all
from engine.workflows.training import current_run
from registry.cohorts import Cohort
from registry.readers.options import ImportOptions

TINY = {"folds": 2, "members": 2, "epochs": 2, "image_size": 16, "convolutions": "4-4", "dense": "8"}
TINY_UNET = {"unet_size": 16, "unet_convolutions": "4-4", "unet_steps": 5}


@pytest.fixture
def train(image_registry, home, coronet, monkeypatch):
    shutil.copytree(image_registry, home, dirs_exist_ok=True)
    monkeypatch.setattr(worker, "Processes", lambda gpus: executors.Here())

    def run(dataset, model, **changes):
        task = {"spect": "perfusion", "oct": "dme"}[dataset]
        settings = [word for name, value in changes.items() for word in ("--set", f"{name}={value}")]
        out = coronet(
            "train", "--dataset", dataset, "--task", task, "--model", model, *settings, "--json"
        ).out
        return current_run(json.loads(out)["run"])

    return run


def test_three_classes_are_exported_explained_and_reported(train, coronet, tmp_path):
    run = train("spect", "rgb-cnn", **TINY)
    table = coronet("export", "predictions", run.id).table()
    aucs = [
        roc_auc_score(table["label"] == label, table[f"score_{name}"])
        for label, name in enumerate(("normal", "ischemia", "infarction"))
    ]
    assert run.summary["auc"] == pytest.approx(np.mean(aucs))
    explained = coronet("explain", run.id, "P001", "--class", "infarction", "--out", tmp_path / "maps")
    assert "speak for infarction" in explained.err
    assert len(explained.table()) == 64
    assert [path.name for path in (tmp_path / "maps").iterdir()] == ["scan-1.png"]
    trials = json.loads(coronet("analyse", run.id, "splits", "--repeats", 2, "--json").out)["trials"]
    # Two epochs learn next to nothing, and guessing among three classes loses ln 3.
    assert [each[f"{kind}_loss"] for each in trials for kind in ("validation", "test")] == pytest.approx(
        [np.log(3)] * 4, abs=0.25
    )
    split = json.loads(coronet("analyse", run.id, "single-split", "--json").out)
    assert [split[each]["patients"] for each in ("single_split", "cross_validation")] == [4, 30]
    coronet("report", run.id, "--out", tmp_path / "report")
    page = (tmp_path / "report/report.html").read_text(encoding="utf-8")
    wanted = (
        "Sensitivity (recall)",
        "Validation and test loss",
        "Loss and time over repeats",
        "Accuracy by epoch",
        "85/15",
    )
    assert all(words in page for words in wanted)


def test_a_published_search_keeps_the_held_out_results_that_it_chose_by(train):
    changes = TINY | {"members": 1, "epochs": 1, "search": True}
    spec = RunSpec.choose("perfusion", "rgb-cnn", protocol="published", changes=changes)
    [run], _ = submit_all(Cohort("spect"), [spec])
    worker.work()
    results, progress = load_results(current_run(run.id)), read_progress(run)
    [tried], held_out = progress.searches, results.held_out
    accuracy = np.mean(held_out.predicted == held_out.labels)
    assert list(tried["batch_size"]) == ["8", "16", "32", "64"]
    assert tried["dense"][results.run.summary["chosen"][0]["dense"]]["accuracy"] == accuracy
    assert max(own["accuracy"] for values in tried.values() for own in values.values()) == accuracy
    assert progress.choosing["held_out_accuracy"] == pytest.approx([accuracy])


def test_a_two_class_model_knows_its_training_pictures_in_another_dataset(train, coronet, tmp_path):
    run = train("spect", "rgb-cnn", two_classes=True, **TINY)
    study = simulate_perfusion_study(6, seed=5)
    study.pictures[0] = simulate_perfusion_study(30).pictures[9]
    study.write(tmp_path / "other")
    import_study([tmp_path / "other"], "other", ImportOptions())
    scored = coronet("predict", run.id, "--dataset", "other").table()
    assert scored["in_training"].to_list() == [1, 0, 0, 0, 0, 0]
    assert scored["label"][1:].to_list() == (study.patients["perfusion"][1:] != "normal").cast(int).to_list()


def test_the_ablation_keeps_eyes_together_and_votes_by_scan(train):
    specs = [spec.replace(options=spec.options | TINY | TINY_UNET) for spec in ablation_specs("quick")]
    runs, _ = submit_all(Cohort("oct"), specs)
    worker.work()
    runs = [current_run(run.id) for run in runs]
    compared = compare_runs(runs)
    tables = {each.title: each.rows for each in compared.blocks() if isinstance(each, Table)}
    assert {"CADNet", "CADNet (no thickness attention)"} < set(compared.results)
    assert tables["Ablation of attention"][:, :2].n_unique() == 4
    assert tables["Accuracy, loss and time"]["Validation accuracy"].str.ends_with("%").all()
    assert set(tables["Models by scan"]["Scans"]) == {str(5 * runs[0].cases)}
    held_out = load_results(runs[0]).held_out
    assert len(set(zip(held_out.patient_ids, held_out.folds, strict=True))) == 24 < len(held_out)
    np.testing.assert_array_equal(held_out.predicted, held_out.scan_votes.mean(axis=1) > 0.5)
    assert held_out.scan_overlap.shape == (len(held_out), 5, 4)
    labels = load_snapshot(runs[0]).cases.images.labels
    np.testing.assert_array_equal(by_scan(held_out, labels).labels, labels.ravel())


def test_thresholds_are_reported_side_by_side_and_never_paired(train, coronet, tmp_path):
    ids = [train("oct", "thickness-logistic", folds=2, response_threshold=each).id for each in (-10, -5)]
    assert "different labels" in coronet("compare", *ids, status=2).err
    coronet("report", *ids, "--out", tmp_path / "report")
    page = (tmp_path / "report/report.html").read_text(encoding="utf-8")
    wanted = ("Sweep of the threshold", "fell by 5% or more", "Extreme responders", "by scan in micrometres")
    assert all(words in page for words in wanted)


def test_eyes_are_also_ranked_by_precision_and_share_a_single_split(train, coronet):
    ids = [train("oct", f"thickness-{each}", folds=2, members=2).id for each in ("logistic", "trees")]
    tested = [json.loads(coronet("analyse", each, "single-split", "--json").out) for each in ids]
    assert [each["single_split"]["patients"] for each in tested] == [4, 4]
    text = coronet("compare", *ids, "--splits", 2).out
    assert all(words in text for words in ("Ranks by AUC", "Ranks by PPV", "One split beside"))


def test_a_run_keeps_its_pictures_through_a_replacement_and_a_restore(train, coronet, tmp_path, monkeypatch):
    run = train("oct", "thickness-logistic", folds=2)
    simulate_perfusion_study(3).write(tmp_path / "other")
    import_study([tmp_path / "other"], "oct", ImportOptions(), replace=True)
    coronet("backup", tmp_path / "backup.zip")
    monkeypatch.setenv("CORONET_HOME", str(moved := tmp_path / "moved"))
    coronet("restore", tmp_path / "backup.zip", "--yes")
    images = load_snapshot(current_run(run.id)).cases.images
    paths = [picture_path(images.folder, each) for each in (*images.pictures.flat, *images.masks.flat)]
    assert all(path.is_relative_to(moved) and path.exists() for path in paths)
    deleting.of_run(run.id).carry_out()
    assert not any(path.exists() for path in paths)
