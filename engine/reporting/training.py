"""How networks trained, as the SPECT and DME papers show it: by epoch, fold, repeat, searched value and split."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from engine.evaluation.metrics import log_loss, summarise
from engine.evaluation.predictions import HeldOut
from engine.reporting.evidence import MOST_FOLDS, counted, mean_and_deviation
from engine.reporting.figures.training import epoch_curves, measure_bars
from engine.reporting.sections import Block, Caution, Figure, Table
from engine.reporting.tables import metric_cells
from engine.reporting.text import duration
from engine.training.folds import TEST_SHARE
from engine.training.measures import Curves, measures
from engine.training.search import SEARCH_FOLDS, Tried
from engine.training.trials import Score

_TITLES = {
    "validation_accuracy": "Validation accuracy",
    "validation_loss": "Validation loss",
    "accuracy": "Test accuracy",
    "test_loss": "Test loss",
    "auc": "AUC",
}
_INNER_TITLES = _TITLES | {"accuracy": "Inner accuracy", "test_loss": "Inner loss", "auc": "Inner AUC"}
_UNITS = {"image_size": "pixels", "convolutions": "kernels", "dense": "units"}
_VALIDATION = (
    "Validation is on training patients whom a network left out, at the epoch of its least loss on them."
)
_LOSSES = (
    f"{_VALIDATION} It is by picture, and before calibration. Test is of the final scores for held-out cases. "
    "Loss is cross-entropy."
)


def curves(fits: Sequence[Curves], choosing: Curves, measure: str) -> list[Block]:
    """The loss by epoch and, where it was recorded, the `measure`."""
    folds = "Thin lines are the folds, and bold lines their mean."
    calls = (
        "Of each network's likeliest class for a picture, before any calibration or feature selection. "
        "Training pictures are scored as they are trained on, with augmentation and dropout."
    )
    title, blocks = f"{measure.capitalize()} by epoch", list[Block]()
    if fits:
        blocks.append(Figure("Loss by epoch", epoch_curves(fits, "loss"), folds))
    if any(measure in each for each in fits):
        blocks.append(Figure(title, epoch_curves(fits, measure), f"{folds} {calls}"))
    if measure in choosing:
        leaks = (
            "All folds together. The epoch was chosen on these held-out cases, so its results are optimistic."
        )
        blocks.append(Figure(f"{title} on held-out cases", epoch_curves([choosing], measure), leaks))
    return blocks


def by_fold(held_out: HeldOut, fits: Mapping[int, Curves]) -> list[Block]:
    if held_out.folds is None or not fits:
        return []
    found = {
        str(fold): measures(held_out.take(held_out.folds == fold), [fits.get(fold, {})])
        for fold in np.unique(held_out.folds).tolist()
    }
    return [Table("Validation and test loss", _with_mean("Fold", found), _LOSSES, len(found) > MOST_FOLDS)]


def repeats(scores: Sequence[Score]) -> list[Block]:
    """Of whole cross-validations on other splits."""
    done = {str(number): each for number, each in enumerate(scores, 1) if each.test_loss is not None}
    if not done:
        return []
    seconds = [each.seconds for each in done.values()]
    times = pl.Series("Training time", [*map(duration, seconds), duration(float(np.mean(seconds)))])
    table = _with_mean("Repeat", {name: asdict(each) for name, each in done.items()}).with_columns(times)
    return [
        Table("Loss and time over repeats", table, f"{_LOSSES} The time is that of all of a repeat's folds.")
    ]


def models(found: Mapping[str, Mapping[str, float]], times: Sequence[str]) -> list[Block]:
    """Table 5 and Figure 13 of the SPECT paper."""
    table = _table("Model", {name: [own] for name, own in found.items()})
    caption = f"{_LOSSES} Validation is the folds' mean. The time is that of all folds and the final model."
    return [
        Table("Accuracy, loss and time", table.with_columns(pl.Series("Training time", times)), caption),
        Figure(
            "Accuracy and loss of each model", measure_bars("", found, _TITLES), "A lower loss is better."
        ),
    ]


def chosen(settings: Sequence[Mapping[str, Any]], names: Sequence[str] = ()) -> Table:
    """`settings` has the final model's, and then each fold's."""
    titles = ["All cases (the model for new patients)", *(names or map(str, range(1, len(settings))))]
    rows = [
        {"Fold": title} | {_words(name).capitalize(): str(value) for name, value in each.items()}
        for title, each in zip(titles, settings, strict=True)
    ]
    caption = "Where folds disagree, the data do not settle that setting."
    return Table("What the search chose", pl.DataFrame(rows[1:] + rows[:1]), caption, len(rows) > MOST_FOLDS)


def searched(searches: Sequence[Tried], nested: bool) -> list[Block]:
    """Table 1 and Figures 4 to 6 of the SPECT paper, from each fold's search or the one of `published`."""
    if not searches:
        return []
    titles, mark = (_INNER_TITLES, "") if nested else (_TITLES, ", optimistic")
    blocks: list[Block] = [
        f"Each fold tried these values in {SEARCH_FOLDS} inner folds of its own training patients, and kept the "
        "least inner loss. No held-out patient had a part. Cells are the mean ± SD over the folds."
        if nested
        else Caution(
            "Optimistic: these values were tried on the held-out cases, and the best test accuracy was kept."
        ),
        f"Each setting was varied with those above it at their best so far. {_VALIDATION}",
    ]
    for name in searches[0]:
        values = dict.fromkeys(value for each in searches for value in each[name])
        found = {value: [each[name][value] for each in searches if value in each[name]] for value in values}
        means = {
            value: {measure: float(np.mean(_known(own, measure))) for measure in own[0]}
            for value, own in found.items()
        }
        heading = _words(name).capitalize() + (f" ({_UNITS[name]})" if name in _UNITS else "")
        table = _table(heading, found, titles)
        if len({len(own) for own in found.values()}) > 1:
            table = table.with_columns(pl.Series("Folds that could try it", list(map(len, found.values()))))
        blocks += [
            Table(f"Results by {_words(name)}{mark}", table),
            Figure(f"Accuracy and loss by {_words(name)}{mark}", measure_bars(heading, means, titles)),
        ]
    return blocks


