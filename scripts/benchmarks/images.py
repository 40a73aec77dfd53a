"""The image models on the simulated demo studies: held-out AUC, CPU time, and where attributions fall.

python -m scripts.benchmarks.images perfusion/rgb-cnn dme/cadnet-select --attributions 12
python -m scripts.benchmarks.images perfusion/rgb-cnn dme/cadnet-select --shuffled
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from engine.cases import Cases
from engine.evaluation.metrics import pooled_auc
from engine.models.base import Context
from engine.models.catalogue import CATALOGUE
from engine.models.images import OVERLAP_MEASURES
from engine.models.images.model import ImageNetwork
from engine.simulation.dme_study import simulate_dme_study
from engine.simulation.perfusion_study import simulate_perfusion_study
from engine.tasks import TASKS
from engine.training.cross_validation import FINAL, fit_fold, gather
from engine.training.folds import outer_folds
from engine.training.trainer import initialised
from scripts.benchmarks.image_cohorts import dme_cases, perfusion_cases

ENTRIES = {f"{task}/{name}": entry for (task, name), entry in CATALOGUE.items() if TASKS[task].modality}


def shuffled(cases: Cases, seed: int) -> Cases:
    """Each case takes another's label, and the labels of that one's scans."""
    assert cases.images
    order = np.random.default_rng(seed).permutation(len(cases))
    return cases.replace(
        labels=cases.labels[order], images=cases.images.replace(labels=cases.images.labels[order])
    )


def share_on_defect(maps: tuple[np.ndarray, ...], defects: np.ndarray) -> float:
    """Of the positive attributions, stretched over the pictures."""
    positive = np.array(
        [Image.fromarray(each).resize(defects.shape[:0:-1], Image.Resampling.BILINEAR) for each in maps]
    ).clip(0)
    return float(positive[defects].sum() / max(positive.sum(), 1e-12))


def randomised(model: ImageNetwork) -> ImageNetwork:
    """With untrained weights, for the check of Adebayo et al. (2018)."""
    network = initialised(model.builder("cpu"), range(model.settings.members))
    return model.replace(weights={name: each.numpy() for name, each in network.state_dict().items()})


def attributions(model: ImageNetwork, cases: Cases, defects: np.ndarray) -> None:
    """For each case's true class."""
    print(f"  {len(cases)} held-out abnormal cases; the defect covers {defects.mean():.1%} of their pictures")
    for method in model.methods:
        start = time.process_time()
        trained, untrained = (
            [
                each.explain(cases.take([row]).unlabelled(), method, target=label)[0].maps
                for row, label in enumerate(cases.labels)
            ]
            for each in (model, randomised(model))
        )
        seconds = (time.process_time() - start) / len(cases) / 2
        shares = [np.mean(list(map(share_on_defect, maps, defects))) for maps in (trained, untrained)]
        alike = np.mean(
            [
                np.corrcoef(np.ravel(one), np.ravel(other))[0, 1]
                for one, other in zip(trained, untrained, strict=True)
            ]
        )
        print(
            f"  {method}: {shares[0]:.0%} on the defect, {seconds:.2f} s a case; "
            f"with random weights {shares[1]:.0%}, correlation {alike:.2f}"
        )


def measure(name: str, folder: Path, options: argparse.Namespace) -> None:
    entry, retinal = ENTRIES[name], name.startswith("dme")
    study = (simulate_dme_study if retinal else simulate_perfusion_study)(seed=options.seed)
    cases = dme_cases(study, folder) if retinal else perfusion_cases(study, folder)
    cases = shuffled(cases, options.seed) if options.shuffled else cases
    settings = entry.settings("quick", dict(change.split("=", 1) for change in options.set))
    folds, start = outer_folds(cases, settings.folds, options.seed), time.process_time()
    numbers = np.unique(folds).tolist() + [FINAL] * (not options.shuffled)
    fits = [fit_fold(entry.family, settings, cases, folds, Context(options.seed), fold) for fold in numbers]
    seconds = time.process_time() - start
    held_out = gather(cases, folds, [fit.prediction for fit in fits if fit.prediction])
    auc, accuracy = pooled_auc(held_out), np.mean(held_out.predicted == held_out.labels)
    print(
        f"{name}: AUC {auc:.3f}, accuracy {accuracy:.0%}, {seconds:.0f} s of CPU for {len(fits)} fits",
        flush=True,
    )
    if held_out.scan_overlap is not None:
        means = np.nanmean(held_out.scan_overlap, axis=(0, 1))
        print("  U-Net: " + ", ".join(map("{} {:.3f}".format, OVERLAP_MEASURES, means)))
    if options.attributions and isinstance(model := fits[0].model, ImageNetwork):
        rows = np.flatnonzero((folds == fits[0].fold) & (cases.labels > 0))[: options.attributions]
        attributions(
            model, cases.take(rows), study.defects.reshape(len(cases), -1, *study.defects.shape[1:])[rows]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", choices=list(ENTRIES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shuffled", action="store_true")
    parser.add_argument("--attributions", type=int, default=0, metavar="CASES")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.models:
            measure(name, Path(folder), options)


if __name__ == "__main__":
    main()
