"""Commands that train models and read their results."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scripts.commands.terminal import (
    DatasetOption,
    JsonOption,
    RunArgument,
    SchedulerOption,
    follow,
    listed,
    pairs,
    print_table,
    tell,
)

if TYPE_CHECKING:
    from registry.runs import Run

app = typer.Typer()


@app.command()
def train(
    dataset: DatasetOption,
    task: Annotated[str, typer.Option(help="What to predict; `coronet models` lists the tasks.")],
    cohort: Annotated[str | None, typer.Option(help="A saved cohort. Default: every case.")] = None,
    model: Annotated[str | None, typer.Option(help="Default: the task's best.")] = None,
    preset: Annotated[str, typer.Option(help="quick, full or paper.")] = "quick",
    protocol: Annotated[str, typer.Option(help="nested, or published (optimistic).")] = "nested",
    seed: int = 0,
    changes: Annotated[list[str] | None, typer.Option("--set", help="Change a setting: KEY=VALUE.")] = None,
    variables: Annotated[
        list[str] | None, typer.Option(help="Variables or groups to learn from: A,B.")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train and cross-validate a model, or fetch the same run from the cache, or resume it."""
    from engine.spec import RunSpec
    from engine.workflows.training import submit
    from registry.saved_cohorts import get_cohort

    changed = dict(pairs(changes, "--set", "KEY=VALUE"))
    spec = RunSpec.choose(task, model, preset, protocol, seed, changed, listed(variables) or None)
    run, _ = submit(get_cohort(dataset, cohort), spec, device, scheduler or "")
    _see_through(run, as_json)


@app.command()
def resume(
    run: RunArgument,
    scheduler: SchedulerOption = None,
    here: Annotated[bool, typer.Option("--here", help="Leave its cluster for this computer.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Go on with a run that was interrupted, failed or was cancelled, from its last finished fit."""
    from engine.workflows import training

    _see_through(training.resume(run, "" if here else scheduler), as_json)


@app.command()
def show(run: RunArgument, as_json: JsonOption = False) -> None:
    """Print a run's results, or how far it has come."""
    from engine.reporting.text import activity
    from engine.workflows.progress import read_progress
    from engine.workflows.training import current_run

    found = current_run(run)
    if found.active and not as_json:
        progress = read_progress(found)
        print(f"Run {found.id}: {activity(found.status, progress.done, progress.seconds_left)}")
    else:
        _print_results(found, True, as_json)


@app.command()
def runs() -> None:
    """List the runs, newest first."""
    from engine.workflows.listings import runs_table
    from engine.workflows.training import current_runs

    print_table(runs_table(current_runs()), "There are no runs yet. Try `coronet train`.")


@app.command()
def cancel(run: RunArgument) -> None:
    """Stop a run that is queued or running."""
    from engine.workflows import training

    training.cancel(run)
    print(f"Run {run} is cancelled.")


@app.command()
def models(
    name: Annotated[str | None, typer.Argument(help="List this model's settings instead.")] = None,
) -> None:
    """List the models."""
    from engine.workflows.listings import models_table, settings_table

    print_table(settings_table(name) if name else models_table())


@app.command()
def explain(
    run: RunArgument,
    case: Annotated[str, typer.Argument(help="A case_id, from `coronet export predictions`.")],
    method: Annotated[str | None, typer.Option(help="Default: the model's first.")] = None,
    name: Annotated[str | None, typer.Option("--class", help="The class to explain a picture for.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Draw them over the pictures here.")
    ] = None,
) -> None:
    """Print one case's attributions as CSV, from the fold that held it out."""
    from engine.reporting.explanations import attribution_table, explanation_words
    from engine.reporting.pictures import write_overlays
    from engine.workflows.explaining import class_number, explain_case
    from engine.workflows.results import load_results
    from engine.workflows.training import current_run
    from registry.exporting import to_csv

    results = load_results(current_run(run))
    found, target = results.run, class_number(results.held_out.classes, name)
    seen, explanation = explain_case(found, case, method, target)
    if out:
        write_overlays(seen, explanation, out, "Simulated data" * found.simulated)
    tell(explanation_words(explanation, seen.classes))
    print(to_csv(attribution_table(seen, explanation), found.simulated), end="")


def _see_through(run: "Run", as_json: bool) -> None:
    if not (cached := not run.active):
        from engine.workflows.estimating import forecast_of

        if not (run.parent or run.scheduler):
            tell(str(forecast_of(run)))
        run = follow(run)
    if run.status != "finished":
        tell(f"Run {run.id}: {run.status}. {run.error} To go on: coronet resume {run.id}")
        raise typer.Exit(1)
    if run.parent:
        print(f"The analysis is finished, and is now part of run {run.parent}.")
    else:
        _print_results(run, cached, as_json)


def _print_results(run: "Run", cached: bool, as_json: bool) -> None:
    from engine.reporting.tables import metrics_table
    from engine.workflows import results

    found = results.load_results(run)
    if as_json:
        about = {
            "model": found.spec.model,
            "protocol": found.spec.protocol,
            "simulated": run.simulated,
            "stale": run.stale,
        }
        print(json.dumps(results.as_json(found.held_out, run=run.id, cached=cached, **about)))
        for caveat in found.caveats:
            tell(caveat)
        return
    print(
        f"Run {run.id}{' (cached)' * cached}: {found.spec.model} on {run.cohort.dataset}, {run.cohort.title}"
    )
    print(
        f"{run.cases} cases of {run.patients} patients, held out; 95% intervals in brackets",
        *found.caveats,
        "",
        sep="\n",
    )
    print_table(metrics_table(found.summaries))
