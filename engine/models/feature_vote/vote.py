"""The paper's ensemble: the top features vote, each through its own best learner."""

from collections.abc import Sequence
from itertools import product
from typing import ClassVar, Self, get_args

import numpy as np
from pydantic import Field

from engine.cases import Cases, pick
from engine.models.base import Context, Explanation, Prediction, Protocol
from engine.models.feature_vote.ballot import Ballot, Rule, Vote
from engine.models.feature_vote.curves import Curve
from engine.models.feature_vote.features import feature_table
from engine.models.feature_vote.panel import ABSTAINS, MAJORITY, Method, Panel, Pooling, Voting, cast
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
from engine.models.feature_vote.ranking import Correlation, Ranked, Trials, kept
from engine.models.tabular.learners import fitting
from engine.training.decision import Decision
from engine.training.folds import fold_seed

USUAL_VOTERS = 5
UNANIMOUS = 0.85
"""The probability that a unanimous vote stands for before calibration, which needs finite log-odds."""

_CUTOFFS = {
    "M1": "its probability reached the mean of the voting features' cut-offs (M1)",
    "M2": "its probability reached its own cut-off (M2)",
    "M3": "its crisp label, averaged over seeds, reached its own cut-off (M3)",
}


class VoteSettings(RankingSettings):
    top_features: int = Field(
        0,
        ge=0,
        le=100,
        description="Features that vote; 0 is five, or under published the most accurate number",
    )
    method: Method = Field(
        "M3", description="Cut-off: M1 one for all probabilities, M2 each feature's own, M3 on crisp labels"
    )
    voting: Voting = Field("weighted", description="Equal votes, or weighted by the log-odds of accuracy")
    published_panel: Panel | None = Field(None, json_schema_extra={"hidden": True})


