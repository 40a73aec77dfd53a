import polars as pl
import pytest

from registry.cohorts import Cohort, Condition
from registry.queries import case_table, count_cases, tally
from registry.variables import find_variable, list_variables


def cohort(*conditions):
    return Cohort("demo", tuple(map(Condition.parse, conditions)))


def test_conditions_select_what_polars_does(demo):
    table = case_table(cohort(), "lesion", list_variables("demo"))
    hemoglobin = pl.col(
        next(column.name for column in table if column.null_count() and column.dtype.is_float())
    )
    name = hemoglobin.meta.output_name()
    expected = {
        ("age>=60", "ffr<=0.80"): (pl.col("age") >= 60) & (pl.col("ffr") <= 0.8),
        ("Vessel=lad,Cx",): pl.col("vessel").is_in(["LAD", "LCX"]),
        ("sex!=M", "MLA mm2<2,5"): (pl.col("sex") == "female") & (pl.col("mla_mm2") < 2.5),
        ("diabetes=1",): pl.col("diabetes") == "yes",
        (f"{name}=?",): hemoglobin.is_null(),
        (f"{name}!=?",): hemoglobin.is_not_null(),
        ("patient_id=P001,P002",): pl.col("patient_id").is_in(["P001", "P002"]),
    }
    for conditions, test in expected.items():
        chosen = table.filter(test)
        assert 0 < len(chosen) < len(table)
        assert case_table(cohort(*conditions), "lesion", [])["case_id"].equals(chosen["case_id"])
        assert count_cases(cohort(*conditions), "patient")[0] == chosen["patient_id"].n_unique()


def test_a_bin_holds_its_upper_edge(demo):
    ffr = find_variable(list_variables("demo"), "ffr")
    bins = tally(cohort(), "lesion", {ffr: 0.05})
    assert bins["cases"].sum() == 102
    assert bins.filter(pl.col("0") <= 0.8)["cases"].sum() == count_cases(cohort("ffr<=0.8"), "lesion")[0]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("agee>60", "Did you mean 'age'"),
        ("age>old", "holds numbers"),
        ("vessel>3", "needs a numeric variable"),
        ("vessel=LAD' OR 1=1 --", "has no value"),
        ("sixty", "is not a condition"),
    ],
)
def test_a_bad_condition_is_not_saved(coronet, demo, condition, message):
    assert message in coronet("cohort", "save", "c", "--dataset", "demo", "--where", condition, status=2).err
    assert "no saved cohorts" in coronet("cohorts").err
