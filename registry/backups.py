"""The whole registry as one zip file, made and restored while others use it."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import duckdb

from engine import disk
from engine.errors import InputError
from registry import files
from registry.datasets import list_datasets
from registry.runs import list_runs
from registry.store import DATABASE, connect, exclusive, home, log_of, subfolder, transaction

Found = TypeVar("Found")
_KEPT = re.compile(
    rf"{re.escape(DATABASE)}(\.wal)?|(pictures|scans|models|runs/\w+)/[\w-]+(\.(?!partial)\w+)?", re.ASCII
)


def back_up(path: Path) -> None:
    """Files never change once written, so most are copied before the lock is taken."""
    if path.exists() and not _is_backup(path):
        raise InputError(f"{path} is not a backup, and would be overwritten.")
    with transaction():  # A new registry has no database yet.
        pass
    with disk.writing(path) as partial:
        partial.touch(mode=0o600)
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            _add_files(archive)
            with exclusive() as database:
                _add_files(archive)
                for part in filter(Path.exists, (database, log_of(database))):
                    archive.write(part, part.name)


def restore(path: Path) -> None:
    """Replace the registry. The backup is unpacked and opened first, and its database takes over last."""
    if not _is_backup(path):
        raise InputError(f"{path} is not a Coronet backup.")
    if any(run.active for run in _readable(list_runs) or ()):
        raise InputError("A run is on its way: wait for it, or cancel it, before restoring.")
    with closing(files.Staging()) as staging:
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(each.file_size for each in archive.infolist()) > shutil.disk_usage(home()).free:
                    raise InputError(f"The disk has no room to unpack {path.name}.")
                archive.extractall(staging.path)
            with connect(restored := staging.path / DATABASE) as connection:
                connection.execute("CHECKPOINT")
        except (zipfile.BadZipFile, zlib.error, EOFError, duckdb.Error) as error:
            raise InputError(f"{path.name} is damaged, and nothing was restored.") from error
        with exclusive() as database:
            for model in subfolder("models").glob("*.coronet"):
                if not (staging.path / "models" / model.name).exists():
                    disk.remove(model)
            for file in [each for each in staging.path.glob("*/**/*") if each.is_file()]:
                (target := home() / file.relative_to(staging.path)).parent.mkdir(parents=True, exist_ok=True)
                disk.replace(file, target)
            disk.remove(log_of(database))
            restored.chmod(0o600)
            disk.replace(restored, database)
    files.sweep()


def held_datasets() -> list[str] | None:
    """What restoring would replace, or None if the registry cannot be opened."""
    return _readable(lambda: [dataset.name for dataset in list_datasets()])


def _readable(read: Callable[[], Found]) -> Found | None:
    """A damaged registry is the very one to restore."""
    try:
        return read()
    except (InputError, duckdb.Error):
        return None


def _add_files(archive: zipfile.ZipFile) -> None:
    added = set(archive.namelist())
    for file in [
        *subfolder("pictures").glob("*"),
        *files.scans_folder().glob("*"),
        *subfolder("models").glob("*"),
        *subfolder("runs").glob("*/*"),
    ]:
        name = file.relative_to(home()).as_posix()
        if name not in added and _KEPT.fullmatch(name) and file.is_file():
            with suppress(FileNotFoundError):  # Deleted meanwhile, so the database no longer names it.
                archive.write(file, name, zipfile.ZIP_STORED)


def _is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return DATABASE in archive.namelist() and all(map(_KEPT.fullmatch, archive.namelist()))
    except (zipfile.BadZipFile, OSError):
        return False
