"""How often the 95% intervals hold the truth, on simulated cohorts.

    python -m scripts.benchmarks.coverage [--cohorts 1000] [--seed 1] [--cases 102 ...] [--folds 5]

The truth for cross-validated scores is how the fold models, as they were trained, do on new patients. It is
measured on fresh simulated cases, whose own noise makes the coverage look slightly lower than it is.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations, product

import numpy as np

from engine.cases import Cases
from engine.evaluation.comparison import accuracy_difference, auc_difference
from engine.evaluation.intervals import Estimate
from engine.evaluation.metrics import summarise
from engine.evaluation.predictions import HeldOut
from engine.training.folds import deal

Learner = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From training inputs, labels of -1 or 1, and new inputs, to scores that are called positive above zero."""

WEIGHTS = np.array([3, 2, 2, 1, 1, 1, 0, 0, 0, 0]) / np.sqrt(20)
SIGNALS = {"none": 0.0, "moderate": 0.65, "strong": 0.9}
"""The correlation of the weighted inputs with the risk that sets the label."""
RISK_THRESHOLD = 0.15
WITHIN_PATIENT_CORRELATION = 0.6
FRESH_CASES = 4000
CLASSES = ("negative", "positive")
PROPORTIONS = ("accuracy", "sensitivity", "specificity", "ppv", "npv", "balanced_accuracy")


def ridge(inputs: np.ndarray, signs: np.ndarray, new: np.ndarray) -> np.ndarray:
    centre = inputs.mean(axis=0)
    centred = inputs - centre
    weights = np.linalg.solve(centred.T @ centred + 10 * np.eye(len(centre)), centred.T @ signs)
    return (new - centre) @ weights + signs.mean()


def prototypes(inputs: np.ndarray, signs: np.ndarray, new: np.ndarray) -> np.ndarray:
    positive, negative = inputs[signs > 0].mean(axis=0), inputs[signs < 0].mean(axis=0)
    return (new - (positive + negative) / 2) @ (positive - negative)


def neighbours(inputs: np.ndarray, signs: np.ndarray, new: np.ndarray) -> np.ndarray:
    weights = np.exp((new @ inputs.T - np.sum(inputs**2, axis=1) / 2) / 1.5)
    return weights @ signs / weights.sum(axis=1)


def best_variable(inputs: np.ndarray, signs: np.ndarray, new: np.ndarray) -> np.ndarray:
    best = [np.argmax(np.abs((signs - signs.mean()) @ inputs))]
    return ridge(inputs[:, best], signs, new[:, best])


LEARNERS: dict[str, Learner] = {
    each.__name__: each for each in (ridge, prototypes, neighbours, best_variable)
}
FIXED: dict[str, Learner] = {
    "every variable": lambda inputs, signs, new: new @ WEIGHTS - RISK_THRESHOLD,
    "one variable": lambda inputs, signs, new: new[:, 0] - RISK_THRESHOLD,
}


