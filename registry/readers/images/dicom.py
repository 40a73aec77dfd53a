"""DICOM images. Only the tags that describe pixels and geometry are ever parsed."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.encaps import parse_fragments
from pydicom.filereader import read_file_meta_info
from pydicom.pixels import apply_color_lut, as_pixel_options, convert_color_space, get_decoder
from pydicom.pixels.utils import get_expected_length
from pydicom.uid import DeflatedExplicitVRLittleEndian, JPEG2000TransferSyntaxes, JPEGBaseline8Bit

from engine.errors import InputError
from registry.readers.images.dicom_geometry import magnitude, read_positions, read_spacings
from registry.readers.images.stack import Loader, Stack, join

_TAGS: list[Any] = [
    *(tag for tag in pydicom.datadict.DicomDictionary if tag >> 16 == 0x0028),
    "SpacingBetweenSlices",
    "SliceThickness",
    "FrameTime",
    "FrameTimeVector",
    "IVUSPullbackRate",
    "SequenceOfUltrasoundRegions",
    "SharedFunctionalGroupsSequence",
    "PerFrameFunctionalGroupsSequence",
    "SeriesInstanceUID",
    "InstanceNumber",
    "ImagePositionPatient",
    "ExtendedOffsetTable",
    "ExtendedOffsetTableLengths",
]


def open_dicom(path: Path) -> Stack:
    """Check a file's header and length; its frames are decoded later, as they are asked for."""
    return _opened(path)[0]


def modality_of(path: Path) -> str | None:
    """DICOM's code, such as NM; None for a file that cannot be read."""
    with suppress(InputError), _failures_named(path):
        return str(pydicom.dcmread(path, stop_before_pixels=True, specific_tags=["Modality"]).Modality)
    return None


def open_series(name: str, paths: Sequence[Path]) -> Stack:
    """One frame a file, by InstanceNumber where each has its own, else in the order given."""
    opened = [(*_opened(path), path.stem) for path in paths]
    # Some anonymisers give every file a series of its own, which says nothing.
    if 1 < len({header.get("SeriesInstanceUID") for _, header, _ in opened}) < len(opened):
        raise InputError(f"{name} holds several DICOM series; give each a folder of its own.")
    numbers = [int(magnitude(header, "InstanceNumber")) for _, header, _ in opened]
    if numbered := len(set(numbers)) == len(opened):
        opened = [opened[index] for index in np.argsort(numbers)]
    stacks, headers, stems = zip(*opened, strict=True)
    series = join(name, stacks)
    step, places = read_positions(headers)
    if step:
        series.facts["frame_spacing_mm"] = step
    return replace(
        series, numbers=sorted(numbers) if numbered else series.numbers, stems=stems, places=places
    )


def _opened(path: Path) -> tuple[Stack, pydicom.Dataset]:
    with _failures_named(path), path.open("rb") as file:
        syntax = read_file_meta_info(path).TransferSyntaxUID
        if syntax == DeflatedExplicitVRLittleEndian:
            raise InputError(f"{path.name} is deflated as a whole, and cannot be read frame by frame.")
        header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=_TAGS)
        element = file.read(8 if syntax.is_implicit_VR else 12)
        if len(element) < 8 or not header.get("Rows") or not header.get("Columns"):
            raise InputError(f"{path.name} has no pixel data: it is not an image, or is truncated.")
        count = header.NumberOfFrames = max(int(header.get("NumberOfFrames") or 1), 1)
        groups = header.get("PerFrameFunctionalGroupsSequence") or []
        step, places = read_positions(
            [plane for group in groups for plane in group.get("PlanePositionSequence") or []]
        )
        stack = Stack(
            path.name,
            range(1, count + 1),
            header.Rows,
            header.Columns,
            partial(_loaders, path, header, file.tell(), element),
            facts=read_spacings(header, step),
            places=places if len(places) == count else (),
            burnt_in_text=str(header.get("BurnedInAnnotation")).upper() == "YES",
            timed=any(keyword in header for keyword in ("FrameTime", "FrameTimeVector", "IVUSPullbackRate")),
            white=_white(header),
        )
        if _end_of_pixels(file, header) > path.stat().st_size:
            raise InputError(f"{path.name} is truncated: it ends before the last of its {count} frames.")
        return stack, header


