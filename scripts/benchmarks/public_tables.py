"""Real, public tables as `Cases`. docs/cad-models.md credits them and says where their files go."""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer

from engine.cases import Cases
from scripts.benchmarks.cohorts import to_variable

HOSPITALS = ("cleveland", "hungarian", "switzerland", "va")
UCI_COLUMNS = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal num".split()  # noqa: SIM905


def uci_heart(data: Path, hospitals: tuple[str, ...] = HOSPITALS) -> Cases:
    files = [data / "uci-heart" / f"processed.{hospital}.data" for hospital in hospitals]
    rows = np.vstack([np.genfromtxt(file, delimiter=",") for file in files])
    table = pl.DataFrame(rows, UCI_COLUMNS, orient="row").with_columns(pl.col("chol").replace(0, None))
    return _cases(table.drop("num"), table["num"] > 0)


def z_alizadeh_sani(data: Path, ignore: tuple[str, ...] = ("LAD", "LCX", "RCA")) -> Cases:
    table = pl.read_excel(data / "z-alizadeh-sani" / "z-alizadeh-sani.xlsx")
    return _cases(table.drop("Cath", *ignore), table["Cath"] == "CAD")


def breast_cancer() -> Cases:
    bundled = load_breast_cancer()
    table = pl.DataFrame(bundled.data, bundled.feature_names.tolist(), orient="row")
    return _cases(table, pl.Series(bundled.target == 0))


def _cases(table: pl.DataFrame, positive: pl.Series) -> Cases:
    ids, labels = np.arange(len(table)).astype(str), positive.to_numpy().astype(int)
    variables = tuple(map(to_variable, table))
    return Cases(case_ids=ids, patient_ids=ids, labels=labels, classes=("no", "yes"), variables=variables)
