"""The lumen of frames with no overlay: the best closed path along the first thick, bright layer.

Depths are in 176ths of the view's radius and brightness is relative, so zoom and gain need no setting.
"""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from registry.lumen.arrays import Floats
from registry.lumen.contours import evenly_spaced
from registry.lumen.polar import A_LINES, ANGLES, DEPTHS, sample

_BATCH = 32  # frames that share each step of the path search
_EDGE = 4  # depths compared on either side of the wall
_THIN = 7  # wires, struts and marks are thinner than this
_MOVES = (1, 2, 4, 8, 16)  # together, every move of up to 31 depths between A-lines
_JITTER = 0.3  # the roughness, in depths, that speckle gives any contour
_BEND_COST = 0.04  # for each depth moved between A-lines, where a perfect edge earns 1
_TISSUE_COST = 0.05  # for each depth of tissue left inside the lumen
_DIRECTIONS = np.exp(1j * ANGLES)
_NEIGHBOURS = np.arange(A_LINES)[:, None] + np.arange(-5, 6)


@dataclass(frozen=True, eq=False)
class Wall:
    """A contour in depths from the image's centre.

    `opening` is the share of A-lines that cross it without meeting wall or wire.
    """

    contour: Floats
    confidence: float
    opening: float


def trace_walls(polar: NDArray, sheath: int) -> list[Wall | None]:
    """Trace unwrapped frames; None where too little wall shows."""
    outside = sample(polar)[:, :, sheath + 1 :]
    dark = float(np.quantile(outside, 0.1))
    usual = float(np.median(outside.max(axis=2))) - dark
    walls = []
    for start in range(0, len(polar), _BATCH):
        signal = np.maximum(polar[start : start + _BATCH].astype(np.float32) - dark, 0)
        signal[:, :, : sheath + 1] = 0
        edge, score = _scores(signal)
        score[:, :, :sheath] = -1
        walls += _walls(signal, edge, _best_paths(score), usual)
    return walls


def _scores(signal: NDArray) -> tuple[NDArray, NDArray]:
    """How well each depth would do as the wall: the rise there, and that less the tissue before it."""
    lines = signal.reshape(-1, DEPTHS)
    thick = cv2.morphologyEx(cv2.blur(lines, (3, 1)), cv2.MORPH_OPEN, np.ones((1, _THIN), np.uint8))
    level = thick.max(axis=1).reshape(len(signal), A_LINES)
    # A far wall is dim, so each A-line has its own level; the floor keeps a shadow's noise from counting.
    level = np.maximum(level, 0.3 * np.median(level, axis=1, keepdims=True) + 1).reshape(-1, 1)
    step = np.repeat(np.array([[-1, 0, 1]], np.float32) / _EDGE, [_EDGE, 1, _EDGE], axis=1)
    edge = cv2.filter2D(np.minimum(lines / level, 1), -1, step, borderType=cv2.BORDER_REPLICATE)
    thick = thick / level
    score = (edge + cv2.filter2D(thick, -1, step, borderType=cv2.BORDER_REPLICATE)) / 2
    score -= _TISSUE_COST * np.maximum(thick - 0.15, 0).cumsum(axis=1)
    return edge.reshape(signal.shape), score.reshape(signal.shape)


def _best_paths(score: NDArray) -> NDArray[np.intp]:
    """Dynamic programming over a turn and a quarter, of which the middle turn closes on itself."""
    lead = A_LINES // 8
    ramp = _BEND_COST * np.arange(DEPTHS, dtype=np.float32)
    totals = score.transpose(1, 2, 0).take(np.arange(-lead, A_LINES + lead), axis=0, mode="wrap")
    for previous, total in pairwise(totals):
        best = previous.copy()
        for move in _MOVES:
            moved = best - move * _BEND_COST
            np.maximum(best[move:], moved[:-move], out=best[move:])
            np.maximum(best[:-move], moved[move:], out=best[:-move])
        total += best
    bends = np.abs(ramp - ramp[:, None])
    bends[bends > (sum(_MOVES) + 0.5) * _BEND_COST] = np.inf
    path = [totals[-1].argmax(axis=0)]
    for total in totals[-2 : lead - 1 : -1]:
        path.append((total.T - bends[path[-1]]).argmax(axis=1))
    return np.array(path[::-1][:A_LINES]).T


