"""Commands that compare runs, test them further, and write them up."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scripts.commands.terminal import (
    DatasetOption,
    JsonOption,
    RunArgument,
    follow,
    listed,
    print_table,
    tell,
)

if TYPE_CHECKING:
    from engine.reporting.sections import Block
    from registry.runs import Run

app = typer.Typer()

RunsArgument = Annotated[list[str], typer.Argument(metavar="RUN...", help="Ids from `coronet runs`.")]
ReferenceOption = Annotated[
    str | None, typer.Option(metavar="RUN", help="Test each run against this one. Default: every pair.")
]
SplitsOption = Annotated[
    int | None, typer.Option(help="Also retrain each run on so many other splits, for the rank tests.")
]


@app.command()
def compare(
    runs: RunsArgument,
    reference: ReferenceOption = None,
    splits: SplitsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rank runs, and test their differences on the cases they share."""
    _compare(_found(runs), reference, splits, as_json)


@app.command()
def train_set(
    dataset: DatasetOption,
    task: Annotated[str, typer.Option(help="What to predict; `coronet models` lists the tasks.")],
    cohort: Annotated[str | None, typer.Option(help="A saved cohort. Default: every case.")] = None,
    models: Annotated[list[str] | None, typer.Option(help="A,B. Default: all of the task's.")] = None,
    variables: Annotated[
        list[str] | None,
        typer.Option(help="One set of variables or groups, A,B or all. Repeat it for another."),
    ] = None,
    preset: Annotated[str, typer.Option(help="quick, full or paper.")] = "quick",
    protocol: Annotated[str, typer.Option(help="nested, or published (optimistic).")] = "nested",
    seed: int = 0,
    splits: SplitsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train several models on the same folds, and compare them."""
    from engine.models.catalogue import models_for
    from engine.tasks import get_task
    from engine.workflows.run_sets import submit_set
    from registry.saved_cohorts import get_cohort

    names = listed(models) or [entry.name for entry in models_for(get_task(task).name)]
    sets = [None if each == "all" else listed(each) for each in variables or ["all"]]
    runs, refusals = submit_set(get_cohort(dataset, cohort), task, names, preset, sets, seed, protocol)
    for refusal in refusals:
        tell(refusal)
    _compare(_wait(runs), None, splits, as_json)


@app.command()
def analyse(
    run: RunArgument,
    analysis: Annotated[
        str,
        typer.Argument(help="permutation, optimism, learning-curve, splits or, for pictures, single-split."),
    ],
    repeats: Annotated[
        int | None, typer.Option(help="Default: 99 shuffles, 5 repeats of the curve, or 10 splits.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Test a run further by retraining it. The result joins its page and its report."""
    from engine.workflows import analyses, evidence
    from engine.workflows.results import load_results

    results = load_results(*_found([run]))
    [done] = _wait([analyses.request(results.run, analysis, repeats)])
    if as_json:
        _print_json(evidence.analysis_json(results, done), results.caveats)
    else:
        _print(evidence.analysis_blocks(results, done), results.caveats)


@app.command()
def evaluate(
    file: Annotated[Path, typer.Argument(help="A table with patient_id, label and score.")],
    cutoff: Annotated[
        float | None, typer.Option(help="Default: the file's column `predicted` if it has one, else 0.5.")
    ] = None,
    lower_is_positive: Annotated[
        bool,
        typer.Option("--lower-is-positive", help="A score at or below the cut-off is positive, as for FFR."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Give the same statistics for predictions made elsewhere."""
    from engine.workflows.evaluating import evaluate_file

    found = evaluate_file(file, cutoff, lower_is_positive)
    if as_json:
        _print_json(found.as_json(), [found.reading, *found.caveats])
    else:
        _print(found.blocks(), found.caveats)


@app.command()
def report(
    runs: RunsArgument,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write it.")],
    reference: ReferenceOption = None,
) -> None:
    """Write a report: one HTML page, Excel tables, vector figures and the held-out predictions."""
    from engine.workflows.reports import build_report, write_report

    print(write_report(lambda: build_report(_found(runs), reference), out))


def _found(run_ids: Sequence[str]) -> list["Run"]:
    from engine.workflows.training import current_run
    from registry.store import transaction

    with transaction():
        return [current_run(run_id) for run_id in run_ids]


def _wait(runs: Sequence["Run"]) -> list["Run"]:
    ended = [follow(run) if run.active else run for run in runs]
    if unfinished := [run for run in ended if run.status != "finished"]:
        for run in unfinished:
            tell(f"Run {run.id}: {run.status}. {run.error}")
        raise typer.Exit(1)
    return ended


def _compare(runs: Sequence["Run"], reference: str | None, splits: int | None, as_json: bool) -> None:
    from engine.workflows.comparing import compare_runs

    compared = compare_runs(runs, reference, titled=False)
    if splits is not None:
        _wait(compared.repeat(splits))
    if as_json:
        _print_json(compared.as_json(), compared.caveats)
    else:
        _print([*compared.blocks(), *compared.split_blocks(), *compared.rank_blocks()], compared.caveats)


def _print_json(found: object, caveats: Sequence[str]) -> None:
    print(json.dumps(found))
    for caveat in caveats:
        tell(caveat)


def _print(blocks: Sequence["Block"], caveats: Sequence[str]) -> None:
    """Of a figure, a terminal gets only what it says in numbers."""
    from engine.reporting.sections import Figure, Table

    for block in [*caveats, *blocks]:
        if isinstance(block, Table):
            print(f"\n{block.title}")
            print_table(block.rows)
            print(*filter(None, [block.caption]), end="\n" * bool(block.caption))
        elif not isinstance(block, Figure):
            print(block if isinstance(block, str) else block.text)
        elif block.finding:
            print(f"\n{block.title}: {block.finding}")
