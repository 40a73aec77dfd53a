"""Doing a run's units of work once: each is kept as it finishes, and a resumed run does only the rest."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from engine import disk
from engine.evaluation.predictions import HeldOut
from engine.models.base import Settings
from engine.training import units
from engine.training.cross_validation import CHOICES, FINAL, SEARCH, pool
from engine.training.executors import Executor, Units
from engine.training.units import FoldRecord, FoldResult, Job
from engine.values import Value
from engine.workflows.progress import Journal
from engine.workflows.run_files import Explanations, explanations_path, model_path
from registry.runs import Run

Record = TypeVar("Record", bound=Value)


@dataclass(frozen=True)
class Checkpoints:
    run: Run
    executor: Executor

    def complete(
        self,
        wanted: Units[Any],
        kind: type[Record],
        keep: Callable[[int, Any], Record] = lambda number, result: result,
    ) -> dict[int, Record]:
        """Every unit's record. `keep` stores the rest of a result before its record says that it is done."""
        journal = Journal(self.run)
        missing = {number: unit for number, unit in wanted.items() if not self._path(number).exists()}
        last = time.perf_counter()
        with closing(self.executor.run(missing, journal)) as results:
            for number, result in results:
                before, last = last, time.perf_counter()
                journal.hear(number, {"done": 1.0, "waited": last - before})
                keep(number, result).save(self._path(number))
        return {number: kind.load(self._path(number)) for number in wanted}

    def cross_validate(self, job: Job) -> tuple[HeldOut, dict[int, FoldRecord]]:
        """With a final model too, when the job keeps models."""
        searched = tuple(job.family.grid(job.settings)) if job.settings.search else ()
        if job.context.protocol == "published":
            job = self._with_published_choices(job)
        # The final model goes first, as the longest fit.
        folds = [*[FINAL] * (job.most_bytes is not None), *np.unique(job.folds).tolist()]
        records = self.complete(
            {fold: partial(units.fit, job, searched, fold) for fold in folds}, FoldRecord, self._keep_fold
        )
        predictions = {fold: each.prediction for fold, each in records.items() if each.prediction is not None}
        return pool(job.family, job.cases, job.folds, job.context, predictions), records

    def _with_published_choices(self, job: Job) -> Job:
        def decided(stage: int, unit: Callable[..., Settings]) -> Job:
            return replace(job, settings=self.complete({stage: unit}, type(job.settings))[stage])

        if job.settings.search:
            job = decided(SEARCH, partial(units.search, job))
        folds = np.unique(job.folds).tolist() if job.family.rehearses else []
        wanted = {SEARCH - fold: partial(units.rehearse, job, fold) for fold in folds}
        rehearsals = list(self.complete(wanted, units.Rehearsal).values())
        return decided(CHOICES, partial(units.choose, job, rehearsals))

    def _keep_fold(self, fold: int, result: FoldResult) -> FoldRecord:
        if result.model is not None:
            result.model.save(model_path(self.run, fold))
        for method, by_case in result.explanations.items():
            Explanations(by_case=by_case).save(explanations_path(self.run, fold, method))
        return result.record

    def _path(self, number: int) -> Path:
        return self.run.folder / f"unit{number}.safetensors"


def tidy(run: Run) -> None:
    """Remove half-written files and, from a finished run, the checkpoints."""
    for pattern in ("*.partial", ".tmp*", *["unit*", "traceback.txt"] * (run.status == "finished")):
        for path in list(run.folder.glob(pattern)):
            with suppress(OSError):  # Another program has it open, and it does no harm.
                disk.remove(path)
