"""Cohorts from other equations and other lesion shapes than the demo's: a test bench for physical models.

A model that shares its physics with the simulator is bound to do well on it. Here no world uses the terms of
Young and Seeley, and each draws its own laws. Do not adjust these ranges to suit a model.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.physiology.losses import BLOOD_DENSITY_KG_M3, dynamic_pressure_mmhg
from engine.simulation.ffr_study import World, simulate_world
from engine.simulation.lumens import Arteries, Disease
from engine.simulation.patients import LESIONS_PER_PATIENT
from engine.simulation.pressure import Circuit, expansions, flows
from engine.simulation.sampling import generator
from engine.simulation.study import Study


def simulate_mismatched_study(lesions: int, seed: int, world: int) -> Study:
    """`world` draws the laws and `seed` the patients, so that two cohorts can share a world."""
    random = generator(lesions, world).spawn(1)[0]  # apart from the stream of an equal seed
    laws = World(
        Shapes.draw(random).draw_disease,
        Hydraulics.draw(random).circuit,
        resistance_spread=random.uniform(0.13, 0.22),
        frame_noise=random.uniform(0.01, 0.03),
    )
    return simulate_world(generator(lesions, seed), laws, round(lesions / LESIONS_PER_PATIENT), lesions)


@dataclass(frozen=True)
class Hydraulics:
    """Pipe-flow laws, in a mixture that differs between worlds.

    Attributes:
        friction_weights: Of developed laminar flow, of a boundary layer still growing, and of Blasius's law.
        eccentricity: How much more friction a narrowed lumen has than a circle of its area.
        contraction: How far the jet contracts past a throat, from not at all to as in a sharp orifice.
        recovery: How far a gradual widening is spared the loss of a sudden one.
    """

    flow_ml_s: dict[str, float]
    flow_exponent: float
    viscosity_pa_s: float
    friction_weights: tuple[float, float, float]
    eccentricity: float
    contraction: float
    recovery: float
    venous_mmhg: float
    collateral_share: float

    @classmethod
    def draw(cls, random: np.random.Generator) -> Self:
        flow_ml_s = random.uniform(3.4, 5.2)
        return cls(
            flow_ml_s={
                "LAD": flow_ml_s * random.uniform(1, 1.25),
                "LCX": flow_ml_s * random.uniform(0.75, 1),
                "RCA": flow_ml_s * random.uniform(0.75, 1.1),
            },
            flow_exponent=random.uniform(1.6, 3),
            viscosity_pa_s=random.uniform(3e-3, 4.5e-3),
            friction_weights=tuple(random.dirichlet([1.5, 1.5, 1.5])),
            eccentricity=random.uniform(0, 1.5),
            contraction=random.uniform(0, 1),
            recovery=random.uniform(0.2, 1),
            venous_mmhg=random.uniform(3, 12),
            collateral_share=random.uniform(0, 0.3),
        )

    def circuit(self, arteries: Arteries, radius_mm: np.ndarray) -> Circuit:
        healthy_flow_ml_s, share = flows(arteries, self.flow_ml_s, self.flow_exponent)
        losses_mmhg = self._friction(arteries, radius_mm, share)
        losses_mmhg[2] = self._expansion(arteries, radius_mm, share)
        return Circuit(losses_mmhg, healthy_flow_ml_s, self.venous_mmhg, self.collateral_share)

    def _friction(
        self, arteries: Arteries, radius_mm: np.ndarray, flow: np.ndarray
    ) -> dict[float, np.ndarray]:
        """Darcy-Weisbach, with three laws for how friction falls with the Reynolds number."""
        velocity_m_s = flow / (np.pi * radius_mm**2)
        reynolds = BLOOD_DENSITY_KG_M3 * 2e-3 / self.viscosity_pa_s * velocity_m_s * radius_mm
        narrowing = np.maximum(1 - radius_mm / arteries.reference_mm, 0)
        head_mmhg = dynamic_pressure_mmhg(velocity_m_s) * (1 + self.eccentricity * narrowing)
        diameters = arteries.step_mm / (2 * radius_mm)
        developed, growing, blasius = self.friction_weights
        return {
            1: developed * (64 / reynolds * diameters * head_mmhg).sum(axis=1),
            # In a tube's entrance the loss is 13.74 sqrt(L / (D Re)) heads, so its square adds up along it.
            1.5: growing * 13.74 * np.sqrt((diameters / reynolds * head_mmhg**2).sum(axis=1)),
            1.75: blasius * (0.316 / reynolds**0.25 * diameters * head_mmhg).sum(axis=1),
        }

    def _expansion(self, arteries: Arteries, radius_mm: np.ndarray, flow: np.ndarray) -> np.ndarray:
        """Borda-Carnot from the vena contracta (Weisbach), less what a gradual diffuser recovers."""
        rows, throat, end = expansions(radius_mm)
        narrow_mm, wide_mm = radius_mm[rows, throat], radius_mm[rows, end]
        area_ratio = (narrow_mm / wide_mm) ** 2
        jet_share = 1 - self.contraction * 0.37 * (1 - area_ratio**3)
        slowing_m_s = flow[rows, throat] / (np.pi * narrow_mm**2) * (1 / jet_share - area_ratio)
        run_mm = arteries.position_mm[rows, end] - arteries.position_mm[rows, throat]
        suddenness = np.minimum(2.6 * np.sin(np.arctan2(wide_mm - narrow_mm, run_mm)), 1)
        loss_mmhg = (1 - self.recovery * (1 - suddenness)) * dynamic_pressure_mmhg(slowing_m_s)
        return np.bincount(rows, loss_mmhg, len(radius_mm))


@dataclass(frozen=True)
class Shapes:
    """How long and lopsided stenoses are in a world, and how often each other trait occurs."""

    width_mm: float
    asymmetry: float
    plateau_share: float
    irregular_share: float
    ectasia_share: float
    serial_share: float

    @classmethod
    def draw(cls, random: np.random.Generator) -> Self:
        return cls(
            width_mm=random.uniform(7, 14),
            asymmetry=random.uniform(0.3, 0.75),
            plateau_share=random.uniform(0.2, 0.6),
            irregular_share=random.uniform(0.3, 0.8),
            ectasia_share=random.uniform(0.1, 0.35),
            serial_share=random.uniform(0.15, 0.45),
        )

    def draw_disease(self, random: np.random.Generator, arteries: Arteries) -> Disease:
        """One to three stenoses, which may overlap, in a wall that may be uneven or bulge."""
        narrowing = self._stenosis(random, arteries)
        for _ in range(2):
            depth = arteries.uniform(random, 0.5, 1) * arteries.chance(random, self.serial_share)
            narrowing = np.maximum(narrowing, depth * self._stenosis(random, arteries))
        roughness = arteries.uniform(random, 0.06, 0.16) * arteries.chance(random, self.irregular_share)
        narrowing *= np.exp(roughness * arteries.ripple(random, 0.7))
        bulge = arteries.uniform(random, 0.2, 0.6) * arteries.chance(random, self.ectasia_share)
        centre_mm = arteries.uniform(random, 0.08, 0.92) * arteries.length_mm
        ectasia = 1 + bulge * arteries.bump(centre_mm, arteries.uniform(random, 4, 12))
        return Disease(
            open_mm=arteries.reference_mm * ectasia * np.exp(0.04 * arteries.ripple(random, 2.5)),
            narrowing=narrowing / narrowing.max(axis=1, keepdims=True),
        )

    def _stenosis(self, random: np.random.Generator, arteries: Arteries) -> np.ndarray:
        """Pointed or flat-bottomed, and steeper on one side."""
        offset_mm = arteries.position_mm - arteries.uniform(random, 0.22, 0.78) * arteries.length_mm
        lean = arteries.uniform(random, -self.asymmetry, self.asymmetry)
        width_mm = self.width_mm * np.exp(arteries.uniform(random, -0.7, 0.6))
        distance = np.abs(offset_mm) / (width_mm / 2 * (1 + lean * np.sign(offset_mm)))
        flat = arteries.chance(random, self.plateau_share)
        power = np.where(flat, arteries.uniform(random, 5, 10), arteries.uniform(random, 1.3, 2.2))
        return np.exp2(-np.minimum(distance**power, 60))
