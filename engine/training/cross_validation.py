"""Fit a model without each fold, and gather what it predicts for that fold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.cases import Cases
from engine.errors import InputError
from engine.evaluation.predictions import HeldOut
from engine.evaluation.roc import closest_cutoff
from engine.models.base import Context, Model, Prediction, Settings, Totals
from engine.training.folds import fold_seed, outer_folds
from engine.training.measures import measures
from engine.training.search import SEARCH_FOLDS, Report, as_numbers, part_of, search, stage_of

FINAL = 0
"""The fold that holds no one out: its model scores new cases."""
CHOICES = -1
"""The stage at which the `published` protocol settles its choices on all cases."""
SEARCH = -2
"""That of its search. Between the two, a fold is rehearsed as `SEARCH - fold`."""
_SEARCHING = 0.95
"""The share of a fit's progress that its search takes."""

Reporter = Callable[[int], Callable[..., None]]
"""Gives each fold its `Context.report`."""


@dataclass(frozen=True)
class Fitted:
    """One fold's model, with its prediction for the cases that it held out."""

    fold: int
    model: Model
    prediction: Prediction | None
    training_accuracy: float


def fit_folds(
    family: type[Model],
    settings: Settings,
    cases: Cases,
    folds: np.ndarray,
    context: Context,
    reporter: Reporter | None = None,
) -> Iterator[Fitted]:
    """Each fold's model in turn, in this process. A run spreads the same steps as `units`."""

    def within(fold: int) -> Context:
        return replace(context, report=reporter(fold)) if reporter else context

    if context.protocol == "published":
        settings = make_choices(family, settings, cases, folds, within(CHOICES))
    for fold in np.unique(folds).tolist():
        yield fit_fold(family, settings, cases, folds, within(fold), fold)


def make_choices(
    family: type[Model], settings: Settings, cases: Cases, folds: np.ndarray, context: Context
) -> Settings:
    """The settings that every fold takes under `published`. A run spreads the same three steps as `units`."""
    numbers = np.unique(folds).tolist() if family.rehearses else []
    steps = len(numbers) + 2
    parts = (replace(context, report=part_of(context.report, step, steps)) for step in range(steps))
    settings = search_published(family, settings, cases, folds, next(parts))
    rehearsals = [rehearse_fold(family, settings, cases, folds, next(parts), fold) for fold in numbers]
    return settle(family, settings, cases, folds, next(parts), rehearsals)


def search_published(
    family: type[Model], settings: Settings, cases: Cases, folds: np.ndarray, context: Context
) -> Settings:
    return _search(family, settings, cases, folds, context)[0] if settings.search else settings


def rehearse_fold(
    family: type[Model], settings: Settings, cases: Cases, folds: np.ndarray, context: Context, fold: int
) -> Totals:
    """With the random stream of the fit that follows, which so takes the same path."""
    own = replace(context, seed=fold_seed(context.seed, fold))
    return family.rehearse(cases.take(folds != fold), cases.take(folds == fold), settings, own)


def settle(
    family: type[Model],
    settings: Settings,
    cases: Cases,
    folds: np.ndarray,
    context: Context,
    rehearsals: Sequence[Totals],
) -> Settings:
    if rehearsals:
        totals = {name: np.sum([each[name] for each in rehearsals], axis=0) for name in rehearsals[0]}
        settings = settings.replace(epochs=family.best_epoch(totals, settings, context))
    return family.published_settings(cases, folds, settings, context)


def fit_fold(
    family: type[Model], settings: Settings, cases: Cases, folds: np.ndarray, context: Context, fold: int
) -> Fitted:
    """One fold, with a random stream of its own that is made from the run's seed."""
    training, held_out = cases.take(folds != fold), cases.take(folds == fold).unlabelled()
    fitting = replace(context, seed=fold_seed(context.seed, fold))
    context.report(0.0)
    if settings.search:
        try:
            inner = outer_folds(training, SEARCH_FOLDS, fitting.seed)
        except InputError as error:
            raise InputError("There are too few patients to search settings inside each fold.") from error
        settings, fitting = _search(family, settings, training, inner, fitting)
    model = family.fit(training, settings, fitting)
    prediction = model.predict(held_out, context.device) if len(held_out) else None
    seen = model.predict(training.unlabelled(), context.device).predicted
    context.report(1.0)
    return Fitted(fold, model, prediction, float(np.mean(seen == training.labels)))