class FeatureVote(RankedModel):
    """The class is the majority's, and the score is an increasing function of the share of the vote."""

    methods: ClassVar[tuple[str, ...]] = ("votes",)

    settings: VoteSettings
    panel: Panel
    curves: tuple[Curve, ...]

    @classmethod
    def describe(cls, settings: VoteSettings, protocol: Protocol) -> str:
        published = protocol == "published"
        source = "pooled test" if published else "inner held-out"
        chosen = published and not settings.top_features
        count = "" if chosen else f" {settings.top_features or USUAL_VOTERS}"
        weights = (
            "weights of log(accuracy / (1 - accuracy))" if settings.voting == "weighted" else "equal weights"
        )
        return (
            f"{describe_ranking(settings, protocol)} The top{count} features voted with {weights}"
            f"{', their number chosen by accuracy on the test patients' if chosen else ''}. A feature voted "
            f"positive when {_CUTOFFS[settings.method]}, and abstained when missing. Cut-offs were the "
            f"points closest to (0, 1) on the ROC curves of the {source} predictions. "
            "A lesion was positive with more than half of the vote."
        )

    @classmethod
    def published_settings(
        cls, cases: Cases, folds: np.ndarray, settings: VoteSettings, context: Context
    ) -> VoteSettings:
        """Rank on all cases, then take the cut-offs and k from the very predictions that the run reports."""
        ranking = run_trials(cases, settings, context).rank(settings.least_accuracy)
        top = _top(ranking, settings)
        answers = np.empty((len(top), 2, len(cases)))
        for done, fold in enumerate(numbers := np.unique(folds).tolist()):
            context.report(RANKING_SHARE + (1 - RANKING_SHARE) * done / len(numbers))
            curves = _fit_curves(cases.take(folds != fold), top, settings, fold_seed(context.seed, fold))
            answers[..., folds == fold] = _answers(curves, cases.take(folds == fold), settings)
        panel = Panel.fit(top, answers, cases.labels)

        def accuracy(count: int) -> float:
            share = panel.share(answers[:count], settings.method, settings.voting)
            return float(np.mean((share >= MAJORITY) == cases.labels))

        count = settings.top_features or max(range(1, len(top) + 1), key=accuracy)
        return settings.replace(published_ranking=ranking, published_panel=panel, top_features=count)

    @classmethod
    def fit(cls, cases: Cases, settings: VoteSettings, context: Context) -> Self:
        count = settings.top_features or USUAL_VOTERS
        if is_published(settings, context) and settings.published_panel:
            ranking, panel, decision = settings.published_ranking, settings.published_panel, Decision()
            correlation = Correlation.fit(feature_table(cases, settings.clinical), cases.labels)
        else:
            trials = run_trials(cases, settings, context)
            ranking, correlation = trials.rank(settings.least_accuracy), trials.correlation
            top = _top(ranking, settings)
            panel = Panel.fit(top, trials.answers(top), cases.labels)
            decision = Decision.fit(_probability(_inner_shares(trials, count, settings)), cases.labels)
        context.report(RANKING_SHARE)
        curves = _fit_curves(cases, _top(ranking, settings), settings, context.seed)
        return cls(
            settings=settings,
            decision=decision.replace(cutoff=float(decision.calibrate(_probability(np.array(MAJORITY))))),
            ranking=ranking,
            correlation=correlation,
            top_features=min(count, len(curves)),
            panel=panel,
            curves=tuple(curves),
        )

    def predict(self, cases: Cases, device: str = "cpu") -> Prediction:
        answers = _answers(self.curves[: self.top_features], cases, self.settings)
        return self.decide(
            _probability(self.panel.share(answers, self.settings.method, self.settings.voting))
        )

    def ballot(self, cases: Cases) -> list[Ballot]:
        """Each case's vote, feature by feature."""
        method, voting, curves = self.settings.method, self.settings.voting, self.curves[: self.top_features]
        answers = _answers(curves, cases, self.settings)
        votes, weights = self.panel.votes(answers, method), self.panel.weights(len(curves), voting)
        rules = [
            Rule.of(curve.steps, cast(curve.outputs, cutoff, method))
            for curve, cutoff in zip(curves, self.panel.cutoffs(len(curves), method), strict=True)
        ]
        top = kept(self.ranking)
        values = [
            np.where(feature.missing, np.array(None), feature.values).tolist()
            for feature in pick(self.features(cases), [curve.steps.name for curve in curves])
        ]
        return [
            Ballot(
                votes=tuple(
                    Vote(
                        name=top[voter].name,
                        unit=top[voter].unit,
                        learner=top[voter].learner,
                        value=values[voter][case],
                        rule=rule,
                        vote=votes[voter, case],
                        weight=weights[voter],
                    )
                    for voter, rule in enumerate(rules)
                ),
                share=share,
                predicted=int(share >= MAJORITY),
            )
            for case, share in enumerate(self.panel.share(answers, method, voting))
        ]

    def explain(self, cases: Cases, method: str, device: str = "cpu") -> list[Explanation]:
        """How far each feature moves the share of the vote from a tie."""
        return [
            Explanation(
                method="votes",
                output=ballot.share,
                quantity="share of the vote",
                baseline=ABSTAINS,
                variables={vote.name: vote.weight * (vote.vote - ABSTAINS) for vote in ballot.votes},
            )
            for ballot in self.ballot(cases)
        ]

    def variants(self, cases: Cases) -> list[Variant]:
        answers = _answers(self.curves, cases, self.settings)
        counts = compared_sizes(1, self.settings.top_features, len(self.ranking))
        variants = []
        for count, method, voting in product(counts, get_args(Pooling), get_args(Voting)):
            share = self.panel.share(answers[:count], method, voting)
            predicted = (share >= MAJORITY).astype(int)
            variants.append(
                Variant(top_features=count, method=method, voting=voting, scores=share, predicted=predicted)
            )
        return variants


def _top(ranking: Sequence[Ranked], settings: VoteSettings) -> list[Ranked]:
    """Those that vote in any of the variants."""
    return kept(ranking)[: max(MOST_COMPARED, settings.top_features)]


def _fit_curves(cases: Cases, top: Sequence[Ranked], settings: VoteSettings, seed: int) -> list[Curve]:
    features = pick(feature_table(cases, settings.clinical), [each.name for each in top])
    with fitting():
        return [
            Curve.fit(feature, cases.labels, each.learner, settings.seeds, seed)
            for feature, each in zip(features, top, strict=True)
        ]


def _answers(curves: Sequence[Curve], cases: Cases, settings: VoteSettings) -> np.ndarray:
    features = pick(feature_table(cases, settings.clinical), [curve.steps.name for curve in curves])
    return np.stack([curve.answer(feature) for curve, feature in zip(curves, features, strict=True)])


def _inner_shares(trials: Trials, count: int, settings: VoteSettings) -> np.ndarray:
    """Each inner fold's vote, with the ranking and cut-offs chosen afresh on the other folds.

    The winners among 300 learners look better than they are on the cases that chose them, and a calibration
    fitted there would be overconfident.
    """
    shares = np.empty(len(trials.labels))
    for fold in np.unique(trials.folds):
        out = trials.folds == fold
        top = kept(trials.rank(settings.least_accuracy, ~out))[:count]
        answers = trials.answers(top)
        panel = Panel.fit(top, answers[..., ~out], trials.labels[~out])
        shares[out] = panel.share(answers[..., out], settings.method, settings.voting)
    return shares


def _probability(share: np.ndarray) -> np.ndarray:
    return 0.5 + (2 * UNANIMOUS - 1) * (share - 0.5)
