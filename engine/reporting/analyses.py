"""What the analyses that retrain have found."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from engine.evaluation.intervals import Estimate
from engine.evaluation.metrics import summarise
from engine.evaluation.permutation import permutation_p_value
from engine.evaluation.predictions import HeldOut
from engine.reporting.evidence import mean_text
from engine.reporting.figures.evidence import learning_plot, permutation_plot
from engine.reporting.figures.performance import roc
from engine.reporting.sections import Block, Caution, Figure, Table
from engine.reporting.tables import metrics_table
from engine.reporting.text import METRICS, OPTIMISTIC, value_text
from engine.training.trials import Score

_METRICS = ("auc", "accuracy")


def permutation(auc: float, scores: Sequence[Score]) -> list[Block]:
    shuffled = _values(scores, "auc")
    p_value = permutation_p_value(auc, shuffled)
    assert p_value is not None
    as_good = round(p_value * (len(shuffled) + 1)) - 1
    verdict = "Better than chance" if p_value <= 0.05 else "Not shown to be better than chance"
    caption = "Each shuffle exchanged outcomes between patients and repeated the whole training."
    finding = (
        f"With shuffled labels the AUC was {mean_text('auc', shuffled)} and the accuracy "
        f"{mean_text('accuracy', _values(scores, 'accuracy'))} (mean ± SD)."
    )
    return [
        f"{verdict}: {as_good} of {len(shuffled)} shuffles reached this run's AUC of {auc:.3f} "
        f"(p = {p_value:.3g}{', the least that so many shuffles can give' * (not as_good)}).",
        *_unfinished(scores),
        Figure("AUC with shuffled labels", permutation_plot(auc, shuffled), caption, finding),
    ]


def optimism(protocols: Mapping[str, HeldOut]) -> list[Block]:
    models = {"Nested": protocols["nested"], "Published (optimistic)": protocols["published"]}
    summaries = {name: summarise(each) for name, each in models.items()}
    nested, published = (
        {name: each.value for name, each in one.items() if each} for one in summaries.values()
    )
    gains = {name: published[name] - nested[name] for name in nested if name in published}
    table, two_classes = metrics_table(summaries), len(protocols["nested"].classes) == 2
    differences = [
        ("+" if gains[name] > 0 else "") + value_text(name, gains[name]) if name in gains else ""
        for name in METRICS
        if name in summaries["Nested"]
    ]
    return [
        f"The paper's protocol changes the accuracy by {100 * gains['accuracy']:+z.1f} points, and the AUC by "
        f"{gains['auc']:+z.3f}. Report the nested figures: on one cohort the gap is noisy, and can be negative.",
        Table(
            "Both protocols",
            table.with_columns(pl.Series("Difference", differences)),
            f"The same cases, folds and seed. {OPTIMISTIC}",
        ),
        *([Figure("ROC curves under both protocols", roc(models))] if two_classes else []),
    ]


def learning_curve(scores: Sequence[Score]) -> list[Block]:
    sizes = {
        tenths: [each for each in scores if each.tenths == tenths]
        for tenths in sorted({each.tenths for each in scores})
    }
    patients = {tenths: float(np.mean([each.patients for each in part])) for tenths, part in sizes.items()}
    rows = [
        {"Share": f"{tenths / 10:.0%}", "Patients": round(patients[tenths])}
        | {"Repeats": len(_values(part, "auc"))}
        | {METRICS[name].title: mean_text(name, _values(part, name)) for name in _METRICS}
        for tenths, part in sizes.items()
    ]
    trained = [tenths for tenths, part in sizes.items() if _values(part, "auc")]
    points = {
        METRICS[name].title: [_spread(_values(sizes[tenths], name)) for tenths in trained]
        for name in _METRICS
    }
    first, last = (f"{points['AUC'][end].value:.3f} with {patients[trained[end]]:.0f}" for end in (0, -1))
    caption = (
        "Each repeat drew a share of the patients and cross-validated within it. Bars are one SD; they shrink "
        "towards the right partly because large draws share most of their patients."
    )
    return [
        f"The mean AUC goes from {first} patients to {last}. A curve that still climbs asks for more patients.",
        *_unfinished(scores),
        Figure("Learning curve", learning_plot([patients[tenths] for tenths in trained], points), caption),
        Table("Results by number of patients", pl.DataFrame(rows), "Mean ± SD.", folded=True),
    ]


def splits(scores: Sequence[Score]) -> list[Block]:
    aucs = _values(scores, "auc")
    return [
        f"Over {len(aucs)} other seeds the AUC was {mean_text('auc', aucs)} (mean ± SD; from {min(aucs):.3f} to "
        f"{max(aucs):.3f}), and the accuracy {mean_text('accuracy', _values(scores, 'accuracy'))}. "
        "They share the same patients, so this spread is not an interval for new ones.",
        *_unfinished(scores),
    ]


def _values(scores: Sequence[Score], metric: str) -> list[float]:
    return [value for each in scores if (value := getattr(each, metric)) is not None]


def _spread(values: Sequence[float]) -> Estimate:
    mean = float(np.mean(values))
    if len(values) < 2:
        return Estimate(mean)
    deviation = float(np.std(values, ddof=1))
    return Estimate(mean, mean - deviation, mean + deviation)


def _unfinished(scores: Sequence[Score]) -> list[Caution]:
    count = len(scores) - len(_values(scores, "auc"))
    words = f"{count} of {len(scores)} trainings had too few patients of a class, and are left out."
    return [Caution(words)] if count else []
