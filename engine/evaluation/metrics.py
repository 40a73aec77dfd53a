"""Diagnostic performance. What the cases cannot give, such as sensitivity with no positives, is None."""

import numpy as np

from engine.evaluation.auc import Area, area, auc_interval
from engine.evaluation.intervals import Estimate, Sample, average, proportion
from engine.evaluation.log_odds import mean_loss
from engine.evaluation.predictions import HeldOut

Summary = dict[str, Estimate | None]


def summarise(held_out: HeldOut) -> Summary:
    """AUC, accuracy and balanced accuracy; with two classes also sensitivity, specificity, PPV and NPV."""
    sample = Sample.of(held_out)
    correct = held_out.predicted == held_out.labels
    among = [held_out.labels == label for label in range(len(held_out.classes))]
    recalls = [proportion(correct[rows], sample.take(rows)) for rows in among]
    summary = {"auc": _auc(held_out, sample), "accuracy": proportion(correct, sample)}
    if len(held_out.classes) == 2:
        called = held_out.predicted == 1
        summary |= {
            "sensitivity": recalls[1],
            "specificity": recalls[0],
            "ppv": proportion(correct[called], sample.take(called)),
            "npv": proportion(correct[~called], sample.take(~called)),
        }
    summary["balanced_accuracy"] = None
    if all(recalls):
        deviations = [sample.take(rows).totals(correct[rows] - correct[rows].mean()) for rows in among]
        summary["balanced_accuracy"] = average([recall for recall in recalls if recall], deviations)
    return summary


def against_rest(held_out: HeldOut, label: int) -> HeldOut:
    """The two-class problem in which this class is the positive one."""
    score = held_out.scores[:, label]
    return held_out.replace(
        classes=(f"not {held_out.classes[label]}", held_out.classes[label]),
        labels=(held_out.labels == label).astype(int),
        scores=np.column_stack([1 - score, score]),
        predicted=(held_out.predicted == label).astype(int),
        members=None,
    )


def by_class(held_out: HeldOut) -> dict[str, Summary]:
    """The summary of each class against the rest."""
    return {name: summarise(against_rest(held_out, label)) for label, name in enumerate(held_out.classes)}


def confusion(held_out: HeldOut) -> np.ndarray:
    """Counts of cases, with the true class by row and the predicted class by column."""
    count = len(held_out.classes)
    return np.bincount(held_out.labels * count + held_out.predicted, minlength=count**2).reshape(count, count)


def by_fold(held_out: HeldOut) -> dict[int, Summary]:
    """Each fold's summary. One model scored the whole fold, so its intervals are those of fixed scores."""
    return {fold: summarise(part) for fold, part in _folds(held_out).items()}


def pooled_auc(held_out: HeldOut) -> float | None:
    """The AUC of `summarise` without its interval."""
    found = class_areas(held_out, Sample.of(held_out))
    return float(np.mean([each.value for each in found.values()])) if found else None


def mean_fold_auc(held_out: HeldOut) -> float | None:
    """The mean AUC within folds, which compares no scores of different models.

    None unless most folds hold every class, which rules out leaving one patient out.
    """
    folds = _folds(held_out)
    found = [auc for part in folds.values() if (auc := pooled_auc(part)) is not None]
    return float(np.mean(found)) if 2 * len(found) > len(folds) else None


def auc_within_folds(held_out: HeldOut) -> Estimate | None:
    """`mean_fold_auc` with an interval. Where folds are centres, their prevalences do not distort it."""
    if held_out.folds is None or mean_fold_auc(held_out) is None:
        return None
    sample, parts, deviations = Sample.of(held_out), [], []
    for rows in (held_out.folds == fold for fold in np.unique(held_out.folds)):
        for label, found in class_areas(held_out.take(rows), sample.take(rows)).items():
            parts.append(auc_interval(found, held_out.labels[rows] == label, sample.take(rows)))
            deviations += [] if found.deviations is None else [found.deviations]
    return average(parts, deviations)


def log_loss(held_out: HeldOut) -> float:
    return mean_loss(held_out.scores, held_out.labels)


def class_areas(held_out: HeldOut, sample: Sample) -> dict[int, Area]:
    """The areas whose mean is the AUC: one for two classes, else one a class. Empty if a class is absent."""
    labels = [1] if len(held_out.classes) == 2 else range(len(held_out.classes))
    areas = {}
    for label in labels:
        if (found := area(held_out.labels == label, held_out.scores[:, label], sample)) is None:
            return {}
        areas[label] = found
    return areas


def _auc(held_out: HeldOut, sample: Sample) -> Estimate | None:
    areas = class_areas(held_out, sample)
    parts = [auc_interval(found, held_out.labels == label, sample) for label, found in areas.items()]
    if len(parts) < 2:
        return parts[0] if parts else None
    return average(parts, [found.deviations for found in areas.values() if found.deviations is not None])


def _folds(held_out: HeldOut) -> dict[int, HeldOut]:
    if held_out.folds is None:
        return {}
    fixed = held_out.replace(folds=None)
    return {int(fold): fixed.take(held_out.folds == fold) for fold in np.unique(held_out.folds)}
