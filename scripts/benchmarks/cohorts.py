"""Simulated studies as the `Cases` that importing them would give, without a registry, for benchmarks and tests."""

import numpy as np
import polars as pl

from engine.cases import Cases, Variable
from engine.simulation.ffr_study import simulate_ffr_study
from engine.simulation.study import Study
from engine.tasks import TASKS
from registry.lumen.measurements import measure


def lesion_cohort(patients: int = 80, seed: int = 0) -> Cases:
    return lesion_cases(simulate_ffr_study(patients, seed))


def lesion_cases(study: Study) -> Cases:
    """One case a lesion, in the order of `study.lesions`."""
    table = study.lesions.join(study.patients, on="patient_id", maintain_order="left")
    profiles = tuple(np.sqrt(areas / np.pi) for areas in study.areas_mm2)
    measured = [measure(profile) for profile in profiles]
    measurements = {name: np.array([each[name] for each in measured]) for name in measured[0]}
    measurements["reader_mld_mm"] = table["reader_mld_mm"].to_numpy(writable=True)
    variables = (*_variables(study, table), to_variable(table["vessel"]), to_variable(table["segment"]))
    ffr = table["ffr"].to_numpy(writable=True)
    return Cases(
        case_ids=to_text(table["patient_id"] + "/" + table["lesion_id"]),
        patient_ids=to_text(table["patient_id"]),
        labels=TASKS["ffr"].classify(ffr).astype(int),
        classes=TASKS["ffr"].classes,
        ffr=ffr,
        variables=tuple(each for each in variables if each.name not in measurements),
        profiles=profiles,
        measurements=measurements,
    )


def cad_cases(study: Study) -> Cases:
    """One case a patient; CAD-RADS 3 to 5 is obstructive."""
    ids = to_text(study.patients["patient_id"])
    return Cases(
        case_ids=ids,
        patient_ids=ids,
        labels=(study.patients["cad_rads"].to_numpy() >= 3).astype(int),
        classes=TASKS["cad"].classes,
        variables=_variables(study, study.patients),
    )


def to_variable(column: pl.Series, unit: str = "", group: str = "") -> Variable:
    if column.dtype.is_numeric():
        values = column.to_numpy().astype(float)
        return Variable(name=column.name, kind="number", values=values, unit=unit, group=group)
    return Variable(name=column.name, kind="category", values=to_text(column), unit=unit, group=group)


def to_text(column: pl.Series) -> np.ndarray:
    return np.array(column.fill_null("").to_list(), dtype=str)


def _variables(study: Study, table: pl.DataFrame) -> tuple[Variable, ...]:
    return tuple(to_variable(table[name], unit or "", group) for name, unit, group in study.variables.rows())
