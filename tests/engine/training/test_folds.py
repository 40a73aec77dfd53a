import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.cases import Cases
from engine.errors import InputError
from engine.evaluation.log_odds import sigmoid
from engine.training.decision import Decision
from engine.training.folds import member_splits, outer_folds, single_split


def cases(seed, patients=60):
    random = np.random.default_rng(seed)
    ids = np.repeat(np.arange(patients), random.integers(1, 4, patients)).astype(str)
    labels = (random.random(len(ids)) < 0.4).astype(int)
    return Cases(
        case_ids=np.arange(len(ids)).astype(str), patient_ids=ids, labels=labels, classes=("no", "yes")
    )


@given(st.integers(0, 1000), st.integers(2, 10))
def test_folds_keep_patients_whole_and_are_even(seed, count):
    given_cases = cases(seed)
    folds = outer_folds(given_cases, count, seed)
    assert len(set(zip(given_cases.patient_ids, folds, strict=True))) == 60
    patients = [len(set(given_cases.patient_ids[folds == fold])) for fold in range(1, count + 1)]
    assert np.ptp(patients) <= 1
    assert np.ptp(np.bincount(folds, given_cases.labels)[1:]) <= 5


@given(st.integers(0, 1000))
def test_a_single_split_tests_15_per_cent_of_the_patients_whole_and_of_each_class(seed):
    given_cases = cases(seed, patients=100)
    numbers = given_cases.patient_ids.astype(int)
    tested = single_split(
        given_cases.replace(labels=np.digitize(numbers, [20, 60]), classes=tuple("abc")), seed
    )
    assert not set(numbers[tested]) & set(numbers[~tested])
    assert np.histogram(np.unique(numbers[tested]), [0, 20, 60, 100])[0].tolist() == [3, 6, 6]


def test_a_single_split_with_a_class_missing_from_its_test_is_refused():
    few = cases(0, patients=8)
    with pytest.raises(InputError, match="has 0 to test on"):
        single_split(few.replace(labels=few.patient_ids.astype(int) % 2), 0)


def test_each_round_of_members_leaves_every_patient_out_once():
    left_out = member_splits(cases(0), 10, np.random.default_rng(0))
    assert (left_out[:5].sum(axis=0) == 1).all()
    assert (left_out[5:].sum(axis=0) == 1).all()
    assert (left_out[:5] != left_out[5:]).any()


def test_calibration_recovers_a_known_slope_and_never_reverses():
    random = np.random.default_rng(0)
    log_odds = random.normal(size=20_000)
    labels = (random.random(len(log_odds)) < sigmoid(2 * log_odds - 1)).astype(int)
    decision = Decision.fit(sigmoid(log_odds), labels)
    np.testing.assert_allclose([decision.slope, decision.intercept], [2, -1], atol=0.07)
    assert Decision.fit(sigmoid(-log_odds[:80]), labels[:80]).slope > 0
