"""Analyses that retrain a run's model on the run's own cases. They wait in its queue, but are not listed as runs."""

import hashlib
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.evaluation.predictions import HeldOut
from engine.spec import RunSpec
from engine.tasks import get_task
from engine.training import units
from engine.training.cross_validation import gather
from engine.training.folds import TEST_SHARE, fold_seed, single_split
from engine.training.trials import TENTHS, Score, Trial
from engine.training.units import FoldRecord, Job
from engine.values import Value
from engine.workflows.checkpoints import Checkpoints
from engine.workflows.run_files import load_snapshot, spec_of
from engine.workflows.supervising import supervise
from engine.workflows.training import current_runs
from registry import runs
from registry.runs import Run
from registry.store import transaction

_HELD_OUT = "held-out.safetensors"


@dataclass(frozen=True)
class Analysis:
    """`repeats` is the default number of what is `counted`, which may run from `fewest` to `most`."""

    title: str
    question: str
    counted: str = ""
    repeats: int = 1
    fewest: int = 1
    most: int = 1


class _Scored(Value):
    score: Score


ANALYSES = {
    "permutation": Analysis(
        "Permutation test", "Is the model better than chance?", "Shuffles", 99, fewest=19, most=9999
    ),
    "optimism": Analysis("Optimism test", "How much does the paper's protocol flatter this model?"),
    "learning-curve": Analysis("Learning curve", "Would more patients help?", "Repeats", 5, 2, 100),
    "splits": Analysis("Repeated splits", "Does the result depend on the split?", "Splits", 10, 2, 100),
    "single-split": Analysis("Single split", "What would one split into training and test patients show?"),
}


def offered(spec: RunSpec) -> dict[str, Analysis]:
    """The single split is the SPECT paper's, and is kept to pictures."""
    pictures = get_task(spec.task).modality
    return {name: each for name, each in ANALYSES.items() if pictures or name != "single-split"}


def request(run: Run, name: str, repeats: int | None = None) -> Run:
    """The analysis from the cache, or else queued or resumed. It runs on this computer."""
    known = offered(spec := spec_of(run))
    if name not in known:
        raise InputError(f"There is no analysis {name!r} for this task. There are: {', '.join(known)}.")
    analysis = known[name]
    repeats = analysis.repeats if repeats is None or not analysis.counted else repeats
    if not analysis.fewest <= repeats <= analysis.most:
        limits = f"{analysis.fewest} to {analysis.most} {analysis.counted.lower()}"
        raise InputError(f"The analysis {name} takes {limits}, not {repeats}.")
    run.refuse_analysis()
    if run.status != "finished":
        raise InputError(f"Only a finished run can be analysed, and {run.id} is {run.status}.")
    if spec.key(run.fingerprint) != run.key:
        raise InputError(
            f"{spec.model} has changed since run {run.id}: train it again, and analyse that run."
        )
    fits = len(_trials(name, repeats, spec.seed))
    if name == "optimism":
        if not spec.protocols_differ:
            raise InputError(f"{spec.model} is the same under both protocols, so it has no optimism to show.")
        spec = spec.replace(protocol="published" if spec.protocol == "nested" else "nested")
        fits = run.summary["folds"]
    elif name == "single-split":
        single_split(load_snapshot(run).cases, spec.seed)
        spec = spec.replace(protocol="nested")
    key = hashlib.sha256(f"{run.key} {name} {repeats}".encode()).hexdigest()
    device = "auto" if run.scheduler and run.device == "cuda" else run.device
    supervise()
    with transaction():
        found = runs.find_run(parent=run.id, key=key) or runs.add_run(
            run.cohort,
            spec.model_dump(mode="json"),
            {"analysis": name, "repeats": repeats, "fits": fits},
            parent=run.id,
            key=key,
            fingerprint=run.fingerprint,
            device=device,
            cases=run.cases,
            patients=run.patients,
        )
        found = runs.queue_again(found, device, scheduler="")
    supervise()
    return found


def analyses_of(run: Run) -> list[Run]:
    """Those asked for, newest first."""
    return current_runs(parent=run.id)


def finished(asked: list[Run], name: str) -> Run | None:
    """Of the finished analyses of this name, the one with most repeats."""
    found = [each for each in asked if each.summary["analysis"] == name and each.status == "finished"]
    return max(found, key=lambda each: each.summary["repeats"], default=None)


def scores_of(analysis: Run) -> list[Score]:
    return [Score(**score) for score in analysis.summary["scores"]]


def held_out_of(analysis: Run) -> HeldOut:
    """The predictions that an optimism test or a single split made."""
    return HeldOut.load(analysis.folder / _HELD_OUT)


def expected_seconds(run: Run, name: str, repeats: int) -> float:
    """A rough figure, from how long the run itself took."""
    took = run.summary["seconds"] * run.summary["folds"] / (run.summary["folds"] + 1)
    if name == "single-split":
        return took * (1 - TEST_SHARE) / (run.summary["folds"] - 1)
    if name == "optimism":  # `published` goes through the folds twice, and `nested` once.
        return took * (0.5 if run.spec["protocol"] == "published" else 2)
    return took * sum(each.tenths for each in _trials(name, repeats, 0)) / 10


def carry_out(checkpoints: Checkpoints, job: Job) -> dict[str, Any]:
    """For the worker: returns what to add to the summary."""
    analysis = checkpoints.run
    if (name := analysis.summary["analysis"]) == "optimism":
        checkpoints.cross_validate(job)[0].save(analysis.folder / _HELD_OUT)
        return {}
    if name == "single-split":
        _split_once(checkpoints, job).save(analysis.folder / _HELD_OUT)
        return {}
    trials = enumerate(_trials(name, analysis.summary["repeats"], job.context.seed), 1)
    wanted = {number: partial(units.score, job, trial) for number, trial in trials}
    kept = checkpoints.complete(wanted, _Scored, lambda number, score: _Scored(score=score))
    scores = [each.score for each in kept.values()]
    if all(score.auc is None for score in scores):
        raise InputError("There are too few patients to train this model again in this way.")
    return {"scores": [asdict(score) for score in scores]}


def _split_once(checkpoints: Checkpoints, job: Job) -> HeldOut:
    """One model scores all the test patients, so their scores have no folds."""
    tested = single_split(job.cases, job.context.seed)
    unit = partial(units.fit, replace(job, folds=np.where(tested, 1, 2)), (), 1)
    prediction = checkpoints.complete({1: unit}, FoldRecord, lambda _, result: result.record)[1].prediction
    assert prediction is not None
    return gather(job.cases.take(tested), None, [prediction])


def _trials(name: str, repeats: int, seed: int) -> list[Trial]:
    """Repeated splits take the seeds from 1 whatever the run's own, so that runs share them."""
    numbers = range(1, repeats + 1)
    if name == "permutation":
        return [Trial(fold_seed(seed, number), shuffled=True) for number in numbers]
    if name == "learning-curve":
        return [Trial(fold_seed(seed, number), tenths) for number in numbers for tenths in TENTHS]
    return [Trial(number) for number in numbers]
