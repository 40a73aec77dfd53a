"""From a pullback's frames to a contour, a status and a confidence for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from registry.lumen.arrays import Floats
from registry.lumen.contours import contour_radius_mm
from registry.lumen.outlines import trace_mask, trace_overlay, trace_within
from registry.lumen.polar import DEPTHS, crowded, sample, sheath_depth, unwrap, zoomed
from registry.lumen.wall import Wall, trace_walls

MASK, OVERLAY, IMAGE = "mask", "green contour", "image"

_PICTURE_SIDE = 352
_LONGEST_BRANCH_MM = 5
_FEWEST_FOR_A_FIXED_RING = 10
_WIDEST_OPENING = 10 / 360


@dataclass(frozen=True, eq=False)
class Glance:
    """All that is kept of a frame while the rest stream past: about 40 kB. Lengths are in source pixels."""

    jpeg: bytes
    shrink: int
    shape: tuple[int, int]
    cut: NDArray
    polar: NDArray
    outlines: list[Floats]
    masked: bool


@dataclass(frozen=True, eq=False)
class Tracing:
    """Contours are in source pixels from the image's top left corner, and None where lost."""

    method: str
    contours: list[Floats | None]
    radius_pixels: Floats
    status: NDArray[np.str_]
    confidence: Floats
    notes: list[str]


