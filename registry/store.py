"""The registry's folder and database.

DuckDB lets one process open a file, so the dashboard, commands and the worker take turns: each unit of work
opens the database under a file lock, as one transaction, and closes it.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb
import platformdirs
import polars as pl
from filelock import FileLock

from engine import disk
from engine.errors import InputError

MIGRATIONS = sorted(Path(__file__).with_name("schema").glob("*.sql"))
DATABASE = "registry.duckdb"
_SCRUB_DUE = "scrub.due"
_CONFIG: dict[str, Any] = {
    "storage_compatibility_version": "v1.4.0",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_access": False,
    "python_enable_replacements": False,
}
_POLL_SECONDS = 0.005
_STORAGE_FAULTS = (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)


def home() -> Path:
    folder = Path(os.environ.get("CORONET_HOME") or platformdirs.user_data_dir("coronet", appauthor=False))
    folder = folder.expanduser().absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def subfolder(name: str) -> Path:
    (folder := home() / name).mkdir(exist_ok=True)
    return folder


def now() -> datetime:
    """The time as it is stored: UTC."""
    return datetime.now(UTC).replace(tzinfo=None)


class Database:
    """An open transaction. A statement names its values `$like_this`, and its polars frames like tables."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self.keep_changes = True

    def execute(self, sql: str, **values: Any) -> duckdb.DuckDBPyConnection:
        return self._connection.execute(sql, self._parameters(values))

    def frame(self, sql: str, **values: Any) -> pl.DataFrame:
        return self._connection.sql(sql, params=self._parameters(values)).pl()

    def records(self, sql: str, **values: Any) -> list[dict[str, Any]]:
        result = self.execute(sql, **values)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def insert(self, table: str, rows: pl.DataFrame, **constants: Any) -> None:
        rows = rows.with_columns(**{name: pl.lit(value) for name, value in constants.items()})
        self.execute(f"INSERT INTO {table} BY NAME FROM new_rows", new_rows=rows)

    def scrub_afterwards(self) -> None:
        """Deleted rows linger in a database's free blocks, so have it written afresh, even after a crash."""
        (home() / _SCRUB_DUE).touch()

    def _parameters(self, values: dict[str, Any]) -> dict[str, Any]:
        for name in [name for name, value in values.items() if isinstance(value, pl.DataFrame)]:
            self._connection.register(name, values.pop(name).to_arrow())
        return values


_open: ContextVar[Database | None] = ContextVar("open", default=None)
_connection: ContextVar[duckdb.DuckDBPyConnection | None] = ContextVar("connection", default=None)


@contextmanager
def exclusive() -> Iterator[Path]:
    """The path of the database, which nobody has open until this ends."""
    folder = home()
    # Whoever holds the gate is next, so a busy writer cannot starve a waiting reader.
    with FileLock(folder / "gate.lock").acquire(poll_interval=_POLL_SECONDS):
        turn = FileLock(folder / "registry.lock").acquire(poll_interval=_POLL_SECONDS)
    with turn:
        try:
            yield folder / DATABASE
        except _STORAGE_FAULTS as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(
                f"The registry in {folder} could not be used, and is as it was: {cause}"
            ) from error


@contextmanager
def transaction() -> Iterator[Database]:
    """All of a unit of work or none of it. Inside another transaction, it joins that one."""
    if database := _open.get():
        yield database
        return
    with kept_open() as connection:
        database = Database(connection)
        token, kept = _open.set(database), False
        connection.begin()
        try:
            yield database
            kept = database.keep_changes
        finally:
            _open.reset(token)
            connection.commit() if kept else connection.rollback()


@contextmanager
def kept_open() -> Iterator[duckdb.DuckDBPyConnection]:
    """One opening of the database for several quick transactions. Everyone else waits until it ends."""
    if connection := _connection.get():
        yield connection
        return
    with exclusive() as path:
        if not path.exists():
            _create(path)
        with connect(path) as connection:
            token = _connection.set(connection)
            try:
                yield connection
            finally:
                _connection.reset(token)
        if path.with_name(_SCRUB_DUE).exists():
            # With a full disk, or a file that another program holds, a later transaction does it.
            with suppress(*_STORAGE_FAULTS, PermissionError):
                _scrub(path)


@contextmanager
def connect(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open a database file at the current format. The registry's own needs `exclusive`."""
    with duckdb.connect(path, config=_CONFIG) as connection:
        _migrate(connection)
        yield connection


def log_of(path: Path) -> Path:
    """DuckDB's write-ahead log, which is there only after a crash or on a full disk."""
    return path.with_name(f"{path.name}.wal")


def _create(path: Path) -> None:
    if not path.parent.stat().st_mode & stat.S_ISVTX:  # Not a folder that everyone shares.
        with suppress(PermissionError):
            path.parent.chmod(0o700)
    with _replacing(path) as fresh, connect(fresh):
        pass


def _scrub(path: Path) -> None:
    with (
        _replacing(path) as fresh,
        duckdb.connect(path, config=_CONFIG | {"enable_external_access": True}) as old,
    ):
        old.execute("CHECKPOINT")
        quoted = str(fresh).replace("'", "''")
        old.execute(f"ATTACH '{quoted}' AS fresh; COPY FROM DATABASE registry TO fresh; DETACH fresh")
    disk.remove(path.with_name(_SCRUB_DUE))


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the database's place only once it is whole."""
    fresh = path.with_name("fresh.duckdb")
    for leftover in (fresh, log_of(fresh)):
        disk.remove(leftover)
    yield fresh
    if log_of(fresh).exists() or log_of(path).exists():
        raise duckdb.IOException("The database could not be closed whole. Is the disk full?")
    fresh.chmod(0o600)
    disk.replace(fresh, path)


def _migrate(connection: duckdb.DuckDBPyConnection) -> None:
    try:
        [(version,)] = connection.execute("SELECT max(version) FROM migrations").fetchall()
    except duckdb.CatalogException:
        version = 0
    if version > len(MIGRATIONS):
        raise InputError("This registry was made by a newer Coronet: upgrade to open it.")
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        connection.begin()
        connection.execute(script.read_text(encoding="utf-8"))
        connection.execute("CREATE TABLE IF NOT EXISTS migrations (version INTEGER NOT NULL)")
        connection.execute("INSERT INTO migrations VALUES (?)", [number])
        connection.commit()
