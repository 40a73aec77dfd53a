"""Timing a call in this process, and a script in a new one."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")

CORONET = """
import sys
from scripts.commands import run
try:
    run()
finally:
    if sys.platform != "win32":
        from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
        unit = 1 if sys.platform == "darwin" else 1024
        peaks = [getrusage(who).ru_maxrss * unit // 10**6 for who in (RUSAGE_SELF, RUSAGE_CHILDREN)]
        print(*peaks, sep=" + ", end=" MB")
"""
"""The command line as a script, whose last line is its own peak memory and that of its largest child."""


class Timing(NamedTuple):
    wall_s: float
    cpu_s: float
    last_line: str


def time_call(function: Callable[..., Result], *arguments: Any) -> tuple[Result, float]:
    """Its result, and the CPU seconds that it took."""
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def time_script(script: str, *arguments: Path | str, repeats: int = 1) -> Timing:
    """The least times of several tries, each with an empty registry. Windows does not give the CPU time."""
    walls, cpus = [], []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as home:
            wall, cpu = time.perf_counter(), sum(os.times()[2:4])
            printed = subprocess.run(
                [sys.executable, "-c", script, *arguments],
                env=os.environ | {"CORONET_HOME": home},
                capture_output=True,
                check=True,
                encoding="utf-8",
            ).stdout
            walls.append(time.perf_counter() - wall)
            cpus.append(sum(os.times()[2:4]) - cpu)
    return Timing(min(walls), min(cpus), printed.rpartition("\n")[2])