def glance(frame: NDArray[np.uint8], mask: NDArray[np.uint8] | None = None) -> Glance:
    """Do everything that needs the frame at full size."""
    # A whole factor is several times faster than any other.
    shrink = max(round(min(frame.shape[:2]) / _PICTURE_SIDE), 1)
    rows, columns = frame.shape[0] // shrink, frame.shape[1] // shrink
    picture = cv2.resize(
        frame[: rows * shrink, : columns * shrink], (columns, rows), interpolation=cv2.INTER_AREA
    )
    outline = inner = None
    if mask is not None:
        outline = trace_mask(mask)
    elif frame.ndim == 3 and (outline := trace_overlay(frame)) is not None:
        inner = trace_within(frame, outline)
    scale = 1 if mask is None else frame.shape[0] / mask.shape[0]
    outlines = [(each + 0.5) * scale for each in (outline, inner) if each is not None]
    cut = np.broadcast_to(picture[rows // 2].reshape(columns, -1), (columns, 3)).copy()
    return Glance(to_jpeg(picture), shrink, (rows, columns), cut, unwrap(picture), outlines, mask is not None)


def to_jpeg(picture: NDArray) -> bytes:
    stored = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if picture.ndim == 3 else picture
    return cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()


def trace(glances: Sequence[Glance], frame_spacing_mm: float) -> Tracing:
    """Use the outlines where there are any, else find the wall; then judge each frame among the rest."""
    first = glances[0]
    polar, share = zoomed(np.array([each.polar for each in glances]))
    depth_pixels = share * first.shrink * min(first.shape) / 2 / DEPTHS
    sheath = sheath_depth(polar)
    centre = np.array(first.shape[::-1]) * first.shrink / 2
    contours, sureness, notes = _lumen_outlines(glances)
    radius = _radii(contours)
    method = MASK if first.masked else OVERLAY
    # A green ring that only marks the imaging catheter is no overlay.
    if not first.masked and (radius > 1.15 * sheath * depth_pixels).mean() < 0.2:
        method, notes = IMAGE, []
    elif not first.masked and len(radius) >= _FEWEST_FOR_A_FIXED_RING and _fixed(radius):
        walls = trace_walls(sample(polar), sheath)
        found = _radii([None if wall is None else wall.contour for wall in walls]) * depth_pixels
        if (np.abs(found / np.nanmax(radius) - 1) > 0.1).mean() > 0.5:
            method = IMAGE
        sureness, notes = 0.5, ["The green contour is the same on every frame, so it may be a scale's ring."]
    outlined = np.isfinite(radius) & (method != IMAGE)
    clearance = np.array([_clearance(contour, centre) for contour in contours])
    confidence = outlined * np.where(clearance < 0, 0.5, sureness)
    open_wall = np.zeros_like(outlined)
    if not first.masked and not outlined.all():
        for index, (wall, is_open) in _walls(polar, sheath, ~outlined).items():
            contours[index] = None if wall is None else centre + wall.contour * depth_pixels
            confidence[index], open_wall[index] = wall.confidence if wall else 0, is_open
        radius = _radii(contours)

    lost = np.isnan(radius)
    dense = np.zeros_like(lost) if first.masked else crowded(polar, sheath)
    # Brightness at the image's centre speaks against an outline only if a catheter lies there, inside it.
    dense &= ~outlined | ((sheath > 0) & (clearance > 0.75 * sheath * depth_pixels))
    blood = _blood(dense, radius / depth_pixels, sheath)
    branch = open_wall | _bulging(contours, np.where(blood, np.nan, radius), outlined, frame_spacing_mm)
    status = np.select(
        [blood, lost, branch, confidence < 0.5], ["blood", "lost", "branch", "uncertain"], "ok"
    )
    if method == OVERLAY and (~outlined & (status == "ok")).any():
        notes.append("Some frames have no green contour, and were traced from the image.")
    ceiling = np.select([blood, branch, dense], [0, 0.4, 0.5], 1)
    return Tracing(method, contours, radius, status, np.minimum(confidence, ceiling), notes)


def _lumen_outlines(glances: Sequence[Glance]) -> tuple[list[Floats | None], float, list[str]]:
    """Each frame's outline, the confidence in that choice, and notes. A ring that never changes is a mark."""
    outer = [each.outlines[0] if each.outlines else None for each in glances]
    inner = [each.outlines[1] if len(each.outlines) > 1 else None for each in glances]
    outer_radius, inner_radius = _radii(outer), _radii(inner)
    if np.isfinite(inner_radius).mean() < 0.5:
        return outer, 1, []
    if _fixed(inner_radius):
        is_mark = outer_radius < 1.02 * np.nanmax(inner_radius)
        return [None if mark else each for each, mark in zip(outer, is_mark, strict=True)], 1, []
    if _fixed(outer_radius[np.isfinite(inner_radius)]):
        return inner, 1, ["A green ring that never changes was passed over for the contour inside it."]
    return outer, 0.5, ["The frames have two green contours, and the outer one was taken for the lumen."]


def _clearance(contour: Floats | None, centre: Floats) -> float:
    """How far the image's centre lies inside a contour; negative when outside."""
    return 0 if contour is None else cv2.pointPolygonTest(contour.astype(np.float32), centre.tolist(), True)


def _fixed(radius: Floats) -> bool:
    """Whether the contours have one size, within what compression moves them by."""
    return bool(np.nanmax(radius) - np.nanmin(radius) < max(0.5, 0.01 * np.nanmax(radius)))


def _walls(polar: NDArray, sheath: int, wanted: NDArray[np.bool_]) -> dict[int, tuple[Wall | None, bool]]:
    """By index: the wall, and whether it is more open than usual. A sample of the rest says what is usual."""
    indices = np.union1d(np.flatnonzero(wanted), sample(np.arange(len(polar))))
    walls = trace_walls(polar[indices], sheath)
    opening = np.array([wall.opening if wall else 0.0 for wall in walls])
    is_open = opening > np.median(opening) + _WIDEST_OPENING
    return {
        index: (wall, gap) for index, wall, gap in zip(indices, walls, is_open, strict=True) if wanted[index]
    }


def _radii(contours: Sequence[Floats | None]) -> Floats:
    return np.array([np.nan if contour is None else contour_radius_mm(contour) for contour in contours])


def _blood(dense: NDArray[np.bool_], radius_depths: Floats, sheath: int) -> NDArray[np.bool_]:
    """Of the frames that are bright all around the catheter, those that are not a tight stenosis.

    A stenosis hugs the catheter, and the lumen narrows into it. Blood arrives from one frame to the next.
    """
    blood = dense & ~(radius_depths < 1.25 * sheath + 10)
    steps = np.abs(np.diff(np.log(radius_depths), prepend=np.nan, append=np.nan))
    for start, end in _runs(dense):
        blood[start:end] |= not (steps[[start, end]] < 0.2).any()
    return blood


def _bulging(
    contours: Sequence[Floats | None], radius: Floats, outlined: NDArray[np.bool_], frame_spacing_mm: float
) -> NDArray[np.bool_]:
    """Short runs of lobed or oval contours that are no smaller than the round ones beside them.

    An odd shape that is smaller may be the lesion itself, and is kept. So is a given outline, unless
    its run stands out from the usual change between frames.
    """
    solidity, elongation = np.array([(1, 1) if each is None else _shape(each) for each in contours]).T
    odd = (solidity < 0.95) | (elongation > 1.3)
    round_frames = np.flatnonzero(~odd & np.isfinite(radius))
    if not len(round_frames):
        return np.zeros_like(odd)
    excess = radius / np.interp(np.arange(len(radius)), round_frames, radius[round_frames])
    bulging = odd & (excess > np.where(solidity < 0.9, 0.97, 1.08))
    steps = np.abs(np.diff(np.log(radius[np.isfinite(radius)])))
    for start, end in _runs(bulging):
        is_clear = not outlined[start:end].all() or np.log(excess[start:end].max()) > 3 * np.median(steps)
        bulging[start:end] = is_clear and (end - start - 1) * frame_spacing_mm <= _LONGEST_BRANCH_MM
    return bulging


def _shape(contour: Floats) -> tuple[float, float]:
    """Area over that of the convex hull, and the long axis over the short."""
    points = contour.astype(np.float32)
    moments = cv2.moments(points)
    spread = moments["mu20"] + moments["mu02"]
    skew = float(np.hypot(moments["mu20"] - moments["mu02"], 2 * moments["mu11"]))
    solidity = moments["m00"] / cv2.contourArea(cv2.convexHull(points))
    return solidity, ((spread + skew) / max(spread - skew, 1e-9)) ** 0.5


def _runs(marked: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
