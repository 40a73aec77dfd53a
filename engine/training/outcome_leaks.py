"""Variables that all but determine the outcome, such as the three vessels' stenoses for "has CAD".

Ranking single variables cannot find them: an honest symptom may outrank each part of a leak. So this searches
for a rule, up to three splits whose cells tell one class from the rest almost without error.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.cases import UNLABELLED, Variable

BALANCED_ACCURACY = 0.98
MOST_SPLITS = 3
CHANCE = 0.05
"""How likely a split may be to add as much by luck, counting all the splits that were tried."""
GIVES_AWAY = "all but determines"
"""Begins the note of a variable that was found."""

MOST_CASES = 500
"""Of a class, and of the rest; larger tables are subsampled."""
MOST_LEVELS = 20
SHORTLIST = 60
"""The orderings, best alone, that are tried in combinations."""
STARTS = 5


class _Split(NamedTuple):
    ordering: int
    rank: int


def find_leaks(variables: Sequence[Variable], labels: np.ndarray) -> list[str]:
    """Names of leaking variables, in the given order. Those that remain hold no further leak."""
    random = np.random.default_rng(0)
    labelled = labels != UNLABELLED
    classes = np.unique(labels[labelled])
    leaks: set[str] = set()
    for label in classes[1:] if len(classes) <= 2 else classes:
        sides = (np.flatnonzero(labelled & ((labels == label) == side)) for side in (True, False))
        rows = np.concatenate([random.permutation(side)[:MOST_CASES] for side in sides])
        sample = [variable.replace(values=variable.values[rows]) for variable in variables]
        while remaining := [variable for variable in sample if variable.name not in leaks]:
            found = _Search(remaining, labels[rows] == label).leaks()
            if not found:
                break
            leaks |= found
    return [variable.name for variable in variables if variable.name in leaks]


def _orderings(variable: Variable, positive: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """Ways to rank the cases for a split, each with the logarithm of the number of splits it chooses from."""
    if variable.kind == "number":
        # Missing values rank last, and in a second ordering first, so they can join either side.
        signs = (1, -1) if variable.missing.any() else (1,)
        ranked = [np.unique(sign * variable.values, return_inverse=True)[1] for sign in signs]
        return [(ranks, np.log(len(signs) * max(ranks.max(), 1))) for ranks in ranked]
    _, level, counts = np.unique(variable.values, return_inverse=True, return_counts=True)
    # Rare levels are pooled: an id tells the outcome of each case, and nothing of any other.
    common = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    is_common = np.isin(level, common[counts[common] > 1])
    _, pooled = np.unique(np.where(is_common, level, -1), return_inverse=True)
    shares = np.bincount(pooled, positive) / np.bincount(pooled)
    return [(np.unique(shares, return_inverse=True)[1][pooled], max(len(shares) - 2, 0) * np.log(2))]


class _Search:
    """Rules for one class against the rest, built greedily by minimum description length.

    A rule's `disorder` is the logarithm of the number of ways to arrange the labels within its cells. A
    split's fall in disorder is minus the logarithm of its probability under Fisher's exact test, and its
    `cost` is the logarithm of the number of splits it was picked from.
    """

    def __init__(self, variables: Sequence[Variable], positive: np.ndarray) -> None:
        found = [(variable, *each) for variable in variables for each in _orderings(variable, positive)]
        self.variables = [variable for variable, _, _ in found]
        self.ranks = np.stack([ranks for _, ranks, _ in found])
        self.costs = np.array([cost for _, _, cost in found]) + np.log(len(variables))
        self.positive = positive
        self.log_factorials = np.r_[0, np.log(np.arange(1, len(positive) + 1)).cumsum()]

    def leaks(self) -> set[str]:
        """The variables of the shortest leaking rule, and any that can stand in for one of them."""
        alone = self.next_splits([], np.arange(len(self.ranks)))
        shortlist = np.array([split.ordering for split in alone[:SHORTLIST]])
        rules = [[split] for split in alone[:SHORTLIST]]
        for size in range(1, MOST_SPLITS + 1):
            if size > 1:
                rules = [self.extend(rule, shortlist) for rule in rules[:STARTS]]
            for rule in filter(self.is_leak, rules):
                splits = [
                    split
                    for others in _without_each(rule)
                    for split in self.next_splits(others, shortlist)
                    if self.is_leak([*others, split])
                ]
                return {self.variables[split.ordering].name for split in rule + splits}
        return set()

    def extend(self, rule: list[_Split], among: np.ndarray) -> list[_Split]:
        """Add the best split, then choose each again given the others, which undoes a greedy start."""
        rule = [*rule, self.next_splits(rule, among)[0]]
        for _ in range(len(rule)):
            rule = [*rule[1:], self.next_splits(rule[1:], among)[0]]
        return rule

    def next_splits(self, rule: list[_Split], among: np.ndarray) -> list[_Split]:
        """Each of these orderings' best split to add to the rule, the best first."""
        ranks = self.ranks[among]
        shape = (2, 2 ** len(rule), len(among), ranks.max() + 1)
        places = (self.positive.astype(int), self.cells(rule), np.arange(len(among))[:, None], ranks)
        counts = np.bincount(np.ravel_multi_index(places, shape).ravel(), minlength=np.prod(shape))
        below = counts.reshape(shape).cumsum(axis=-1)
        disorder = self.disorder(below) + self.disorder(below[..., -1:] - below)
        order = np.argsort(disorder.min(axis=1) + self.costs[among], kind="stable")
        return [_Split(among[index], disorder[index].argmin()) for index in order]

    def is_leak(self, rule: list[_Split]) -> bool:
        """Accurate, and with no split that luck explains: a small or lopsided table is easy to fit."""
        recorded = ~np.any([self.variables[split.ordering].missing for split in rule], axis=0)
        counts = self.counts(rule)
        accuracy = _balanced_accuracy(counts)
        if min(recorded[self.positive].mean(), recorded[~self.positive].mean()) >= 0.5:
            accuracy = max(accuracy, _balanced_accuracy(self.counts(rule, recorded)))
        return accuracy >= BALANCED_ACCURACY and all(
            self.disorder(self.counts(others)) - self.disorder(counts)
            > self.costs[split.ordering] - np.log(CHANCE)
            for split, others in zip(rule, _without_each(rule), strict=True)
        )

    def cells(self, rule: list[_Split]) -> np.ndarray:
        cells = np.zeros(len(self.positive), dtype=int)
        for split in rule:
            cells = 2 * cells + (self.ranks[split.ordering] > split.rank)
        return cells

    def counts(self, rule: list[_Split], among: np.ndarray | bool = True) -> np.ndarray:
        """Negative and positive cases in each cell, shaped (2, cells)."""
        cells, sides = self.cells(rule), (~self.positive & among, self.positive & among)
        return np.stack([np.bincount(cells[side], minlength=2 ** len(rule)) for side in sides])

    def disorder(self, counts: np.ndarray) -> np.ndarray:
        log_factorials = self.log_factorials
        return (log_factorials[counts.sum(axis=0)] - log_factorials[counts].sum(axis=0)).sum(axis=0)


def _without_each(rule: list[_Split]) -> list[list[_Split]]:
    return [rule[:index] + rule[index + 1 :] for index in range(len(rule))]


def _balanced_accuracy(counts: np.ndarray) -> float:
    """When each cell is given to the class that has the greater share of its cases there."""
    return float((counts / counts.sum(axis=1, keepdims=True)).max(axis=0).sum() / 2)
