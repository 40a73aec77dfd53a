import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from engine.cases import Variable
from engine.models.base import Explanation
from engine.reporting import reliance
from engine.reporting.importance import importances
from engine.workflows import inspecting
from engine.workflows.results import load_results
from engine.workflows.training import current_run


def results(coronet, *arguments):
    return load_results(current_run(json.loads(coronet("train", "--json", *arguments).out)["run"]))


def test_importance_has_the_size_and_direction_of_a_known_model():
    x = np.linspace(-1, 1, 21)
    colour = np.where(x > 0, "red", "blue")
    variables = [
        Variable(name="x", kind="number", values=x),
        Variable(name="colour", kind="category", values=colour),
    ]
    explained = [
        Explanation(method="shapley", output=0, variables={"x": -value, "colour": 2.0 * (value <= 0)})
        for value in x
    ]
    found = importances(variables, explained)
    assert [(each.variable.name, each.raised_by) for each in found] == [("colour", "blue"), ("x", "lower")]
    assert found[1].size == pytest.approx(np.abs(x).mean())


def test_the_feature_votes_own_variant_is_its_run_and_its_report_is_drawn(coronet, demo, tmp_path):
    vote = results(
        coronet,
        "--dataset",
        "demo",
        "--task",
        "ffr",
        "--model",
        "feature-vote",
        "--set",
        "seeds=1",
        "--set",
        "folds=3",
    )
    study = inspecting.feature_study(vote)
    np.testing.assert_array_equal(study.variants[5, "M3", "weighted"].predicted, vote.held_out.predicted)
    [row] = reliance.variants(study, 5)[-1].rows.filter(Features=5, Method="M3, weighted").to_dicts()
    assert row["Accuracy"].startswith(f"{np.mean(vote.held_out.predicted == vote.held_out.labels):.1%}")
    lesions = coronet("export", "lesions", "--dataset", "demo").table()
    changed = ((lesions["ffr"] <= 0.8) != (lesions["measured_ffr"] <= 0.8)).sum()
    assert inspecting.drift_corrections(vote)["changed"].sum() == changed
    coronet("report", vote.run.id, "--out", tmp_path / "report")
    assert "Minimum radius" in next((tmp_path / "report").glob("figures/*ranking*.svg")).read_text(
        encoding="utf-8"
    )


def test_the_simulators_imaging_variables_are_found_to_matter(coronet, demo):
    found = inspecting.variable_importance(
        results(coronet, "--dataset", "demo-cad", "--task", "cad", "--model", "logistic").run
    )
    assert [each.variable.group for each in found[:5]].count("imaging") >= 3


def test_across_centres_the_auc_within_them_leads_and_is_what_is_tested(coronet, write):
    random, sites = np.random.default_rng(0), np.repeat([0.2, 0.3, 0.7, 0.9], 60)
    labels = (random.random(len(sites)) < sites).astype(int)
    marker = random.normal(0.6 * labels - 2 * sites)
    rows = "".join(
        f"site {site},{value:.3f},{label}\n" for site, value, label in zip(sites, marker, labels, strict=True)
    )
    coronet("import", write("sites.csv", f"site,marker,cad\n{rows}"), "--dataset", "d")
    found = results(
        coronet, "--dataset", "d", "--task", "cad", "--model", "logistic", "--set", "folds_by=site"
    )
    held_out, within = found.held_out, found.summary["auc_within"]
    expected = np.mean(
        [roc_auc_score(labels[sites == site], held_out.score[sites == site]) for site in set(sites)]
    )
    assert within.low < found.tested_auc == pytest.approx(expected)
    assert found.run.summary["variables"] == ["marker"]
    assert "within centres" in coronet("show", found.run.id).out
