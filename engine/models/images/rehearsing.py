"""How `published` chooses the epoch of a network that reads pictures: on the held-out cases, which leaks."""

from dataclasses import replace

import numpy as np

from engine.cases import Cases
from engine.evaluation.log_odds import mean_loss
from engine.models.base import Context, Totals
from engine.models.images.fitting import Fit, named, tally
from engine.models.images.model import ImageNetwork
from engine.models.images.settings import ImageSettings
from engine.models.images.views import Views
from engine.training.search import Report, part_of
from engine.training.stored import Stored


def rehearse(
    family: type[ImageNetwork], training: Cases, held_out: Cases, settings: ImageSettings, context: Context
) -> Totals:
    preparing = part_of(context.report, 0, 1, 0)
    fit = Fit(family, training, settings, replace(context, report=preparing))
    views, labels = Views(held_out.unlabelled(), settings.retinal), Views(held_out, settings.retinal).labels
    inputs = [Stored(each, context.device) for each in fit.model.arguments(views, context.device, preparing)]
    everyone = np.ones((settings.members, len(views)), dtype=bool)
    trained, tested = np.zeros((2, settings.epochs, 4))
    wrong, loss = np.zeros((2, settings.epochs))
    for epoch in range(settings.epochs):
        trained[epoch] = fit.epoch()
        scores = views.pool(by_view := fit.probabilities(inputs, everyone))
        tested[epoch] = tally(by_view, labels) * len(views)
        wrong[epoch] = np.sum(scores.argmax(axis=1) != held_out.labels)
        loss[epoch] = len(held_out) * mean_loss(scores, held_out.labels)
        context.report((epoch + 1) / settings.epochs)
    counts = np.array([1, len(views)])
    return {"trained": trained, "tested": tested, "wrong": wrong, "loss": loss, "folds_and_views": counts}


def best_epoch(totals: Totals, retinal: bool, report: Report) -> int:
    """That with the best accuracy over all held-out cases, and of those the least loss.

    It reports the curves of all epochs: the folds' mean in training, and all held-out views together.
    """
    folds, views = totals["folds_and_views"]
    for training, test in zip(totals["trained"] / folds, totals["tested"] / views, strict=True):
        report(0.0, **named(training, retinal), **named(test, retinal, "held_out_"))
    return int(np.lexsort((totals["loss"], totals["wrong"]))[0]) + 1
