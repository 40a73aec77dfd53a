"""The feature models beside MLD, on simulated cohorts of 102 lesions, with true and shuffled labels."""

import numpy as np

from engine.evaluation.metrics import pooled_auc
from engine.models.base import Context, Protocol
from engine.models.catalogue import get_model
from engine.training.cross_validation import cross_validate
from engine.training.folds import outer_folds
from engine.training.trials import shuffle_labels
from scripts.benchmarks.cohorts import lesion_cohort
from scripts.benchmarks.timing import time_call

SEEDS = range(100, 110)


def measure(model: str, protocol: Protocol, shuffled: bool, seed: int) -> tuple[float | None, float, float]:
    entry, cases = get_model(model, "ffr"), lesion_cohort(80, seed)
    if shuffled:
        cases = shuffle_labels(cases, None, np.random.default_rng(seed))
    folds, context = outer_folds(cases, 5, seed), Context(seed, protocol=protocol)
    held_out, seconds = time_call(cross_validate, entry.family, entry.settings(), cases, folds, context)
    return pooled_auc(held_out), np.mean(held_out.predicted == held_out.labels), seconds


def main() -> None:
    trials: list[tuple[str, Protocol, bool]] = [
        ("mld", "nested", False),
        ("feature-vote", "nested", False),
        ("feature-forest", "nested", False),
        ("feature-vote", "published", False),
        ("feature-vote", "nested", True),
        ("feature-vote", "published", True),
    ]
    print("Simulated. Model, protocol, labels: AUC (standard error), accuracy, CPU seconds for five folds")
    for model, protocol, shuffled in trials:
        found = np.array([measure(model, protocol, shuffled, seed) for seed in SEEDS])
        (auc, accuracy, seconds), error = found.mean(axis=0), found[:, 0].std(ddof=1) / np.sqrt(len(found))
        labels = "shuffled" if shuffled else "true"
        print(f"{model}, {protocol}, {labels}: {auc:.3f} ({error:.3f}), {accuracy:.1%}, {seconds:.1f}")


if __name__ == "__main__":
    main()
