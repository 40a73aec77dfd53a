"""A fitted base learner as a step function of its feature, which is all that is saved of it."""

import zlib
from typing import Self

import numpy as np

from engine.cases import Variable
from engine.models.feature_vote.learners import Lesson
from engine.models.tabular.encoding import Category, Number
from engine.values import Value

FEWEST_STEPS = 50
"""Across a feature's range. A step is a power of ten wide, so there are up to ten times as many."""
UNKNOWN = -1


class Steps(Value):
    """How a feature's values fall into steps: round numbers for a number, one step a level for a category.

    Attributes:
        points: Where the learner is asked for each step's answer.
        thresholds: For a number, where each step but the first begins. The outer steps have no end.
        levels: For a category, from the lowest share of positives to the highest; None for a number.
    """

    name: str
    unit: str
    points: np.ndarray
    thresholds: np.ndarray
    levels: tuple[str, ...] | None = None

    @classmethod
    def fit(cls, feature: Variable, labels: np.ndarray, among: np.ndarray | bool = True) -> Self:
        known = ~feature.missing & among
        values = feature.values[known]
        levels, points, thresholds = None, np.zeros(1), np.empty(0)
        if feature.kind == "category":
            category = Category.fit(feature.name, values, marks_missing=False)
            common = {category.mode, *category.levels} if category else set()
            levels = tuple(sorted(common, key=lambda level: (labels[known][values == level].mean(), level)))
            points = np.arange(max(len(levels), 1), dtype=float)
        elif len(values) and not np.allclose(values, values[0], rtol=1e-8, atol=0):
            number = Number.fit(feature.name, values, marks_missing=False)
            assert number is not None
            decimals = -int(np.floor(np.log10((number.high - number.low) / FEWEST_STEPS)))
            step = 10.0**-decimals
            multiples = np.arange(np.floor(number.low / step), np.ceil(number.high / step) + 1)
            points = np.round(multiples * step, decimals)
            thresholds = np.round((multiples[1:] - 0.5) * step, decimals + 1)
        return cls(name=feature.name, unit=feature.unit, points=points, thresholds=thresholds, levels=levels)

    def numbers(self, feature: Variable) -> np.ndarray:
        """The feature as the learners see it: NaN where it is missing, or a rare or unseen level."""
        feature.check_kind("number" if self.levels is None else "category")
        numbers = np.full(len(feature.values), np.nan)
        if feature.missing.all():
            return numbers
        if self.levels is None:
            return feature.values
        for code, level in enumerate(self.levels):
            numbers[feature.values == level] = code
        return numbers

    def locate(self, feature: Variable) -> np.ndarray:
        """Each case's step, or `UNKNOWN`."""
        numbers = self.numbers(feature)
        step = np.searchsorted(self.thresholds, numbers, side="right") if self.levels is None else numbers
        return np.where(np.isnan(numbers), UNKNOWN, step).astype(int)

    def lesson(
        self,
        feature: Variable,
        labels: np.ndarray,
        seeds: int,
        seed: int,
        among: np.ndarray | bool = True,
        asked: np.ndarray | slice = slice(None),
    ) -> Lesson:
        """For learning from the cases `among`, and answering for the steps `asked`."""
        numbers = self.numbers(feature)
        known = ~np.isnan(numbers) & among & (len(self.points) > 1)
        own_seed = [seed, zlib.crc32(self.name.encode())]
        return Lesson(numbers[known], labels[known], self.points[asked], seeds, own_seed)


def over_seeds(probability: np.ndarray) -> np.ndarray:
    """The paper's two outputs, shaped (2, points): the mean probability, and the mean crisp label."""
    return np.stack([probability.mean(axis=0), (probability > 0.5).mean(axis=0)])


class Curve(Value):
    """`outputs` holds `over_seeds` for each step."""

    steps: Steps
    outputs: np.ndarray

    @classmethod
    def fit(cls, feature: Variable, labels: np.ndarray, learner: str, seeds: int, seed: int) -> Self:
        steps = Steps.fit(feature, labels)
        lesson = steps.lesson(feature, labels, seeds, seed)
        return cls(steps=steps, outputs=over_seeds(lesson.probability(learner)))

    def answer(self, feature: Variable) -> np.ndarray:
        """Both outputs for each case, NaN where the value is unknown."""
        step = self.steps.locate(feature)
        return np.where(step == UNKNOWN, np.nan, self.outputs[:, step])
