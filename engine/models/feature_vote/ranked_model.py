"""What the vote and the forest share: the settings of the ranking, and what the pages read of it."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from engine.cases import Cases, Variable
from engine.models.base import Context, Input, Model, Preset, Protocol, Settings
from engine.models.feature_vote.features import Clinical, feature_table
from engine.models.feature_vote.ranking import Correlation, Ranked, Trials
from engine.training.folds import deal
from engine.values import Value

MOST_COMPARED = 13
"""The paper compares models of up to this many features."""
RANKING_SHARE = 0.8
"""Of a fit's progress bar."""


class RankingSettings(Settings):
    clinical: Clinical = Field(
        "paper", description="Of the chosen variables, use the paper's thirteen, all, or none"
    )
    ranking_folds: int = Field(5, ge=2, le=20, description="Folds of patients in which features are ranked")
    seeds: int = Field(3, ge=1, le=50, description="Repeats of the base learners that are random")
    least_accuracy: float = Field(
        0.0, ge=0, le=1, description="Features less accurate than this are left out"
    )
    published_ranking: tuple[Ranked, ...] = Field((), json_schema_extra={"hidden": True})


class Variant(Value):
    """What one of the compared models says of some cases.

    Attributes:
        top_features: The paper's k. Where fewer features were kept, it has them all.
        method: "M1", "M2" or "M3", whose score is the share of crisp votes; "probabilities", whose score is
            the mean of the features' probabilities; or "forest".
        voting: "simple" or "weighted"; empty for the forest.
    """

    top_features: int
    method: str
    voting: str = ""
    scores: np.ndarray
    predicted: np.ndarray


class RankedModel(Model):
    """A model of the `top_features` best of the features that `ranking` keeps."""

    inputs: ClassVar[tuple[Input, ...]] = ("profiles", "measurements", "variables")

    settings: RankingSettings
    ranking: tuple[Ranked, ...]
    correlation: Correlation
    top_features: int

    @classmethod
    def preset(cls, preset: Preset, variant: Mapping[str, Any]) -> dict[str, Any]:
        full = {"folds": 10, "ranking_folds": 10, "seeds": 10}
        presets: dict[Preset, dict[str, Any]] = {
            "quick": {},
            "full": {**full},
            "paper": {**full, "folds": 0, "least_accuracy": 0.6},
        }
        return presets[preset]

    @classmethod
    def check(cls, cases: Cases, settings: RankingSettings) -> None:
        cases.check_two_classes()
        feature_table(cases, settings.clinical)

    def features(self, cases: Cases) -> tuple[Variable, ...]:
        """Every candidate feature's value for these cases."""
        return feature_table(cases, self.settings.clinical)

    @abstractmethod
    def variants(self, cases: Cases) -> list[Variant]:
        """The compared models' answers. Every fold of a run lists the same variants in the same order."""


def run_trials(cases: Cases, settings: RankingSettings, context: Context) -> Trials:
    return Trials.run(
        feature_table(cases, settings.clinical),
        cases.labels,
        deal(cases, settings.ranking_folds, np.random.default_rng(context.seed)),
        settings.seeds,
        context.seed,
        lambda done: context.report(RANKING_SHARE * done),
    )


def is_published(settings: RankingSettings, context: Context) -> bool:
    """Whether the choices were made beforehand, on all cases."""
    return context.protocol == "published" and bool(settings.published_ranking)


def compared_sizes(fewest: int, top_features: int, candidates: int) -> list[int]:
    """The values of k to compare. They do not depend on what a fold kept, so that folds can be pooled."""
    most = min(max(MOST_COMPARED, top_features), candidates)
    return list(range(min(fewest, top_features or fewest), most + 1))


def describe_ranking(settings: RankingSettings, protocol: Protocol) -> str:
    clinical = {
        "paper": " and the available ones of thirteen clinical characteristics",
        "all": " and the chosen clinical variables",
        "none": "",
    }[settings.clinical]
    where = (
        "on all patients, the test patients included"
        if protocol == "published"
        else "of the training patients"
    )
    screen = (
        f", as were those under {settings.least_accuracy:.0%} accuracy" if settings.least_accuracy else ""
    )
    return (
        f"Twelve features of the lumen profile{clinical} were each L1-normalised and given to twelve "
        f"one-feature learners (random ones with {settings.seeds} seeds). Each feature's best learner and "
        f"the ranking of features went by accuracy in a {settings.ranking_folds}-fold cross-validation "
        f"{where}. Features perfectly correlated with another were dropped{screen}."
    )
