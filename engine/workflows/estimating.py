"""How long a run will take on this computer, before it starts."""

import math
from dataclasses import dataclass, replace
from statistics import median

from engine.cases import Cases
from engine.reporting.text import duration
from engine.spec import RunSpec
from engine.training import devices
from engine.training.cross_validation import CHOICES, SEARCH
from engine.training.executors import environments
from engine.training.workload import choosing_fits, fit_seconds
from engine.workflows.progress import read_progress
from engine.workflows.run_files import load_snapshot, spec_of
from registry import runs

_LATEST_RUNS = 3
_SECONDS_TO_START = 2
_SECONDS_TO_IMPORT = 4


@dataclass(frozen=True)
class Forecast:
    """`measured` says whether earlier runs of this model, preset and device set the pace."""

    seconds: float
    device: str
    slots: int
    measured: bool
    gpu_would_help: bool

    @property
    def is_long(self) -> bool:
        return self.seconds > 3600

    def __str__(self) -> str:
        where = f"{self.slots} {'GPU' if self.device == 'cuda' else 'core'}{'s' * (self.slots > 1)}"
        basis = "going by earlier runs" if self.measured else "a rough guess, until this model has run here"
        text = f"Training takes about {duration(self.seconds)} on {where} of this computer: {basis}."
        if self.is_long:
            quicker = "a GPU, a cluster" if self.gpu_would_help else "a cluster, fewer folds"
            span = "days" if self.seconds > 48 * 3600 else "hours"
            text += f" That is a matter of {span}: {quicker} or the quick preset would shorten it."
        return text


def forecast(spec: RunSpec, cases: Cases, folds: int, device: str = "auto") -> Forecast:
    """The model's amount of work, at the pace of its latest runs here. Those of the same preset count first."""
    family, settings = spec.entry.family, spec.settings
    device = "cuda" if family.uses_device and devices.may_use_gpu(device) else "cpu"
    earlier = [
        run
        for run in runs.list_runs(status="finished", parent="")
        if (run.spec["task"], run.spec["model"]) == (spec.task, spec.model)
        and "pace" in run.summary
        and not run.scheduler
        and run.summary["device"] == device
    ]
    alike = [run for run in earlier if run.spec["preset"] == spec.preset][:_LATEST_RUNS]
    paces = [run.summary["pace"] for run in alike or earlier[:_LATEST_RUNS]]
    fit = median(paces or [1]) * fit_seconds(family, settings, cases, spec.protocol, device)
    if device == "cuda":  # Counting GPUs takes torch.
        slots = earlier[0].summary["slots"] if earlier else 1
    else:
        slots = 1 if family.quick_to_fit else min(len(environments(())), folds + 1)
    rounds = math.ceil((folds + 1) / slots)
    if spec.protocol == "published":  # Only the rehearsals of the folds run side by side.
        work = choosing_fits(family, settings, folds)
        rounds += work.pop(SEARCH) + work.pop(CHOICES) + math.ceil(len(work) / slots)
    seconds = _SECONDS_TO_START + _SECONDS_TO_IMPORT * (not family.quick_to_fit) + rounds * fit
    return Forecast(seconds, device, slots, bool(alike), family.uses_device and device == "cpu")


def forecast_of(run: runs.Run) -> Forecast:
    """For what is left of a run."""
    whole = forecast(spec_of(run), load_snapshot(run).cases, run.summary["folds"], run.device)
    return replace(whole, seconds=whole.seconds * (1 - read_progress(run).done))
