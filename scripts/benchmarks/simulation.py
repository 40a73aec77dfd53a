"""The figures of docs/simulation.md: `python -m scripts.benchmarks.simulation`."""

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from engine.cases import Cases
from engine.simulation.cad_study import simulate_cad_study
from engine.simulation.ffr_study import simulate_ffr_study
from engine.simulation.mismatched import simulate_mismatched_study
from engine.simulation.study import Study
from scripts.benchmarks.cohorts import cad_cases, lesion_cases
from scripts.benchmarks.timing import time_call


def lesion_statistics(study: Study) -> dict[str, float]:
    cases = lesion_cases(study)
    ffr, oracle = study.lesions.select("ffr", "oracle_ffr").to_numpy().T
    return {
        "mean FFR": ffr.mean(),
        "SD of FFR": ffr.std(ddof=1),
        "FFR <= 0.80": cases.labels.mean(),
        "FFR < 0.75": np.mean(ffr < 0.75),
        "FFR 0.75 to 0.85": np.mean((ffr >= 0.75) & (ffr <= 0.85)),
        "median minimal lumen area, mm2": float(np.median(cases.measurements["mla_mm2"])),
        "AUC of minimal lumen area": roc_auc_score(cases.labels, -cases.measurements["mla_mm2"]),
        "AUC of the oracle": roc_auc_score(cases.labels, -oracle),
        "mean absolute error of the oracle": np.abs(ffr - oracle).mean(),
    }


def cad_aucs(cases: Cases) -> list[float]:
    """Five-fold AUC of a ridge logistic regression on the clinical variables, then on all."""
    inputs = np.column_stack(
        [
            each.values if each.kind == "number" else np.isin(each.values, ["yes", "male"])
            for each in cases.variables
        ]
    )
    clinical = [each.group == "clinical" for each in cases.variables]
    model = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression(C=0.05))
    return [
        cross_val_score(model, columns, cases.labels, scoring="roc_auc").mean()
        for columns in (inputs[:, clinical], inputs)
    ]


def report(title: str, rows: list[dict[str, float]]) -> None:
    print(f"{title}: first, mean (lowest to highest)")
    for name in rows[0]:
        values = [row[name] for row in rows]
        print(f"  {name:36}{values[0]:.3f}  {np.mean(values):.3f} ({min(values):.3f} to {max(values):.3f})")


def main() -> None:
    report("Demo, 100 seeds", [lesion_statistics(simulate_ffr_study(seed=seed)) for seed in range(100)])
    worlds = (simulate_mismatched_study(2000, seed=world, world=world) for world in range(20))
    report("Mismatched, 20 worlds of 2,000 lesions", [lesion_statistics(study) for study in worlds])
    aucs = (cad_aucs(cad_cases(simulate_cad_study(seed=seed))) for seed in range(30))
    report(
        "CAD, 30 seeds", [{"AUC, clinical": clinical, "AUC, with imaging": both} for clinical, both in aucs]
    )
    study, seconds = time_call(simulate_ffr_study, 80_000)
    print(f"{len(study.lesions):,} lesions in {seconds:.1f} s of CPU time")


if __name__ == "__main__":
    main()
