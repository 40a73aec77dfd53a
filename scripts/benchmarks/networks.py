"""How each network stands beside the minimal lumen diameter, on simulated cohorts.

Each network is fitted once on each of several cohorts of 80 patients, and scores 1,000 other patients.
No setting was chosen on these seeds.
"""

import argparse

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from engine.models.base import Context
from engine.models.catalogue import get_model, models_for
from engine.models.networks import ProfileNetwork
from scripts.benchmarks.cohorts import lesion_cohort
from scripts.benchmarks.timing import time_call

FIRST_SEED = 2000


def main() -> None:
    networks = [entry.name for entry in models_for("ffr") if entry.family is ProfileNetwork]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=networks, default=networks)
    parser.add_argument("--preset", choices=["quick", "full"], default="quick")
    parser.add_argument("--cohorts", type=int, default=10)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    changes = dict(change.split("=", 1) for change in arguments.set)

    torch.set_num_threads(1)
    fresh = lesion_cohort(1000, FIRST_SEED)
    cohorts = [lesion_cohort(80, FIRST_SEED + 1 + number) for number in range(arguments.cohorts)]
    baseline = roc_auc_score(fresh.labels, [-profile.min() for profile in fresh.profiles])
    print(f"{len(fresh)} fresh lesions\n")
    print("| model | mean AUC | range | beside `mld` | CPU s a fit |\n" + "|---" * 5 + "|")
    print(f"| `mld` | {baseline:.3f} | | | |")
    for name in arguments.models:
        entry = get_model(name, "ffr")
        settings, areas, seconds = entry.settings(arguments.preset, changes), [], []
        for seed, cohort in enumerate(cohorts):
            model, cpu_s = time_call(entry.family.fit, cohort, settings, Context(seed=seed))
            seconds.append(cpu_s)
            areas.append(roc_auc_score(fresh.labels, model.predict(fresh.unlabelled()).scores[:, 1]))
        print(
            f"| `{name}` | {np.mean(areas):.3f} | {min(areas):.3f} to {max(areas):.3f} "
            f"| {np.mean(areas) - baseline:+.3f} | {np.median(seconds):.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
