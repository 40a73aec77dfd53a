"""Several models side by side: Tables 3 and 5 of the FFR networks paper, paired tests, and rank tests."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from engine.evaluation import ranks
from engine.evaluation.comparison import Comparison, Difference, holm
from engine.evaluation.ensemble import member_spread
from engine.evaluation.metrics import Summary, pooled_auc
from engine.evaluation.predictions import HeldOut
from engine.reporting.evidence import mean_text, spread_caption
from engine.reporting.figures.evidence import differences_plot
from engine.reporting.figures.performance import roc
from engine.reporting.sections import Block, Caution, Figure, Table, p_text
from engine.reporting.tables import metric_cells, spread_table
from engine.reporting.text import METRICS, estimate_text, value_text

NOT_INDEPENDENT = Caution(
    "Repeats on the same patients are not independent. These tests show whether the order survives "
    "another split, not whether it holds for new patients: the paired differences answer that."
)
SAME_FOLDS = Caution(
    "These folds are not random, so repeats differ only in the models' seeds, and say nothing of other splits."
)
_DIAGNOSTIC = ("auc_within", "auc", "accuracy", "sensitivity", "specificity", "ppv", "npv")
_ERRORS = ("mae", "me", "mse", "correlation")
_MOST_OPEN_PAIRS = 10


def verdict(
    names: Sequence[str], pairs: Sequence[Comparison], reference: str | None, by_centre: bool = False
) -> str:
    """`names` are in order of AUC."""
    highest = "AUC within centres. The paired tests are of the pooled AUC" if by_centre else "AUC"
    opening = f"The reference is {reference}." if reference else f"{names[0]} has the highest {highest}."
    return f"{opening} {against(reference or names[0], pairs)}"


def against(lead: str, pairs: Sequence[Comparison]) -> str:
    """Which models differ clearly from this one."""
    clear = [each for each in pairs if each.auc and each.auc_holm is not None and each.auc_holm < 0.05]
    gaps = {
        each.second if each.first == lead else each.first: each.auc.estimate.value
        * (1 if each.first == lead else -1)
        for each in clear
        if each.auc and lead in (each.first, each.second)
    }
    sides = {
        "higher": [name for name, gap in gaps.items() if gap > 0],
        "lower": [name for name, gap in gaps.items() if gap < 0],
    }
    if not gaps:
        return (
            f"On these patients, no model's AUC differs clearly from that of {lead} (Holm-adjusted p ≥ 0.05)."
        )
    found = " and ".join(f"{side} than that of {'; '.join(those)}" for side, those in sides.items() if those)
    return f"The AUC of {lead} is clearly {found} (Holm-adjusted p < 0.05)."


def ranking(
    models: Mapping[str, HeldOut],
    summaries: Mapping[str, Summary],
    training_accuracy: Mapping[str, float],
    run_ids: Mapping[str, str],
) -> list[Block]:
    rows = [
        {"Model": name}
        | metric_cells(summaries[name], _DIAGNOSTIC)
        | {"Training accuracy": value_text("accuracy", training_accuracy[name]), "Run": run_ids[name]}
        for name in models
    ]
    caption = "95% intervals in brackets. The best of many looks better than it will on new patients."
    blocks: list[Block] = [Table("Models in order of AUC", pl.DataFrame(rows), caption)]
    first = next(iter(models.values()))
    if len(first.classes) == 2 and pooled_auc(first) is not None:
        blocks.append(Figure("ROC curves", roc(models), "Diamonds are the models' operating points."))
    return blocks


def details(models: Mapping[str, HeldOut], summaries: Mapping[str, Summary]) -> list[Block]:
    blocks: list[Block] = []
    errors = [{"Model": name} | cells for name in models if (cells := metric_cells(summaries[name], _ERRORS))]
    if errors:
        blocks.append(Table("Errors in predicted FFR", pl.DataFrame(errors), folded=True))
    if spreads := {name: spread for name, each in models.items() if (spread := member_spread(each))}:
        table = pl.concat(map(spread_table, spreads.values())).insert_column(
            0, pl.Series("Model", list(spreads))
        )
        caption = spread_caption(list(spreads.values()))
        blocks.append(Table("Spread of the ensembles' members", table, caption, folded=True))
    return blocks


def differences(pairs: Sequence[Comparison], lead: str) -> list[Block]:
    rows = [
        {"First": each.first, "Second": each.second}
        | _cells("AUC", "auc", each.auc, each.auc_holm)
        | _cells("Accuracy", "accuracy", each.accuracy, each.accuracy_holm)
        for each in pairs
    ]
    caption = (
        "First minus second, by DeLong's and McNemar's paired tests. Holm's p allows for "
        f"{'this one pair' if len(pairs) == 1 else f'all {len(pairs)} pairs'}; the intervals are not adjusted."
    )
    shown = {
        f"{each.first} \N{MINUS SIGN} {each.second}": each.auc.estimate
        for each in pairs
        if each.auc and lead in (each.first, each.second)
    }
    crossing = "These intervals do not allow for the number of pairs; Holm's p-values do."
    return [
        *([Figure("Differences in AUC", differences_plot(shown), crossing)] if len(shown) > 1 else []),
        Table("Paired differences", pl.DataFrame(rows), caption, len(pairs) > _MOST_OPEN_PAIRS),
    ]


def rank_tests(names: Sequence[str], results: np.ndarray, metric: str) -> list[Block]:
    """`results` is shaped (splits, models)."""
    results, title = results[np.isfinite(results).all(axis=1)], METRICS[metric].title
    friedman, nemenyi, wilcoxon = ranks.friedman(results), ranks.nemenyi(results), ranks.wilcoxon(results)
    if friedman is None or nemenyi is None or wilcoxon is None:
        return [f"Too few splits gave every model's {title} for rank tests."]
    order = np.argsort(friedman.mean_ranks, kind="stable").tolist()
    table = [
        (names[model], f"{friedman.mean_ranks[model]:.2f}", mean_text(metric, results[:, model].tolist()))
        for model in order
    ]
    pairs = list(combinations(order, 2))
    tests = [
        (
            names[one],
            names[other],
            *map(p_text, (nemenyi.p_values[one, other], wilcoxon[one, other], adjusted)),
        )
        for (one, other), adjusted in zip(pairs, holm([wilcoxon[pair] for pair in pairs]), strict=True)
    ]
    p_value = p_text(friedman.p_value)
    overall = (
        f"Over {len(results)} splits, Friedman's test that the models rank alike by {title} gives "
        f"χ² = {friedman.statistic:.1f}, p {'' if '<' in p_value else '= '}{p_value}. By Nemenyi's test, "
        f"mean ranks differ when they are more than {nemenyi.critical_difference:.2f} apart."
    )
    return [
        overall
        if len(names) > 2
        else f"With two models, read Wilcoxon's test of the {title}: Friedman's needs three.",
        Table(
            f"Ranks by {title} over repeated splits",
            pl.DataFrame(table, ["Model", "Mean rank", f"{title} ± SD"], orient="row"),
        ),
        Table(
            f"Pairs by {title} over repeated splits",
            pl.DataFrame(
                tests, ["First", "Second", "Nemenyi p", "Wilcoxon p", "Wilcoxon p, Holm"], orient="row"
            ),
            folded=len(pairs) > _MOST_OPEN_PAIRS,
        ),
    ]


def _cells(title: str, metric: str, found: Difference | None, adjusted: float | None) -> dict[str, str]:
    return {
        f"{title} difference": estimate_text(metric, found.estimate if found else None),
        f"{title} p": p_text(found.p_value if found else None),
        f"{title} p, Holm": p_text(adjusted),
    }
