"""Pictures lie in files beside the database, which so stays small and quick to open.

A file is written whole in a staging folder, moved in by the transaction that names it, and never changed.
Whatever a crash leaves behind is named by nothing, and goes with the next sweep.
"""

import re
import shutil
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from filelock import BaseFileLock, FileLock, Timeout

from engine import disk
from registry.store import subfolder, transaction

_OUR_NAMES = re.compile(r"[0-9a-f]{32,}(\.png)?|r[0-9a-f]{7}")


class Staging:
    """A folder inside the registry's that lasts as long as this object. Its lock shows that it is in use."""

    def __init__(self) -> None:
        self.path = subfolder("incoming") / uuid4().hex
        lock = _lock(self.path)
        lock.acquire()
        self.path.mkdir()
        self._discard = weakref.finalize(self, _discard, self.path, lock)

    def close(self) -> None:
        self._discard()

    def new_file(self) -> Path:
        return self.path / uuid4().hex

    def keep(self, name: str) -> None:
        """Call this inside the transaction that stores the name."""
        disk.replace(self.path / name, stored(name))

    def keep_scans(self) -> None:
        """The same, for all the pictures that were written here under their content hash."""
        folder = scans_folder()
        for path in self.path.glob("*.png"):
            disk.replace(path, folder / path.name)


def scans_folder() -> Path:
    """Of the pictures that models read, each `HASH.png`. Models keep what they make of them in its `cache`."""
    return subfolder("scans")


def stored(name: str) -> Path:
    """Read it inside the transaction that gave the name."""
    return subfolder("pictures") / name


def _forget_all(folder: Path, pictures: Sequence[str]) -> None:
    disk.remove(folder / "cache")


def sweep(forget: Callable[[Path, Sequence[str]], None] = _forget_all) -> list[Path]:
    """Delete the files that nothing names. Call it after a change is committed, never inside its transaction.

    `forget` deletes what models have made of some scans, before the scans go. Returns what could not be
    deleted, as when another program has it open. The next sweep tries again.
    """
    with transaction() as database:
        shown = """SELECT unnest([picture, mask]) FROM scans
                   UNION SELECT picture FROM retained WHERE run IN (SELECT id FROM runs)"""
        pictures = {name for (name,) in database.execute(shown).fetchall()}
        if scans := [path for path in _ours("scans") if path.stem not in pictures]:
            with suppress(OSError):
                forget(scans_folder(), [path.stem for path in scans])
                _remove(scans)
            database.execute("DELETE FROM retained WHERE run NOT IN (SELECT id FROM runs)")
        names = "SELECT file FROM profiles UNION SELECT file FROM images UNION SELECT id FROM runs"
        named = {name for (name,) in database.execute(names).fetchall()}
        _remove(others := [path for path in (*_ours("pictures"), *_ours("runs")) if path.name not in named])
        left = list(filter(Path.exists, scans + others))
    for folder in filter(Path.is_dir, _ours("incoming")):
        with suppress(Timeout):
            lock = _lock(folder)
            lock.acquire(timeout=0)
            _discard(folder, lock)
    return left


def _remove(paths: Sequence[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            disk.remove(path)


def _ours(folder: str) -> list[Path]:
    """The registry's folder may be one where the user keeps things too."""
    return [path for path in subfolder(folder).iterdir() if _OUR_NAMES.fullmatch(path.name)]


def _lock(folder: Path) -> BaseFileLock:
    return FileLock(folder.with_suffix(".lock"), thread_local=False)


def _discard(folder: Path, lock: BaseFileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
