"""The columns that say whose a row is."""

import polars as pl

from registry.readers import fields
from registry.readers.table import Table


def find_field(table: Table, name: str) -> str | None:
    return table.find(name, *fields.ALIASES.get(name, ()))


def with_case_ids(ids: pl.DataFrame) -> pl.DataFrame:
    """A lesion's case id is `patient/lesion`. A slash in the lesion's id is escaped, so that no two collide."""
    escaped = pl.col("lesion_id").str.replace_many(["%", "/"], ["%25", "%2F"])
    return ids.with_columns(case_id=pl.col("patient_id") + "/" + escaped)


def patient_header(table: Table) -> str:
    return find_field(table, "patient_id") or table.require("patient_id")


def read_ids(table: Table, header: str, required: bool = True) -> pl.Series:
    ids = table.cells[header]
    table.refuse(header, ids.is_null() & required, "should hold an id")
    table.refuse(
        header, ids.str.contains(r"^\d[.,]\d+E\+\d+$"), "is an id whose digits a spreadsheet has rounded away"
    )
    summing = ids.str.contains(r"(?i)^((grand )?total|sum|mean|average|median|sd):?$")
    table.refuse(header, summing, "is a summary and not a patient: delete that row")
    return ids.str.head(-2) if ids.str.contains(r"^\d+[.,]0$").all() else ids


def read_lesion_ids(table: Table, required: bool = True) -> pl.DataFrame:
    """`patient_id`, `lesion_id` and `case_id`. With no column for it, a required lesion is each patient's only one."""
    patients = read_ids(table, patient_header(table)).to_frame("patient_id")
    header = find_field(table, "lesion_id")
    lesions = read_ids(table, header, required) if header else pl.lit("1" if required else None, pl.String)
    return with_case_ids(patients.with_columns(lesion_id=lesions))


def differs_within(values: pl.Series, groups: pl.Series) -> pl.Series:
    """Where a value is not the first that its group gave."""
    if groups.is_unique().all():
        return pl.repeat(False, len(groups), eager=True)
    value = pl.col("value")
    frame = pl.DataFrame({"value": values, "group": groups})
    return frame.select((value != value.drop_nulls().first().over("group")).fill_null(False)).to_series()
