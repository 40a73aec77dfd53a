"""Training the ensemble of one fold, and choosing its epoch under each protocol."""

from typing import Generic, TypeVar

import numpy as np
import torch

from engine.cases import Cases
from engine.errors import InputError
from engine.evaluation.log_odds import mean_loss
from engine.models.base import Context
from engine.models.images.deciding import fit_decision, pool_members
from engine.models.images.model import ImageNetwork
from engine.models.images.settings import ImageSettings
from engine.models.images.views import Views
from engine.training.augmentation import Augmentation
from engine.training.folds import member_splits
from engine.training.objectives import tallied_cross_entropy
from engine.training.search import Report
from engine.training.stored import Stored
from engine.training.trainer import Recipe, Trainer

Family = TypeVar("Family", bound=ImageNetwork)


def augmentation(settings: ImageSettings) -> Augmentation:
    """The kinds of change are the papers'. Of the sizes, only the B-scans' rotation is."""
    if settings.retinal:
        return Augmentation(rotation_degrees=10, shift=0.05, horizontal_flips=settings.flips)
    return Augmentation(3, 0.03, 2, 0.05, horizontal_flips=settings.flips, vertical_flips=settings.flips)


def recipe(settings: ImageSettings, device: str) -> Recipe:
    return Recipe(
        settings.learning_rate, settings.batch_size, settings.l2, settings.averaging, bfloat16=device != "cpu"
    )


def tally(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What `tallied_cross_entropy` gives of a batch, for the views whose probabilities are not NaN."""
    scored = ~np.isnan(probabilities[:, 0])
    calls = probabilities[scored].argmax(axis=1)
    right, called = calls == labels[scored], calls == 1
    return np.r_[mean_loss(probabilities, labels), np.mean([right, called, right & called], axis=1)]


def named(tallied: np.ndarray, retinal: bool, prefix: str = "") -> dict[str, float]:
    """A point of each curve. B-scans also get a precision, which is NaN where none was called responsive."""
    loss, accuracy, called, rightly = tallied.tolist()
    precision = {"precision": rightly / called if called else np.nan} if retinal else {}
    return {
        prefix + name: value for name, value in ({"loss": loss, "accuracy": accuracy} | precision).items()
    }


class Fit(Generic[Family]):
    """An ensemble in training.

    Attributes:
        left_out: Each member's inner fold, shaped (members, views).
        rows: What each member learns from: all the rest or, as in the DME paper under `published`, everything.
    """

    def __init__(self, family: type[Family], cases: Cases, settings: ImageSettings, context: Context) -> None:
        self.nested, device = context.protocol == "nested", context.device
        self.views = views = Views(cases, settings.retinal)
        random = np.random.default_rng(context.seed)
        seeds = random.integers(2**62, size=settings.members).tolist()
        self.left_out = member_splits(cases, settings.members, random)[:, views.owners]
        self.validates = self.nested or not settings.retinal
        self.rows = ~self.left_out if self.validates else np.ones_like(self.left_out)
        self.model = family.untrained(views, settings, context)
        arguments = self.model.arguments(views, device, lambda done: context.report(1.0))
        self.inputs = [Stored(each, device) for each in arguments]
        self.trainer = Trainer(
            self.model.builder(device, views.images.folder),
            tallied_cross_entropy,
            [torch.as_tensor(views.labels, dtype=torch.int64, device=device)],
            self.inputs,
            self.rows,
            seeds,
            recipe(settings, device),
            # On a CPU, grouped convolutions of pictures are slower than the members' own, one after another.
            members_at_once=1 if device == "cpu" and len(self.inputs[0].shape) > 2 else None,
            augment=augmentation(settings) if family.augments(settings) else None,
        )

    def epoch(self) -> np.ndarray:
        """The tally of the batches as they were trained on, which costs no pass of its own."""
        tallied = self.trainer.epoch().mean(0).cpu().numpy()
        if not np.isfinite(tallied[0]):
            raise InputError("Training diverged: lower learning_rate.")
        return tallied

    def probabilities(self, inputs: list[Stored], wanted: np.ndarray) -> np.ndarray:
        """The mean, shaped (views, classes), over the members that `wanted` marks for each view; else NaN."""
        return pool_members(self.trainer.outputs_at(inputs, wanted).double().softmax(2).cpu().numpy(), wanted)

    def run(self, report: Report) -> Family:
        """`nested` keeps the epoch with the least pooled inner log-loss and calibrates; `published`, the last."""
        epochs, retinal, least = self.model.settings.epochs, self.views.retinal, np.inf
        for epoch in range(1, epochs + 1):
            losses = named(self.epoch(), retinal)
            if self.validates:
                inner = self.probabilities(self.inputs, self.left_out)
                losses |= named(tally(inner, self.views.labels), retinal, "inner_")
            if self.nested and losses["inner_loss"] < least:
                least, best = losses["inner_loss"], (epoch, self.trainer.weights(), inner)
            report(epoch / epochs, **losses)
        if self.nested:
            epoch, weights, inner = best
            model = self.model.replace(decision=fit_decision(self.views, inner))
        else:
            weights, model = self.trainer.weights(), self.model
        return model.replace(
            epoch=epoch, weights={name: each.cpu().numpy() for name, each in weights.items()}
        )
