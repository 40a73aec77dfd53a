"""Keeping one detached worker alive while there are runs to do.

The worker holds a file lock, which the system releases when it dies, so the lock shows whether it lives.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from engine import disk
from registry import runs
from registry.store import home, transaction

_ROOT = Path(__file__).parents[2]
_LAUNCHER = _ROOT / "scripts" / "launcher.py"
if not _LAUNCHER.exists():  # A wheel has it at the top level.
    _LAUNCHER = _ROOT.with_name("coronet_launcher.py")
_SECONDS_TO_START = 20


def worker_lock() -> BaseFileLock:
    return FileLock(home() / "worker.lock")


def worker_has_started() -> None:
    disk.remove(home() / "worker.starting")


def mark_abandoned_runs() -> None:
    """For whoever holds the worker's lock: nobody can be at work on a run that says it is running."""
    for run in runs.list_runs(status="running"):
        runs.end_run(run.id, "interrupted", "The run was interrupted before the end, and can be resumed.")


def supervise() -> None:
    """If there is no worker, mark the run it left behind, and start another for those that wait."""
    with transaction():
        try:
            with worker_lock().acquire(timeout=0):
                mark_abandoned_runs()
        except Timeout:
            return
        starting = home() / "worker.starting"
        with suppress(FileNotFoundError):
            if time.time() - starting.stat().st_mtime < _SECONDS_TO_START:
                return
        log = home() / "worker.log"
        complaints = (
            starting.exists() and log.exists() and log.read_text("utf-8", "replace").strip().splitlines()
        )
        disk.remove(starting)
        queued = runs.list_runs(status="queued")
        if complaints:  # Another try would end the same way, and the runs would wait for ever.
            for run in queued:
                runs.end_run(run.id, "failed", f"The worker could not start: {complaints[-1]}")
        elif queued:
            starting.touch()
            _start_worker()


def _start_worker() -> None:
    """Out of reach of the terminal's Ctrl+C and of its closing."""
    flags = 0
    if (
        sys.platform == "win32"
    ):  # With a hidden console: given none, each of its own processes would open a window.
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    with (home() / "worker.log").open("wb") as log:
        subprocess.Popen(
            [sys.executable, "-P", _LAUNCHER, "worker"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=os.environ | {"CORONET_HOME": str(home())},
            start_new_session=True,
            creationflags=flags,
        )
