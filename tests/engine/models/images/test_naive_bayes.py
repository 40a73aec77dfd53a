from typing import get_args

import numpy as np
import pytest
from sklearn.feature_selection import RFE
from sklearn.linear_model import ElasticNet
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale

from engine.evaluation.log_odds import sigmoid
from engine.models.images import selection

RANDOM = np.random.default_rng(0)
LABELS = np.arange(200) % 2
FEATURES = RANDOM.normal(size=(200, 20)) + 3 * LABELS[:, None] * np.isin(np.arange(20), [4, 11])


def test_naive_bayes_agrees_with_scikit_learn():
    ours = selection.NaiveBayes.fit(FEATURES[3:], LABELS[3:], np.eye(20)[:, :6])
    theirs = GaussianNB(var_smoothing=selection.VARIANCE_SMOOTHING).fit(FEATURES[3:, :6], LABELS[3:])
    np.testing.assert_allclose(sigmoid(ours.log_odds(FEATURES)), theirs.predict_proba(FEATURES[:, :6])[:, 1])


def test_elimination_agrees_with_scikit_learn():
    choice = selection.Choice(selector="elastic-net", alpha=0.001, l1_ratio=0.5)
    ours = selection.directions(choice, FEATURES, LABELS, 0).argmax(axis=0)
    theirs = RFE(ElasticNet(0.001), n_features_to_select=1, step=0.05).fit(scale(FEATURES), LABELS).ranking_
    assert ours[:8].tolist() == theirs.argsort()[:8].tolist()


@pytest.mark.parametrize("selector", get_args(selection.Selector))
def test_each_selector_finds_the_signal_beside_a_dead_feature(selector):
    features = FEATURES * (np.arange(20) > 0)
    tried = list(selection.candidates((selector,), 1))
    choice, inner = selection.search(
        tried, features[None], LABELS, np.arange(200)[None] < 60, 0, lambda: None
    )
    assert np.mean(inner[:60].argmax(axis=1) == LABELS[:60]) > 0.9
    assert np.isnan(inner[60:]).all()
    first = selection.fit_choice(choice, features, LABELS, 0).projection[:, 0]
    assert np.abs(first).argmax() in (4, 11)
