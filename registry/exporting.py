"""A dataset's tables, in the form that `import` reads back."""

import polars as pl

from registry.cohorts import Cohort
from registry.datasets import get_dataset
from registry.profiles import load_profiles
from registry.queries import case_table
from registry.store import transaction
from registry.variables import Level, list_variables

_LESION_COLUMNS = ("vessel", "segment", "ffr", "mla_mm2", "mld_mm", "stenosis_percent")


def to_csv(table: pl.DataFrame, simulated: bool = False) -> str:
    """CSV that a spreadsheet opens safely: text that would run as a formula gets a leading apostrophe."""
    formula = r"^([=+\-@\t\r].*[^\d.].*|[=@].*|[+-][^\d.])$"
    guarded = table.with_columns(pl.col(pl.String).str.replace(f"(?s){formula}", "'${1}"))
    guarded.columns = pl.Series(table.columns).str.replace(f"(?s){formula}", "'${1}").to_list()
    return (guarded.with_columns(simulated=pl.lit("yes")) if simulated else guarded).write_csv()


def cases_csv(cohort: Cohort, level: Level, with_patients: bool = False) -> str:
    """Patients, lesions or eyes with their variables; `with_patients` adds the patient's to each."""
    with transaction():
        dataset = get_dataset(cohort.dataset)
        variables = [
            each
            for each in list_variables(dataset.name)
            if each.level == level or (with_patients and each.level == "patient")
        ]
        table = case_table(cohort, level, variables)
    if level != "lesion":
        return to_csv(table.drop("case_id"), dataset.simulated)
    absent = [pl.lit(None).alias(name) for name in _LESION_COLUMNS if name not in table.columns]
    return to_csv(table.with_columns(absent), dataset.simulated)


def profiles_csv(name: str) -> str:
    with transaction():
        dataset = get_dataset(name)
        lesion_ids = dict(case_table(Cohort(name), "lesion", []).select("case_id", "lesion_id").iter_rows())
        profiles = load_profiles(name)
    columns = ("frame", "position_mm", "radius_mm", "status")
    parts = [
        pl.select(patient_id=pl.lit(profile.patient_id), lesion_id=pl.lit(lesion_ids[profile.case_id])).join(
            pl.DataFrame({column: getattr(profile.lumen.frames, column) for column in columns})
            .with_columns(traced_radius_mm=pl.Series(profile.lumen.traced_mm))
            .fill_nan(None),
            how="cross",
            maintain_order="right",
        )
        for profile in profiles
    ]
    empty = pl.DataFrame(schema=["patient_id", "lesion_id", *columns, "traced_radius_mm"])
    return to_csv(pl.concat(parts) if parts else empty, dataset.simulated)
