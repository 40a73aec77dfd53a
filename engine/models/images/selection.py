"""Selection of a network's features, and Gaussian naive Bayes on those kept, as in the DME paper."""

import math
import warnings
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, Literal, Self

import numpy as np

from engine.evaluation.log_odds import mean_loss, sigmoid
from engine.models.images.deciding import pool_members
from engine.values import Value

Selector = Literal["elastic-net", "chi-square", "mutual-information", "pca"]

SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
ELIMINATED_SHARE = 0.05
ALPHAS = (0.01, 0.1, 1.0)
"""The paper has only the last, which on standardised features leaves the elastic net almost no coefficient."""
SLOPES = 0.5 ** np.arange(0, 9, 0.5)
"""Naive Bayes counts correlated features many times over, so its log-odds are scaled by one of these."""
VARIANCE_SMOOTHING = 1e-3


class Choice(Value):
    """What the search chose. `alpha` and `l1_ratio` are the elastic net's."""

    selector: Selector
    alpha: float | None = None
    l1_ratio: float | None = None
    share: float = SHARES[-1]
    slope: float = 1.0


class NaiveBayes(Value):
    """Log-odds that are a sum of parabolas in `(features - centre) @ projection`."""

    centre: np.ndarray
    projection: np.ndarray
    squares: np.ndarray
    slopes: np.ndarray
    intercept: float

    @classmethod
    def fit(
        cls, features: np.ndarray, labels: np.ndarray, projection: np.ndarray, slope: float = 1.0
    ) -> Self:
        """Features without spread, or labels of one class, leave only the prior."""
        from sklearn.naive_bayes import GaussianNB

        centre = features.mean(axis=0)
        kept = (features - centre) @ projection
        counts = np.bincount(labels, minlength=2)
        squares, slopes = np.zeros((2, projection.shape[1]))
        intercept = np.log(max(counts[1], 0.5) / max(counts[0], 0.5))
        if counts.all() and np.ptp(kept, axis=0).any():
            bayes = GaussianNB(var_smoothing=VARIANCE_SMOOTHING).fit(kept, labels)
            means, variances, contrast = bayes.theta_, bayes.var_, np.array([-1, 1])
            squares, slopes = contrast @ (-0.5 / variances), contrast @ (means / variances)
            intercept -= contrast @ (means**2 / variances + np.log(variances)).sum(axis=1) / 2
        return cls(
            centre=centre,
            projection=projection,
            squares=slope * squares,
            slopes=slope * slopes,
            intercept=slope * intercept,
        )

    def log_odds(self, features: Any, convert: Callable[[np.ndarray], Any] = np.asarray) -> Any:
        """Of arrays or, with a `convert` that makes tensors, of tensors."""
        kept = (features - convert(self.centre)) @ convert(self.projection)
        return kept**2 @ convert(self.squares) + kept @ convert(self.slopes) + self.intercept


def directions(choice: Choice, features: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """Columns that pick, or for PCA mix, standardised features: the best first."""
    from sklearn.feature_selection import chi2, mutual_info_classif
    from sklearn.preprocessing import StandardScaler, minmax_scale

    scaler = StandardScaler()
    standard = scaler.fit_transform(features)
    if choice.selector == "pca":
        return np.linalg.eigh(standard.T @ standard)[1][:, ::-1] / scaler.scale_[:, None]
    if choice.selector == "elastic-net":
        order = _elimination(standard, labels, choice)
    elif choice.selector == "chi-square":
        with np.errstate(invalid="ignore"):
            order = np.argsort(-chi2(minmax_scale(features).clip(0), labels)[0], kind="stable")
    else:
        order = np.argsort(-mutual_info_classif(standard, labels, random_state=seed), kind="stable")
    return np.diag(1 / scaler.scale_)[:, order]


def candidates(selectors: tuple[Selector, ...], l1_ratios: int) -> Iterator[Choice]:
    for selector in selectors:
        if selector == "elastic-net":
            for alpha, step in product(ALPHAS, range(1, l1_ratios + 1)):
                yield Choice(selector=selector, alpha=alpha, l1_ratio=step / l1_ratios)
        else:
            yield Choice(selector=selector)


def search(
    tried: list[Choice],
    features: np.ndarray,
    labels: np.ndarray,
    left_out: np.ndarray,
    seed: int,
    tick: Callable[[], None],
) -> tuple[Choice, np.ndarray]:
    """The choice with the least pooled log-loss on what the members left out, and its probabilities there.

    `features` is (members, views, features).
    """
    least = np.inf
    for choice in tried:
        log_odds = np.empty((len(SHARES), *left_out.shape))
        for member, (own, out) in enumerate(zip(features, left_out, strict=True)):
            tick()
            own = own.astype(float)
            ranked = directions(choice, own[~out], labels[~out], seed)
            for step, share in enumerate(SHARES):
                log_odds[step, member] = NaiveBayes.fit(
                    own[~out], labels[~out], _first(ranked, share)
                ).log_odds(own)
        for (step, share), slope in product(enumerate(SHARES), SLOPES):
            inner = pool_members(sigmoid(slope * log_odds[step, ..., None] * [-1, 1]), left_out)
            if (loss := mean_loss(inner, labels)) < least:
                least, best = loss, (choice.replace(share=share, slope=float(slope)), inner)
    return best


def fit_choice(choice: Choice, features: np.ndarray, labels: np.ndarray, seed: int) -> NaiveBayes:
    features = features.astype(float)
    return NaiveBayes.fit(
        features, labels, _first(directions(choice, features, labels, seed), choice.share), choice.slope
    )


def _first(ranked: np.ndarray, share: float) -> np.ndarray:
    return ranked[:, : math.ceil(share * ranked.shape[1])].copy()


def _elimination(standard: np.ndarray, labels: np.ndarray, choice: Choice) -> np.ndarray:
    """Recursive elimination as one ranking that serves every share. Correlation breaks ties at zero."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import enet_path

    centred = labels - labels.mean()
    gram, products = standard.T @ standard, standard.T @ centred
    order = np.argsort(-np.abs(products), kind="stable")
    coefficients = np.zeros(len(order))
    for remaining in range(len(order), 1, -math.ceil(ELIMINATED_SHARE * len(order))):
        kept = order[:remaining]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            coefficients[kept] = enet_path(
                np.asfortranarray(standard[:, kept]),
                centred,
                l1_ratio=choice.l1_ratio,
                alphas=np.array([choice.alpha]),
                precompute=gram[np.ix_(kept, kept)],
                Xy=products[kept],
                coef_init=coefficients[kept],
                check_input=False,
            )[1][:, 0]
        order[:remaining] = kept[np.lexsort((-np.abs(products[kept]), -np.abs(coefficients[kept])))]
    return order