def _walls(signal: NDArray, edge: NDArray, paths: NDArray[np.intp], usual: float) -> list[Wall | None]:
    """Keep the A-lines on which each path really meets wall, and place it between depths there."""
    starts = DEPTHS * np.arange(paths.size).reshape(*paths.shape)
    around = signal.take(starts + np.clip(paths + np.arange(-8, 16)[:, None, None], 0, DEPTHS - 3))
    before, layer, behind = (around[part].mean(axis=0) for part in np.s_[:6, 9:14, 15:])
    bright, deep = np.sort([layer, behind])[..., int(0.6 * A_LINES), None]
    near = np.clip(paths + np.arange(-2, 3)[:, None, None], 0, DEPTHS - 1)
    rise = edge.take(starts + near)
    weight = np.maximum(rise - 0.6 * rise.max(axis=0), 1e-6)
    depth = (weight * near).sum(axis=0) / weight.sum(axis=0)

    # Light reaches past a wall, but not past a wire.
    lit = (layer > 0.15 * bright) & ((behind * bright > 0.3 * layer * deep) | (deep < 0.15 * bright))
    seen = lit & (rise.max(axis=0) > 0.25) & (bright > 0.15 * usual + 1)
    seen &= np.roll(seen, 1, axis=1) & np.roll(seen, -1, axis=1)
    contrast = 1 - (before * seen).sum(axis=1) / ((layer * seen).sum(axis=1) + 1)
    reflects = signal >= 0.3 * bright[..., None]
    reflects[..., -1] = True
    frames = zip(depth, seen, reflects.argmax(axis=2), contrast.tolist(), strict=True)
    return [
        _wall(*frame) if is_seen else None
        for frame, is_seen in zip(frames, seen.mean(axis=1) >= 0.4, strict=True)
    ]


def _wall(depth: Floats, seen: NDArray[np.bool_], first_reflector: NDArray[np.intp], contrast: float) -> Wall:
    # The tips of a wire let light past, and show as a brief dive of the path.
    kept = depth[seen]
    seen[seen] = kept > 0.85 * np.sort(kept.take(_NEIGHBOURS[: len(kept)], mode="wrap"))[:, 5]
    contour, guessed, roughness = _bridged((depth * _DIRECTIONS)[seen])
    empty = first_reflector > _by_angle(contour) + _THIN
    confidence = min(1, (0.55 - guessed) / 0.4, 1 - roughness / 0.04, (contrast - 0.4) / 0.4)
    points = evenly_spaced(np.column_stack([contour.real, contour.imag]))
    return Wall(points, max(confidence, 0), np.count_nonzero(empty & ~seen) / A_LINES)


def _bridged(points: NDArray) -> tuple[NDArray, float, float]:
    """A contour through complex points, the share of it that bridges gaps, and its relative roughness.

    Gaps are bridged around the lumen's own centre, since the catheter often lies against the wall.
    """
    design = np.array([2 * points.real, 2 * points.imag, np.ones(len(points))])
    centre = complex(*np.linalg.solve(design @ design.T, design @ np.abs(points) ** 2)[:2])
    radius = _by_angle(points - centre)
    smooth = np.convolve(np.concatenate([radius[-2:], radius, radius[:2]]), [0.2] * 5, "valid")
    turns = np.sort(np.angle(points - centre)) / (2 * np.pi)
    steps = np.concatenate([turns[1:], turns[:1] + 1]) - turns
    jitter = np.linalg.norm(radius - smooth) / A_LINES**0.5
    roughness = (jitter - _JITTER) * A_LINES / radius.sum()
    return centre + smooth * _DIRECTIONS, float(steps[steps > 4 / A_LINES].sum()), float(roughness)


def _by_angle(points: NDArray) -> Floats:
    """The distance from the origin to a ring of complex points, along each A-line's direction."""
    return np.interp(ANGLES, np.angle(points), np.abs(points), period=2 * np.pi)