def _white(header: pydicom.Dataset) -> int | None:
    """16 bits are the size of the container, of which counts fill only the darkest part."""
    bits = header.get("BitsStored") or 16
    return 2**bits - 1 if bits < 16 and not header.get("PixelRepresentation") else None


def _end_of_pixels(file: BinaryIO, header: pydicom.Dataset) -> float:
    if not header.file_meta.TransferSyntaxUID.is_encapsulated:
        return file.tell() + get_expected_length(header)
    items, offsets = parse_fragments(file)  # the first item is the offset table
    if items <= header.NumberOfFrames:
        return math.inf
    file.seek(offsets[-1] + 4)
    return offsets[-1] + 8 + int.from_bytes(file.read(4), "little")


def _loaders(path: Path, header: pydicom.Dataset, start: int, element: bytes) -> Iterator[Loader]:
    syntax = header.file_meta.TransferSyntaxUID
    keywords = {8: "FloatPixelData", 9: "DoubleFloatPixelData"}
    with _failures_named(path), path.open("rb") as file:
        file.seek(start)
        frames = get_decoder(syntax).iter_array(
            file,
            raw=True,
            view_only=True,
            decoding_plugin=_plugin(header),
            pixel_keyword=keywords.get(element[2], "PixelData"),
            pixel_vr="OW" if element[4:6] == b"OW" else "OB",
            **as_pixel_options(header, transfer_syntax_uid=syntax),
        )
        for number in range(1, header.NumberOfFrames + 1):
            if (decoded := next(frames, None)) is None:
                raise InputError(f"{path.name} is truncated: it ends before frame {number}.")
            yield partial(_as_seen, path, header, decoded[0], str(decoded[1]["photometric_interpretation"]))


def _plugin(header: pydicom.Dataset) -> str:
    """Pillow wherever it can: GDCM is slower, and aborts the process on some damaged JPEG 2000 frames."""
    syntax = header.file_meta.TransferSyntaxUID
    fits = header.BitsStored <= (16 if header.SamplesPerPixel == 1 else 8)
    return "pillow" if fits and syntax in (JPEGBaseline8Bit, *JPEG2000TransferSyntaxes) else ""


def _as_seen(path: Path, header: pydicom.Dataset, frame: NDArray, colours: str) -> NDArray:
    """RGB, or grey that rises with brightness."""
    with _failures_named(path):
        if colours.startswith("YBR") and frame.dtype == np.uint8:
            # The transform of pydicom's convert_color_space, without its passes in floating point.
            luma, blue, red = cv2.split(frame)
            return cv2.cvtColor(cv2.merge([luma, red, blue]), cv2.COLOR_YCrCb2RGB)
        if colours.startswith("YBR"):
            return convert_color_space(frame, colours, "RGB")
        if colours == "PALETTE COLOR":
            rgb = apply_color_lut(frame, header)[..., :3]
            return (rgb >> 8 if rgb.max() > 255 else rgb).astype(np.uint8)
        if colours == "MONOCHROME1":
            return (
                (2**header.BitsStored - 1) - frame if frame.dtype.kind == "u" else -frame.astype(np.float32)
            )
        return frame


@contextmanager
def _failures_named(path: Path) -> Iterator[None]:
    """pydicom and its codecs raise many types. Their text can quote the file, so it is not passed on."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror or 'it is truncated'}.") from None
    except Exception as error:
        raise InputError(
            f"{path.name} is damaged, truncated or not a supported DICOM image ({type(error).__name__})."
        ) from None
