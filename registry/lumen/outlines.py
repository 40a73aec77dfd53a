"""Lumens that someone has already outlined: the console's green contour, or a mask.

Contours are in pixels, with the centre of the top left pixel at (0, 0).
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.errors import InputError
from registry.lumen.arrays import Floats
from registry.lumen.contours import evenly_spaced, outward_normals

_GREENNESS = 24  # of 255: above what JPEG leaves around cyan and yellow marks
_GAP_SHARES = (1 / 120, 1 / 25, 1 / 10)  # of the image's side: the gaps to bridge, tried in turn
_SMALLEST_RADIUS_SHARE = 1 / 80
_FARTHEST_SHARE = 0.15  # how far from the image's centre a contour that misses it may lie
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))

_Pixel = tuple[int, int]


def trace_overlay(rgb: NDArray) -> Floats | None:
    """The middle of the largest green line around the image's centre, or else close beside it.

    The choice of contour is the FFR networks paper's (section 2.2). Its threshold on the green channel
    does not survive JPEG, so green here is what exceeds both other channels.
    """
    greenness = _greenness(rgb)
    line = cv2.threshold(greenness, _GREENNESS, 1, cv2.THRESH_BINARY)[1]
    if (count := cv2.countNonZero(line)) < 4 * min(line.shape) * _SMALLEST_RADIUS_SHARE:
        return None
    centre = line.shape[1] // 2, line.shape[0] // 2
    # Noise and green tissue have holes everywhere, and are no line.
    is_sparse = count < 0.1 * line.size
    outer = _line_around(greenness, centre) if is_sparse else None
    if outer is None and is_sparse and (beside := _hole_near(line, centre)):
        outer = _line_around(greenness, beside)
    return _painted(line, centre) if outer is None else outer


def trace_within(rgb: NDArray, outer: Floats) -> Floats | None:
    """A second green line, inside the first and around the image's centre."""
    within = (
        (outer - (3 + min(rgb.shape[:2]) / 100) * outward_normals(outer)).round().astype(np.int32).clip(0)
    )
    left, top, width, height = cv2.boundingRect(within)
    centre = rgb.shape[1] // 2 - left, rgb.shape[0] // 2 - top
    if not (0 < centre[0] < width and 0 < centre[1] < height):
        return None
    greenness = _greenness(rgb[top : top + height, left : left + width])
    inside = cv2.fillPoly(np.zeros_like(greenness), [within], 255, offset=(-left, -top))
    inner, support = _traced(cv2.bitwise_and(greenness, inside), _GREENNESS, centre)
    if inner is None or support < 0.85 or cv2.contourArea(inner.astype(np.float32)) < 0.02 * width * height:
        return None
    return inner + np.array([left, top])


def _greenness(rgb: NDArray) -> NDArray:
    red, green, blue = cv2.split(rgb)
    # Blue counts extra, because a cyan mark blurs into orange tissue as a pale green.
    return cv2.subtract(green, cv2.max(red, cv2.convertScaleAbs(blue, alpha=1.3)))


def _line_around(greenness: NDArray, centre: _Pixel) -> Floats | None:
    contour, support = _traced(greenness, _GREENNESS, centre)
    if contour is not None and support < 0.85:
        # Faint specks along a mark can wall off a false channel, which a stricter green leaves out.
        # It also breaks up a faint line, so it has to be clearly better.
        stricter, more_support = _traced(greenness, 2 * _GREENNESS, centre)
        return stricter if more_support > max(support, 0.85) else contour
    return contour


