"""The paper's comparator: one random forest over the top 5 to 13 features together."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from engine.cases import Cases, Variable, pick
from engine.explain.shapley import ROUNDS, explain_by_shapley, make_reference
from engine.models.base import Context, Explanation, Prediction, Protocol
from engine.models.feature_vote.features import feature_table
from engine.models.feature_vote.ranked_model import (
    MOST_COMPARED,
    RANKING_SHARE,
    RankedModel,
    RankingSettings,
    Variant,
    compared_sizes,
    describe_ranking,
    is_published,
    run_trials,
)
from engine.models.feature_vote.ranking import Correlation, Ranked, kept
from engine.models.tabular.classifiers import build
from engine.models.tabular.encoding import Encoding
from engine.models.tabular.learners import Forest, draw_seed, fitting, probabilities
from engine.training.decision import Decision
from engine.training.folds import INNER_FOLDS, fold_seed, member_splits, pool_left_out
from engine.values import Value

FEWEST_COMPARED = 5
SUREST = 0.98
"""Trees that all agree would give infinite log-odds, and one such error would flatten the scores."""


class ForestSettings(RankingSettings):
    top_features: int = Field(
        0, ge=0, le=25, description="Features in the forest; 0 chooses among the top 5 to 13"
    )
    trees: int = Field(200, ge=10, le=2000, description="Trees in the forest")


class Grove(Value):
    """The forest of one number of features, in parts that each left out other patients."""

    encoding: Encoding
    members: tuple[Forest, ...]
    decision: Decision = Decision()

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """Shaped (members, cases)."""
        return 0.5 + (2 * SUREST - 1) * (probabilities(self.members, features) - 0.5)

    def score(self, features: np.ndarray) -> np.ndarray:
        return self.decision.calibrate(self.probabilities(features).mean(axis=0))


class FeatureForest(RankedModel):
    """`groves` is keyed by the number of features. `reference` holds made-up rows to explain against."""

    methods: ClassVar[tuple[str, ...]] = ("shapley",)

    settings: ForestSettings
    groves: dict[int, Grove]
    reference: np.ndarray

    @classmethod
    def describe(cls, settings: ForestSettings, protocol: Protocol) -> str:
        count = settings.top_features or f"{FEWEST_COMPARED} to {MOST_COMPARED}"
        if protocol == "published":
            chosen = (
                "" if settings.top_features else "Their number was chosen by accuracy on the test patients. "
            )
            choices = f"{chosen}The cut-off was 0.5."
        else:
            chosen = "The" if settings.top_features else "The number of features, the"
            choices = (
                f"Each fifth of the trees was grown without a fifth of the training patients. {chosen} "
                "calibration and the cut-off were chosen on those left-out patients."
            )
        return (
            f"{describe_ranking(settings, protocol)} A random forest of {settings.trees} trees was fitted to "
            f"the top {count} features, with missing values imputed by the median or mode. {choices}"
        )

    @classmethod
    def published_settings(
        cls, cases: Cases, folds: np.ndarray, settings: ForestSettings, context: Context
    ) -> ForestSettings:
        """Rank on all cases, then take k from the very predictions that the run reports."""
        ranking = run_trials(cases, settings, context).rank(settings.least_accuracy)
        settings = settings.replace(published_ranking=ranking)
        if settings.top_features:
            return settings
        sizes = _sizes(ranking, settings)
        correct = np.zeros(len(sizes))
        for done, fold in enumerate(numbers := np.unique(folds).tolist()):
            share = RANKING_SHARE + (1 - RANKING_SHARE) * done / len(numbers)
            training, held_out = cases.take(folds != fold), cases.take(folds == fold)
            seed, features = fold_seed(context.seed, fold), feature_table(held_out, settings.clinical)
            for position, size in enumerate(sizes):
                context.report(share)
                grove = _grow(_top(training, ranking, settings)[:size], training.labels, None, settings, seed)
                predicted = grove.score(grove.encoding.transform(features)) >= grove.decision.cutoff
                correct[position] += np.sum(predicted == held_out.labels)
        return settings.replace(top_features=sizes[correct.argmax()])

    @classmethod
    def fit(cls, cases: Cases, settings: ForestSettings, context: Context) -> Self:
        random = np.random.default_rng(context.seed)
        if is_published(settings, context):
            ranking, left_out = settings.published_ranking, None
            correlation = Correlation.fit(feature_table(cases, settings.clinical), cases.labels)
        else:
            trials = run_trials(cases, settings, context)
            ranking, correlation = trials.rank(settings.least_accuracy), trials.correlation
            left_out = member_splits(cases, INNER_FOLDS, random)
        top, sizes = _top(cases, ranking, settings), _sizes(ranking, settings)
        groves, losses = {}, dict.fromkeys(sizes, 0.0)
        for done, size in enumerate(sizes):
            context.report(RANKING_SHARE + (1 - RANKING_SHARE) * done / len(sizes))
            grove = _grow(top[:size], cases.labels, left_out, settings, context.seed)
            if left_out is not None:
                inner = pool_left_out(grove.probabilities(grove.encoding.transform(top)), left_out)
                grove = grove.replace(decision=Decision.fit(inner, cases.labels))
                losses[size] = float(np.mean((inner - cases.labels) ** 2))
            groves[size] = grove
        count = min(settings.top_features, sizes[-1]) or min(sizes, key=losses.__getitem__)
        encoding = groves[count].encoding
        return cls(
            settings=settings,
            decision=groves[count].decision,
            ranking=ranking,
            correlation=correlation,
            top_features=count,
            groves=groves,
            reference=make_reference(encoding.transform(top), encoding.owners, random),
        )

    def predict(self, cases: Cases, device: str = "cpu") -> Prediction:
        grove = self.groves[self.top_features]
        members = grove.probabilities(grove.encoding.transform(self.features(cases)))
        return self.decide(members.mean(axis=0), members.T)

    def survey(self, cases: Cases) -> list[Explanation]:
        return self.explain(cases, "shapley", rounds=1)

    def explain(
        self, cases: Cases, method: str, device: str = "cpu", rounds: int = ROUNDS
    ) -> list[Explanation]:
        grove = self.groves[self.top_features]
        encoding = grove.encoding
        features = encoding.transform(self.features(cases))
        return explain_by_shapley(
            grove.score, features, self.reference, encoding.owners, encoding.names, rounds=rounds
        )

    def variants(self, cases: Cases) -> list[Variant]:
        features, variants = self.features(cases), []
        for size in compared_sizes(FEWEST_COMPARED, self.settings.top_features, len(self.ranking)):
            grove = self.groves[min(size, max(self.groves))]
            scores = grove.score(grove.encoding.transform(features))
            predicted = 1 * (scores >= grove.decision.cutoff)
            variants.append(Variant(top_features=size, method="forest", scores=scores, predicted=predicted))
        return variants


def _sizes(ranking: Sequence[Ranked], settings: ForestSettings) -> list[int]:
    """The numbers of features that give different forests."""
    sizes = compared_sizes(FEWEST_COMPARED, settings.top_features, len(ranking))
    return sorted({min(size, len(kept(ranking))) for size in sizes})


def _top(cases: Cases, ranking: Sequence[Ranked], settings: ForestSettings) -> list[Variable]:
    return pick(feature_table(cases, settings.clinical), [each.name for each in kept(ranking)])


def _grow(
    top: Sequence[Variable],
    labels: np.ndarray,
    left_out: np.ndarray | None,
    settings: ForestSettings,
    seed: int,
) -> Grove:
    """A member for each row of `left_out`; without it, one forest on all cases."""
    random = np.random.default_rng([seed, len(top)])
    encoding = Encoding.fit(top)
    features = encoding.transform(top)
    samples = np.ones((1, len(labels)), dtype=bool) if left_out is None else ~left_out
    trees = -(-settings.trees // len(samples))
    with fitting():
        forests = [
            build("random-forest", {}, trees, draw_seed(random)).fit(features[rows], labels[rows])
            for rows in samples
        ]
    return Grove(encoding=encoding, members=tuple(Forest.export(forest) for forest in forests))
