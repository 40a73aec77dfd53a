"""Runs: the queue, the cache and the held-out predictions."""

import json
import secrets
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import polars as pl

from engine.errors import InputError
from registry.cohorts import Cohort
from registry.store import home, now, transaction

Status = Literal["queued", "running", "finished", "interrupted", "failed", "cancelled"]


@dataclass(frozen=True)
class Run:
    """The registry keeps `spec` and `summary` for the engine without reading them.

    One with a `parent` is an analysis of that run: it shares the queue, and goes when its parent does.
    """

    id: str
    parent: str
    cohort: Cohort
    simulated: bool
    spec: dict[str, Any]
    key: str
    fingerprint: str
    device: str
    cases: int
    patients: int
    summary: dict[str, Any]
    status: Status
    error: str
    stale: bool
    needs_check: bool
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None

    @property
    def folder(self) -> Path:
        return home() / "runs" / self.id

    @property
    def active(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def scheduler(self) -> str:
        """The address of the cluster that it runs on, if any."""
        return self.summary.get("scheduler", "")

    def refuse_analysis(self) -> None:
        """For whatever needs a run's predictions or models, which an analysis does not have."""
        if self.parent:
            raise InputError(f"{self.id} is an analysis, not a run: its result is part of run {self.parent}.")


def list_runs(**equal: str) -> list[Run]:
    """Newest first: all, or those whose columns have these values."""
    where = " AND ".join(["true", *(f"runs.{column} = ${column}" for column in equal)])
    with transaction() as database:
        rows = database.records(
            f"""SELECT runs.* EXCLUDE (revision), simulated, runs.revision <> datasets.revision AS needs_check
                FROM runs JOIN datasets ON dataset = name WHERE {where}
                ORDER BY runs.created_at DESC, runs.rowid DESC""",
            **equal,
        )
    for row in rows:
        row["cohort"] = Cohort.from_json(row.pop("dataset"), row.pop("conditions"), row["cohort"])
        row["spec"], row["summary"] = json.loads(row["spec"]), json.loads(row["summary"])
    return [Run(**row) for row in rows]


def get_run(run_id: str) -> Run:
    if found := list_runs(id=run_id):
        return found[0]
    raise InputError(f"There is no run {run_id!r}. `coronet runs` lists them.")


def find_run(**equal: str) -> Run | None:
    """The cache: a run with these values that is finished or on its way, or else the last that stopped short."""
    found = list_runs(**equal)
    return min(found, key=lambda run: not (run.active or run.status == "finished"), default=None)


def add_run(cohort: Cohort, spec: dict[str, Any], summary: dict[str, Any], **columns: str | int) -> Run:
    """Queue a run on the dataset as it now is, and make its folder."""
    run_id = f"r{secrets.token_hex(4)[1:]}"
    row = columns | {
        "id": run_id,
        "dataset": cohort.dataset,
        "cohort": cohort.name,
        "conditions": cohort.conditions_json(),
        "spec": json.dumps(spec),
        "summary": json.dumps(summary),
    }
    with transaction() as database:
        database.insert("runs", pl.DataFrame([row]), status="queued", revision=0, created_at=now())
        mark_checked(run_id, stale=False)
        run = get_run(run_id)
        run.folder.mkdir(parents=True)
    return run


def mark_checked(run_id: str, stale: bool) -> None:
    """Record whether the dataset, as it now is, would give the run other cases."""
    with transaction() as database:
        database.execute(
            """UPDATE runs SET stale = $stale, revision = datasets.revision
               FROM datasets WHERE id = $id AND dataset = name""",
            id=run_id,
            stale=stale,
        )


def start_next() -> Run | None:
    """The run that has waited longest, now running. Analyses are long, so they let runs go first."""
    with transaction() as database:
        if not (queued := list_runs(status="queued")):
            return None
        first = min(reversed(queued), key=lambda run: bool(run.parent))
        database.execute(
            "UPDATE runs SET status = 'running', started_at = $now WHERE id = $id", id=first.id, now=now()
        )
        return get_run(first.id)


def queue_again(run: Run, device: str, scheduler: str) -> Run:
    """For a run that stopped short. Its folder stays as it is."""
    with transaction() as database:
        database.execute(
            """UPDATE runs SET status = 'queued', error = '', ended_at = NULL, device = $device, summary = $summary
               WHERE id = $id AND status NOT IN ('queued', 'running', 'finished')""",
            id=run.id,
            device=device,
            summary=json.dumps(run.summary | {"scheduler": scheduler}),
        )
        return get_run(run.id)


def end_run(run_id: str, status: Status, error: str = "", summary: dict[str, Any] | None = None) -> bool:
    """End a run, unless it has ended already."""
    with transaction() as database:
        run = get_run(run_id)
        if run.active:
            database.execute(
                "UPDATE runs SET status = $status, error = $error, summary = $summary, ended_at = $now WHERE id = $id",
                id=run_id,
                status=status,
                error=error,
                summary=json.dumps(run.summary | (summary or {})),
                now=now(),
            )
        return run.active


def remove_run(run_id: str) -> None:
    """With its analyses. Once that is committed, `files.sweep` removes their folders."""
    with transaction() as database:
        family = "SELECT id FROM runs WHERE $id IN (id, parent)"
        database.execute(f"DELETE FROM predictions WHERE run IN ({family})", id=run_id)
        database.execute(f"DELETE FROM runs WHERE id IN ({family})", id=run_id)


def store_predictions(run_id: str, model: str, predictions: pl.DataFrame) -> None:
    with transaction() as database:
        database.insert("predictions", predictions.with_row_index("position"), run=run_id, model=model)


def load_predictions(run_id: str) -> dict[str, pl.DataFrame]:
    """By model: the run's own, and its baselines."""
    with transaction() as database:
        get_run(run_id).refuse_analysis()
        rows = database.frame(
            "SELECT * EXCLUDE (run) FROM predictions WHERE run = $id ORDER BY position", id=run_id
        )
    return {str(model): part for (model,), part in rows.partition_by("model", as_dict=True).items()}
