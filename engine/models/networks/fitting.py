"""Training the ensemble of one fold, and choosing its epoch under each protocol."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from engine.cases import Cases
from engine.errors import InputError
from engine.evaluation.log_odds import mean_loss
from engine.models.base import Context
from engine.models.networks.architectures import Network, rescale
from engine.models.networks.rows import learnable
from engine.models.networks.scoring import FFR_UNIT, Readout, tensors
from engine.models.networks.settings import NetworkSettings
from engine.tasks import FFR_THRESHOLD
from engine.training import objectives
from engine.training.decision import Decision
from engine.training.folds import member_splits, pool_left_out
from engine.training.trainer import Recipe, Trainer

SMALLEST_SPREAD = 0.01
"""FFR is reported to two decimals."""


def recipe(settings: NetworkSettings) -> Recipe:
    return Recipe(
        settings.learning_rate,
        settings.batch_size,
        settings.l2,
        settings.averaging,
        bfloat16=settings.design.wide,
    )


class Fit:
    """An ensemble in training. Only under `nested` does each member leave out an inner fold."""

    def __init__(self, cases: Cases, settings: NetworkSettings, context: Context) -> None:
        self.cases, self.settings, self.device = cases, settings, context.device
        random = np.random.default_rng(context.seed)
        seeds = random.integers(2**62, size=settings.members).tolist()
        self.left_out = np.zeros((settings.members, len(cases)), dtype=bool)
        if context.protocol == "nested":
            self.left_out = member_splits(cases, settings.members, random)
        rows = ~self.left_out & learnable(cases, settings.objective)
        by_class = rows[:, None] & (cases.labels == np.arange(2)[:, None])
        if settings.objective != "regression" and not by_class.any(axis=2).all():
            raise InputError(
                "Too few patients with FFR outside 0.79 to 0.81: a member is left with one class to learn "
                "from. Add patients, or use a regression network."
            )
        self.by_class = self._tensor(by_class)

        scaled = [rescale(torch.tensor(profile.copy()), settings.scale).numpy() for profile in cases.profiles]
        self.mean = float(np.mean([profile.mean() for profile in scaled]))
        deviation = float(np.mean([profile.std() for profile in scaled]))
        self.deviation = deviation if deviation > 1e-6 else 1.0
        self.inputs = tensors(cases.profiles, settings.design, self.device)
        self.trainer = Trainer(
            partial(Network, design=settings.design, mean=self.mean, deviation=self.deviation),
            *self._objective(),
            self.inputs,
            rows,
            seeds,
            recipe(settings),
        )

    def readout(self, outputs: Tensor | None = None) -> Readout:
        """The readout as training stands. `outputs`, those for the training cases, saves computing them."""
        if self.settings.objective == "fewshot":
            embeddings = self.trainer.outputs(self.inputs) if outputs is None else outputs
            return Readout("fewshot", prototypes=objectives.mean_of(embeddings, self.by_class))
        if self.settings.objective == "regression":
            return Readout("regression", spread=max(float(np.std(self._ffr)), SMALLEST_SPREAD))
        return Readout("classification")

    def inner(self) -> tuple[Readout, np.ndarray]:
        """The readout, and each case's probability from the members that left it out (NaN where none did)."""
        outputs = self.trainer.outputs(self.inputs)
        readout = self.readout(outputs)
        pooled = pool_left_out(readout.values(outputs.double()).cpu().numpy(), self.left_out)
        if self.settings.objective == "regression":
            residual = float(np.sqrt(np.nanmean((pooled - self._ffr) ** 2)))
            readout = replace(readout, spread=max(residual, SMALLEST_SPREAD))
        return readout, readout.probability(torch.from_numpy(pooled)).numpy()

    def epoch(self) -> float:
        loss = self.trainer.epoch().mean().item()
        if not np.isfinite(loss):
            raise InputError("Training diverged: lower learning_rate, and check that the radii are in mm.")
        return loss

    def learnt(self, weights: dict[str, Tensor], readout: Readout) -> dict[str, Any]:
        """Fields of the fitted model."""
        return {
            "weights": {name: values.cpu().numpy() for name, values in weights.items()},
            "mean": self.mean,
            "deviation": self.deviation,
            "prototypes": None if readout.prototypes is None else readout.prototypes.cpu().numpy(),
            "spread": readout.spread,
        }

    @property
    def _ffr(self) -> np.ndarray:
        assert self.cases.ffr is not None
        return self.cases.ffr

    def _objective(self) -> tuple[Callable[..., Tensor], list[Tensor]]:
        if self.settings.objective == "regression":
            return objectives.squared_error, [self._tensor((FFR_THRESHOLD - self._ffr) / FFR_UNIT)]
        labels = self._tensor(self.cases.labels)
        if self.settings.objective == "classification":
            return objectives.cross_entropy, [labels]
        patients = np.unique(self.cases.patient_ids, return_inverse=True)[1]
        return objectives.prototypical, [labels, torch.tensor(patients, device=self.device)]

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values.astype(np.float32)).to(self.device)


def fit_nested(cases: Cases, settings: NetworkSettings, context: Context) -> dict[str, Any]:
    """Keep the epoch with the least pooled inner log-loss, and calibrate on its inner predictions."""
    fit, least = Fit(cases, settings, context), np.inf
    for epoch in range(1, settings.epochs + 1):
        loss = fit.epoch()
        readout, inner = fit.inner()
        inner_loss = mean_loss(np.column_stack([1 - inner, inner]), cases.labels)
        if inner_loss < least:
            least, best = inner_loss, (epoch, fit.trainer.weights(), readout, inner)
        context.report(epoch / settings.epochs, loss=loss, inner_loss=inner_loss)
    epoch, weights, readout, inner = best
    return {"epoch": epoch, "decision": Decision.fit(inner, cases.labels), **fit.learnt(weights, readout)}


def fit_published(cases: Cases, settings: NetworkSettings, context: Context) -> dict[str, Any]:
    """Train for exactly `epochs`, with no calibration."""
    fit = Fit(cases, settings, context)
    for epoch in range(1, settings.epochs + 1):
        context.report(epoch / settings.epochs, loss=fit.epoch())
    return {
        "epoch": settings.epochs,
        "decision": Decision(),
        **fit.learnt(fit.trainer.weights(), fit.readout()),
    }


def correct_by_epoch(
    training: Cases, held_out: Cases, settings: NetworkSettings, context: Context
) -> np.ndarray:
    """How many held-out cases the ensemble gets right after each epoch."""
    fit, correct = Fit(training, settings, context), np.zeros(settings.epochs, dtype=int)
    inputs = tensors(held_out.profiles, settings.design, context.device)
    for epoch in range(settings.epochs):
        fit.epoch()
        readout = fit.readout()
        probability = readout.probability(readout.values(fit.trainer.outputs(inputs)).mean(0))
        correct[epoch] = np.sum((probability.cpu().numpy() >= 0.5) == held_out.labels)
        context.report((epoch + 1) / settings.epochs)
    return correct
