"""Commands that fill the registry, and say what is in it."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.errors import InputError
from scripts.commands.terminal import DatasetOption, listed, pairs, print_table, tell

if TYPE_CHECKING:
    from registry.importing import Summary

app = typer.Typer()
app.add_typer(cohort := typer.Typer(help="Save a cohort."), name="cohort")

Repeated = list[str] | None


@app.command("import")
def import_(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Tables, or a study folder.")],
    dataset: Annotated[
        str | None, typer.Option(help="The dataset's name. Default, for one folder: the folder's.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")
    ] = False,
    mapping: Annotated[Repeated, typer.Option("--map", help='Rename: "Their column=our_field".')] = None,
    outcome: Annotated[str | None, typer.Option(help="The column that says who has obstructive CAD.")] = None,
    positive: Annotated[Repeated, typer.Option(help="The outcome's values that mean disease: A,B.")] = None,
    ignore: Annotated[Repeated, typer.Option(help="Columns to leave out: A,B.")] = None,
    columns: Annotated[str | None, typer.Option(help="The header of files that have none: A,B,...")] = None,
    missing: Annotated[
        Repeated, typer.Option(help='A value that means "not recorded": COLUMN=VALUE.')
    ] = None,
    recode: Annotated[Repeated, typer.Option(help="Replace a value: COLUMN:OLD=NEW.")] = None,
    categorical: Annotated[Repeated, typer.Option(help="Columns whose numbers are categories: A,B.")] = None,
    keep: Annotated[
        Repeated, typer.Option(help="Columns to import though they may identify people: A,B.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Accept other sexes, ages or pictures for known ids.")
    ] = False,
    sheet: Annotated[
        str | None, typer.Option(help="The sheet to read, where a workbook has several.")
    ] = None,
) -> None:
    """Import tables with a patient or a lesion a row, a study folder, or a folder of pictures by class."""
    from engine.workflows.importing import import_study
    from registry.readers.options import ImportOptions

    paths = [found for path in paths for found in _matches(path)]
    if dataset is None:
        if len(paths) > 1 or not paths[0].is_dir():
            raise InputError("Name the dataset with --dataset.")
        dataset = paths[0].resolve().name
    replacements = [
        (*left.rpartition(":")[::2], new) for left, new in pairs(recode, "--recode", "COLUMN:OLD=NEW")
    ]
    if any(not column for column, _, _ in replacements):
        raise InputError("--recode takes COLUMN:OLD=NEW.")
    options = ImportOptions(
        mapping=dict(pairs(mapping, "--map", '"Their column=our_field"')),
        outcome=outcome,
        positive=listed(positive),
        ignore=listed(ignore),
        columns=listed(columns),
        missing=pairs(missing, "--missing", "COLUMN=VALUE"),
        recode=replacements,
        categorical=listed(categorical),
        keep=listed(keep),
        overwrite=overwrite,
        sheet=sheet,
    )
    summary = import_study(paths, dataset, options, dry_run=dry_run, watch=_tell_progress)
    _print_summary(f"{dataset} (dry run, nothing stored)" if dry_run else dataset, summary)
    if summary.failures:
        raise typer.Exit(1)


@app.command()
def demo(
    patients: Annotated[int, typer.Option(min=1, max=100_000, help="Patients in the FFR study.")] = 80,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    write: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Keep the study's files here.")] = None,
) -> None:
    """Make the simulated datasets demo (FFR), demo-cad, demo-perfusion and demo-dme."""
    from engine.workflows.demo import make_demo

    for name, summary in make_demo(patients, seed, write).items():
        _print_summary(f"{name} (simulated)", summary)


@app.command()
def datasets() -> None:
    """List the datasets."""
    from engine.workflows.listings import datasets_table

    print_table(datasets_table(), "The registry is empty. Try `coronet demo` or `coronet import`.")


@app.command()
def variables(
    dataset: DatasetOption,
    name: Annotated[str | None, typer.Argument(help="The variable to correct.")] = None,
    kind: Annotated[str | None, typer.Option("--type", help="number, category or yes-no.")] = None,
    role: Annotated[str | None, typer.Option(help="input, or filter for filtering only.")] = None,
    unit: str | None = None,
    group: Annotated[str | None, typer.Option(help="Such as imaging or clinical.")] = None,
) -> None:
    """List a dataset's variables, or correct one."""
    from engine.workflows.listings import variables_table
    from registry.variables import edit_variable

    if name:
        edit_variable(dataset, name, kind=kind, role=role, unit=unit, group=group)
    elif kind or role or unit or group:
        raise InputError("Name the variable to correct.")
    print_table(variables_table(dataset))


@cohort.command("save")
def save_cohort(
    name: str,
    dataset: DatasetOption,
    where: Annotated[
        Repeated, typer.Option(help='A condition, such as "age>=60" or "vessel=LAD,RCA".')
    ] = None,
) -> None:
    """Save the cases that meet all the conditions as a cohort."""
    from registry.cohorts import Cohort, Condition
    from registry.queries import count_cases
    from registry.saved_cohorts import save_cohort

    chosen = Cohort(dataset, tuple(map(Condition.parse, where or ())), name)
    save_cohort(chosen)
    patients, lesions, eyes = (count_cases(chosen, level)[0] for level in ("patient", "lesion", "eye"))
    print(
        f"{name}: {patients} patients"
        + f", {lesions} lesions" * bool(lesions)
        + f", {eyes} eyes" * bool(eyes)
    )


@app.command()
def cohorts() -> None:
    """List the saved cohorts."""
    from engine.workflows.listings import cohorts_table

    print_table(cohorts_table(), "There are no saved cohorts. Try `coronet cohort save`.")


def _matches(path: Path) -> list[Path]:
    """Windows' shells leave `*.csv` to the program."""
    if path.exists() or "*" not in path.name:
        return [path]
    return sorted(path.parent.glob(path.name.replace("[", "[[]").replace("**", "*")), key=str) or [path]


def _tell_progress(done: int, total: int) -> None:
    """One line that a terminal rewrites, or a line for every tenth in a log."""
    words = f"Reading pullbacks and images: {done} of {total}"
    if sys.stderr.isatty():
        print(f"\r{words}", end="\n" * (done == total), file=sys.stderr, flush=True)
    elif done == total or done % -(-total // 10) == 0:
        tell(words)


def _print_summary(title: str, summary: "Summary") -> None:
    print(f"{title}: {summary}")
    for note in summary.notes:
        tell(f"Note: {note}")
    for warning in summary.warnings:
        tell(f"Warning: {warning}")
    for failure in summary.failures:
        tell(f"Not imported: {failure}")
