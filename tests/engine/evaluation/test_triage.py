import numpy as np
import pytest

from engine.evaluation.log_odds import sigmoid
from engine.evaluation.predictions import HeldOut
from engine.evaluation.triage import MEASURE, Targets, triage, triage_performance
from engine.training.decision import Decision


def draw(random, count):
    labels = np.arange(count) % 2
    return sigmoid(random.normal(1.5 * labels - 0.75)), labels


def scored(decision, raw, labels):
    score, ids = decision.calibrate(raw), np.arange(len(labels)).astype(str)
    return HeldOut(
        case_ids=ids,
        patient_ids=ids,
        classes=("no", "yes"),
        labels=labels,
        scores=np.column_stack([1 - score, score]),
        predicted=(score >= decision.cutoff).astype(int),
        assurance=decision.assurance(score),
    )


@pytest.mark.parametrize("targets", [Targets(), Targets(0.85, 0.9)])
def test_bands_from_small_cohorts_keep_their_targets_on_new_cases(targets):
    random = np.random.default_rng(0)
    found = [
        triage_performance(scored(Decision.fit(*draw(random, 78)), *draw(random, 500)), targets)
        for _ in range(150)
    ]
    missed, overcalled = (np.mean([each[name].value for each in found]) for name in ("missed", "overcalled"))
    assert missed == pytest.approx(1 - targets.sensitivity, abs=0.012)
    assert overcalled == pytest.approx(1 - targets.specificity, abs=0.012)


def test_too_few_training_cases_save_no_wire():
    random = np.random.default_rng(0)
    assert set(triage(scored(Decision.fit(*draw(random, 36)), *draw(random, 200)), Targets())) == {MEASURE}
