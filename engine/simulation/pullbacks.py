"""Simulated OCT pullbacks: a radius profile rendered as a console would export it, faults included."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from engine.cases import PROFILE_STEP_MM

_GUIDE_RADIUS_MM = 0.71
_GUIDE_FRAMES = 15
_ANGLES = np.linspace(0, 2 * np.pi, 256, endpoint=False)
_DEPTHS = 256
_SEPIA_BGR = (255 * np.linspace(0, 1, 256)[:, None, None] ** (4.0, 1.6, 0.75)).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Rendered:
    """The truth about each frame, in the file's order: distal to proximal."""

    radius_mm: NDArray[np.float64]
    status: NDArray[np.str_]


def render_pullback(
    radius_mm: ArrayLike, path: Path, seed: int, overlay: bool = True, faults: bool = True, size: int = 352
) -> Rendered:
    """Write a profile, sampled every 0.2 mm from proximal to distal, as a multi-frame JPEG DICOM.

    `faults` adds a guide catheter at the proximal end and, where the profile has room away from its
    lesion, a side branch, blood-filled frames and blank frames. `size` is the side in pixels.
    """
    random = np.random.default_rng(seed)
    radius = np.asarray(radius_mm, dtype=float)[::-1]
    status = ["ok"] * len(radius)
    if faults:
        status = _faults(radius, random) + ["catheter"] * _GUIDE_FRAMES
        radius = np.append(radius, [_GUIDE_RADIUS_MM] * _GUIDE_FRAMES)
    view_mm = max(1.7 * radius.max(), 2.8)
    sheath_mm = min(0.45, 0.8 * radius.min())
    pixel_mm = 2 * view_mm / size
    y, x = (np.indices((size, size), dtype=np.float32) - (size - 1) / 2) * np.float32(pixel_mm)
    depth_map = np.hypot(x, y) * np.float32(_DEPTHS / view_mm)
    angle_map = np.arctan2(y, x) % (2 * np.pi) * len(_ANGLES) / (2 * np.pi)
    depth_mm = np.arange(_DEPTHS, dtype=np.float32) * np.float32(view_mm / _DEPTHS)
    speckle = random.gamma(16, 1 / 16, (4 * len(_ANGLES), _DEPTHS)).astype(np.float32)
    phases = random.uniform(0, 2 * np.pi, 4) + np.arange(len(radius))[:, None] * random.normal(0, 0.02, 4)

    frames = []
    for own_mm, state, (offset, oval, wire, plaque) in zip(radius, status, phases, strict=True):
        wall_mm = _wall_mm(own_mm, sheath_mm, offset, oval)
        if state == "branch":
            bulge_mm = 1.2 * own_mm * np.exp(-((_turn(wire + np.pi) / 0.35) ** 4))
            wall_mm = np.minimum(wall_mm + bulge_mm, 0.97 * view_mm)
        signal = _signal(state, wall_mm, depth_mm, sheath_mm, wire, plaque)
        signal *= speckle[random.integers(3 * len(_ANGLES)) :][: len(_ANGLES)]
        closed = cv2.convertScaleAbs(np.concatenate([signal, signal[:1]]))
        frame = cv2.applyColorMap(cv2.remap(closed, depth_map, angle_map, cv2.INTER_LINEAR), _SEPIA_BGR)
        if overlay and state not in ("lost", "blood"):
            points = wall_mm[:, None] * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / pixel_mm
            sixteenths = np.rint(16 * (points + (size - 1) / 2)).astype(np.int32)
            cv2.polylines(frame, [sixteenths], True, (0, 255, 0), 2, shift=4)
        cv2.line(frame, (size // 3, 0), (2 * size // 3, size), (220, 220, 0))
        cv2.putText(frame, "SIMULATED", (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (200, 200, 200))
        settings = [cv2.IMWRITE_JPEG_QUALITY, 75]
        settings += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422]
        frames.append(cv2.imencode(".jpg", frame, settings)[1].tobytes())
    _dataset(frames, size, pixel_mm, seed).save_as(path, enforce_file_format=True)
    return Rendered(radius, np.array(status))


def _faults(radius_mm: NDArray, random: np.random.Generator) -> list[str]:
    status = ["ok"] * len(radius_mm)
    free = radius_mm > max(0.85 * np.quantile(radius_mm, 0.6), 1.3 * radius_mm.min())
    free[:10] = free[-10:] = False
    for fault, length in (("branch", 5), ("blood", 4), ("lost", 2)):
        starts = [start for start in range(len(free)) if free[start : start + length].all()]
        if starts:
            start = random.choice(starts)
            status[start : start + length] = [fault] * length
            free[start - 5 : start + length + 5] = False
    return status


def _turn(angle: float) -> NDArray:
    """Each A-line's angle from a direction, within half a turn."""
    return (_ANGLES - angle + np.pi) % (2 * np.pi) - np.pi


def _wall_mm(radius_mm: float, sheath_mm: float, offset: float, oval: float) -> NDArray:
    """A slightly oval lumen of exactly this effective radius, seen from a catheter off its centre."""
    shift_mm = 0.55 * (radius_mm - sheath_mm)
    wall = shift_mm * np.cos(_turn(offset)) + np.sqrt(radius_mm**2 - (shift_mm * np.sin(_turn(offset))) ** 2)
    wall *= 1 + 0.06 * np.cos(2 * _turn(oval))
    return wall * radius_mm / np.sqrt(np.mean(wall**2))


def _signal(
    state: str, wall_mm: NDArray, depth_mm: NDArray, sheath_mm: float, wire: float, plaque: float
) -> NDArray:
    """Brightness by A-line and depth, before speckle."""
    if state == "blood":
        wall_mm = np.full_like(wall_mm, sheath_mm)
    beyond_mm = depth_mm - wall_mm.astype(np.float32)[:, None]
    reach_mm = {"blood": 0.35, "catheter": 0.25}.get(state, 0.6 + 0.25 * np.cos(_turn(plaque))[:, None])
    signal = np.clip(beyond_mm / depth_mm[1] + 0.5, 0, 1) * np.exp(-np.abs(beyond_mm) / np.float32(reach_mm))
    signal *= np.float32((0 if state == "lost" else 220) / (1 + 0.15 * wall_mm[:, None]))
    shadow = np.abs(_turn(wire)) < 0.22
    wire_mm = min(sheath_mm + 0.2, (sheath_mm + wall_mm[shadow].min()) / 2 + 0.03)
    signal[shadow] = 240 * (np.abs(depth_mm - wire_mm) < 0.03)
    for share in (0.5, 0.75, 0.95):
        signal[:, np.abs(depth_mm - share * sheath_mm) < 0.02] = 90
    return signal + 6


def _dataset(frames: list[bytes], size: int, pixel_mm: float, seed: int) -> Dataset:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    dataset.SOPClassUID = uid.MultiFrameTrueColorSecondaryCaptureImageStorage
    for keyword in ("SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"):
        setattr(dataset, keyword, uid.generate_uid(entropy_srcs=[keyword, str(seed), frames[0].hex()]))
    dataset.Modality = "IVOCT"
    dataset.ImageType = ["DERIVED", "SECONDARY"]
    dataset.PatientName = "SIMULATED"
    dataset.SeriesDescription = "Simulated pullback"
    dataset.BurnedInAnnotation = "NO"
    dataset.Rows = dataset.Columns = size
    dataset.NumberOfFrames = len(frames)
    dataset.SamplesPerPixel, dataset.PlanarConfiguration = 3, 0
    dataset.PhotometricInterpretation = "YBR_FULL_422"
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation = 8, 8, 7, 0
    dataset.PixelSpacing = [f"{pixel_mm:.8f}"] * 2
    dataset.SpacingBetweenSlices = PROFILE_STEP_MM
    dataset.PixelData = encapsulate(frames)
    return dataset
