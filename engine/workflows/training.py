"""Asking for a run: from the cache when it can be, else through the queue."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.errors import InputError
from engine.spec import RunSpec
from engine.training import devices
from engine.training.cluster import Cluster
from engine.training.folds import outer_folds
from engine.workflows.progress import Progress, ask_to_stop, read_progress
from engine.workflows.run_files import Snapshot, snapshot_path, spec_of
from engine.workflows.selecting import Selection, select
from engine.workflows.supervising import supervise
from registry import runs
from registry.cohorts import Cohort
from registry.runs import Run
from registry.store import DATABASE, home, transaction

_LOOKS_A_SECOND = 10
_SECONDS_BETWEEN_VISITS = 3


def submit(cohort: Cohort, spec: RunSpec, device: str = "auto", scheduler: str = "") -> tuple[Run, bool]:
    """The run for this request, and whether it was already there. One that stopped short is resumed.

    Nothing is stored if the request is refused.
    """
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"There is no device {device!r}. There are: auto, cpu, cuda.")
    if device == "cuda" or scheduler:
        known = _find(cohort, spec, select(cohort, spec))
        if not (known and known.status == "finished"):
            _check_place(device, scheduler)
    with transaction():
        supervise()
        selection = select(cohort, spec)
        if run := _find(cohort, spec, selection):
            if run.active or run.status == "finished":
                return run, True
            run = runs.queue_again(run, device, scheduler)
        else:
            run = _add(cohort, spec, selection, device, scheduler)
    supervise()
    return run, False


def _find(cohort: Cohort, spec: RunSpec, selection: Selection) -> Run | None:
    key = spec.key(selection.fingerprint())
    return runs.find_run(dataset=cohort.dataset, conditions=cohort.conditions_json(), key=key)


def _add(cohort: Cohort, spec: RunSpec, selection: Selection, device: str, scheduler: str) -> Run:
    cases, fingerprint = selection.cases, selection.fingerprint()
    folds = outer_folds(cases, spec.settings.folds, spec.seed, selection.groups)
    spec.entry.family.check(cases, spec.settings)
    groups = [] if selection.groups is None else np.unique(selection.groups).tolist()
    summary = {
        "scheduler": scheduler,
        "flow": selection.flow,
        "folds": int(folds.max()),
        "fold_names": [group if isinstance(group, str) else f"{group:.10g}" for group in groups],
        "variables": [variable.name for variable in cases.variables],
    }
    run = runs.add_run(
        cohort,
        spec.model_dump(mode="json"),
        summary,
        key=spec.key(fingerprint),
        fingerprint=fingerprint,
        device=device,
        cases=len(cases),
        patients=len(set(cases.patient_ids)),
    )
    Snapshot(cases=cases, folds=folds).save(snapshot_path(run))
    return run


def _check_place(device: str, scheduler: str) -> None:
    """This takes seconds, so it is for runs that are not in the cache, and never inside a transaction."""
    if scheduler:
        with Cluster(scheduler):
            pass
    elif device == "cuda":
        devices.resolve(device)


def resume(run_id: str, scheduler: str | None = None) -> Run:
    """Go on from the last finished unit, with the run's own cases, and by default where it ran before."""
    run = current_run(run_id)
    if run.status == "finished":
        raise InputError(f"Run {run.id} cannot be resumed: it is finished.")
    if run.active:
        return run
    begun = runs.get_run(run.parent) if run.parent else run
    if spec_of(begun).key(begun.fingerprint) != begun.key:
        raise InputError(f"{run.spec['model']} has changed since run {run.id} began: train it again instead.")
    scheduler = run.scheduler if scheduler is None else scheduler
    _check_place(run.device, scheduler)
    run = runs.queue_again(run, run.device, scheduler)
    supervise()
    return run


def retrain(run: Run) -> Run:
    """The same request, on the data as it is now."""
    return submit(run.cohort, spec_of(run), run.device)[0]


def cancel(run_id: str) -> None:
    with transaction():
        run = runs.get_run(run_id)
        if not runs.end_run(run.id, "cancelled"):
            raise InputError(f"Run {run.id} cannot be cancelled: it is {run.status}.")
        ask_to_stop(run)


def wait(run: Run, watch: Callable[[Run, Progress], None] = lambda run, progress: None) -> Run:
    """The run once it has ended. `watch` sees it every second until then."""
    database, seen, look = home() / DATABASE, 0, 0
    while run.active:
        if look % _LOOKS_A_SECOND == 0:
            watch(run, read_progress(run))
        time.sleep(1 / _LOOKS_A_SECOND)
        look, written = look + 1, database.stat().st_mtime_ns
        # Opening the registry takes its lock, so only when it was written to, or to notice a dead worker.
        if written != seen or look % (_LOOKS_A_SECOND * _SECONDS_BETWEEN_VISITS) == 0:
            run, seen = current_run(run.id), written
    return run


def current_runs(**equal: str) -> list[Run]:
    """Runs as they now stand: none is "running" without a worker, and those whose data has changed are stale.

    Analyses are left out, unless asked for by `id` or `parent`.
    """
    equal = equal if "id" in equal else {"parent": ""} | equal
    with transaction():
        supervise()
        return [_checked(run) if run.needs_check else run for run in runs.list_runs(**equal)]


def current_run(run_id: str) -> Run:
    return next(iter(current_runs(id=run_id)), None) or runs.get_run(run_id)


def _checked(run: Run) -> Run:
    try:
        stale = select(run.cohort, spec_of(run)).fingerprint() != run.fingerprint
    except InputError:
        stale = True
    runs.mark_checked(run.id, stale)
    return replace(run, stale=stale, needs_check=False)
