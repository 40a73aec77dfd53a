import numpy as np
import pytest

from engine.evaluation.comparison import compare, shared_cases
from engine.evaluation.metrics import summarise
from engine.evaluation.predictions import HeldOut
from engine.reporting import analyses, comparison, evidence
from engine.reporting.figures.performance import roc
from engine.reporting.figures.vector import _redraw
from engine.reporting.sections import Figure
from engine.training.trials import Score


def predictions(signal, classes=2, count=90):
    labels, ids = np.arange(count) % classes, np.arange(count).astype(str)
    weights = np.exp(
        np.random.default_rng(0).normal(size=(count, classes)) + signal * np.eye(classes)[labels]
    )
    return HeldOut(
        case_ids=ids,
        patient_ids=ids,
        classes=tuple("abc"[:classes]),
        labels=labels,
        scores=weights / weights.sum(axis=1, keepdims=True),
        predicted=weights.argmax(axis=1),
        folds=np.arange(count) * 3 // count + 1,
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_vector_figures_hold_the_points_of_the_pages(classes):
    models = {
        "good": predictions(2, classes),
        "fair": predictions(1, classes),
        "poor": predictions(0, classes),
    }
    summaries, same = {name: summarise(each) for name, each in models.items()}, dict.fromkeys(models, 1)
    blocks = [
        *evidence.performance(models, summaries),
        *evidence.usefulness(models),
        *evidence.folds(models["good"]),
        *comparison.ranking(models, summaries, same, same),
        *comparison.differences(compare(shared_cases(models)), "good"),
        *analyses.optimism({"nested": models["fair"], "published": models["good"]}),
        *analyses.permutation(0.7, [Score(10, 90, 0.5, 0.5)]),
        *analyses.learning_curve([Score(3, 9), Score(5, 45, 0.6, 0.6), Score(10, 90, 0.7, 0.7)]),
    ]
    figures = [block.drawn for block in blocks if isinstance(block, Figure)]
    assert len(figures) == {2: 11, 3: 6}[classes]
    for drawn in figures:
        lines = [line.get_xydata().tolist() for line in _redraw(drawn, "").axes[0].lines]
        assert all(np.c_[each.x, each.y].tolist() in lines for each in drawn.data if each.type == "scatter")


def test_every_curve_of_a_comparison_has_its_operating_point_in_its_colour():
    models = {"good": predictions(2), "poor": predictions(0)}
    traces = roc(models).data
    points = {each.marker.color: (*each.x, *each.y) for each in traces if each.mode == "markers"}
    for curve, each in zip(traces[1:3], models.values(), strict=True):
        assert points[curve.line.color] == (each.predicted[::2].mean(), each.predicted[1::2].mean())


def test_the_table_by_fold_names_its_centres_and_averages_them():
    held_out = predictions(1)
    [table] = evidence.folds(held_out, ["Basel", "Cluj", "Delft"], "Centre")
    correct = (held_out.predicted == held_out.labels).reshape(3, -1).mean(axis=1)
    assert table.rows["Centre"].to_list() == ["Basel", "Cluj", "Delft", "Mean ± SD"]
    assert table.rows["Accuracy"][-1] == f"{100 * correct.mean():.1f} ± {correct.std(ddof=1):.1%}"


def test_only_clear_differences_are_claimed():
    models = {"good": predictions(3), "twin": predictions(3), "poor": predictions(0)}
    shared = shared_cases(models)
    assert "clearly higher than that of poor (" in comparison.verdict(list(models), compare(shared), None)
    assert "clearly lower than that of good; twin" in comparison.verdict([], compare(shared, "poor"), "poor")


@pytest.mark.parametrize(
    ("auc", "verdict"), [(0.7, "Better than chance: 0 of 19"), (0.58, "Not shown to be")]
)
def test_chance_is_beaten_only_by_the_permutation_test(auc, verdict):
    shuffles = [Score(10, 90, value, 0.5) for value in np.linspace(0.4, 0.58, 19)]
    assert analyses.permutation(auc, shuffles)[0].startswith(verdict)


def test_few_events_are_warned_of():
    assert [len(evidence.few_events(predictions(0), count)) for count in (0, 4, 5)] == [0, 0, 1]
