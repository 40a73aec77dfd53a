"""Open a DICOM file, a bitmap, or a folder of either as a stack of frames."""

from dataclasses import replace
from pathlib import Path

from pydicom.misc import is_dicom

from engine.errors import InputError
from registry.readers.folder import entries, is_bitmap, natural_order
from registry.readers.images.bitmaps import open_bitmap
from registry.readers.images.dicom import open_dicom, open_series
from registry.readers.images.stack import Stack, check_frame_count, join


def open_images(path: Path, as_mask: bool = False) -> Stack:
    """Check headers, sizes and limits. No pixel is decoded until the stack's frames are asked for.

    With `as_mask`, a bitmap's background is zero however it was drawn.
    """
    try:
        if path.is_dir():
            return _open_folder(path, as_mask)
        if is_bitmap(path):
            return open_bitmap(path, as_mask)
        if _is_dicom(path):
            return open_dicom(path)
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from error
    raise InputError(f"{path.name} is not a DICOM, TIFF, PNG, JPEG or BMP file.")


def _open_folder(folder: Path, as_mask: bool) -> Stack:
    files = [path for path in entries(folder) if path.is_file()]
    dicom = [path for path in files if not is_bitmap(path) and path.name != "DICOMDIR" and _is_dicom(path)]
    paths = sorted(dicom or filter(is_bitmap, files), key=natural_order)
    if not paths:
        raise InputError(f"{folder.name} holds no DICOM files or pictures.")
    if len(paths) == 1:
        return open_images(paths[0], as_mask)
    check_frame_count(folder.name, len(paths))
    if dicom:
        return open_series(folder.name, paths)
    stack = join(folder.name, [open_bitmap(path, as_mask) for path in paths])
    return replace(stack, stems=[path.stem for path in paths])


def _is_dicom(path: Path) -> bool:
    """A damaged `.dcm` counts too, so that it is reported instead of left out of its series."""
    return path.suffix.lower() == ".dcm" or is_dicom(path)