def _hole_near(line: NDArray, centre: _Pixel) -> _Pixel | None:
    """The middle of the largest closed line that passes near the centre, unless it is a letter's size."""
    side = min(line.shape)
    sealed = cv2.dilate(line, np.ones((int(side * _GAP_SHARES[1]) + 1,) * 2, np.uint8))
    edges, family = cv2.findContours(sealed, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes = [
        edge
        for edge, parent in zip(edges, family[0, :, 3], strict=True)
        if parent >= 0
        and cv2.contourArea(edge) > np.pi * (3 * side * _SMALLEST_RADIUS_SHARE) ** 2
        and cv2.pointPolygonTest(edge, centre, True) > -side * _FARTHEST_SHARE
    ]
    if not holes:
        return None
    moments = cv2.moments(max(holes, key=cv2.contourArea))
    return round(moments["m10"] / moments["m00"]), round(moments["m01"] / moments["m00"])


def _painted(line: NDArray, centre: _Pixel) -> Floats | None:
    """The edge of a lumen that is filled in with green, if it is solid and clear of the image's border."""
    regions, _ = cv2.findContours(line, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if (region := _around(regions, np.array(centre, dtype=float))) is None:
        return None
    filled = cv2.drawContours(np.zeros_like(line), [region], 0, 1, cv2.FILLED)
    return trace_mask(filled) if cv2.mean(line, filled)[0] > 0.9 and not filled[[0, -1]].any() else None


def _traced(greenness: NDArray, threshold: int, centre: _Pixel) -> tuple[Floats | None, float]:
    """A contour, and the share of it that is green."""
    line = cv2.threshold(greenness, threshold, 1, cv2.THRESH_BINARY)[1]
    side = min(line.shape)
    column, row = centre
    quadrants = (line[:row, :column], line[:row, column:], line[row:, :column], line[row:, column:])
    if any(cv2.countNonZero(quadrant) < side * _SMALLEST_RADIUS_SHARE for quadrant in quadrants):
        return None, 0
    left, top, width, height = cv2.boundingRect(line)
    for share in _GAP_SHARES:
        reach = int(side * share / 2) + 1
        margin = reach + 1
        cropped = cv2.copyMakeBorder(
            line[top : top + height, left : left + width], margin, margin, margin, margin, cv2.BORDER_CONSTANT
        )
        corner = np.array([left - margin, top - margin], dtype=float)
        inner = _enclosed(cropped, np.subtract((column, row), corner), reach)
        if inner is None or cv2.contourArea(inner) < np.pi * (side * _SMALLEST_RADIUS_SHARE) ** 2:
            continue
        # Sealing small gaps is quick, and enough when too little green is left for a larger contour.
        if share > _GAP_SHARES[0] or _share_near(cropped, inner, 2 * margin) > 0.7:
            return _middle_of_line(evenly_spaced(inner[:, 0] + corner), greenness)
    return None, 0


def trace_mask(mask: NDArray) -> Floats | None:
    """The edge of the region at the image's centre, else of the largest region."""
    grey = mask.max(axis=2) if mask.ndim == 3 else mask
    brightest = int(grey.max())
    if 1 < brightest < 16 and ((grey > 0) & (grey < brightest)).any():
        raise InputError("The mask has several labels; it must hold the lumen alone.")
    regions, _ = cv2.findContours(
        (grey > brightest // 2).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    region = _around(regions, np.array(grey.shape[::-1]) / 2)
    if region is None:
        region = max(regions, key=cv2.contourArea, default=None)
    if region is None or not cv2.contourArea(region):
        return None
    points = evenly_spaced(region[:, 0].astype(float))
    # Boundary pixels lie, averaged over all slopes, sqrt(2) / pi of a pixel inside the true edge.
    return points + np.sqrt(2) / np.pi * outward_normals(points)


def _around(contours: Sequence[NDArray], centre: Floats) -> NDArray | None:
    surrounding = (each for each in contours if cv2.pointPolygonTest(each, centre.tolist(), False) >= 0)
    return max(surrounding, key=cv2.contourArea, default=None)


def _enclosed(line: NDArray, centre: Floats, reach: int) -> NDArray | None:
    """The inner edge of the line. Gaps are sealed from outside, which leaves narrow necks open."""
    kernel = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
    sealed = cv2.dilate(line, kernel)
    outer = _around(cv2.findContours(sealed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], centre)
    if outer is None:
        return None
    cv2.drawContours(sealed, [outer], 0, 1, cv2.FILLED)
    filled = cv2.erode(sealed, kernel)
    # A line one pixel wide parts its two sides only once its diagonal steps are filled.
    inside = cv2.subtract(filled, cv2.dilate(line, _CROSS))
    parts, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = np.array([cv2.contourArea(part) for part in parts])
    large = np.flatnonzero(areas > 0.15 * areas.max(initial=0))
    if len(large) > 1:
        # Green calipers cut the lumen into pieces that together are convex; a side branch's is not.
        whole = cv2.convexHull(np.concatenate([parts[index] for index in large.tolist()]))
        hull = cv2.fillConvexPoly(np.zeros_like(line), whole, 1)
        if cv2.mean(filled, hull)[0] > 0.98 and _around([whole], centre) is not None:
            return whole
    return _around(parts, centre)


def _share_near(line: NDArray, contour: NDArray, margin: int) -> float:
    left, top, width, height = cv2.boundingRect(contour)
    near = line[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]
    return cv2.countNonZero(near) / cv2.countNonZero(line)


def _middle_of_line(inner: Floats, greenness: NDArray) -> tuple[Floats, float]:
    normals = outward_normals(inner)
    steps = np.arange(0, 6 + min(greenness.shape) / 100, 0.5)
    probes = (inner[::4, None] + steps[:, None] * normals[::4, None]).astype(np.float32)
    weights = cv2.remap(greenness, probes, None, cv2.INTER_LINEAR).astype(float)
    weights = weights[weights.max(axis=1) > _GREENNESS]
    offsets = np.sort(weights @ steps / weights.sum(axis=1))
    offset = offsets[len(offsets) // 2] if len(offsets) else 0
    return inner + normals * offset, len(offsets) / len(probes)
