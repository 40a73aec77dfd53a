import numpy as np
import pytest

from engine.evaluation.groupings import ffr_zones, thirds
from engine.evaluation.subgroups import subgroups


def test_order_counts_and_missing(held):
    held_out = held([1, 1, 0, 0, 1], [0.9, 0.1, 0.2, 0.3, 0.8], patients=[1, 1, 2, 3, 4])
    found = subgroups(held_out, np.array(["RCA", "RCA", "", "LAD", "LCx"]), order=["RCA", "LM"])
    counts = [(group.name, group.cases, group.patients, group.positives) for group in found]
    assert counts == [("RCA", 2, 1, 2), ("LAD", 1, 1, 0), ("LCx", 1, 1, 1), ("missing", 1, 1, 0)]
    assert found[0].metrics["sensitivity"].value == 0.5
    assert found[0].metrics["specificity"] is None


def test_thirds_count_a_patient_once():
    ages = np.r_[np.arange(50.0, 75), [74] * 30, np.nan]
    groups, order = thirds(ages, ages.astype(str))
    assert order == ["< 58", "58 to 66", "> 66"]
    assert groups[[7, 8, 16, 17, -1]].tolist() == ["< 58", "58 to 66", "58 to 66", "> 66", ""]
    assert thirds(ages)[1] == ["< 68", "68 to 74"]


@pytest.mark.parametrize("scale", [1e-5, 1, 1e6])
def test_thirds_are_even_and_their_names_are_true(scale):
    values = np.random.default_rng(0).lognormal(size=300) * scale
    groups, order = thirds(values)
    assert [np.sum(groups == name) for name in order] == pytest.approx([100] * 3, abs=8)
    assert ((groups == order[0]) == (values < float(order[0][2:]))).all()


def test_few_values_are_their_own_groups():
    groups, order = thirds(np.array([10, 2, 0.1 + 0.2, 0.3, np.nan]))
    assert (groups.tolist(), order) == (["10", "2", "0.3", "0.3", ""], ["0.3", "2", "10"])
    assert thirds(np.array([np.nan]))[1] == []


def test_a_mostly_constant_number():
    assert thirds(np.r_[np.zeros(50), np.arange(1, 9)])[1] == ["0", "> 0"]


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_the_gray_zone_includes_its_limits(precision):
    groups, order = ffr_zones(np.array([0.74, 0.75 - 1e-16, 0.8 + 0.05, 0.86, np.nan], dtype=precision))
    assert order == ["< 0.75", "0.75 to 0.85", "> 0.85"]
    assert groups.tolist() == [order[0], order[1], order[1], order[2], ""]
