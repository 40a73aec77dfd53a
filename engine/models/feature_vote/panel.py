"""From the features' answers to votes (the paper's M1, M2 and M3), and from votes to a share."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np

from engine.evaluation.log_odds import logit
from engine.evaluation.roc import closest_cutoff
from engine.models.feature_vote.ranking import Ranked
from engine.values import Value

Method = Literal["M1", "M2", "M3"]
Pooling = Literal[Method, "probabilities"]
Voting = Literal["simple", "weighted"]

MAJORITY = 0.5 + 1e-9
"""More than half: a tie is negative, however its weights were rounded."""
ABSTAINS = 0.5
"""The vote of a feature with no value, which leaves the majority to the others."""
HIGHEST_ACCURACY = 0.99
"""Keeps the weight of a feature that was never wrong finite."""


class Panel(Value):
    """The top features' accuracies and cut-offs, the best first.

    Methods take `answers` shaped (features, 2, cases) for the first features, and those features vote.
    """

    accuracies: tuple[float, ...]
    probability_cutoffs: tuple[float, ...]
    crisp_cutoffs: tuple[float, ...]

    @classmethod
    def fit(cls, features: Sequence[Ranked], answers: np.ndarray, labels: np.ndarray) -> Self:
        """`answers` come from learners that did not train on the case."""
        return cls(
            accuracies=tuple(feature.accuracy for feature in features),
            probability_cutoffs=tuple(_cutoff(own, labels) for own in answers[:, 0]),
            crisp_cutoffs=tuple(_cutoff(own, labels) for own in answers[:, 1]),
        )

    def cutoffs(self, count: int, method: Method) -> np.ndarray:
        own = np.array((self.crisp_cutoffs if method == "M3" else self.probability_cutoffs)[:count])
        return np.full(len(own), own.mean()) if method == "M1" else own

    def weights(self, count: int, voting: Voting) -> np.ndarray:
        """Equation 6 of the paper, never negative, summing to one. Equal if no feature beats chance."""
        weights = logit(np.clip(self.accuracies[:count], 0.5, HIGHEST_ACCURACY))
        if voting == "simple" or weights.sum() < 1e-9:
            weights = np.ones(len(weights))
        return weights / weights.sum()

    def votes(self, answers: np.ndarray, method: Method) -> np.ndarray:
        """1, 0 or `ABSTAINS`, shaped (features, cases)."""
        return cast(answers, self.cutoffs(len(answers), method)[:, None], method)

    def share(self, answers: np.ndarray, method: Pooling, voting: Voting) -> np.ndarray:
        """The share of the vote for the positive class, or the mean of the probabilities."""
        probabilities = np.nan_to_num(answers[:, 0], nan=ABSTAINS)
        said = probabilities if method == "probabilities" else self.votes(answers, method)
        return np.round(self.weights(len(answers), voting) @ said, 12)


def cast(answers: np.ndarray, cutoff: np.ndarray | float, method: Method) -> np.ndarray:
    """The votes for answers shaped (..., 2, cases)."""
    output = answers[..., int(method == "M3"), :]
    return np.where(np.isnan(output), ABSTAINS, output >= cutoff)


def _cutoff(output: np.ndarray, labels: np.ndarray) -> float:
    """Closest to (0, 1) on the ROC curve; a majority where the cases give no curve."""
    known = ~np.isnan(output)
    if len(set(labels[known])) < 2 or np.ptp(output[known]) == 0:
        return MAJORITY
    return closest_cutoff(labels[known], output[known])
