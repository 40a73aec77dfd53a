"""Uploaded files and archives, laid out as a study folder."""

import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import IO

from engine.errors import InputError
from registry.readers.folder import entries

MOST_UPLOAD_MB = 2_000
MOST_UNPACKED_BYTES = 20 * 10**9
MOST_FILES = 100_000
_NOT_ON_WINDOWS = re.compile(
    r'^(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[1-9¹²³]) *(\.|$)|[<>"|?*\x00-\x1f]', re.I
)
"""Its devices, whatever their suffix, and the characters that it allows in no name."""


def unpack(uploads: Sequence[tuple[str, IO[bytes]]], folder: Path) -> Path:
    """Write named uploads into an empty folder, each zip unpacked, and give the study's folder.

    Names and sizes are checked before anything is written. Only plain files are made, never links.
    """
    name = ""
    try:
        with ExitStack() as stack:
            members, size = [], 0
            for name, content in uploads:
                if name.lower().endswith(".zip"):
                    archive = stack.enter_context(zipfile.ZipFile(content))
                    inside = [each for each in archive.infolist() if not each.filename.endswith(("/", "\\"))]
                    members += [(name, each.filename, partial(archive.open, each)) for each in inside]
                    size += sum(each.file_size for each in inside)
                else:
                    size += content.seek(0, 2)
                    members.append((name, name, partial(_rewound, content)))
            _check_size(len(members), size, folder)
            targets = [_inside(folder, name, member) for name, member, _ in members]
            for (name, member, opened), target in zip(members, targets, strict=True):
                if target.exists():
                    raise InputError(f"The upload has two files named {member}, the second from {name}.")
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(opened(), file)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise InputError(f"{name} is damaged, has a password, or is not a zip archive.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be unpacked: {error.strerror or 'it is damaged'}.") from None
    while len(inner := entries(folder)) == 1 and inner[0].is_dir():
        folder = inner[0]
    return folder


def suggest_name(names: Sequence[str]) -> str:
    """A dataset's name from those of the uploaded files: the words that they all start with.

    >>> [suggest_name(names) for names in (["a.csv"], ["site_a.csv", "site_b.csv"], ["01_1.png", "01_7.png"])]
    ['a', 'site', 'study']
    >>> suggest_name(["patients.csv", "pat01.dcm"])
    'study'
    """
    stems = [Path(name).stem for name in names]
    if len(stems) == 1:
        return stems[0]
    columns = zip(*(re.split(r"([\W_]+)", stem) for stem in stems), strict=False)
    common = "".join(words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns))
    return re.sub(r"^[\W_]+|[\W_]+$", "", common) if sum(map(str.isalpha, common)) >= 3 else "study"


def _rewound(content: IO[bytes]) -> IO[bytes]:
    content.seek(0)
    return content


def _check_size(count: int, size: int, folder: Path) -> None:
    if count > MOST_FILES:
        raise InputError(f"The upload holds {count:,} files, over the limit of {MOST_FILES:,}.")
    if size > MOST_UNPACKED_BYTES:
        raise InputError(
            f"The upload unpacks to {size / 1e9:,.0f} GB, over the limit of {MOST_UNPACKED_BYTES // 10**9}: "
            "import it from a folder."
        )
    if size > 0.9 * shutil.disk_usage(folder).free:
        raise InputError(f"The upload unpacks to {size / 1e6:,.0f} MB, and the disk has no room for that.")


def _inside(folder: Path, upload: str, member: str) -> Path:
    written = PureWindowsPath(member)
    if (
        written.anchor
        or not written.parts
        or any(not part.strip(". ") or ":" in part for part in written.parts)
    ):
        raise InputError(f"{upload} holds {member!r}, which would lie outside its folder.")
    if sys.platform == "win32" and any(map(_NOT_ON_WINDOWS.search, written.parts)):
        raise InputError(f"{upload} holds {member!r}, a name that Windows does not allow: rename it.")
    return folder.joinpath(*written.parts)
