import numpy as np
import pytest

from engine.evaluation.predictions import HeldOut
from engine.reporting import training
from engine.reporting.figures.training import epoch_curves
from engine.reporting.figures.vector import vector_files
from engine.reporting.image_studies import thickness_changes

HELD_OUT = HeldOut(
    case_ids=np.array(list("abcd")),
    patient_ids=np.array(list("abcd")),
    classes=("well", "ill"),
    labels=np.array([0, 1, 0, 1]),
    scores=np.array([[0.8, 0.2], [0.2, 0.8], [0.5, 0.5], [0.5, 0.5]]),
    predicted=np.array([0, 1, 1, 1]),
    folds=np.array([1, 1, 2, 2]),
)
FITS = {
    1: {"loss": [0.9, 0.5], "inner_loss": [0.3, 0.6], "inner_accuracy": [0.7, 0.9]},
    2: {"loss": [0.7, 0.1], "inner_loss": [0.8, 0.5], "inner_accuracy": [0.4, 0.5]},
}


def test_validation_is_read_at_the_epoch_of_least_loss():
    [table] = training.by_fold(HELD_OUT, FITS)
    assert table.rows.rows() == [
        ("1", "70.0%", "0.300", "100.0%", "0.223", "1.000"),
        ("2", "50.0%", "0.500", "50.0%", "0.693", "0.500"),
        ("Mean ± SD", "60.0 ± 14.1%", "0.400 ± 0.141", "75.0 ± 35.4%", "0.458 ± 0.332", "0.750 ± 0.354"),
    ]


def test_a_run_that_kept_only_losses_leaves_the_rest_out():
    fits = {fold: {name: own[name] for name in ("loss", "inner_loss")} for fold, own in FITS.items()}
    assert [each.title for each in training.curves(list(fits.values()), {}, "accuracy")] == ["Loss by epoch"]
    assert "Validation accuracy" not in training.by_fold(HELD_OUT, fits)[0].rows.columns
    assert training.searched([], nested=True) == []


def test_the_mean_curve_passes_over_a_fold_that_called_nothing_or_is_still_training():
    lines = ([np.nan, np.nan, 0.6], [np.nan, 0.5, 0.8], [0.1])
    drawn = epoch_curves([{"precision": line} for line in lines], "precision")
    np.testing.assert_allclose(drawn.data[-1].y, [np.nan, 0.5, 0.7])


def test_searched_values_are_averaged_over_the_folds_that_tried_them():
    searches = [
        {"image_size": {"32": {"accuracy": 0.6}, "48": {"accuracy": 0.9}}},
        {"image_size": {"32": {"accuracy": 0.8}}},
    ]
    *_, table, figure = training.searched(searches, nested=True)
    assert table.rows.rows() == [("32", "70.0 ± 14.1%", 2), ("48", "90.0%", 1)]
    assert figure.drawn.data[0].y == pytest.approx((0.7, 0.9))
    assert all("optimistic" in each.title for each in training.searched(searches[:1], nested=False)[2:])


def test_a_model_without_validation_has_no_such_bar_in_a_report():
    found = {"network": {"validation_loss": 0.4, "auc": 0.9}, "trees": {"auc": 0.7}}
    table, figure = training.models(found, ["8 s", "1 s"])
    assert table.rows["Validation loss"].to_list() == ["0.400", ""]
    assert b"Validation loss" in vector_files(figure.drawn)["svg"]


def test_the_bars_up_to_the_threshold_hold_exactly_the_responsive_scans():
    percent = np.r_[np.random.default_rng(0).normal(-8, 20, 200), -15, -15]
    bars = thickness_changes(4 * percent, percent, -15)[1].drawn.data[0]
    assert (bars.y.sum(), bars.y[bars.x < -15].sum()) == (202, np.sum(percent <= -15))
