"""The columns by which the SPECT paper compares networks: accuracy and loss in validation and in test, and AUC."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from engine.evaluation.metrics import log_loss, pooled_auc
from engine.evaluation.predictions import HeldOut

Curves = Mapping[str, Sequence[float]]
"""What one fit reported, with a value for each epoch."""


def measures(held_out: HeldOut, fits: Iterable[Curves]) -> dict[str, float]:
    """Those that can be had. Validation is the mean over the fits, each at its epoch of least `inner_loss`."""
    validated = [(curves, int(np.argmin(curves["inner_loss"]))) for curves in fits if "inner_loss" in curves]
    found = {}
    for name in ("accuracy", "loss"):
        if values := [
            curves[inner][epoch] for curves, epoch in validated if (inner := f"inner_{name}") in curves
        ]:
            found[f"validation_{name}"] = float(np.mean(values))
    found |= {
        "accuracy": float(np.mean(held_out.predicted == held_out.labels)),
        "test_loss": log_loss(held_out),
    }
    return found if (auc := pooled_auc(held_out)) is None else found | {"auc": auc}
