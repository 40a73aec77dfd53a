"""The twelve base learners, each of one feature.

They are scikit-learn's with its default parameters. A ranking fits them 1,500 times, and in one dimension most
have a form that takes a few array operations: on 65 cases, logistic regression was 11 times faster than the
library's, AdaBoost 50 times and a forest 300 times. The tests hold each such form against the library.
A support-vector machine's probability is Platt's (1999) sigmoid, fitted to its decision values on the training cases.
"""

from functools import cached_property

import numpy as np

from engine.evaluation.log_odds import sigmoid

LEARNERS = (
    "svm-linear",
    "svm-polynomial",
    "svm-rbf",
    "svm-sigmoid",
    "logistic",
    "naive-bayes",
    "adaboost",
    "nearest-neighbours",
    "forest-100",
    "forest-50",
    "forest-10",
    "decision-tree",
)
"""Smooth ones first, since an exact tie goes to the earlier."""

NEIGHBOURS = 5
STUMPS = 50
MOST_TREES = 100
FLAT = 1e-6
"""Decision values that spread less than this are rounding errors."""


class Lesson:
    """One feature's training values and labels, and the points at which the learners are asked."""

    def __init__(
        self, values: np.ndarray, labels: np.ndarray, points: np.ndarray, seeds: int, seed: list[int]
    ) -> None:
        l1_norm = np.abs(values).sum() or 1.0
        self.values, self.points, self.labels = values / l1_norm, points / l1_norm, labels
        self.seeds, self.seed = seeds, seed
        self.distinct, self.rank = np.unique(self.values, return_inverse=True)

    def probability(self, learner: str) -> np.ndarray:
        """Of the positive class, shaped (seeds, points). A deterministic learner gives one row."""
        if len(self.distinct) < 2 or np.ptp(self.labels) == 0:
            return np.full((1, len(self.points)), self.labels.mean() if len(self.labels) else 0.5)
        match learner.split("-"):
            case ["forest", trees]:
                return self._bagged_trees[:, : int(trees)].mean(axis=1)
            case ["decision", "tree"]:
                return self.trees(np.arange(len(self.values))[None])
            # These two kernels' decision values are linear in a power of the feature, and Platt's sigmoid
            # refits slope and intercept: the machine itself need not be solved.
            case ["svm", "linear"]:
                curve = self._platt(self.values, self.points)
            case ["svm", "polynomial"]:
                curve = self._platt(self.values**3, self.points**3)
            case ["svm", kernel]:
                curve = self._kernel_machine(kernel)
            case ["logistic"]:
                curve = _logistic(self.values, self.labels, self.points, penalty=1.0)
            case ["naive", "bayes"]:
                curve = self._naive_bayes()
            case ["nearest", "neighbours"]:
                curve = self._neighbours()
            case ["adaboost"]:
                curve = self._adaboost()
            case _:
                raise ValueError(f"There is no base learner {learner!r}.")
        return curve[None]

    def trees(self, samples: np.ndarray) -> np.ndarray:
        """A fully grown tree for each row of case numbers, shaped (trees, points).

        In one dimension it answers with the share of positives at the nearest value in its sample.
        """
        count, width = len(samples), len(self.distinct)
        rows = np.arange(count)[:, None]
        cells = (self.rank[samples] + rows * width).ravel()
        drawn = np.bincount(cells, minlength=count * width).reshape(count, width)
        positives = np.bincount(cells, self.labels[samples].ravel(), count * width).reshape(count, width)
        # Places count from 1, between two infinitely distant ones that stand for "none on this side".
        places = np.arange(1, width + 1)
        ends = np.ones((count, 1), dtype=int)
        before = np.maximum.accumulate(np.hstack([0 * ends, np.where(drawn, places, 0)]), axis=1)
        backwards = np.hstack([np.where(drawn, places, width + 1), (width + 1) * ends])[:, ::-1]
        after = np.minimum.accumulate(backwards, axis=1)[:, ::-1]
        gap = np.searchsorted(self.distinct, self.points)
        left, right = before[:, gap], after[:, gap]
        at = np.r_[-np.inf, self.distinct, np.inf]
        nearest = np.where(self.points <= (at[left] + at[right]) / 2, left, right) - 1
        return positives[rows, nearest] / drawn[rows, nearest]

    @cached_property
    def _bagged_trees(self) -> np.ndarray:
        """Shaped (seeds, trees, points). The smaller forests are the first trees of the largest."""
        size = len(self.values)
        samples = np.random.default_rng(self.seed).integers(size, size=(self.seeds, MOST_TREES, size))
        return np.stack([self.trees(each) for each in samples])

    def _platt(self, seen: np.ndarray, asked: np.ndarray) -> np.ndarray:
        positives, negatives = self.labels.sum(), (1 - self.labels).sum()
        targets = np.where(self.labels == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))
        return _logistic(seen, targets, asked, penalty=0.0)

    def _kernel_machine(self, kernel: str) -> np.ndarray:
        from sklearn.svm import SVC

        machine = SVC(kernel=kernel, random_state=0).fit(self.values[:, None], self.labels)
        decisions = machine.decision_function(np.r_[self.distinct, self.points][:, None])
        seen, asked = decisions[self.rank], decisions[len(self.distinct) :]
        return self._platt(seen, asked) if np.ptp(seen) > FLAT else np.full(len(asked), self.labels.mean())

    def _naive_bayes(self) -> np.ndarray:
        def log_density(own: np.ndarray) -> np.ndarray:
            variance = own.var() + 1e-9 * self.values.var()
            return np.log(len(own) / np.sqrt(variance)) - (self.points - own.mean()) ** 2 / (2 * variance)

        return sigmoid(
            log_density(self.values[self.labels == 1]) - log_density(self.values[self.labels == 0])
        )

    def _neighbours(self) -> np.ndarray:
        """Cases that tie for the last places share them, where scikit-learn would go by the order of rows."""
        count = min(NEIGHBOURS, len(self.values))
        distance = np.abs(self.points[:, None] - self.values)
        reach = np.partition(distance, count - 1, axis=1)[:, count - 1, None]
        tied = np.abs(distance - reach) <= 1e-9 * reach
        inside = (distance < reach) & ~tied
        places_left = count - inside.sum(axis=1)
        return (inside @ self.labels + places_left * (tied @ self.labels) / tied.sum(axis=1)) / count

    def _adaboost(self) -> np.ndarray:
        """SAMME (Zhu et al. 2009) over Gini stumps. Cases alike in value and class keep one weight."""
        weights = np.stack([np.bincount(self.rank, self.labels == label) for label in (0, 1)]).astype(float)
        midpoints = (self.distinct[:-1] + self.distinct[1:]) / 2
        score, total = np.zeros(len(self.points)), 0.0
        for _ in range(STUMPS):
            weights /= weights.sum()
            left = weights[:, :-1].cumsum(axis=1)
            right = weights[:, :0:-1].cumsum(axis=1)[:, ::-1]
            impurity = left[0] * left[1] / (left[0] + left[1]) + right[0] * right[1] / (right[0] + right[1])
            split = impurity.argmin()
            low, high = left[:, split].argmax(), right[:, split].argmax()
            error = left[1 - low, split] + right[1 - high, split]
            if error >= 0.5 - 1e-12:
                break
            odds = (1 - error) / error if error else np.e
            score += np.log(odds) * np.where(self.points <= midpoints[split], 2 * low - 1, 2 * high - 1)
            total += np.log(odds)
            if error == 0:
                break
            weights[1 - low, : split + 1] *= odds
            weights[1 - high, split + 1 :] *= odds
        return sigmoid(2 * score / (total or 1.0))


def _logistic(values: np.ndarray, targets: np.ndarray, points: np.ndarray, penalty: float) -> np.ndarray:
    """Logistic regression by Newton's method, with a ridge `penalty` on the slope. Targets may be shares."""
    mean, deviation = values.mean(), values.std()
    design = np.stack([(values - mean) / deviation, np.ones(len(values))])
    ridge = np.diag([penalty / deviation**2, 0.0]) + 1e-10 * np.eye(2)
    weights = np.zeros(2)
    for _ in range(50):
        fitted = sigmoid(weights @ design)
        curvature = (design * (fitted * (1 - fitted))) @ design.T + ridge
        step = np.linalg.solve(curvature, design @ (targets - fitted) - ridge @ weights)
        weights += step
        if np.abs(step).max() < 1e-6:
            break
    return sigmoid(weights[0] * (points - mean) / deviation + weights[1])
