"""The figures of docs/physics.md: `python -m scripts.benchmarks.physics [--networks NAME...] [--data FOLDER]`.

Figures from simulated cohorts show only that fitting works.
"""

import argparse
import hashlib
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from engine.cases import UNLABELLED, Cases
from engine.models.base import Context, Prediction
from engine.models.catalogue import get_model
from engine.models.physics import Physics, PhysicsSettings
from engine.models.physics.parameters import HIGHEST_POSITIVE_FFR
from engine.simulation.mismatched import simulate_mismatched_study
from registry.lumen.profile import derive
from registry.readers.pullbacks.pullback import PullbackOptions
from registry.readers.pullbacks.reading import read_pullback
from scripts.benchmarks.cohorts import lesion_cases
from scripts.benchmarks.timing import time_call

WORLDS = 20
TRAINING_LESIONS = 102
TEST_LESIONS = 2000
TEST_SEED_OFFSET = 10_000

# The OCT pullback comes without spacings: its ruler suggests the pixel's, and the frames' is assumed.
REAL_PULLBACKS = {
    "ivus-gated/rest.csv": PullbackOptions(),
    "ivus-gated/prestent.csv": PullbackOptions(),
    "ivus-report/anonymized_report.txt": PullbackOptions(),
    "oct-frames/lumen": PullbackOptions(pixel_spacing_mm=1 / 150, frame_spacing_mm=0.2),
}


def profile_cases(*profiles: np.ndarray) -> Cases:
    """Bare profiles, without labels or variables."""
    ids = np.arange(len(profiles)).astype(str)
    labels = np.full(len(profiles), UNLABELLED)
    return Cases(case_ids=ids, patient_ids=ids, labels=labels, classes=("no", "yes"), profiles=profiles)


def real_cases(data: Path) -> Cases:
    pullbacks = (read_pullback(data / name, options) for name, options in REAL_PULLBACKS.items())
    return profile_cases(*(derive(pullback.frames).radius_mm for pullback in pullbacks))


def figures(test: Cases, prediction: Prediction) -> dict[str, float]:
    assert test.ffr is not None
    found = {
        "AUC": roc_auc_score(test.labels, prediction.scores[:, 1]),
        "accuracy": np.mean(prediction.predicted == test.labels),
    }
    if prediction.ffr is not None:
        found["mean absolute error"] = np.abs(prediction.ffr - test.ffr).mean()
    if prediction.ffr_low is not None and prediction.ffr_high is not None:
        found["coverage"] = np.mean((prediction.ffr_low <= test.ffr) & (test.ffr <= prediction.ffr_high))
        found["interval width"] = np.mean(prediction.ffr_high - prediction.ffr_low)
    return found


def rival(name: str, training: Cases, test: Cases, cache: Path | None) -> Prediction:
    """A catalogue model with its `quick` preset. The networks take minutes in all, hence the cache."""
    entry = get_model(name, "ffr")
    settings = entry.settings("quick")
    key = repr((entry.family.version, settings, training.fingerprint(), test.fingerprint()))
    path = cache and cache / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.safetensors"
    if path and path.exists():
        return Prediction.load(path)
    prediction = entry.family.fit(training, settings, Context()).predict(test.unlabelled())
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        prediction.save(path)
    return prediction


def one_world(world: int, networks: list[str], cache: Path | None) -> dict[str, dict[str, float]]:
    training = lesion_cases(simulate_mismatched_study(TRAINING_LESIONS, world, world))
    study = simulate_mismatched_study(TEST_LESIONS, TEST_SEED_OFFSET + world, world)
    test, oracle = lesion_cases(study), study.lesions["oracle_ffr"].to_numpy()
    model, fit_s = time_call(Physics.fit, training, PhysicsSettings(), Context())
    prediction, score_s = time_call(model.predict, test.unlabelled())
    _, stent_s = time_call(model.stent, test.take([0]), [(10, 30)])
    costs = {
        "CPU seconds to fit": fit_s,
        "CPU ms to score a lesion": 1000 * score_s / len(test),
        "CPU ms for a stent": 1000 * stent_s,
        "corrected": float(model.parameters.correction_power != 1),
    }
    others = {
        "physics, no variables": Physics.fit(training.replace(variables=()), model.settings, Context()),
        "physics, priors only": Physics.from_priors(),
    }
    scores = np.stack([oracle, 1 - oracle], axis=1)
    ideal = Prediction(scores=scores, predicted=oracle < HIGHEST_POSITIVE_FFR, ffr=oracle)
    return {
        "oracle": figures(test, ideal),
        "physics": figures(test, prediction) | costs,
        **{name: figures(test, other.predict(test.unlabelled())) for name, other in others.items()},
        **{name: figures(test, rival(name, training, test, cache)) for name in ("mla", *networks)},
    }


def compare(networks: list[str], cache: Path | None) -> None:
    results: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for world in range(WORLDS):
        for model, found in one_world(world, networks, cache).items():
            for name, value in found.items():
                results[model][name].append(value)
    print(f"Simulated, so this shows only that fitting works. Mean (range) over {WORLDS} mismatched worlds.")
    for model, columns in results.items():
        print(model)
        for name, values in columns.items():
            print(f"  {name:28}{np.mean(values):.4f} ({min(values):.3f} to {max(values):.3f})")

    auc = {model: np.array(columns["AUC"]) for model, columns in results.items()}
    lead = (auc["physics"] - auc["mla"]).mean()
    error, coverage = (np.mean(results["physics"][name]) for name in ("mean absolute error", "coverage"))
    targets = [
        ("AUC above mla, 0.03 or more", lead, lead >= 0.03),
        ("Mean absolute error, 0.05 or less", error, error <= 0.05),
        ("Coverage of 90% intervals, 0.87 to 0.93", coverage, 0.87 <= coverage <= 0.93),
    ]
    if networks:
        best = max(networks, key=lambda name: auc[name].mean())
        closed = (auc["physics"] - auc[best]).mean() / (auc["oracle"] - auc[best]).mean()
        targets.append((f"Share of the gap from {best} to the oracle, 0.5 or more", closed, closed >= 0.5))
        print(f"physics has a higher AUC than {best} in {(auc['physics'] > auc[best]).sum()} worlds")
    for target, measured, met in targets:
        print(f"{target}: {measured:.3f}, {'met' if met else 'NOT MET'}")


def score_real(data: Path) -> None:
    cases = real_cases(data)
    prediction = Physics.from_priors().predict(cases)
    print("Real profiles, scored from the priors. None has a measured FFR.")
    values = np.array([prediction.ffr, prediction.ffr_low, prediction.ffr_high]).T
    for name, radius_mm, (ffr, low, high) in zip(REAL_PULLBACKS, cases.profiles, values, strict=True):
        print(
            f"  {name:36}MLA {np.pi * radius_mm.min() ** 2:.2f} mm2, FFR {ffr:.2f} ({low:.2f} to {high:.2f})"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--networks", nargs="*", default=[], help="networks to compare, such as cnn-regression"
    )
    parser.add_argument("--cache", type=Path, help="a folder that keeps the networks' predictions")
    parser.add_argument("--data", type=Path, help="a folder with the real pullbacks")
    arguments = parser.parse_args()
    if arguments.data:
        score_real(arguments.data)
    compare(arguments.networks, arguments.cache)


if __name__ == "__main__":
    main()
