"""Fitted two-class scikit-learn learners as plain arrays, which predict with numpy alone.

So a saved model needs no pickle, and scoring does not wait for scikit-learn to import.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from engine.evaluation.log_odds import logit, sigmoid
from engine.values import Value

WALKS_AT_ONCE = 2**15
"""Cases times trees: few enough to stay in the processor's cache."""


@contextmanager
def fitting() -> Iterator[None]:
    """One thread, and without scikit-learn's checks, which cost more than a fit on a small table."""
    import sklearn
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        yield


def draw_seed(random: np.random.Generator) -> int:
    """A `random_state` for scikit-learn."""
    return int(random.integers(2**31))


class Linear(Value):
    """Log-odds that are a weighted sum of the features at `columns`."""

    columns: np.ndarray
    weights: np.ndarray
    intercept: float

    @classmethod
    def export(cls, estimator: Any, columns: np.ndarray | None = None) -> Self:
        """From a linear classifier that was fitted on these `columns` of the features, or on all."""
        weights = estimator.coef_[0].copy()
        columns = np.arange(len(weights)) if columns is None else columns
        return cls(columns=columns, weights=weights, intercept=estimator.intercept_[0])

    def probability(self, features: np.ndarray) -> np.ndarray:
        return sigmoid(features[:, self.columns] @ self.weights + self.intercept)


class Forest(Value):
    """Trees whose leaves add up to a probability or, when boosted, to log-odds.

    Attributes:
        roots: Each tree's first node. The other arrays have one entry a node.
        children: Left and right, shaped (nodes, 2). A leaf is its own child.
        prior_log_odds: Where boosting started; None for a forest that averages.
    """

    roots: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    values: np.ndarray
    depth: int
    prior_log_odds: float | None

    @model_validator(mode="after")
    def _is_walkable(self) -> Self:
        """A forest may come from someone else's file."""
        nodes = np.r_[self.roots, self.children.ravel()]
        if not (self.depth <= len(self.values) and 0 <= nodes.min() <= nodes.max() < len(self.values)):
            raise ValueError("the trees lead outside their nodes")
        return self

    @classmethod
    def export(cls, estimator: Any, columns: np.ndarray | None = None) -> Self:
        """From a tree, a random forest, extra trees or gradient boosting, fitted on `columns` or on all."""
        trees = [tree.tree_ for tree in np.ravel(getattr(estimator, "estimators_", [estimator]))]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])

        def gather(name: str) -> np.ndarray:
            return np.concatenate([getattr(tree, name) for tree in trees])

        children = np.stack([gather("children_left"), gather("children_right")], axis=1)
        own = np.arange(len(children))[:, None]
        children = np.where(children < 0, own, children + np.repeat(roots, sizes)[:, None])
        split_on = gather("feature").clip(0)
        # scikit-learn compares float32 features with float64 thresholds: rounded down, they split alike.
        exact = gather("threshold")
        rounded = exact.astype(np.float32)
        boosted = hasattr(estimator, "learning_rate")
        return cls(
            roots=roots,
            columns=(split_on if columns is None else columns[split_on]).astype(np.int32),
            thresholds=np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded),
            children=children.astype(np.int32),
            values=gather("value")[:, 0, -1] * (estimator.learning_rate if boosted else 1 / len(trees)),
            depth=max(tree.max_depth for tree in trees),
            prior_log_odds=float(logit(estimator.init_.class_prior_[1])) if boosted else None,
        )

    def probability(self, features: np.ndarray) -> np.ndarray:
        """Of the positive class, for features with no missing value."""
        columns, children = self.columns.astype(np.intp), self.children.astype(np.intp).ravel()
        total = np.empty(len(features))
        step = max(1, WALKS_AT_ONCE // len(self.roots))
        for start in range(0, len(features), step):
            rows = np.ascontiguousarray(features[start : start + step], dtype=np.float32)
            row_starts = np.arange(len(rows))[:, None] * rows.shape[1]
            nodes = np.tile(self.roots, (len(rows), 1))
            for _ in range(self.depth):
                right = rows.take(columns.take(nodes) + row_starts) > self.thresholds.take(nodes)
                nodes = children.take(2 * nodes + right)
            total[start : start + step] = self.values.take(nodes).sum(axis=1)
        return total.clip(0, 1) if self.prior_log_odds is None else sigmoid(total + self.prior_log_odds)


class Average(Value):
    """The mean probability of several learners, by weights that sum to one."""

    parts: tuple[Linear | Forest, ...]
    weights: np.ndarray

    def probability(self, features: np.ndarray) -> np.ndarray:
        return self.weights @ probabilities(self.parts, features)


Learner = Linear | Forest | Average


def probabilities(learners: Sequence[Learner], features: np.ndarray) -> np.ndarray:
    """Shaped (learners, cases)."""
    return np.stack([learner.probability(features) for learner in learners])
