"""What a reviewer asks of one set of held-out predictions, wherever they were made."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from engine.evaluation.calibration import calibration, calibration_curve
from engine.evaluation.ensemble import MemberSpread
from engine.evaluation.intervals import Estimate
from engine.evaluation.metrics import Summary, by_class, by_fold, pooled_auc, summarise
from engine.evaluation.patients import FEWEST_EVENTS_PER_VARIABLE, by_patient, events_per_variable
from engine.evaluation.predictions import HeldOut
from engine.evaluation.regression import bland_altman
from engine.evaluation.triage import Targets, triage_performance
from engine.evaluation.usefulness import net_benefit, precision_recall
from engine.reporting.figures import evidence as figures
from engine.reporting.figures.performance import confusion_matrix, ffr_scatter, roc
from engine.reporting.sections import Block, Caution, Figure, Table
from engine.reporting.tables import metric_cells, metrics_table, triage_table
from engine.reporting.text import METRICS, NOT_ESTIMABLE, cases_text, estimate_text

MOST_FOLDS = 30
"""Beyond this, folds are too small for results of their own, and intervals hold the truth too seldom."""
_BY_FOLD = ("auc", "balanced_accuracy", "accuracy", "sensitivity", "specificity", "ppv", "npv")


def performance(
    models: Mapping[str, HeldOut], summaries: Mapping[str, Summary], classes: bool = True
) -> list[Block]:
    """The first model, beside the others, and unless `classes` is off, each of several classes."""
    held_out = next(iter(models.values()))
    blocks: list[Block] = [Table("Performance", metrics_table(summaries), "95% intervals in brackets.")]
    if classes and len(held_out.classes) > 2:
        blocks.append(Table("Each class against the rest", metrics_table(by_class(held_out))))
    if pooled_auc(held_out) is not None:
        point = "A diamond is the sensitivity and specificity of the classes that were predicted."
        blocks.append(Figure("ROC curve", roc(models), point))
    return [
        *blocks,
        Figure("Confusion matrix", confusion_matrix(held_out)),
        Figure("Confusion matrix in shares of each true class", confusion_matrix(held_out, shares=True)),
    ]


def usefulness(models: Mapping[str, HeldOut]) -> list[Block]:
    """Calibration, net benefit and precision of the first model. The others join its decision curve."""
    held_out = next(iter(models.values()))
    blocks: list[Block] = []
    if (found := calibration(held_out)) and (bins := calibration_curve(held_out)):
        rows = [
            ("Calibration slope", _number(found.slope, 2), "1; lower means that risks are too extreme"),
            ("Calibration intercept", _number(found.intercept, 2), "0; lower means that risks are too high"),
            (
                "Brier score",
                _number(found.brier, 3),
                f"0; the prevalence alone gives {held_out.labels.var():.3f}",
            ),
        ]
        benefits = {name: gain for name, each in models.items() if (gain := net_benefit(each))}
        blocks += [
            Table(
                "Can the scores be read as risks?", _frame(rows, "Measure", "Value (95% interval)", "Ideal")
            ),
            Figure(
                "Calibration plot",
                figures.calibration_plot(bins),
                "Cases of similar risk, with 95% intervals. On the dotted line, risks are right.",
            ),
            Figure(
                "Decision curve",
                figures.decision_curve(benefits),
                "The model helps at the risks where it lies above the lines for treating all and none.",
            ),
        ]
    else:
        blocks.append("Calibration and decision curves need scores that are the risk of one of two classes.")
    if curve := precision_recall(held_out):
        finding = (
            f"Average precision {curve.average_precision:.3f}, at a prevalence of {curve.prevalence:.1%}."
        )
        drawn = figures.precision_recall_plot(curve)
        blocks.append(Figure("Precision and recall", drawn, "The dotted line is chance.", finding))
    return blocks


def agreement(held_out: HeldOut) -> list[Block]:
    if not (found := bland_altman(held_out)):
        return []
    finding = (
        f"Bias {estimate_text('me', found.bias)}; limits of agreement {found.lower_limit:.3f} to "
        f"{found.upper_limit:.3f}."
    )
    caption = "A downward slope means that predictions vary less than measurements."
    return [
        Figure("Predicted against measured FFR", ffr_scatter(held_out)),
        Figure("Bland-Altman plot", figures.bland_altman_plot(found), caption, finding),
    ]


def triage(held_out: HeldOut, targets: Targets) -> list[Block]:
    """Nothing unless the cases have an FFR and the model a band."""
    if held_out.ffr is None or held_out.assurance is None:
        return []
    title = f"Triage for {targets.sensitivity:.0%} sensitivity and {targets.specificity:.0%} specificity"
    caption = "The band was chosen on training patients alone, and these figures are from the others."
    return [
        Table(
            title, metrics_table({"Held out (95% interval)": triage_performance(held_out, targets)}), caption
        ),
        Table("Lesions by call", triage_table(held_out, targets)),
    ]


def patients(held_out: HeldOut) -> list[Block]:
    """Nothing where each patient has one case."""
    count = len(np.unique(held_out.patient_ids))
    if count == len(held_out) or len(held_out.classes) != 2:
        return []
    summaries = {
        f"By case (n = {len(held_out)})": summarise(held_out),
        f"By patient (n = {count})": summarise(by_patient(held_out)),
    }
    caption = "A patient is positive if any of their cases is, and takes their highest score."
    return [Table("By case and by patient", metrics_table(summaries), caption)]


def folds(held_out: HeldOut, names: Sequence[str] = (), title: str = "Fold") -> list[Block]:
    """Table 3 of the CAD boosting paper. Folds with `names`, such as centres, also get intervals."""
    if held_out.folds is None:
        return []
    if (count := len(np.unique(held_out.folds))) > MOST_FOLDS:
        return [
            f"These {count} folds are too small for results of their own.",
            Caution("With so many folds, the AUC's interval can be too narrow. Prefer 5 or 10 folds."),
        ]
    summaries = by_fold(held_out)
    metrics = [name for name in _BY_FOLD if name in next(iter(summaries.values()))]
    rows = []
    for fold, summary in summaries.items():
        labels = held_out.labels[held_out.folds == fold]
        row = {title: names[fold - 1] if names else str(fold), "Cases": str(len(labels))}
        row |= {"Positive": str(labels.sum())} if len(held_out.classes) == 2 else {}
        if held_out.cutoff is not None:
            row["Cut-off"] = f"{held_out.cutoff[held_out.folds == fold][0]:.2f}"
        bare = {name: each and Estimate(each.value) for name, each in summary.items()}
        rows.append(row | metric_cells(summary if names else bare, metrics))
    spread = {
        METRICS[name].title: mean_text(
            name, [each.value for one in summaries.values() if (each := one[name])]
        )
        for name in metrics
    }
    rows.append(dict.fromkeys(rows[0], "") | {title: "Mean ± SD"} | spread)
    caption = "Each row was scored by a model trained on the other rows."
    if names:
        caption += " The pooled AUC also compares cases across rows, so it differs from the mean of these."
    return [Table(f"By {title.lower()}", pl.DataFrame(rows), caption)]


def few_events(held_out: HeldOut, variables: int) -> list[Caution]:
    ratio = events_per_variable(held_out, variables)
    if ratio is None or ratio >= FEWEST_EVENTS_PER_VARIABLE:
        return []
    return [
        Caution(
            f"Few events: the rarest class has {ratio * variables:.0f} patients for {variables} variables, or "
            f"{ratio:.1f} each where {FEWEST_EVENTS_PER_VARIABLE} is the usual minimum. The model, and which "
            "variables matter, may change much from cohort to cohort."
        )
    ]


def counted(held_out: HeldOut, level: str = "case") -> str:
    """The cases and patients, in words."""
    count = len(np.unique(held_out.patient_ids))
    return cases_text(len(held_out), count, level if len(held_out) > count else "patient")


def spread_caption(spreads: Sequence[MemberSpread]) -> str:
    words = {
        "regression": ("FFR 0.80", "the deviation of the members' FFR"),
        "classification": ("probability 0.5", "the distance of the mean probability from 0 or 1"),
    }
    thresholds, meanings = zip(*dict.fromkeys(words[each.kind] for each in spreads), strict=True)
    return (
        f"Each member's held-out accuracy at {' or '.join(thresholds)}. Uncertainty is {', or '.join(meanings)}"
        + "; the two cannot be compared" * (len(meanings) > 1)
        + "."
    )


def mean_text(metric: str, values: Sequence[float]) -> str:
    """
    >>> mean_text("accuracy", [0.7, 0.8]), mean_text("auc", [0.7])
    ('75.0 ± 7.1%', '0.700')
    """
    decimals = METRICS[metric].decimals
    return mean_and_deviation(values, ".1%" if decimals is None else f"z.{decimals}f") or NOT_ESTIMABLE


def mean_and_deviation(values: Sequence[float], form: str) -> str:
    """Empty for no values."""
    if len(values) < 2:
        return format(values[0], form) if values else ""
    return f"{format(np.mean(values), form).removesuffix('%')} ± {np.std(values, ddof=1):{form}}"


def _number(estimate: Estimate | None, decimals: int) -> str:
    if estimate is None:
        return NOT_ESTIMABLE
    ends = "" if estimate.low is None else f" ({estimate.low:z.{decimals}f} to {estimate.high:z.{decimals}f})"
    return f"{estimate.value:z.{decimals}f}{ends}"


def _frame(rows: Sequence[Sequence[str]], *columns: str) -> pl.DataFrame:
    return pl.DataFrame(rows, list(columns), orient="row")
