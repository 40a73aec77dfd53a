"""EasyEnsemble over SVM feature elimination and gradient boosting.

From "Machine Learning Coronary Artery Disease Prediction Based on Imaging and Non-Imaging Data".
"""

from collections.abc import Callable, Mapping
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from engine.cases import Cases
from engine.evaluation.log_odds import case_losses, logit
from engine.explain.shapley import make_reference
from engine.models.base import Context, Protocol, Settings
from engine.models.tabular.classifiers import SEARCH_SPACES, Classifier, build, export
from engine.models.tabular.encoding import Encoding
from engine.models.tabular.learners import draw_seed, fitting, probabilities
from engine.models.tabular.model import TabularModel
from engine.models.tabular.selection import Selector, rank_features
from engine.training.decision import Decision
from engine.training.folds import INNER_FOLDS, deal, member_splits, pool_left_out
from engine.values import Value

SEARCH_FOLDS = 3
FEWEST_FEATURES = 5

WORDS = {
    "svm-rfe": "recursive elimination with a linear support vector machine",
    "logistic-rfe": "recursive elimination with logistic regression",
    "anova": "their ANOVA F statistic",
    "mutual-information": "mutual information",
    "forest-importance": "their importance in a random forest",
    "gradient-boosting": "gradient boosting",
    "random-forest": "a random forest",
    "extra-trees": "extremely randomised trees",
    "logistic": "ridge logistic regression",
    "linear-discriminant": "linear discriminant analysis",
}


class EasyBoostSettings(Settings):
    members: int = Field(
        15, ge=INNER_FOLDS, le=200, description="Balanced subsets, each with its own classifier"
    )
    classifier: Classifier = Field("gradient-boosting", description="What each member fits")
    selector: Selector = Field("svm-rfe", description="How each member ranks the features")
    candidates: int = Field(8, ge=1, le=500, description="Combinations that the randomised search tries")
    trees: int = Field(100, ge=1, le=2000, description="Trees in a member; boosting may choose fewer")
    most_missing: float = Field(
        0.1, ge=0, le=1, description="Drop variables missing in a greater share of cases"
    )


class Candidate(Value):
    """One point of the search."""

    features: int
    trees: int
    parameters: dict[str, int | float | str]


class EasyBoost(TabularModel):
    """Members fitted on balanced subsets.

    Attributes:
        chosen: What the search found best.
        selected: Whether each member kept each feature, shaped (members, features).
        votes: Whether the score is the share of members voting positive, or their mean probability.
    """

    full_sizes: ClassVar[Mapping[str, int]] = {"members": 25, "candidates": 20, "trees": 200}

    settings: EasyBoostSettings
    chosen: Candidate
    selected: np.ndarray
    votes: bool

    @classmethod
    def fit_encoding(cls, cases: Cases, settings: EasyBoostSettings) -> Encoding:
        return Encoding.fit(cases.variables, most_missing=settings.most_missing)

    @classmethod
    def describe(cls, settings: EasyBoostSettings, protocol: Protocol) -> str:
        selects = settings.selector != "none"
        return (
            f"Variables missing in over {settings.most_missing * 100:g}% of training cases were dropped. "
            "Outliers were clipped, missing values were imputed by the median or mode, and categories were "
            f"one-hot encoded. On each of {settings.members} balanced subsets (EasyEnsemble), "
            + (f"features were ranked by {WORDS[settings.selector]} and " if selects else "")
            + f"cases were classified by {WORDS[settings.classifier]}. A randomised search of "
            f"{settings.candidates} combinations in {SEARCH_FOLDS} inner folds of patients chose the "
            + ("number of features and the hyperparameters. " if selects else "hyperparameters. ")
            + (
                "The members decided by majority vote."
                if protocol == "published"
                else "Each member left out a fifth of the training patients, on whom the members' mean "
                "probability was calibrated and the cut-off chosen."
            )
        )

    @classmethod
    def fit(cls, cases: Cases, settings: EasyBoostSettings, context: Context) -> Self:
        random = np.random.default_rng(context.seed)
        encoding = cls.fit_encoding(cases, settings)
        features, labels = encoding.transform(cases.variables), cases.labels
        votes = context.protocol == "published"
        left_out = member_splits(cases, settings.members, random) & (not votes)
        search_fits = SEARCH_FOLDS * settings.candidates
        fits = search_fits + settings.members

        members, selected = [], np.zeros((settings.members, features.shape[1]), dtype=bool)
        with fitting():
            chosen = _search(cases, features, settings, random, lambda done: context.report(done / fits))
            for member, out in enumerate(left_out):
                context.report((search_fits + member) / fits)
                rows = balanced_subset(labels, ~out, random)
                ranking = rank_features(settings.selector, features[rows], labels[rows], draw_seed(random))
                columns = ranking[: chosen.features]
                estimator = build(settings.classifier, chosen.parameters, chosen.trees, draw_seed(random))
                members.append(export(estimator.fit(features[np.ix_(rows, columns)], labels[rows]), columns))
                selected[member, columns] = True
        inner = pool_left_out(probabilities(members, features), left_out)
        return cls(
            settings=settings,
            decision=Decision() if votes else _calibrate(inner, labels),
            encoding=encoding,
            members=members,
            reference=make_reference(features, encoding.owners, random),
            chosen=chosen,
            selected=selected,
            votes=votes,
        )

    @property
    def quantity(self) -> str:
        return "share of votes" if self.votes else "probability"

    def pool(self, members: np.ndarray) -> np.ndarray:
        return (members > 0.5 if self.votes else members).mean(axis=0)

    def selection_shares(self) -> dict[str, float]:
        """The share of members that kept each variable, or any level of it. See also `encoding.dropped`."""
        owners = self.encoding.owners
        return {
            name: float(self.selected[:, owners == position].any(axis=1).mean())
            for position, name in enumerate(self.encoding.names)
        }


