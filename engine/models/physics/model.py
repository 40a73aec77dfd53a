"""The pressure model as a `Model`. Predictions, pressure curves and stents need numpy alone."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from engine.cases import Cases
from engine.errors import InputError
from engine.models.base import Context, Explanation, Input, Model, Prediction, Protocol, Settings
from engine.models.physics.effects import Effects
from engine.models.physics.parameters import Parameters, Vessels
from engine.physiology.circulation import losses_along
from engine.physiology.reference import reference_radius_mm
from engine.physiology.stent import stented
from engine.training.decision import Decision
from engine.values import Value


class PhysicsSettings(Settings):
    correction: bool = Field(
        True, description="Add a two-parameter correction where inner folds show that it helps"
    )


class Stenting(Value):
    """One vessel after its stents: the profile, Pd/Pa at each of its points, and a prediction of one case."""

    radius_mm: np.ndarray
    pressure: np.ndarray
    prediction: Prediction


class Physics(Model):
    """Viscous and separation losses along the profile, in series with a microvascular resistance.

    Attributes:
        effects: None when the training cases had no usable variable.
        calibrated: False when no label has been seen, so that scores and intervals rest on the priors alone.
    """

    inputs: ClassVar[tuple[Input, ...]] = ("profiles", "variables")
    methods: ClassVar[tuple[str, ...]] = ("integrated-gradients", "saliency")
    quick_to_fit: ClassVar[bool] = True

    settings: PhysicsSettings
    parameters: Parameters
    effects: Effects | None = None
    calibrated: bool = True

    @classmethod
    def from_priors(cls) -> Self:
        return cls(settings=PhysicsSettings(), decision=Decision(), parameters=Parameters(), calibrated=False)

    @classmethod
    def check(cls, cases: Cases, settings: PhysicsSettings) -> None:
        _profiles(cases)
        lacking = np.ones(len(cases), dtype=bool) if cases.ffr is None else np.isnan(cases.ffr)
        if lacking.any():
            raise InputError(
                f"The physics model trains on measured FFR, and {cases.case_ids[lacking][0]} has none."
            )

    @classmethod
    def describe(cls, settings: PhysicsSettings, protocol: Protocol) -> str:
        correction = (
            " A two-parameter correction that keeps the order of the predictions was added only where it "
            "lowered the error in those folds by more than one standard error."
        )
        return (
            "FFR was computed by a one-dimensional model of steady hyperaemic flow, with viscous and "
            "separation losses along the lumen profile, flow falling with the reference radius, and a "
            "microvascular resistance scaled from the reference size. Four physical parameters, and the "
            "effect of each chosen variable on the microvascular resistance, were fitted to the measured FFR "
            "of the training patients under log-normal priors; a missing value had no effect. "
            "The 90% prediction interval and the "
            f"calibration came from five inner folds of those patients.{correction * settings.correction} "
            "A lesion was called significant when its predicted FFR, to two decimals, was 0.80 or less."
        )

    @classmethod
    def fit(cls, cases: Cases, settings: PhysicsSettings, context: Context) -> Self:
        from engine.models.physics.fitting import fit_fields

        cls.check(cases, settings)
        return cls(settings=settings, **fit_fields(cases, settings.correction, context))

    def predict(self, cases: Cases, device: str = "cpu") -> Prediction:
        vessels = Vessels.of(_profiles(cases))
        return self._prediction(self.parameters.ffr(vessels, self._log_flow(cases).sum(axis=1)))

    def stent(self, cases: Cases, stretches_mm: Sequence[tuple[float, float]]) -> list[Stenting]:
        """Each case with these stretches, (start, end) from its first point, restored to the reference size.

        A stent does not change the heart muscle, so the microvascular resistance and the flow split stay
        those of the original vessel. Calling `predict` on a stented profile would estimate them afresh.
        With no stretches this gives the vessel's own pressure curve.
        """
        results = []
        for original_mm, log_flow in zip(_profiles(cases), self._log_flow(cases).sum(axis=1), strict=True):
            radius_mm = np.max([original_mm, *(stented(original_mm, *each) for each in stretches_mm)], axis=0)
            reference_mm = reference_radius_mm(original_mm)
            losses = losses_along(radius_mm, reference_mm)
            vessel = Vessels(losses.total(), reference_mm.mean())
            ffr = self.parameters.ffr(vessel, log_flow)
            circulation = self.parameters.circulation(vessel.size_mm, log_flow)
            lost = np.cumsum(np.append(0, circulation.drop(losses, circulation.flow_ml_s(vessel.losses))))
            # The correction, if there is one, is shared out in proportion to the losses.
            pressure = 1 - (1 - ffr) * lost / lost[-1]
            results.append(
                Stenting(radius_mm=radius_mm, pressure=pressure, prediction=self._prediction(np.array([ffr])))
            )
        return results

    def explain(self, cases: Cases, method: str, device: str = "cpu") -> list[Explanation]:
        """Explain the calibrated score, point by point.

        Saliency is the rise in the score for each mm by which the radius at a point would be narrower.
        Integrated gradients share out, among points and variables, the score's excess over that of the same
        vessel at its reference size in an average patient.
        """
        from engine.models.physics.attribution import attribute

        if method not in self.methods:
            raise InputError(
                f"The physics model has no explanation {method!r}: choose {' or '.join(self.methods)}."
            )
        names = self.effects.encoding.names if self.effects else ()
        return [
            attribute(
                self.parameters, self.decision, radius_mm, dict(zip(names, log_flow, strict=True)), method
            )
            for radius_mm, log_flow in zip(_profiles(cases), self._log_flow(cases), strict=True)
        ]

    def learnt(self) -> dict[str, str]:
        return {name: f"{value:.3g}" for name, value in self.parameters if isinstance(value, float)}

    def _log_flow(self, cases: Cases) -> np.ndarray:
        return self.effects.by_variable(cases) if self.effects else np.empty((len(cases), 0))

    def _prediction(self, ffr: np.ndarray) -> Prediction:
        odds = self.parameters.odds(ffr)
        low, high = self.parameters.interval(ffr)
        return self.decide(odds / (1 + odds), ffr=ffr, ffr_low=low, ffr_high=high)


def _profiles(cases: Cases) -> tuple[np.ndarray, ...]:
    if len(cases.profiles) != len(cases):
        raise InputError("The physics model needs a lumen profile for every case, and these cases have none.")
    for case_id, profile in zip(cases.case_ids, cases.profiles, strict=True):
        if len(profile) < 2 or not (np.isfinite(profile) & (profile > 0)).all():
            raise InputError(
                f"The profile of {case_id} needs two points or more, each with a radius above zero."
            )
    return tuple(np.asarray(profile, dtype=float) for profile in cases.profiles)
