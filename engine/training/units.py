"""The units of work of a run. Each depends only on its job and its number, so it may run anywhere, or twice."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from engine import __version__
from engine.cases import Cases
from engine.errors import InputError
from engine.models.base import Context, Explanation, Model, Prediction, Settings, Totals
from engine.training import devices
from engine.training.cross_validation import FINAL, fit_fold, rehearse_fold, search_published, settle
from engine.training.search import Report, part_of, stage_of
from engine.training.trials import Experiment, Score, Trial, run_trial
from engine.values import Value

MOST_BYTES_OF_A_RUN = 900_000_000
"""Of its models and attributions, which leaves room under 1 GB for its cases and its progress."""
_FITTING = 0.95


@dataclass(frozen=True)
class Job:
    """What a run's units share. With `most_bytes` of None, folds return no models or attributions."""

    family: type[Model]
    settings: Settings
    cases: Cases
    folds: np.ndarray
    context: Context
    version: int
    most_bytes: int | None = None
    release: str = field(default=__version__)

    def begin(self, report: Report) -> Context:
        """The context on whichever machine this is, once it is known to be able to do the job."""
        if (self.release, self.version) != (__version__, self.family.version):
            raise InputError(f"A worker has another version of Coronet than this one, {self.release}.")
        if self.cases.images and not Path(self.cases.images.folder).is_dir():
            raise InputError(
                f"A worker cannot see the pictures in {self.cases.images.folder}. They do not travel to a "
                "cluster: share that folder under the same path, or train without a scheduler."
            )
        report(0.0)
        return replace(self.context, device=devices.resolve(self.context.device), report=report)


class FoldRecord(Value):
    """`chosen` has the value of each setting that was searched."""

    prediction: Prediction | None
    training_accuracy: float
    chosen: dict[str, Any]
    device: str
    seconds: float


@dataclass(frozen=True)
class FoldResult:
    """Has the model or, in its place, the held-out cases' explanations by method and then by case."""

    record: FoldRecord
    model: Model | None = None
    explanations: dict[str, dict[str, Explanation]] = field(default_factory=dict)


class Rehearsal(Value):
    totals: Totals


def search(job: Job, report: Report) -> Settings:
    return search_published(job.family, job.settings, job.cases, job.folds, job.begin(report))


def rehearse(job: Job, fold: int, report: Report) -> Rehearsal:
    return Rehearsal(
        totals=rehearse_fold(job.family, job.settings, job.cases, job.folds, job.begin(report), fold)
    )


def choose(job: Job, rehearsals: Sequence[Rehearsal], report: Report) -> Settings:
    totals = [each.totals for each in rehearsals]
    return settle(job.family, job.settings, job.cases, job.folds, job.begin(report), totals)


def fit(job: Job, searched: tuple[str, ...], fold: int, report: Report) -> FoldResult:
    context, started = job.begin(report), time.perf_counter()
    fitting = replace(context, report=stage_of(report, 0, _FITTING))
    fitted = fit_fold(job.family, job.settings, job.cases, job.folds, fitting, fold)
    model, explanations = fitted.model if job.most_bytes is not None else None, {}
    if model and job.most_bytes is not None and fold != FINAL and job.family.uses_device:
        size, held_out = bytes_of(model), job.cases.take(job.folds == fold).unlabelled()
        if size * (job.folds.max() + 1) > job.most_bytes:
            # The final model is as large as this one, and the folds share what it leaves.
            room = max(job.most_bytes - size, job.most_bytes / 10) / len(job.cases) / len(model.methods)
            rest = part_of(report, _FITTING, 1, 1 - _FITTING)
            explanations, model = _explain(model, held_out, context.device, room, rest), None
    record = FoldRecord(
        prediction=fitted.prediction,
        training_accuracy=fitted.training_accuracy,
        chosen={name: getattr(fitted.model.settings, name) for name in searched},
        device=context.device,
        seconds=time.perf_counter() - started,
    )
    return FoldResult(record, model, explanations)


def score(job: Job, trial: Trial, report: Report) -> Score:
    groups = job.folds if job.settings.folds_by else None
    return run_trial(Experiment(job.family, job.settings, job.cases, groups, job.begin(report)), trial)


def bytes_of(value: object) -> int:
    """Of the arrays in a value."""
    if isinstance(value, Value | dict):
        return bytes_of(list(dict(value).values()))
    if isinstance(value, list | tuple):
        return sum(map(bytes_of, value))
    return value.nbytes if isinstance(value, np.ndarray) else 0


def within(explanation: Explanation, most_bytes: float) -> Explanation:
    """With its maps at half the resolution as often as need be. Their sums stay the same."""
    maps = explanation.maps
    while bytes_of(maps) > most_bytes and any(each.size > 1 for each in maps):
        maps = tuple(_halve(_halve(each).T).T for each in maps)
    return explanation.replace(maps=maps)


def _halve(rows: np.ndarray) -> np.ndarray:
    return np.add.reduceat(rows, np.arange(0, len(rows), 2))


def _explain(
    model: Model, cases: Cases, device: str, bytes_a_case: float, report: Callable[[float], None]
) -> dict[str, dict[str, Explanation]]:
    by_method = {}
    for done, method in enumerate(model.methods):
        report(done / len(model.methods))
        explained = [within(each, bytes_a_case) for each in model.explain(cases, method, device)]
        by_method[method] = dict(zip(cases.case_ids.tolist(), explained, strict=True))
    return by_method