def balanced_subset(labels: np.ndarray, among: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Rows of the whole smaller class and as many of the larger (Liu, Wu and Zhou 2009).

    imbalanced-learn's `EasyEnsembleClassifier` cannot leave other patients out of each member.
    """
    classes = [np.flatnonzero(among & (labels == label)) for label in (0, 1)]
    return np.concatenate([random.choice(rows, min(map(len, classes)), replace=False) for rows in classes])


def _search(
    cases: Cases,
    features: np.ndarray,
    settings: EasyBoostSettings,
    random: np.random.Generator,
    report: Callable[[int], None],
) -> Candidate:
    """The candidate with the least inner log-loss, both classes weighing the same as they do for a member."""
    labels, candidates = cases.labels, _draw_candidates(features.shape[1], settings, random)
    weights = 1 / np.bincount(labels)[labels]
    staged = settings.classifier == "gradient-boosting"
    losses = np.zeros((len(candidates), settings.trees if staged else 1))
    folds = deal(cases, SEARCH_FOLDS, random)
    for fold in range(SEARCH_FOLDS):
        out = folds == fold + 1
        rows = balanced_subset(labels, ~out, random)
        ranking = rank_features(settings.selector, features[rows], labels[rows], draw_seed(random))
        for index, candidate in enumerate(candidates):
            report(fold * len(candidates) + index)
            kept = features[:, ranking[: candidate.features]]
            estimator = build(settings.classifier, candidate.parameters, candidate.trees, draw_seed(random))
            estimator.fit(kept[rows], labels[rows])
            stages = (
                estimator.staged_predict_proba(kept[out]) if staged else [estimator.predict_proba(kept[out])]
            )
            losses[index] += case_losses(logit(np.array(list(stages))[..., 1]), labels[out]) @ weights[out]
    best, stage = np.unravel_index(losses.argmin(), losses.shape)
    return candidates[best].replace(trees=int(stage) + 1) if staged else candidates[best]


def _draw_candidates(width: int, settings: EasyBoostSettings, random: np.random.Generator) -> list[Candidate]:
    """Numbers of features evenly spread on a log scale up to all, each with random hyperparameters."""
    fewest = width if settings.selector == "none" else min(FEWEST_FEATURES, width)
    space = SEARCH_SPACES[settings.classifier]
    return [
        Candidate(
            features=round(count),
            trees=settings.trees,
            parameters={name: values[random.integers(len(values))] for name, values in space.items()},
        )
        for count in np.geomspace(width, fewest, settings.candidates)
    ]


def _calibrate(inner: np.ndarray, labels: np.ndarray) -> Decision:
    """Members learn at a prevalence of one half, so calibration is shrunk towards undoing that."""
    restore = Decision(intercept=float(logit(labels.mean())))
    decision = Decision.fit(restore.calibrate(inner), labels)
    return decision.replace(intercept=decision.intercept + decision.slope * restore.intercept)
