"""A run's progress: one file a unit of work, which only the worker appends to, so reading needs no lock."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engine import disk
from engine.training.cross_validation import CHOICES, FINAL
from engine.training.executors import Listener, Note
from engine.training.search import Tried, from_numbers
from engine.training.workload import choosing_fits
from engine.workflows.run_files import spec_of
from registry.runs import Run
from registry.store import now

_WANTED = "wanted"
"""A run goes on while this file is there. Removing it works on a full disk, and deleting a run removes it."""


class Cancelled(Exception):
    """The user has cancelled or deleted the run."""


@dataclass(frozen=True)
class Journal(Listener):
    run: Run

    def begin(self) -> None:
        """Call this inside the transaction that starts the run, so that no cancelling is missed."""
        for path in self.run.folder.glob("progress*.jsonl"):
            if _notes(path)[-1]["done"] < 1:
                disk.remove(path)
        (self.run.folder / _WANTED).write_text(str(read_progress(self.run).done), encoding="utf-8")

    def hear(self, unit: int, note: Note) -> None:
        with (self.run.folder / f"progress{unit}.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps(note) + "\n")

    def check(self) -> None:
        if not (self.run.folder / _WANTED).exists():
            raise Cancelled


@dataclass(frozen=True)
class Progress:
    """How far a run is, and what its units have reported.

    Attributes:
        seconds: The wall time that its finished units took, before any interruption too.
        losses: For each fold and each kind of loss or accuracy, its value at every epoch so far.
        choosing: The same of the cross-validation in which `published` chose the epoch.
        searches: What each fold's search tried or, under `published`, the one search of all folds.
    """

    done: float
    seconds_left: float | None
    seconds: float
    losses: dict[int, dict[str, list[float]]]
    choosing: dict[str, list[float]]
    searches: list[Tried]


def ask_to_stop(run: Run) -> None:
    disk.remove(run.folder / _WANTED)


def read_progress(run: Run) -> Progress:
    stages, curves, searches = {}, dict[int, dict[str, list[float]]](), {}
    seconds = 0.0
    for path in run.folder.glob("progress*.jsonl"):
        notes, unit = _notes(path), int(path.stem.removeprefix("progress"))
        stages[unit] = notes[-1]["done"]
        seconds += sum(note.get("waited", 0) for note in notes)
        # A unit that is done again gives its epochs again.
        for _, note in sorted({note["epoch"]: note for note in notes if "epoch" in note}.items()):
            if tried := from_numbers(note):
                searches[unit] = tried
                continue
            for name in sorted(note.keys() - {"done", "epoch"}):
                curves.setdefault(unit, {}).setdefault(name, []).append(note[name])
    fits = run.summary["fits"] if run.parent else run.summary["folds"] + 1
    choosing = {}
    if min(stages, default=0) < 0:
        spec = spec_of(run)
        choosing = choosing_fits(spec.entry.family, spec.settings, fits if run.parent else fits - 1)
    done = sum(share * choosing.get(unit, 1) for unit, share in stages.items()) / (
        fits + sum(choosing.values())
    )
    seconds_left = None
    with suppress(FileNotFoundError, PermissionError, ValueError):
        gained = done - float((run.folder / _WANTED).read_text(encoding="utf-8"))
        if run.status == "running" and run.started_at and gained > 0.02:
            seconds_left = (now() - run.started_at).total_seconds() * (1 - done) / gained
    return Progress(
        1.0 if run.status == "finished" else min(done, 0.99),
        seconds_left,
        seconds,
        {unit: own for unit, own in sorted(curves.items()) if unit > FINAL},
        curves.get(CHOICES, {}),
        [tried for unit, tried in sorted(searches.items()) if unit != FINAL],
    )


def _notes(path: Path) -> list[Note]:
    """A line may be half written: by a worker that is at it now, was killed, or ran out of disk."""
    notes = [{"done": 0.0}]
    with suppress(FileNotFoundError, PermissionError):  # The second is Windows' word for being deleted.
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):
                notes.append(json.loads(line))
    return notes