def gather(cases: Cases, folds: np.ndarray | None, predictions: Sequence[Prediction]) -> HeldOut:
    """Join the folds' predictions, given in order of fold, in the order of the cases."""
    place = np.arange(len(cases)) if folds is None else np.argsort(np.argsort(folds, kind="stable"))
    joined = {
        name: np.concatenate([getattr(each, name) for each in predictions])[place]
        for name, value in predictions[0]
        if value is not None
    }
    return HeldOut(
        case_ids=cases.case_ids,
        patient_ids=cases.patient_ids,
        classes=cases.classes,
        labels=cases.labels,
        folds=folds,
        ffr=cases.ffr,
        ffr_predicted=joined.pop("ffr", None),
        **joined,
    )


def cross_validate(
    family: type[Model],
    settings: Settings,
    cases: Cases,
    folds: np.ndarray,
    context: Context,
    reporter: Reporter | None = None,
) -> HeldOut:
    fits = fit_folds(family, settings, cases, folds, context, reporter)
    predictions = {each.fold: each.prediction for each in fits if each.prediction is not None}
    return pool(family, cases, folds, context, predictions)


def pool(
    family: type[Model],
    cases: Cases,
    folds: np.ndarray,
    context: Context,
    predictions: Mapping[int, Prediction],
) -> HeldOut:
    """The folds' predictions as one table, with the pooled cut-off where `published` takes one."""
    held_out = gather(cases, folds, [predictions[fold] for fold in sorted(predictions)])
    if context.protocol == "published" and family.pools_cutoff:
        cutoff = closest_cutoff(held_out.labels, held_out.score)
        return held_out.replace(
            predicted=(held_out.score >= cutoff).astype(int), cutoff=np.full(len(held_out), cutoff)
        )
    return held_out


def cross_validate_quietly(
    family: type[Model], settings: Settings, cases: Cases, folds: np.ndarray, context: Context
) -> tuple[HeldOut, dict[str, float]]:
    """The predictions and their `measures`, as one step of a larger job, which hears of no losses."""
    curves: dict[int, dict[str, list[float]]] = {}
    count = int(folds.max())
    choosing = count if context.protocol == "published" else 0

    def reporter(fold: int) -> Report:
        before, size = (0, choosing) if fold == CHOICES else (choosing + fold - 1, 1)
        part = part_of(context.report, before, choosing + count, size)

        def report(done: float, **losses: float) -> None:
            for name, value in losses.items():
                curves.setdefault(fold, {}).setdefault(name, []).append(value)
            part(done)

        return report

    held_out = cross_validate(family, settings, cases, folds, context, reporter=reporter)
    return held_out, measures(held_out, curves.values())


def _search(
    family: type[Model], settings: Settings, cases: Cases, folds: np.ndarray, context: Context
) -> tuple[Settings, Context]:
    """The settings that do best over these folds, and the context for the rest of the fit.

    `published` judges by accuracy, as the papers do. `nested` judges by log-loss, which is less noisy.
    What each candidate scored is reported, and so kept with the run.
    """

    def measure(candidate: Settings, report: Report) -> dict[str, float]:
        return cross_validate_quietly(family, candidate, cases, folds, replace(context, report=report))[1]

    def cost(found: dict[str, float]) -> float:
        return -found["accuracy"] if context.protocol == "published" else found["test_loss"]

    chosen, tried = search(
        settings, family.grid(settings), measure, cost, stage_of(context.report, 0, _SEARCHING)
    )
    context.report(_SEARCHING, **as_numbers(tried))
    return chosen, replace(context, report=stage_of(context.report, _SEARCHING, 1))
