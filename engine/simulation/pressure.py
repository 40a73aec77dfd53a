"""From a lumen to its FFR: an artery in series with the microvascular bed that it feeds."""

from dataclasses import dataclass, replace

import numpy as np

from engine.physiology.losses import poiseuille_loss_mmhg, separation_loss_mmhg, viscous_loss_mmhg
from engine.simulation.lumens import Arteries

TYPICAL_AORTIC_MMHG = 88.0
TYPICAL_RADIUS_MM = 1.65
_FLOW_EXPONENT = 7 / 3
_HYPEREMIC_FLOW_ML_S = {"LAD": 4.9, "LCX": 4.0, "RCA": 3.7}


@dataclass(frozen=True)
class Circuit:
    """Arteries reduced to a few numbers each.

    Attributes:
        losses_mmhg: For each power of the inlet flow, the loss at 1 ml/s that grows with that power.
        healthy_flow_ml_s: Hyperemic inlet flow of a typical patient, if the artery lost no pressure.
        collateral_share: Conductance of the collaterals as a share of that of the bed.
    """

    losses_mmhg: dict[float, np.ndarray]
    healthy_flow_ml_s: np.ndarray
    venous_mmhg: float = 0.0
    collateral_share: float = 0.0

    @staticmethod
    def joined(parts: list["Circuit"]) -> "Circuit":
        """The arteries of several circuits that share their laws."""
        return replace(
            parts[0],
            losses_mmhg={
                power: np.concatenate([part.losses_mmhg[power] for part in parts])
                for power in parts[0].losses_mmhg
            },
            healthy_flow_ml_s=np.concatenate([part.healthy_flow_ml_s for part in parts]),
        )

    def ffr(
        self,
        resistance_ratio: np.ndarray | float = 1.0,
        aortic_mmhg: np.ndarray | float = TYPICAL_AORTIC_MMHG,
    ) -> np.ndarray:
        """Pd/Pa, where the microvascular resistance is this multiple of the typical one."""
        resistance = resistance_ratio * (TYPICAL_AORTIC_MMHG - self.venous_mmhg) / self.healthy_flow_ml_s
        driving_mmhg = aortic_mmhg - self.venous_mmhg
        relief = 1 + self.collateral_share
        flow = driving_mmhg / resistance
        # The balance is convex in the flow, so Newton's method falls to the root from this upper bound.
        for _ in range(12):
            losses = {power: loss * flow**power for power, loss in self.losses_mmhg.items()}
            excess = resistance * flow + relief * sum(losses.values()) - driving_mmhg
            slope = resistance + relief * sum(power * loss for power, loss in losses.items()) / flow
            flow = flow - excess / slope
        return 1 - (driving_mmhg - resistance * flow) / relief / aortic_mmhg


def flows(
    arteries: Arteries, typical_flow_ml_s: dict[str, float], exponent: float
) -> tuple[np.ndarray, np.ndarray]:
    """Healthy inlet flow, and the share of it that passes each point, when flow goes as a power of size."""
    inlet_mm = arteries.reference_mm[:, 0]
    typical = np.array([typical_flow_ml_s[vessel] for vessel in arteries.vessel.tolist()])
    share = (arteries.reference_mm / inlet_mm[:, None]) ** exponent
    return typical * (inlet_mm / TYPICAL_RADIUS_MM) ** exponent, share


def expansions(area_mm2: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every stretch over which a lumen widens: its row, its first point (a throat) and its last."""
    widening = np.pad(area_mm2[:, 1:] > area_mm2[:, :-1], ((0, 0), (1, 1)))
    rows, turns = np.nonzero(widening[:, 1:] != widening[:, :-1])
    return rows[::2], turns[::2], turns[1::2]


def young_seeley_circuit(arteries: Arteries, radius_mm: np.ndarray) -> Circuit:
    """Poiseuille friction all along, the entrance to the tightest point, and separation at each widening."""
    healthy_flow_ml_s, share = flows(arteries, _HYPEREMIC_FLOW_ML_S, _FLOW_EXPONENT)
    friction = poiseuille_loss_mmhg(radius_mm, arteries.step_mm, share).sum(axis=1)
    entrance = viscous_loss_mmhg(radius_mm, 0, share).max(axis=1)
    area_mm2 = np.pi * radius_mm**2
    rows, throat, end = expansions(area_mm2)
    separation = separation_loss_mmhg(area_mm2[rows, throat], area_mm2[rows, end], share[rows, throat])
    return Circuit(
        {1: friction + entrance, 2: np.bincount(rows, separation, len(radius_mm))}, healthy_flow_ml_s
    )