def single_split(results: Mapping[str, tuple[HeldOut, HeldOut]]) -> Table:
    """Table 12 of the SPECT paper, from each model's single split and its cross-validation."""
    percent = round(100 * TEST_SHARE)
    rows = [
        {
            "Model": name,
            "Validated by": f"One {100 - percent}/{percent} split"
            if each.folds is None
            else f"{len(np.unique(each.folds))} folds",
            "Tested on": counted(each),
        }
        | metric_cells(summarise(each), ("accuracy", "auc"))
        | {"Loss": f"{log_loss(each):.3f}"}
        for name, both in results.items()
        for each in both
    ]
    caption = (
        "95% intervals in brackets. The split is by patient and stratified, and its test patients have no part in "
        "any choice, whatever the run's protocol. It tests few patients, so report the cross-validation."
    )
    return Table("One split beside cross-validation", pl.DataFrame(rows), caption)


def _with_mean(heading: str, rows: Mapping[str, Mapping[str, Any]]) -> pl.DataFrame:
    return _table(heading, {name: [own] for name, own in rows.items()} | {"Mean ± SD": list(rows.values())})


def _table(
    heading: str, rows: Mapping[str, Sequence[Mapping[str, Any]]], titles: Mapping[str, str] = _TITLES
) -> pl.DataFrame:
    """A column for each measure that any row has."""
    columns = {
        title: [
            mean_and_deviation(_known(own, name), ".1%" if "accuracy" in name else ".3f")
            for own in rows.values()
        ]
        for name, title in titles.items()
    }
    return pl.DataFrame(
        {heading: list(rows)} | {title: cells for title, cells in columns.items() if any(cells)}
    )


def _known(found: Sequence[Mapping[str, Any]], measure: str) -> list[float]:
    return [value for each in found if (value := each.get(measure)) is not None]


def _words(setting: str) -> str:
    return "dense layers" if setting == "dense" else setting.replace("_", " ")
