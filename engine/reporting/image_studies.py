"""The tables of the SPECT and DME papers."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from engine.evaluation.metrics import Summary, by_class, pooled_auc, summarise
from engine.evaluation.predictions import HeldOut
from engine.evaluation.scans import by_scan
from engine.models.images import OVERLAP_MEASURES
from engine.reporting.evidence import mean_and_deviation
from engine.reporting.figures.evidence import change_histogram
from engine.reporting.figures.performance import class_roc, confusion_matrix, roc
from engine.reporting.sections import Block, Figure, Table
from engine.reporting.tables import metric_cells, metrics_table
from engine.reporting.text import estimate_text
from engine.tasks import EXTREME_CHANGES

EYES_AT_EACH_END = 10
"""The DME paper's limits took in 20 of its eyes, and may take in none of another cohort."""
_OF_CLASS = {
    "ppv": "PPV (precision)",
    "sensitivity": "Sensitivity (recall)",
    "specificity": "Specificity",
    "auc": "AUC",
}


def classes(held_out: HeldOut, curves: bool) -> list[Block]:
    rows = [
        {"Class": name, "Cases": int(np.sum(held_out.labels == label))}
        | {title: estimate_text(metric, summary[metric]) for metric, title in _OF_CLASS.items()}
        for label, (name, summary) in enumerate(by_class(held_out).items())
    ]
    blocks: list[Block] = [
        Table("Each class against the rest", pl.DataFrame(rows), "95% intervals in brackets.")
    ]
    if curves and pooled_auc(held_out) is not None:
        blocks.append(
            Figure("ROC curve of each class", class_roc(held_out), "Diamonds are the predicted classes.")
        )
    return blocks


def scans_and_eyes(held_out: HeldOut, scan_labels: np.ndarray, change_percent: np.ndarray) -> list[Block]:
    scans = by_scan(held_out, scan_labels)
    summaries = {
        f"By eye (n = {len(held_out)})": summarise(held_out),
        f"By scan (n = {len(scans)})": summarise(scans),
    }
    caption = (
        "An eye is called by the majority of its scans. A scan is judged against its own change in thickness, "
        "where that is known. Intervals count patients."
    )
    low, high = EXTREME_CHANGES
    order = np.argsort(change_percent, kind="stable")[: np.sum(~np.isnan(change_percent))]
    ends = (
        np.r_[order[:EYES_AT_EACH_END], order[-EYES_AT_EACH_END:]]
        if len(order) > 2 * EYES_AT_EACH_END
        else order[:0]
    )
    groups = {
        f"{low:g}% or less, or +{high:g}% or more": (change_percent <= low) | (change_percent >= high),
        f"The {EYES_AT_EACH_END} eyes at each end": np.isin(np.arange(len(held_out)), ends),
    }
    rows = [
        {
            "Change in thickness": name,
            "Eyes": int(among.sum()),
            "Responsive": int(held_out.labels[among].sum()),
        }
        | metric_cells(summarise(held_out.take(among)))
        for name, among in groups.items()
    ]
    easier = "Extreme eyes are known only afterwards, so their figures do not hold for new eyes."
    extremes = [Table("Extreme responders", pl.DataFrame(rows), easier)] if len(order) else []
    return [
        Table("By eye and by scan", metrics_table(summaries), caption),
        *([Figure("ROC curve by scan", roc({"By scan": scans}))] if pooled_auc(scans) is not None else []),
        Figure("Confusion matrix by scan", confusion_matrix(scans)),
        *extremes,
        *_segmentation(held_out),
    ]


def _segmentation(held_out: HeldOut) -> list[Block]:
    if held_out.scan_overlap is None:
        return []
    overlaps = held_out.scan_overlap[~np.isnan(held_out.scan_overlap).all(axis=2)]
    if not len(overlaps):
        return []
    cells = {
        name: mean_and_deviation(column[~np.isnan(column)].tolist(), ".3f")
        for name, column in zip(OVERLAP_MEASURES, overlaps.T, strict=True)
    }
    caption = "Mean ± SD over held-out scans, against their imported masks, at the U-Net's own resolution."
    return [Table("The retina U-Net", pl.DataFrame([{"Scans": len(overlaps)} | cells]), caption)]


def thickness_changes(change_um: np.ndarray, change_percent: np.ndarray, threshold: float) -> list[Block]:
    """Figure 2 of the DME paper, from the scans whose change is known."""
    if not len(change_um):
        return []
    kinds = (
        ("micrometres", change_um, "µm", 0, "The line is no change."),
        ("per cent", change_percent, "%", threshold, "Scans up to the line are responsive."),
    )
    return [
        Figure(
            f"Change in thickness by scan in {words}",
            change_histogram(changes, unit, line),
            f"After treatment minus before. {caption}",
            f"{len(changes)} scans: mean ± SD {mean_and_deviation(changes.tolist(), 'z.1f')}, "
            f"median {np.median(changes):z.1f} ({unit}).",
        )
        for words, changes, unit, line, caption in kinds
    ]


def settings_table(title: str, rows: Sequence[tuple[Mapping[str, object], Summary]], caption: str) -> Table:
    """Runs that differ in a few choices, which lead each row."""
    shown = ("auc", "accuracy", "sensitivity", "specificity", "ppv")
    cells = [
        {name: str(value) for name, value in own.items()} | metric_cells(summary, shown)
        for own, summary in rows
    ]
    return Table(title, pl.DataFrame(cells), caption)
