"""Arteries as arrays with one row a lesion, and the demo's shapes of disease."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from engine.cases import PROFILE_STEP_MM

MAXIMUM_POINTS = 376
_GRID_MM = np.arange(MAXIMUM_POINTS) * PROFILE_STEP_MM


@dataclass(frozen=True)
class Arteries:
    """Healthy segments. Past its last point a row repeats that point, in steps of no length."""

    vessel: np.ndarray
    points: np.ndarray
    position_mm: np.ndarray
    reference_mm: np.ndarray

    @property
    def length_mm(self) -> np.ndarray:
        return self.position_mm[:, -1:]

    @property
    def step_mm(self) -> np.ndarray:
        return np.diff(self.position_mm, prepend=0)

    def uniform(self, random: np.random.Generator, low: float, high: float) -> np.ndarray:
        """One draw an artery, as a column."""
        return random.uniform(low, high, self.length_mm.shape)

    def chance(self, random: np.random.Generator, share: float) -> np.ndarray:
        return self.uniform(random, 0, 1) < share

    def ripple(self, random: np.random.Generator, scale_mm: float) -> np.ndarray:
        """Noise of unit variance that is smooth over this distance."""
        width = scale_mm / PROFILE_STEP_MM
        noise = gaussian_filter1d(random.standard_normal(self.position_mm.shape), width, mode="wrap")
        held = np.minimum(np.arange(MAXIMUM_POINTS), self.points[:, None] - 1)
        return np.take_along_axis(noise / noise.std(axis=1, keepdims=True), held, axis=1)

    def bump(self, centre_mm: np.ndarray, width_mm: np.ndarray) -> np.ndarray:
        """A bell of height 1 and this full width at half height."""
        return np.exp2(-((2 * (self.position_mm - centre_mm) / width_mm) ** 2))


@dataclass(frozen=True)
class Disease:
    """The shape of each lesion, apart from its severity.

    Attributes:
        open_mm: The radius without the stenoses.
        narrowing: From 0 to 1 along the artery; times the severity, the share of the radius that is lost.
    """

    open_mm: np.ndarray
    narrowing: np.ndarray

    def radius_mm(self, severity: np.ndarray) -> np.ndarray:
        return self.open_mm * (1 - severity[:, None] * self.narrowing)


def draw_arteries(
    random: np.random.Generator, vessel: np.ndarray, inlet_radius_mm: np.ndarray, length_mm: np.ndarray
) -> Arteries:
    """Segments that taper steadily and step down at up to three side branches."""
    points = (length_mm / PROFILE_STEP_MM).round().astype(int) + 1
    position_mm = np.minimum(_GRID_MM, _GRID_MM[points - 1, None])
    column = (len(vessel), 1)
    # The right coronary artery gives off little before the crux.
    branching = np.where(vessel == "RCA", 0.5, 1)[:, None]
    shrinking = random.uniform(0.001, 0.003, column) * position_mm
    for _ in range(3):
        step = random.uniform(0.03, 0.09, column) * (random.random(column) < 0.55)
        branch_mm = random.uniform(0.1, 0.9, column) * length_mm[:, None]
        shrinking += step * expit((position_mm - branch_mm) / 0.4)
    return Arteries(vessel, points, position_mm, inlet_radius_mm[:, None] * np.exp(-branching * shrinking))


def draw_disease(random: np.random.Generator, arteries: Arteries) -> Disease:
    """A bell-shaped stenosis; in 30% a second one in series, in 30% a long diffuse narrowing as well."""

    def uniform(low: float, high: float) -> np.ndarray:
        return arteries.uniform(random, low, high)

    length_mm = arteries.length_mm
    serial, diffuse = arteries.chance(random, 0.3), arteries.chance(random, 0.3)
    place = np.where(serial, uniform(0.24, 0.36), uniform(0.3, 0.5))
    place = np.where(arteries.chance(random, 0.5), place, 1 - place)
    second_place = place + np.sign(0.5 - place) * uniform(0.3, 0.42)
    parts = [
        arteries.bump(place * length_mm, uniform(4, 13)),
        arteries.bump(second_place * length_mm, uniform(4, 9)) * uniform(0.7, 1) * serial,
        arteries.bump(uniform(0.4, 0.6) * length_mm, uniform(0.45, 0.7) * length_mm)
        * uniform(0.6, 0.9)
        * diffuse,
    ]
    narrowing = np.sum([np.square(part) ** 2 for part in parts], axis=0) ** 0.25  # a rounded maximum
    return Disease(
        open_mm=arteries.reference_mm * np.exp(0.025 * arteries.ripple(random, 1.6)),
        narrowing=narrowing / narrowing.max(axis=1, keepdims=True),
    )
