"""What the SPECT and DME papers ask beyond the usual results: tables by class and by scan."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from engine.evaluation.metrics import summarise
from engine.evaluation.predictions import HeldOut
from engine.evaluation.scans import by_scan
from engine.reporting import image_studies as content
from engine.reporting import training
from engine.reporting.sections import Block
from engine.reporting.text import duration
from engine.training.measures import measures
from engine.workflows.progress import read_progress
from engine.workflows.results import Results
from engine.workflows.run_files import load_snapshot
from engine.workflows.scans import gallery
from engine.workflows.selecting import THICKNESS_CHANGE, to_array


def image_sections(results: Results) -> dict[str, list[Block]]:
    """For a report, whose performance section has the curves of more than two classes."""
    if not results.task.modality:
        return {}
    sections = {"Classes": content.classes(results.held_out, curves=False)}
    return sections | ({"Eyes and scans": eye_blocks(results)} if results.task.level == "eye" else {})


def eye_blocks(results: Results) -> list[Block]:
    change = [each for each in results.variables if each.name == THICKNESS_CHANGE]
    percent = (
        to_array(results.case_values(change)[THICKNESS_CHANGE])
        if change
        else np.full(results.run.cases, np.nan)
    )
    return [*content.scans_and_eyes(results.held_out, _scan_labels(results), percent), *_changes(results)]


def _scan_labels(results: Results) -> np.ndarray:
    images = load_snapshot(results.run).cases.images
    assert images is not None
    return images.labels


def _changes(results: Results) -> list[Block]:
    """Of the scans of the run's eyes, as the registry now has them."""
    scans = gallery(results.dataset, results.task.modality, pl.Series(results.held_out.case_ids))
    known = scans.filter(pl.col("change_percent").is_finite())
    change_um = known["thickness_after_um"] - known["thickness_before_um"]
    return content.thickness_changes(
        change_um.to_numpy(), known["change_percent"].to_numpy(), results.spec.options["response_threshold"]
    )


def side_by_side(results: Mapping[str, Results], shared: Mapping[str, HeldOut]) -> list[Block]:
    """Table 5 and Figure 13 of the SPECT paper and, for eyes, the DME paper's Table 1 by scan. Both are by name."""
    found = {
        name: measures(shared[name], read_progress(each.run).losses.values())
        for name, each in results.items()
    }
    summaries = [each.run.summary for each in results.values()]
    blocks = training.models(
        found, [f"{duration(each['seconds'])} ({each['device'].upper()})" for each in summaries]
    )
    if next(iter(results.values())).task.level != "eye":
        return blocks
    rows = []
    for name, each in results.items():
        scans = by_scan(each.held_out, _scan_labels(each))
        scans = scans.take(np.isin(scans.case_ids, shared[name].case_ids))
        rows.append(({"Model": name, "Scans": len(scans)}, summarise(scans)))
    return [
        content.settings_table("Models by scan", rows, "PPV is precision. Intervals count patients."),
        *blocks,
    ]
