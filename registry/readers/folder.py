"""What a folder holds, in which order, and which kind of file a name stands for."""

import re
from pathlib import Path

from engine.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".data", *WORKBOOK_SUFFIXES)
BITMAP_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")


def entries(folder: Path) -> list[Path]:
    """What a folder holds, without hidden files and those that Excel keeps beside an open workbook."""
    try:
        hidden = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")
        return sorted((path for path in folder.iterdir() if not path.name.startswith(hidden)), key=str)
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from None


def natural_order(path: Path) -> list[str | int]:
    """A sort key that reads digits as numbers.

    >>> [path.name for path in sorted(map(Path, ["f10.png", "F2.png"]), key=natural_order)]
    ['F2.png', 'f10.png']
    """
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir()


def is_bitmap(path: Path) -> bool:
    return path.suffix.lower() in BITMAP_SUFFIXES
