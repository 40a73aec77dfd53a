"""Replacing and deleting files that someone may be reading.

Windows refuses both while any program has the file open: another tab, the worker or a virus scanner.
They soon let go, so these wait for that.
"""

import errno
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PATIENCE_S = 3.0
_IN_USE = (5, 32)
"""Windows' codes for access denied and a sharing violation."""


def replace(source: Path, target: Path) -> None:
    _patiently(lambda: source.replace(target))


def remove(path: Path) -> None:
    """A file or a whole folder, if it is there. Of a folder that cannot go, all that can does."""

    def attempt() -> None:
        shutil.rmtree(path, ignore_errors=True)
        with suppress(FileNotFoundError):
            path.rmdir() if path.is_dir() else path.unlink()

    _patiently(attempt)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is whole."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        yield partial
        replace(partial, path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


def _patiently(change: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            change()
            return
        except OSError as error:
            in_use = getattr(error, "winerror", None) in _IN_USE or error.errno == errno.ENOTEMPTY
            if not in_use or time.monotonic() > deadline:
                raise
        time.sleep(0.02)
