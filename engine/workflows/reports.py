"""A report on some runs, as a folder or as one archive."""

import io
import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

from engine import __version__
from engine.errors import InputError
from engine.evaluation.triage import Targets
from engine.reporting.document import PAGE, SIGNATURE, WORKBOOK, report_files
from engine.reporting.sections import Block, Caution, Chapter
from engine.workflows.comparing import compare_runs, incomparable
from engine.workflows.dme_experiments import labels_differ, sweep_blocks
from engine.workflows.naming import name_runs
from engine.workflows.predicting import Predictions
from engine.workflows.results import Results, load_results
from engine.workflows.run_chapter import marks_of, run_chapter
from engine.workflows.validation_chapter import validation_chapter
from registry.runs import Run
from registry.store import now

_FIGURE = re.compile(r"\d{2,}-(comparison|validation|r[0-9a-f]{7})-[a-z0-9-]+\.(svg|pdf)")


def build_report(runs: Sequence[Run], reference: str | None = None) -> dict[str, bytes]:
    """The files by relative path. Runs that can be compared are, before each has its own chapter."""
    results = {run.id: load_results(run) for run in runs}
    runs = [each.run for each in results.values()]
    names = name_runs(runs)
    chapters = []
    described: dict[tuple[str, ...], str] = {}
    for run_id, each in results.items():
        cases = (each.run.cohort.dataset, each.spec.task, *each.held_out.case_ids)
        chapters.append(run_chapter(each, names[run_id], described.get(cases, "")))
        described.setdefault(cases, names[run_id])
    if len(runs) > 1:
        chapters.insert(0, _comparison(list(results.values()), reference))
    files = report_files("Prediction model report", _subtitle(), chapters)
    return files | {
        f"predictions-{run_id}.csv": each.predictions_csv().encode() for run_id, each in results.items()
    }


def build_validation(predictions: Predictions) -> dict[str, bytes]:
    files = report_files("External validation report", _subtitle(), [validation_chapter(predictions)])
    return files | {f"scores-{predictions.saved.id}.csv": predictions.csv(Targets()).encode()}


def _subtitle() -> str:
    return f"Written on {now():%Y-%m-%d} by Coronet {__version__}. For research; not a medical device."


def write_report(build: Callable[[], dict[str, bytes]], folder: Path) -> Path:
    """The page's path. An earlier report's files are replaced, but no one else's."""
    page = folder / PAGE
    try:
        ours = page.is_file() and SIGNATURE.encode() in page.read_bytes()
        if not ours and (taken := [name for name in (PAGE, WORKBOOK) if (folder / name).exists()]):
            raise InputError(f"{folder / taken[0]} is not from a report, and would be overwritten.")
        files = build()
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        # Figures are numbered afresh, so those of an earlier report would stand beside their successors.
        for path in folder.glob("figures/*") if ours else ():
            if _FIGURE.fullmatch(path.name) and f"figures/{path.name}" not in files:
                path.unlink()
    except OSError as error:
        raise InputError(f"The report cannot be written to {folder}: {error.strerror}.") from error
    return page


def report_archive(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _comparison(results: list[Results], reference: str | None) -> Chapter:
    runs, marks = (
        [each.run for each in results],
        list(dict.fromkeys(m for each in results for m in marks_of(each))),
    )
    if refusal := incomparable(runs):
        return Chapter("Comparison", "comparison", marks, {"No comparison": [refusal]})
    if labels_differ(results):
        return Chapter(
            "Comparison", "comparison", marks, {"Different labels": sweep_blocks(results, name_runs(runs))}
        )
    compared = compare_runs(runs, reference)
    sections: dict[str, list[Block]] = {
        "Models side by side": [*map(Caution, compared.caveats), *compared.blocks()],
        "Single split": compared.split_blocks(),
        "Repeated splits": compared.rank_blocks(),
    }
    sections = {title: blocks for title, blocks in sections.items() if blocks}
    return Chapter(f"Comparison on {runs[0].cohort.dataset}", "comparison", marks, sections)
