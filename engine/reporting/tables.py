"""Results as tables of text, ready to print or paste."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from engine.cases import Variable
from engine.evaluation.ensemble import MemberSpread
from engine.evaluation.metrics import Summary
from engine.evaluation.predictions import HeldOut
from engine.evaluation.subgroups import Subgroup
from engine.evaluation.triage import CALLS, Targets, triage
from engine.reporting.text import METRICS, estimate_text

MOST_CATEGORIES = 12


def metrics_table(summaries: Mapping[str, Summary]) -> pl.DataFrame:
    """A row a metric and a column a model."""
    names = [name for name in METRICS if any(name in summary for summary in summaries.values())]
    columns = {
        model: [estimate_text(name, summary[name]) if name in summary else "" for name in names]
        for model, summary in summaries.items()
    }
    return pl.DataFrame({"Metric": [METRICS[name].title for name in names], **columns})


def metric_cells(
    summary: Summary, names: Sequence[str] = ("auc", "accuracy", "sensitivity", "specificity")
) -> dict[str, str]:
    return {METRICS[name].title: estimate_text(name, summary[name]) for name in names if name in summary}


def subgroup_table(groups: Sequence[Subgroup]) -> pl.DataFrame:
    rows = [
        {"Subgroup": group.name, "Cases": group.cases, "Patients": group.patients}
        | ({} if group.positives is None else {"Positive": group.positives})
        | metric_cells(group.metrics)
        for group in groups
    ]
    return pl.DataFrame(rows)


def pairs_table(heading: str, values: Mapping[str, object]) -> pl.DataFrame:
    return pl.DataFrame({heading: list(values), "Value": list(map(str, values.values()))})


def settings_table(options: Mapping[str, object]) -> pl.DataFrame:
    """Those in force, under the names that the Train page gives them."""
    return pairs_table(
        "Setting",
        {
            name.replace("_", " ").capitalize(): ("no", "yes")[value] if isinstance(value, bool) else value
            for name, value in options.items()
            if value not in ("", None) and not (name == "folds" and options["folds_by"])
        },
    )


def triage_table(held_out: HeldOut, targets: Targets) -> pl.DataFrame:
    """Cases by triage call and true class."""
    calls = triage(held_out, targets)
    return pl.DataFrame(
        {"Call": call.capitalize()}
        | {
            f"Truly {name}": int(np.sum((calls == call) & (held_out.labels == label)))
            for label, name in enumerate(held_out.classes)
        }
        for call in CALLS
    )


def spread_table(spread: MemberSpread) -> pl.DataFrame:
    """Table 5 of the FFR networks paper, for one ensemble."""
    uncertainty = (
        f"{spread.uncertainty:.3f} FFR" if spread.kind == "regression" else f"{spread.uncertainty:.1%}"
    )
    shares = {
        "Mean accuracy": spread.mean,
        "SD": spread.deviation,
        "Lowest": spread.minimum,
        "Highest": spread.maximum,
    }
    cells = {title: f"{share:.1%}" for title, share in shares.items()}
    return pl.DataFrame([{"Members": str(len(spread.accuracies)), **cells, "Uncertainty": uncertainty}])


def characteristics(
    variables: Sequence[Variable], groups: Mapping[str, np.ndarray], counted: str
) -> pl.DataFrame:
    """A paper's Table 1. Each group is a mask over the rows, and the first is all of them.

    Shares are of the values that were recorded.
    """
    rows = [[counted, *(str(mask.sum()) for mask in groups.values()), ""]]
    for variable in variables:
        recorded = [variable.values[mask & ~variable.missing] for mask in groups.values()]
        title = f"{variable.name} ({variable.unit})" if variable.unit else variable.name
        missing = str(variable.missing.sum())
        if variable.kind == "number":
            skewed = _is_skewed(recorded[0])
            title += ", median (IQR)" if skewed else ", mean ± SD"
            rows.append(
                [title, *(_centre(values, skewed, _decimals(recorded[0])) for values in recorded), missing]
            )
            continue
        levels, counts = np.unique(recorded[0], return_counts=True)
        shown = (
            ["yes"] if set(levels) <= {"yes", "no"} else sorted(levels[np.argsort(-counts)[:MOST_CATEGORIES]])
        )
        for level in shown:
            cells = [
                f"{np.sum(values == level)} ({np.mean(values == level):.0%})" if len(values) else ""
                for values in recorded
            ]
            rows.append([title if shown == ["yes"] else f"{title}: {level}", *cells, missing])
            missing = ""
    return pl.DataFrame(rows, ["Characteristic", *groups, "Missing"], orient="row")


def _is_skewed(values: np.ndarray) -> bool:
    return len(values) > 2 and bool(abs(np.mean((values - values.mean()) ** 3)) > values.std() ** 3 > 0)


def _decimals(values: np.ndarray) -> int:
    """Enough for three digits of a typical value, and no more than the spread warrants."""
    size = max(abs(np.median(values)), values.std()) if len(values) else 0
    return int(np.clip(2 - np.floor(np.log10(size * 1.5)), 0, 6)) if size else 0


def _centre(values: np.ndarray, skewed: bool, decimals: int) -> str:
    if len(values) < 2:
        return f"{values[0]:.{decimals}f}" if len(values) else ""
    if skewed:
        low, median, high = np.percentile(values, [25, 50, 75])
        return f"{median:.{decimals}f} ({low:.{decimals}f} to {high:.{decimals}f})"
    return f"{values.mean():.{decimals}f} ± {values.std(ddof=1):.{decimals}f}"
