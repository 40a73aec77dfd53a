"""A simulated angiogram: an artery with a given lumen, seen from one side."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.cases import PROFILE_STEP_MM

_SIDE = 512
_RUN_OFF = 90  # samples of tapering artery beyond the profile


def render_angiogram(radius_mm: NDArray, path: Path, seed: int) -> None:
    """Write a PNG of a profile, proximal at the top left, with side branches where it is widest."""
    random = np.random.default_rng(seed)
    radius = np.concatenate([radius_mm, np.linspace(radius_mm[-1], 0.3, _RUN_OFF)])
    step = 1.05 * _SIDE / len(radius)
    pixel_mm = PROFILE_STEP_MM / step
    thickness_mm = np.zeros((_SIDE, _SIDE), np.float32)

    def draw(start: complex, heading: NDArray, radius: NDArray) -> NDArray:
        points = start + step * np.exp(1j * heading).cumsum()
        for share in np.linspace(0.99, 0.3, 6):
            chord = np.zeros_like(thickness_mm)
            for point, own_mm in zip(points, radius, strict=True):
                centre = (round(16 * point.real), round(16 * point.imag))
                depth_mm = 2 * own_mm * np.sqrt(1 - (share - 0.1) ** 2)
                cv2.circle(
                    chord, centre, round(16 * share * own_mm / pixel_mm), (depth_mm,), cv2.FILLED, shift=4
                )
            np.maximum(thickness_mm, chord, out=thickness_mm)
        return points

    along = np.linspace(0, 1, len(radius))
    heading = 0.25 + 1.1 * along + 0.22 * np.sin(11 * along + random.uniform(0, 2 * np.pi))
    points = draw(60 + 60j, heading, radius)
    for side, part in zip((1, -1, 1), np.array_split(np.arange(10, len(radius_mm)), 3), strict=True):
        origin = part[radius[part].argmax()]
        bend = 0.2 * np.sin(np.linspace(0, 7, 130) + random.uniform(0, 2 * np.pi))
        draw(
            points[origin], heading[origin] + 0.9 * side + bend, np.linspace(0.45 * radius[origin], 0.15, 130)
        )
    tissue = cv2.resize(random.normal(165, 16, (5, 5)), (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)
    passed = np.exp(-0.3 * cv2.GaussianBlur(thickness_mm, (0, 0), 1.2))
    seen = tissue * passed + random.normal(0, 4, tissue.shape)
    picture = seen.clip(0, 255).astype(np.uint8)
    cv2.putText(picture, "SIMULATED", (6, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (250,))
    path.write_bytes(cv2.imencode(".png", picture)[1].tobytes())
