"""What each protocol claims when there is nothing to learn: simulated cohorts with their labels shuffled.

python -m scripts.benchmarks.optimism [--model ann-classification] [--cohorts 30] [--set KEY=VALUE]...
"""

import argparse
import time
from typing import get_args

import numpy as np

from engine.evaluation.metrics import mean_fold_auc, pooled_auc
from engine.models.base import Context, Protocol
from engine.models.catalogue import get_model, models_for
from engine.training.cross_validation import cross_validate
from engine.training.folds import outer_folds
from engine.training.trials import shuffle_labels
from scripts.benchmarks.cohorts import lesion_cohort

METRICS = ("accuracy", "pooled AUC", "AUC within folds")


def main() -> None:
    parser = argparse.ArgumentParser(description="Both protocols on simulated cohorts with shuffled labels.")
    parser.add_argument(
        "--model", default="ann-classification", choices=[entry.name for entry in models_for("ffr")]
    )
    parser.add_argument("--cohorts", type=int, default=30)
    parser.add_argument("--set", action="append", default=[], dest="changes")
    options = parser.parse_args()
    entry = get_model(options.model, "ffr")
    settings = entry.settings("quick", dict(change.split("=") for change in options.changes))
    found: dict[str, list[list[float | None]]] = {protocol: [] for protocol in get_args(Protocol)}
    for seed in range(options.cohorts):
        cases = shuffle_labels(lesion_cohort(seed=seed), None, np.random.default_rng([1, seed]))
        folds = outer_folds(cases, settings.folds, seed)
        for protocol in get_args(Protocol):
            held_out = cross_validate(entry.family, settings, cases, folds, Context(seed, protocol=protocol))
            accuracy = float(np.mean(held_out.predicted == held_out.labels))
            found[protocol].append([accuracy, pooled_auc(held_out), mean_fold_auc(held_out)])
    results = {protocol: np.array(rows, dtype=float) for protocol, rows in found.items()}
    results["difference"] = results["published"] - results["nested"]
    print(f"{options.model}, {options.cohorts} simulated cohorts: mean ± standard error")
    for name, rows in results.items():
        errors = rows.std(axis=0, ddof=1) / np.sqrt(len(rows))
        cells = zip(METRICS, rows.mean(axis=0), errors, strict=True)
        print(f"{name:12}", *(f"{metric} {mean:.3f} ± {error:.3f}  " for metric, mean, error in cells))
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
