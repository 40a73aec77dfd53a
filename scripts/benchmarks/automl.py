"""The CAD models beside AutoGluon, on the same folds and one core. See docs/cad-models.md.

python -m scripts.benchmarks.automl DATA_FOLDER CACHE_FOLDER
"""

import argparse
import importlib
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from engine.cases import Cases
from engine.evaluation.calibration import calibration
from engine.models.base import Context, Model, Prediction, Settings
from engine.models.blend import Blend, BlendSettings
from engine.models.easy_boost import EasyBoost, EasyBoostSettings
from engine.models.logistic import Logistic, LogisticSettings
from engine.training.cross_validation import gather
from engine.training.folds import fold_seed, outer_folds
from engine.values import Value
from scripts.benchmarks.public_tables import HOSPITALS, breast_cancer, uci_heart, z_alizadeh_sani

FOLDS = 5

Scorer = Callable[[Cases, Cases, int], np.ndarray]
"""From training cases, held-out cases and a seed to the held-out scores."""


class Result(Value):
    scores: np.ndarray
    cpu_s: float


def ours(model: type[Model], settings: Settings, training: Cases, held_out: Cases, seed: int) -> np.ndarray:
    return model.fit(training, settings, Context(seed=seed)).predict(held_out).scores[:, 1]


def autogluon(training: Cases, held_out: Cases, seed: int) -> np.ndarray:
    """Bags are fitted in this process, so that its CPU time is all of AutoGluon's. It keeps its own seeds."""
    import pandas as pd
    from autogluon.tabular import TabularPredictor

    def frame(cases: Cases) -> pd.DataFrame:
        return pd.DataFrame({variable.name: variable.values for variable in cases.variables})

    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor("label", eval_metric="roc_auc", path=folder, verbosity=0).fit(
            frame(training).assign(label=training.labels),
            presets="medium_quality",
            num_bag_folds=5,
            num_cpus=1,
            num_gpus=0,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
            raise_on_model_failure=True,
        )
        return predictor.predict_proba(frame(held_out))[1].to_numpy()


def cross_validate(scorer: Scorer, cases: Cases, seed: int) -> Result:
    folds, scores = outer_folds(cases, FOLDS, seed), np.empty(len(cases))
    started = time.process_time()
    with threadpool_limits(1):
        for fold in range(1, FOLDS + 1):
            out = folds == fold
            scores[out] = scorer(cases.take(~out), cases.take(out).unlabelled(), fold_seed(seed, fold))
    return Result(scores=scores, cpu_s=time.process_time() - started)


def cached_autogluon(cases: Cases, seed: int, cache: Path) -> Result:
    path = cache / f"{cases.fingerprint()[:16]}-{seed}.safetensors"
    if not path.exists():
        for library in ("autogluon.tabular", "catboost", "fastai.tabular.all", "lightgbm", "xgboost"):
            importlib.import_module(library)  # before the clock starts, as ours are
        cache.mkdir(parents=True, exist_ok=True)
        cross_validate(autogluon, cases, seed).save(path)
    return Result.load(path)


def slope(cases: Cases, scores: np.ndarray, seed: int) -> str:
    prediction = Prediction(scores=np.stack([1 - scores, scores], axis=1), predicted=1 * (scores >= 0.5))
    held_out = gather(cases, None, [prediction]).replace(folds=outer_folds(cases, FOLDS, seed))
    found = calibration(held_out)
    if not found or not found.slope:
        return "not estimable"
    return f"{found.slope.value:.2f} ({found.slope.low:.2f} to {found.slope.high:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds the folders uci-heart and z-alizadeh-sani")
    parser.add_argument("cache", type=Path, help="where AutoGluon's results are kept between runs")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    data, seed = arguments.data, arguments.seed
    tables = {
        "Cleveland": uci_heart(data, HOSPITALS[:1]),
        "UCI heart, four hospitals": uci_heart(data),
        "Z-Alizadeh Sani": z_alizadeh_sani(data),
        "Wisconsin breast cancer": breast_cancer(),
    }
    scorers = {
        "blend": partial(ours, Blend, BlendSettings()),
        "easy-boost": partial(ours, EasyBoost, EasyBoostSettings()),
        "logistic": partial(ours, Logistic, LogisticSettings()),
    }
    for scorer in scorers.values():
        scorer(tables["Cleveland"], tables["Cleveland"], seed)  # imports, before the clock starts
    print("| table | model | AUC | calibration slope | CPU s |\n|---|---|---|---|---|")
    for table, cases in tables.items():
        results = {"AutoGluon": cached_autogluon(cases, seed, arguments.cache)}
        results |= {name: cross_validate(scorer, cases, seed) for name, scorer in scorers.items()}
        for name, result in results.items():
            auc = roc_auc_score(cases.labels, result.scores)
            print(
                f"| {table} | {name} | {auc:.3f} | {slope(cases, result.scores, seed)} | {result.cpu_s:.1f} |"
            )


if __name__ == "__main__":
    main()
