"""Integrated gradients (Sundararajan et al., 2017): shares of a score's change from a reference input."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from captum.attr import IntegratedGradients
from torch import Tensor

STEPS = (64, 256, 1024)
TOLERANCE = 0.005


def integrated_gradients(
    score: Callable[..., Tensor], inputs: Tensor, references: Tensor, extras: Sequence[Tensor], at_once: int
) -> np.ndarray:
    """Attributions shaped like `inputs`, that sum for each case to `score(inputs) - score(references)`.

    A confident model's score jumps along the path, so a case whose sum is off is done again in finer steps.
    """
    method, attributions = IntegratedGradients(score), torch.zeros_like(inputs)
    pending = torch.arange(len(inputs), device=inputs.device)
    for steps in STEPS:
        missed = []
        for rows in pending.split(max(1, at_once // steps)):
            found, error = method.attribute(
                inputs[rows],
                references[rows],
                additional_forward_args=tuple(each[rows] for each in extras),
                n_steps=steps,
                internal_batch_size=at_once,
                return_convergence_delta=True,
            )
            attributions[rows] = found.detach().to(inputs.dtype)
            missed.append(rows[error.abs() > TOLERANCE])
        if not len(pending := torch.cat(missed)):
            break
    return attributions.cpu().numpy()
