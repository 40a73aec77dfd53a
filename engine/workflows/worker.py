"""The coordinator: the process that works through the queue, one run at a time, and alone writes its results."""

import errno
import re
import time
import traceback
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from importlib.metadata import version
from statistics import median_low
from typing import Any

import numpy as np
from filelock import Timeout

from engine import __version__, disk
from engine.errors import InputError
from engine.evaluation.metrics import mean_fold_auc, pooled_auc
from engine.evaluation.predictions import HeldOut
from engine.models.base import Context
from engine.models.catalogue import get_model
from engine.spec import RunSpec
from engine.tasks import get_task
from engine.training import devices, units
from engine.training.cluster import Cluster
from engine.training.cross_validation import FINAL, cross_validate
from engine.training.executors import Executor, Here, Processes
from engine.training.units import Job
from engine.training.workload import fit_seconds
from engine.workflows.analyses import carry_out
from engine.workflows.checkpoints import Checkpoints, tidy
from engine.workflows.progress import Cancelled, Journal, ask_to_stop, read_progress
from engine.workflows.results import store_held_out
from engine.workflows.run_files import load_snapshot, spec_of
from engine.workflows.scans import sweep
from engine.workflows.supervising import mark_abandoned_runs, worker_has_started, worker_lock
from registry import runs
from registry.runs import Run
from registry.store import home, transaction

DISK_FULL = "The disk is full. Make room, and the run can go on from its last finished fit."
_RESERVE_BYTES = 2**22
"""Held while a run goes on, so that the registry can still record that the disk is full."""
_PACKAGES = ("numpy", "scikit-learn", "torch", "captum")


def work() -> None:
    """Return when the queue is empty, or at once if another worker has it."""
    lock = worker_lock()
    try:
        lock.acquire(timeout=2)
    except Timeout:
        return
    finally:
        worker_has_started()
    try:
        mark_abandoned_runs()
        while True:
            with transaction():
                if (run := runs.start_next()) is None:
                    # Inside the transaction, so that whoever queues next sees that there is no worker.
                    lock.release()
                    return
            _attend(run)
    finally:
        lock.release()


def _attend(run: Run) -> None:
    reserve, fault = home() / "worker.reserve", None
    try:
        with transaction():
            if not runs.list_runs(id=run.id, status="running"):
                raise Cancelled
            Journal(run).begin()
        tidy(run)
        reserve.write_bytes(bytes(_RESERVE_BYTES))
        _finish(run)
    except Exception as error:  # A fault of one run must not stop those behind it.
        fault = error
    with suppress(OSError):
        disk.remove(reserve)
        ask_to_stop(run)
    tidy(run)
    with transaction():
        # Meanwhile it may have been cancelled, and even queued again, or deleted.
        found = runs.list_runs(id=run.id)
        if fault and found and found[0].status == "running":
            runs.end_run(run.id, "failed", _cause(run, fault))
    if found:
        tidy(found[0])
    else:
        sweep()


def _cause(run: Run, fault: Exception) -> str:
    # safetensors gives the system's error as text: full on Unix, over quota, or full on Windows.
    if getattr(fault, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or re.search(
        r"os error (28|122|112)\b", str(fault)
    ):
        return DISK_FULL
    if isinstance(fault, InputError):
        return str(fault)
    with suppress(OSError):
        (run.folder / "traceback.txt").write_text(
            "".join(traceback.format_exception(fault)), encoding="utf-8"
        )
    return f"{type(fault).__name__}: {' '.join(str(fault).split())[:400]}"


def _finish(run: Run) -> None:
    spec, started = spec_of(run), time.monotonic()
    family, snapshot = spec.entry.family, load_snapshot(runs.get_run(run.parent) if run.parent else run)
    device, place = _place(run, spec)
    context = Context(spec.seed, device, spec.protocol)
    job = Job(family, spec.settings, snapshot.cases, snapshot.folds, context, family.version)
    with place as executor:
        checkpoints = Checkpoints(run, executor)
        summary, results = (carry_out(checkpoints, job), {}) if run.parent else _train(checkpoints, job, spec)
    summary.setdefault("device", device)
    summary["seconds"] = max(read_progress(run).seconds, time.monotonic() - started)
    summary["versions"] = {"coronet": __version__} | {package: version(package) for package in _PACKAGES}
    with transaction():
        if runs.end_run(run.id, "finished", summary=summary):
            for model, predictions in results.items():
                store_held_out(run, model, predictions)


def _place(run: Run, spec: RunSpec) -> tuple[str, AbstractContextManager[Executor]]:
    """The device that units ask for, and what runs them. Each of a cluster's workers settles `auto` itself."""
    family = spec.entry.family
    device = run.device if family.uses_device else "cpu"
    if run.scheduler:
        return device, Cluster(run.scheduler)
    gpus = devices.gpus(device)
    return "cuda" if gpus else "cpu", nullcontext(Here() if family.quick_to_fit else Processes(gpus))


def _train(checkpoints: Checkpoints, job: Job, spec: RunSpec) -> tuple[dict[str, Any], dict[str, HeldOut]]:
    held_out, records = checkpoints.cross_validate(replace(job, most_bytes=units.MOST_BYTES_OF_A_RUN))
    device, slots = records[FINAL].device, checkpoints.executor.slots
    seconds = [each.seconds for each in records.values()]
    summary = {
        "auc": pooled_auc(held_out),
        "auc_within": mean_fold_auc(held_out) if job.settings.folds_by else None,
        "training_accuracy": float(
            np.mean([each.training_accuracy for fold, each in records.items() if fold != FINAL])
        ),
        "chosen": [each.chosen for _, each in sorted(records.items()) if each.chosen],
        "device": device,
        "slots": slots,
        # Not the mean, since the first fit in each process also imports its libraries.
        "pace": median_low(seconds) / fit_seconds(job.family, job.settings, job.cases, spec.protocol, device),
    }
    return summary, {spec.model: held_out} | _baselines(spec, job)


def _baselines(spec: RunSpec, job: Job) -> dict[str, HeldOut]:
    results, context = {}, replace(job.context, device="cpu")
    for entry in (get_model(name, spec.task) for name in get_task(spec.task).baselines if name != spec.model):
        with suppress(InputError):  # These cases lack what the baseline reads.
            entry.family.check(job.cases, settings := entry.settings())
            results[entry.name] = cross_validate(entry.family, settings, job.cases, job.folds, context)
    return results
