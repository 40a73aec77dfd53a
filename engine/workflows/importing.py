"""Importing: read, trace, store, and keep from the models what gives the outcome away."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from engine.images import central_thickness_um, store_picture
from engine.tasks import Task
from engine.training.outcome_leaks import GIVES_AWAY, find_leaks
from engine.workflows.scans import sweep
from engine.workflows.selecting import tasks_of, to_array, to_plain, visible
from registry import datasets, files
from registry.cohorts import Cohort
from registry.importing import Summary, store_study
from registry.intake import Spacings, Watch, take_in
from registry.labels import outcome_rule
from registry.queries import case_table
from registry.readers.options import ImportOptions
from registry.readers.scans.decoding import Imaging
from registry.readers.study import read_study
from registry.scans import retaining
from registry.store import transaction
from registry.variables import find_variable, list_variables, withhold

_IMAGING = Imaging(store_picture, central_thickness_um)
_NO_LABELS = "With no labels, this dataset can be scored by a finished model, but not trained on. To train, "
_LABEL_TABLES = "add a label column such as ffr, or choose the column that says who has CAD with --outcome."
_LABEL_SCANS = "put the scans in a subfolder for each class, or give their labels in an images table."


def import_study(
    paths: Sequence[Path],
    dataset: str,
    options: ImportOptions,
    *,
    dry_run: bool = False,
    replace: bool = False,
    uploaded: bool = False,
    spacings: Spacings | None = None,
    watch: Watch = lambda done, total: None,
) -> Summary:
    """All tables go in or none does. A pullback that cannot be read is listed, and its lesion stays as it was.

    A dry run checks the headers of images without tracing them. See `read_study` for `uploaded`.
    """
    datasets.check_name(dataset)
    study = read_study(paths, options, uploaded, outcome_rule(dataset))
    with closing(files.Staging()) as staging:
        intake = take_in(
            None if replace else dataset, study, staging, spacings or {}, dry_run, watch, _IMAGING
        )
        with transaction() as database, retaining(dataset):
            if replace:
                datasets.remove_patients(dataset)
            summary = store_study(dataset, study, intake, None if dry_run else staging)
            tasks = tasks_of(dataset)
            # A response that is measured on follow-up scans is known only once they are read.
            if not tasks and not (dry_run and any(scan.visit == "follow-up" for scan in study.scans)):
                summary.trainable = False
                summary.warnings.append(_NO_LABELS + (_LABEL_SCANS if study.scans else _LABEL_TABLES))
            for task in tasks:
                summary.notes += [] if task.modality else _withhold_leaks(dataset, task)
            database.keep_changes = not dry_run
    if not dry_run:
        sweep()
    return summary


def _withhold_leaks(dataset: str, task: Task) -> list[str]:
    variables = visible(list_variables(dataset), task)
    inputs = [each for each in variables if each.role == "input" and not each.role_chosen]
    table = case_table(
        Cohort(dataset), task.level, [find_variable(variables, task.label), *inputs]
    ).drop_nulls(task.label)
    labels = task.classify(to_array(table[task.label])).astype(int)
    leaks = find_leaks([to_plain(each, table[each.name]) for each in inputs], labels)
    if not leaks:
        return []
    withhold(dataset, leaks, f"{GIVES_AWAY} {task.label}")
    return [
        f"Kept for filtering only, because they all but determine {task.label}: {', '.join(leaks)}. "
        "If they are known before the outcome, make them inputs with `coronet variables`."
    ]