def simulate(
    cases: int, signal: float, clustered: bool, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Patients, inputs and labels. Clustered patients have two cases on average, alike in inputs and risk."""
    patients, draws = np.arange(cases), random.standard_normal((cases, len(WEIGHTS) + 1))
    if clustered:
        patients = random.integers(0, cases * 5 // 8, cases)
        shared = random.standard_normal(draws.shape)[patients]
        draws = np.sqrt(WITHIN_PATIENT_CORRELATION) * shared + np.sqrt(1 - WITHIN_PATIENT_CORRELATION) * draws
    inputs = draws[:, 1:]
    risk = signal * inputs @ WEIGHTS + np.sqrt(1 - signal**2) * draws[:, 0]
    return patients, inputs, (risk > RISK_THRESHOLD).astype(int)


def true_metrics(labels: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    """Both are shaped (folds, fresh cases). The AUC is the mean over folds; the rest pool their counts.

    The truth shares no code with the metrics that are judged against it.
    """
    ordered = np.take_along_axis(labels, scores.argsort(axis=1), axis=1)
    pairs = labels.sum(axis=1) * (1 - labels).sum(axis=1)
    auc = np.mean(np.sum(ordered * np.cumsum(1 - ordered, axis=1), axis=1) / pairs)
    counts = np.bincount((2 * labels + (scores > 0)).ravel(), minlength=4).reshape(2, 2)
    specificity, sensitivity = counts.diagonal() / counts.sum(axis=1)
    npv, ppv = counts.diagonal() / np.maximum(counts.sum(axis=0), 1)
    values = (
        counts.trace() / counts.sum(),
        sensitivity,
        specificity,
        ppv,
        npv,
        (sensitivity + specificity) / 2,
    )
    return {"auc": auc, **dict(zip(PROPORTIONS, values, strict=True))}


def cohort(
    cases: int, signal: float, clustered: bool, fold_count: int, random: np.random.Generator
) -> dict[str, tuple[HeldOut, dict[str, float]]]:
    """Each model's held-out predictions for one cohort, and the truth that they estimate."""
    patients, inputs, labels = simulate(cases, signal, clustered, random)
    known = Cases(case_ids=np.arange(cases), patient_ids=patients, labels=labels, classes=CLASSES)
    folds = deal(known, fold_count, random)
    _, fresh_inputs, fresh_labels = simulate(FRESH_CASES // fold_count * fold_count, signal, False, random)
    results = {}
    for name, learner in (LEARNERS | FIXED).items():
        scores, fresh_scores = np.zeros(cases), []
        for fold, fresh in enumerate(np.split(fresh_inputs, fold_count), 1):
            held = folds == fold
            scored = learner(inputs[~held], 2.0 * labels[~held] - 1, np.vstack([inputs[held], fresh]))
            scores[held] = scored[: held.sum()]
            fresh_scores.append(scored[held.sum() :])
        held_out = HeldOut(
            case_ids=known.case_ids,
            patient_ids=patients,
            classes=CLASSES,
            labels=labels,
            scores=np.column_stack([-scores, scores]),
            predicted=(scores > 0).astype(int),
            folds=folds if name in LEARNERS else None,
        )
        results[name] = held_out, true_metrics(fresh_labels.reshape(fold_count, -1), np.array(fresh_scores))
    return results


def intervals(
    results: dict[str, tuple[HeldOut, dict[str, float]]],
) -> Iterator[tuple[str, str, str, Estimate | None, float]]:
    """The kind of scores, the column of the report, the model and metric, the interval and the truth."""
    for name, (held_out, truth) in results.items():
        kind = "fixed" if name in FIXED else "cross-validated"
        for metric, estimate in summarise(held_out).items():
            yield (
                kind,
                "AUC" if metric == "auc" else "proportions",
                f"{name} {metric}",
                estimate,
                truth[metric],
            )
        if name in LEARNERS:
            yield kind, "AUC, not widened", name, summarise(held_out.replace(folds=None))["auc"], truth["auc"]
    pairs = [*combinations(LEARNERS, 2), ("ridge", "one variable"), *combinations(FIXED, 2)]
    for (first, second), (metric, column, test) in product(
        pairs,
        [("auc", "AUC difference", auc_difference), ("accuracy", "accuracy difference", accuracy_difference)],
    ):
        (one, one_truth), (other, other_truth) = results[first], results[second]
        found = test(one, other)
        kind, gap = "fixed" if first in FIXED else "cross-validated", one_truth[metric] - other_truth[metric]
        yield kind, column, f"{first} {second}", found.estimate if found else None, gap


def main() -> None:
    parser = argparse.ArgumentParser(description="Coverage of the 95% intervals on simulated cohorts.")
    parser.add_argument("--cohorts", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, nargs="+", default=[102])
    parser.add_argument("--folds", type=int, default=5)
    options = parser.parse_args()
    print("Coverage in per cent: the mean, and in brackets the lowest, over models and metrics.")
    for cases, (index, signal), clustered in product(options.cases, enumerate(SIGNALS), (False, True)):
        random = np.random.default_rng([options.seed, cases, index, clustered])
        hits: dict[tuple[str, str], dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
        aucs = []
        for _ in range(options.cohorts):
            results = cohort(cases, SIGNALS[signal], clustered, options.folds, random)
            aucs.append([results[name][1]["auc"] for name in ("ridge", "every variable")])
            for kind, column, name, estimate, truth in intervals(results):
                if estimate and estimate.low is not None and estimate.high is not None:
                    hits[kind, column][name].append(estimate.low <= truth <= estimate.high)
        learned, best = np.mean(aucs, axis=0)
        print(f"\n{cases} cases, signal {signal}, {clustered=}: AUC {learned:.2f} (ridge), {best:.2f} (best)")
        for (kind, column), found in sorted(hits.items()):
            shares = {name: 100 * float(np.mean(each)) for name, each in found.items()}
            lowest = min(shares, key=shares.__getitem__)
            print(
                f"  {kind:16}{column:20}{np.mean([*shares.values()]):5.1f} ({shares[lowest]:.1f}, {lowest})"
            )
    print(f"\n{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
