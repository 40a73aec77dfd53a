import numpy as np
import pytest

from engine.cases import UNLABELLED, Variable
from engine.training.outcome_leaks import find_leaks
from scripts.benchmarks.public_tables import breast_cancer, uci_heart, z_alizadeh_sani

A, B, C, NOISE, *OTHERS = np.random.default_rng(0).normal(size=(12, 300))
SICK = A > 0.3
ANY = (A > 0.7) | (B > 0.7) | (C > 0.7)


def leaks(labels, **columns):
    columns |= {f"other{index}": values[: len(labels)] for index, values in enumerate(OTHERS)}
    return find_leaks([variable(*column) for column in columns.items()], labels.astype(int))


def variable(name, values):
    if values.dtype.kind == "U":
        return Variable(name=name, kind="category", values=values)
    return Variable(name=name, kind="number", values=values.astype(float))


@pytest.mark.parametrize(
    ("labels", "columns"),
    [
        pytest.param(SICK, {"a": A}, id="threshold"),
        pytest.param(SICK, {"a": A, "copy": np.where(SICK, "yes", "no"), "minus": -A}, id="copies"),
        pytest.param(SICK, {"slips": SICK ^ (np.arange(300) < 3)}, id="three typing errors"),
        pytest.param(SICK, {"stent_mm": np.where(SICK, B, np.nan)}, id="recorded only when sick"),
        pytest.param(SICK, {"a": np.where(B > 0.7, np.nan, A)}, id="sometimes missing"),
        pytest.param(SICK, {"code": (np.arange(300) % 4 * 2 + SICK).astype(str)}, id="levels"),
        pytest.param(SICK, {"note": np.where(SICK, B.astype(str), "normal")}, id="free text"),
        pytest.param(ANY, {"a": A, "b": B, "c": C}, id="any of three"),
        pytest.param(ANY, {"a": A, "b": B, "c": C, "a_flag": A > 0.7}, id="a stand-in"),
        pytest.param(np.sum([A > 0, B > 0, C > 0], axis=0) > 1, {"a": A, "b": B, "c": C}, id="two of three"),
        pytest.param(ANY, {"a": A, "b": B, "c": C, "copy": ANY}, id="one behind another"),
        pytest.param(np.digitize(A, [-0.5, 0.5]), {"a": A}, id="three classes"),
        pytest.param(np.where(SICK, 0, 1 + (B > 0)), {"a": A}, id="one class of three"),
        pytest.param(np.where(B > 0, UNLABELLED, SICK), {"a": A}, id="unlabelled cases"),
    ],
)
def test_a_leak_is_named_and_nothing_else(labels, columns):
    assert leaks(labels, **columns) == list(columns)


def test_a_strong_honest_variable_is_no_leak():
    assert leaks(SICK, marker=A + 0.3 * NOISE, symptom=A + NOISE > 0) == []


def test_a_rare_class_is_kept_when_a_large_table_is_subsampled():
    values = np.random.default_rng(0).normal(size=(2, 50_000))
    labels = (values[1] > 3).astype(int)
    assert find_leaks([variable("noise", values[0]), variable("leak", values[1])], labels) == ["leak"]


def test_nothing_to_search_is_no_leak():
    assert leaks(np.ones(300), a=A) == leaks(np.full(300, UNLABELLED), a=A) == []
    assert find_leaks([], SICK.astype(int)) == []
    assert leaks(SICK, empty=np.full(300, np.nan), blank=np.full(300, "")) == []


@pytest.mark.parametrize(("cases", "positives"), [(6, 3), (12, 6), (20, 10), (30, 2), (60, 5), (100, 1)])
def test_noise_and_ids_do_not_leak_in_small_or_lopsided_tables(cases, positives):
    random = np.random.default_rng(cases)
    for _ in range(15):
        columns = [
            *random.normal(size=(10, cases)),
            *(random.random((10, cases)) < random.uniform(0.02, 0.5, (10, 1))),
            *(random.integers(levels, size=cases).astype(str) for levels in (3, 8, 20, 50, 10**6)),
            np.arange(cases),
        ]
        labels = (random.permutation(cases) < positives).astype(int)
        assert find_leaks([variable(str(index), each) for index, each in enumerate(columns)], labels) == []


def test_real_tables(data):
    whole = z_alizadeh_sani(data, ignore=())
    assert find_leaks(whole.variables, whole.labels) == ["LAD", "LCX", "RCA"]
    for honest in (z_alizadeh_sani(data), uci_heart(data), uci_heart(data, ("cleveland",)), breast_cancer()):
        assert find_leaks(honest.variables, honest.labels) == []
