"""The baselines of the FFR networks paper: one lumen measurement against a threshold."""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from engine.cases import Cases
from engine.errors import InputError
from engine.evaluation.log_odds import logit, sigmoid
from engine.evaluation.roc import balanced_cutoff
from engine.models.base import Context, Explanation, Input, Model, Prediction, Protocol, Settings
from engine.training.decision import Decision

_SEVERITY_SIGN = {"mla_mm2": -1, "mld_mm": -1, "stenosis_percent": 1}
_WORDS = {
    "mla_mm2": "minimal lumen area",
    "mld_mm": "minimal lumen diameter",
    "stenosis_percent": "diameter stenosis",
}


class ThresholdSettings(Settings):
    measurement: Literal["mla_mm2", "mld_mm", "stenosis_percent"] = Field(
        "mld_mm", description="What is compared"
    )


class Threshold(Model):
    """The score is an increasing function of severity, so within a fold it ranks cases as the measurement does."""

    inputs: ClassVar[tuple[Input, ...]] = ("measurements",)
    methods: ClassVar[tuple[str, ...]] = ("threshold",)
    quick_to_fit: ClassVar[bool] = True

    settings: ThresholdSettings
    mean: float
    deviation: float

    @classmethod
    def check(cls, cases: Cases, settings: ThresholdSettings) -> None:
        values = cases.measurements.get(settings.measurement, np.full(len(cases), np.nan))
        if np.isnan(values).any():
            raise InputError(f"Lesion {cases.case_ids[np.isnan(values)][0]} has no {settings.measurement}.")

    @classmethod
    def describe(cls, settings: ThresholdSettings, protocol: Protocol) -> str:
        return (
            f"Lesions were classified by {_WORDS[settings.measurement]}, against the threshold that balanced "
            "sensitivity and specificity in the training patients."
        )

    @classmethod
    def fit(cls, cases: Cases, settings: ThresholdSettings, context: Context) -> Self:
        values = _scaled(cases, settings)
        model = cls(settings=settings, decision=Decision(), mean=values.mean(), deviation=values.std() or 1.0)
        raw = model._severity(cases)
        decision = Decision.fit(raw, cases.labels)
        return model.replace(
            decision=decision.replace(cutoff=balanced_cutoff(cases.labels, decision.calibrate(raw)))
        )

    def predict(self, cases: Cases, device: str = "cpu") -> Prediction:
        self.check(cases, self.settings)
        return self.decide(self._severity(cases))

    def explain(self, cases: Cases, method: str, device: str = "cpu") -> list[Explanation]:
        """With one input, all of the distance from the cut-off is that input's."""
        cutoff = self.decision.cutoff
        return [
            Explanation(
                method=method,
                output=score,
                baseline=cutoff,
                variables={self.settings.measurement: score - cutoff},
            )
            for score in self.predict(cases).scores[:, 1]
        ]

    def learnt(self) -> dict[str, str]:
        name, decision = self.settings.measurement, self.decision
        severity = (logit(decision.cutoff) - decision.intercept) / decision.slope
        limit = self.mean + _SEVERITY_SIGN[name] * severity * self.deviation
        side = "from" if _SEVERITY_SIGN[name] > 0 else "up to"
        return {f"Positive {side} a {name} of": f"{limit**2 if name == 'mla_mm2' else limit:.3g}"}

    def _severity(self, cases: Cases) -> np.ndarray:
        standard = (_scaled(cases, self.settings) - self.mean) / self.deviation
        return sigmoid(_SEVERITY_SIGN[self.settings.measurement] * standard)


def _scaled(cases: Cases, settings: ThresholdSettings) -> np.ndarray:
    """An area's root, so that MLA and the MLD of the same circle get the same scores."""
    values = cases.measurements[settings.measurement]
    return np.sqrt(values) if settings.measurement == "mla_mm2" else values
