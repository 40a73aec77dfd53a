"""Commands that print a table as CSV."""

from typing import TYPE_CHECKING, Annotated

import typer

from scripts.commands.terminal import DatasetOption, RunArgument

if TYPE_CHECKING:
    from registry.variables import Level

app = typer.Typer()
app.add_typer(export := typer.Typer(help="Print a table as CSV."), name="export")

CohortOption = Annotated[str | None, typer.Option("--cohort", help="Only this saved cohort.")]


@export.command()
def patients(dataset: DatasetOption, cohort: CohortOption = None) -> None:
    """One row a patient."""
    _print_cases(dataset, cohort, "patient")


@export.command()
def lesions(dataset: DatasetOption, cohort: CohortOption = None) -> None:
    """One row a lesion, with its measurements."""
    _print_cases(dataset, cohort, "lesion")


@export.command()
def variables(dataset: DatasetOption) -> None:
    """Each variable's type, role, unit and group, as a study folder's `variables` table."""
    from engine.workflows.listings import variables_table
    from registry.exporting import to_csv

    print(to_csv(variables_table(dataset)), end="")


@export.command()
def eyes(dataset: DatasetOption, cohort: CohortOption = None) -> None:
    """One row an eye, with its thickness and its response."""
    _print_cases(dataset, cohort, "eye")


@export.command()
def profiles(dataset: DatasetOption) -> None:
    """One row a frame, proximal to distal."""
    from registry.exporting import profiles_csv

    print(profiles_csv(dataset), end="")


@export.command()
def predictions(run: RunArgument) -> None:
    """One row a case: what the fold that held it out predicted."""
    from engine.workflows.results import load_results
    from engine.workflows.training import current_run

    print(load_results(current_run(run)).predictions_csv(), end="")


def _print_cases(dataset: str, cohort: str | None, level: "Level") -> None:
    from registry.exporting import cases_csv
    from registry.saved_cohorts import get_cohort

    print(cases_csv(get_cohort(dataset, cohort), level), end="")
