"""Penalised logistic regression: the model that any other has to beat on a table."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from engine.cases import Cases
from engine.explain.shapley import make_reference
from engine.models.base import Context, Protocol, Settings
from engine.models.tabular.learners import fitting, probabilities
from engine.models.tabular.model import PREPARATION, TabularModel
from engine.models.tabular.ridge import fit_ridge
from engine.training.decision import Decision
from engine.training.folds import INNER_FOLDS, member_splits, pool_left_out


class LogisticSettings(Settings):
    members: int = Field(
        5, ge=INNER_FOLDS, le=100, description="Regressions, each without a fifth of the training patients"
    )


class Logistic(TabularModel):
    quick_to_fit: ClassVar[bool] = True
    full_sizes: ClassVar[Mapping[str, int]] = {"members": 20}

    settings: LogisticSettings
    penalty: float

    @classmethod
    def describe(cls, settings: LogisticSettings, protocol: Protocol) -> str:
        return (
            f"{PREPARATION} The model averaged {settings.members} logistic regressions "
            "with a ridge penalty, each fitted without a fifth of the training patients. The penalty, "
            "calibration and cut-off were chosen on those left-out patients."
        )

    @classmethod
    def fit(cls, cases: Cases, settings: LogisticSettings, context: Context) -> Self:
        random = np.random.default_rng(context.seed)
        encoding = cls.fit_encoding(cases, settings)
        features = encoding.transform(cases.variables)
        left_out = member_splits(cases, settings.members, random)
        with fitting():
            members, penalty = fit_ridge(features, cases.labels, left_out, context.report)
        return cls(
            settings=settings,
            decision=Decision.fit(pool_left_out(probabilities(members, features), left_out), cases.labels),
            encoding=encoding,
            members=members,
            reference=make_reference(features, encoding.owners, random),
            penalty=penalty,
        )
