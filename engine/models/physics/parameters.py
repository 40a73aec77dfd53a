"""The few numbers that are fitted, and the way from a lumen's losses to FFR and its uncertainty."""

import math
from typing import NamedTuple, Self

import numpy as np

from engine.physiology.circulation import Circulation, Losses, losses_along
from engine.physiology.losses import Quantity
from engine.physiology.reference import reference_radius_mm
from engine.tasks import FFR_THRESHOLD
from engine.values import Value

TYPICAL_RADIUS_MM = 1.5
HIGHEST_POSITIVE_FFR = FFR_THRESHOLD + 0.005
"""FFR is rounded to two decimals before it is compared with 0.80."""
PIVOT_ODDS = 0.2 / 0.8
NOISE_OFFSET = 0.1
"""Errors grow with the pressure drop, but those of the wire are there without one."""
COVERAGE = 0.9
INTERVAL_SPREADS = math.log((1 + COVERAGE) / (1 - COVERAGE))
"""The half-width of the interval, for logistic errors."""


class Vessels(NamedTuple):
    """What FFR depends on in one profile, or in each of several: total losses and mean reference radius."""

    losses: Losses
    size_mm: Quantity

    @classmethod
    def of(cls, profiles: tuple[np.ndarray, ...]) -> Self:
        rows = np.empty((len(profiles), 4))
        for row, radius_mm in zip(rows, profiles, strict=True):
            reference_mm = reference_radius_mm(radius_mm)
            row[:] = *losses_along(radius_mm, reference_mm).total(), reference_mm.mean()
        return cls(Losses(*rows.T[:3]), rows.T[3])


class Parameters(Value):
    """The defaults are the centres of the priors. The methods take numpy arrays or torch tensors.

    Attributes:
        flow_ml_s: Hyperaemic flow in a healthy vessel of the typical radius.
        size_exponent: Between vessels, flow goes as the mean reference radius to this power (Huo and Kassab).
        narrowing_friction: With `separation`, see `Circulation`.
        correction_factor: With `correction_power`, the correction: the odds of the pressure drop, relative
            to those at FFR 0.80, are raised to the power and multiplied by the factor. FFRs keep their order.
        spread: The scale of the logistic error in the logarithm of `stretched` FFR.
    """

    flow_ml_s: float = 3.0
    size_exponent: float = 7 / 3
    narrowing_friction: float = 0.25
    separation: float = 1.0
    correction_factor: float = 1.0
    correction_power: float = 1.0
    spread: float = 0.19

    def circulation(self, size_mm: Quantity, log_flow: Quantity) -> Circulation:
        """`log_flow` is what the case's variables add to the logarithm of its flow."""
        flow_ml_s = self.flow_ml_s * (size_mm / TYPICAL_RADIUS_MM) ** self.size_exponent * math.e**log_flow
        return Circulation(flow_ml_s, self.narrowing_friction, self.separation)

    def ffr(self, vessels: Vessels, log_flow: Quantity) -> Quantity:
        circulation = self.circulation(vessels.size_mm, log_flow)
        drop = circulation.drop(vessels.losses, circulation.flow_ml_s(vessels.losses))
        relative_odds = drop / (1 - drop) / PIVOT_ODDS
        return 1 / (1 + PIVOT_ODDS * self.correction_factor * relative_odds**self.correction_power)

    def odds(self, ffr: Quantity) -> Quantity:
        """That the wire would read 0.80 or less, given this predicted FFR."""
        return (stretched(ffr) / stretched(HIGHEST_POSITIVE_FFR)) ** (1 / self.spread)

    def interval(self, ffr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the wire would read, with probability `COVERAGE`."""
        factor = math.exp(INTERVAL_SPREADS * self.spread)
        low, high = ((1 + NOISE_OFFSET) / (1 + stretched(ffr) * each) for each in (factor, 1 / factor))
        return low, high.clip(max=1)


def stretched(ffr: Quantity) -> Quantity:
    """A scale on whose logarithm errors are about equal for mild and severe disease."""
    return (1 + NOISE_OFFSET - ffr) / ffr
