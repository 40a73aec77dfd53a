"""Commands that use a finished model."""

import json
from pathlib import Path
from typing import Annotated

import typer

from scripts.commands.terminal import DatasetOption, JsonOption, RunArgument, follow, tell

app = typer.Typer()
app.add_typer(model := typer.Typer(help="Move a model between installations."), name="model")


@app.command()
def predict(
    run: Annotated[
        str, typer.Argument(metavar="RUN", help="A run, a loaded model, or `physics` for its priors.")
    ],
    dataset: DatasetOption,
    cohort: Annotated[str | None, typer.Option(help="A saved cohort. Default: every case.")] = None,
    sensitivity: Annotated[float, typer.Option(help="The triage's target.")] = 0.95,
    specificity: Annotated[float, typer.Option(help="The triage's target.")] = 0.95,
    shared: Annotated[
        bool, typer.Option("--shared", help="First retrain without the variables it lacks.")
    ] = False,
    report: Annotated[
        Path | None, typer.Option(help="A folder for a report on the external validation.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Score a dataset with a run's final ensemble, as CSV. With --json, print its external validation instead."""
    from engine.evaluation.triage import Targets
    from engine.reporting.text import estimate_text
    from engine.workflows import predicting, results
    from engine.workflows.saved_models import get_saved_model
    from registry.saved_cohorts import get_cohort

    targets, chosen = Targets(sensitivity, specificity), get_cohort(dataset, cohort)
    found = predicting.predict(get_saved_model(run), chosen)
    if shared and found.lacking:
        run = follow(predicting.retrain_on_shared(found)).id
        tell(f"Run {run} learnt without {', '.join(found.lacking)}.")
        found = predicting.predict(get_saved_model(run), chosen)
    validation = found.validated() if as_json or report else found.validation
    if report:
        from engine.workflows.reports import build_validation, write_report

        tell(f"Wrote {write_report(lambda: build_validation(found), report)}.")
    for caveat in (
        *found.caveats,
        *["To retrain on the shared variables, add --shared."] * bool(found.lacking and found.run),
    ):
        tell(caveat)
    if validation and as_json:
        print(json.dumps(results.as_json(validation.held_out, run=run, simulated=found.simulated)))
        return
    if validation:
        auc = estimate_text("auc", validation.summary["auc"])
        tell(f"On the {len(validation.held_out)} labelled cases that are new to the model, the AUC is {auc}.")
    print(found.csv(targets), end="")


@model.command()
def save(run: RunArgument, file: Path) -> None:
    """Write a run's final ensemble to one file, which holds no training case and no code."""
    from engine.workflows.saved_models import save_model_file

    save_model_file(run, file)
    tell(f"Saved {file}.")


@model.command()
def load(file: Path) -> None:
    """Keep a saved model, and print the id to give to `coronet predict`."""
    from engine.workflows.saved_models import load_model_file

    saved = load_model_file(file)
    tell(f"Loaded: {saved.title}.")
    print(saved.id)
