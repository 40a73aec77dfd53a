"""Time and memory to import 376-frame 704 x 704 RGB pullbacks, against the paper's rule in a plain loop.

python -m scripts.benchmarks.pullback_import FOLDER, where FOLDER holds frames/ and lumen/.

Both sides run as a user would run them, in a new process. Other processes' CPU time and memory are not
known on Windows.
"""

import os
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from scripts.benchmarks.timing import CORONET, time_script
from scripts.benchmarks.tracing import jpeg, load_pairs, with_contour

FRAMES, SIDE, STUDY, REPEATS = 376, 704, 12, 3
FORMS = {
    "green contour, uncompressed": (True, None),
    "no overlay, uncompressed": (False, None),
    "green contour, JPEG 85": (True, 85),
}

# Section 2.2 of the FFR networks paper: green above 90%, and the largest contour around the centre.
PLAIN_LOOP = f"""
import sys, cv2, numpy
from pydicom.pixels import iter_pixels
for path in sys.argv[1:]:
    for frame in iter_pixels(path):
        line = (frame[..., 1] > 0.9 * 255).astype(numpy.uint8)
        contours, _ = cv2.findContours(line, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        around = [each for each in contours if cv2.pointPolygonTest(each, {SIDE / 2, SIDE / 2}, False) > 0]
        max(map(cv2.contourArea, around), default=0)
"""


def write_dicom(path: Path, frames: Sequence[NDArray], quality: int | None = None, **tags: Any) -> Path:
    """Grey or RGB frames, uncompressed; or RGB frames as YBR JPEG of the given quality."""
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID = uid.MultiFrameTrueColorSecondaryCaptureImageStorage
    colours = "RGB" if frames[0].ndim == 3 else "MONOCHROME2"
    dataset.set_pixel_data(frames[0], colours, 8 * frames[0].itemsize)
    dataset.NumberOfFrames = len(frames)
    if quality:
        dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        dataset.PhotometricInterpretation = "YBR_FULL_422"
        dataset.PixelData = encapsulate([jpeg(frame, quality) for frame in frames])
    else:
        dataset.PixelData = b"".join(frame.tobytes() for frame in frames)
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_pullback(source: Path, path: Path, overlay: bool, quality: int | None) -> None:
    pairs = [[cv2.resize(each, (SIDE, SIDE)) for each in pair] for pair in load_pairs(source)]
    frames = [with_contour(frame, mask) if overlay else frame for frame, mask in pairs]
    repeated = [frames[index * len(frames) // FRAMES] for index in range(FRAMES)]
    write_dicom(path, repeated, quality, PixelSpacing=[0.007, 0.007], SpacingBetweenSlices=0.2)


def main(source: Path) -> None:
    print(f"{os.cpu_count()} cores. Each time is the plain loop's, Coronet's, and their ratio.\n")
    print("| pullback | files | wall time (s) | CPU time (s) | peak memory, importer + a tracer |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        path, sheet = Path(scratch, "pullback.dcm"), Path(scratch, "lesions.csv")
        for name, (overlay, quality) in FORMS.items():
            with ProcessPoolExecutor(1) as apart:  # a child starts with its parent's peak memory as its own
                apart.submit(write_pullback, source, path, overlay, quality).result()
            for count in (1,) if quality else (1, STUDY):
                rows = [f"{patient},{path.name}" for patient in range(count)]
                sheet.write_text("\n".join(["patient_id,file", *rows]), encoding="utf-8")
                repeats = REPEATS if count == 1 else 1
                theirs = time_script(PLAIN_LOOP, *[path] * count, repeats=repeats)
                ours = time_script(CORONET, "import", scratch, repeats=repeats)
                wall, cpu = (
                    f"{plain:.2f}, {own:.2f}: {own / (plain or np.nan):.1f}"
                    for plain, own in zip(theirs[:2], ours[:2], strict=True)
                )
                print(f"| {name} | {count} | {wall} | {cpu} | {ours.last_line} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
