"""Losses for stacked networks. Each takes outputs (members, batch, features) and targets (members, batch),
and gives one loss a member."""

import torch
from torch import Tensor
from torch.nn import functional


def squared_error(outputs: Tensor, values: Tensor) -> Tensor:
    return (outputs.squeeze(-1) - values).square().mean(1)


def cross_entropy(outputs: Tensor, labels: Tensor) -> Tensor:
    """For two classes, from the log-odds of the second."""
    return functional.binary_cross_entropy_with_logits(outputs.squeeze(-1), labels, reduction="none").mean(1)


def categorical_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits.transpose(1, 2), labels, reduction="none").mean(1)


def tallied_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """A row a member: its loss, and the shares of its batch that are right, are called class 1, and both."""
    calls = logits.argmax(2)
    right, called = calls == labels, calls == 1
    shares = torch.stack([right, called, right & called], dim=2).float().mean(1)
    return torch.cat([categorical_cross_entropy(logits, labels)[:, None], shares], dim=1)


def pixel_cross_entropy(log_odds: Tensor, masks: Tensor) -> Tensor:
    """From one output a pixel, and masks shaped (members, batch, ...) from 0 to 1."""
    losses = functional.binary_cross_entropy_with_logits(log_odds, masks.flatten(2), reduction="none")
    return losses.mean((1, 2))


def prototypical(embeddings: Tensor, labels: Tensor, patients: Tensor) -> Tensor:
    """Prototypical networks (Snell et al., 2017) for two classes, with one episode a patient of the batch.

    That patient's cases are the query and all other patients' the support. A query counts only when its
    support has both classes.
    """
    others = patients.unsqueeze(2) != patients.unsqueeze(1)
    negative, positive = others * (1 - labels).unsqueeze(1), others * labels.unsqueeze(1)
    log_odds = prototype_log_odds(embeddings, mean_of(embeddings, negative), mean_of(embeddings, positive))
    counts = negative.any(2) & positive.any(2)
    losses = functional.binary_cross_entropy_with_logits(log_odds, labels, reduction="none")
    return (losses * counts).sum(1) / counts.sum(1).clamp(min=1)


def mean_of(embeddings: Tensor, chosen: Tensor) -> Tensor:
    """The mean embedding of each set, given as ones in (members, sets, cases)."""
    return (chosen / chosen.sum(2, keepdim=True).clamp(min=1)) @ embeddings


def prototype_log_odds(embeddings: Tensor, negative: Tensor, positive: Tensor) -> Tensor:
    """The log-odds of a softmax over the negative squared distances to two prototypes."""
    return ((positive - negative) * (2 * embeddings - positive - negative)).sum(-1)
