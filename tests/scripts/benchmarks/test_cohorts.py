import numpy as np
import pytest

from engine.simulation.cad_study import simulate_cad_study
from engine.simulation.ffr_study import simulate_ffr_study
from engine.spec import RunSpec
from engine.workflows.importing import import_study
from engine.workflows.selecting import select
from registry.cohorts import Cohort
from registry.readers.options import ImportOptions
from scripts.benchmarks.cohorts import cad_cases, lesion_cases
from scripts.benchmarks.simulation import cad_aucs


def test_each_lesion_keeps_its_own_patient_profile_and_label():
    study = simulate_ffr_study(40)
    cases = lesion_cases(study)
    variables = {variable.name: variable for variable in cases.variables}
    ages = dict(study.patients.select("patient_id", "age").rows())
    for row, lesion in enumerate(study.lesions.rows(named=True)):
        assert cases.case_ids[row] == f"{lesion['patient_id']}/{lesion['lesion_id']}"
        assert cases.classes[cases.labels[row]] == ("FFR > 0.80" if lesion["ffr"] > 0.8 else "FFR ≤ 0.80")
        assert variables["age"].values[row] == ages[lesion["patient_id"]]
        assert variables["vessel"].values[row] == lesion["vessel"]
        assert np.pi * cases.profiles[row] ** 2 == pytest.approx(study.areas_mm2[row])
        assert cases.measurements["mla_mm2"][row] == pytest.approx(study.areas_mm2[row].min(), rel=0.15)
    assert variables["diastolic_pattern"].missing.sum() == 2
    assert not {"ffr", "oracle_ffr", "pa", "pd", "drift"} & set(variables)


@pytest.mark.parametrize(
    ("task", "simulate", "to_cases"),
    [("ffr", simulate_ffr_study, lesion_cases), ("cad", simulate_cad_study, cad_cases)],
)
def test_benchmarks_give_models_what_an_import_would(task, simulate, to_cases, tmp_path):
    study = simulate()
    study.write(tmp_path / "study")
    import_study([tmp_path / "study"], "study", ImportOptions())
    imported, direct = select(Cohort("study"), RunSpec.choose(task)).cases, to_cases(study)
    assert (direct.case_ids.tolist(), direct.classes) == (imported.case_ids.tolist(), imported.classes)
    np.testing.assert_array_equal(direct.labels, imported.labels)
    np.testing.assert_equal(
        *({each.name: each.values for each in own.variables} for own in (direct, imported))
    )
    assert set(direct.measurements) == set(imported.measurements) - {"unfiltered_mla_mm2"}


def test_imaging_adds_to_the_clinical_variables_and_the_grade_is_no_input():
    cohorts = [cad_cases(simulate_cad_study(seed=seed)) for seed in range(6)]
    assert np.mean([cad_aucs(cases) for cases in cohorts], axis=0) == pytest.approx([0.72, 0.85], abs=0.04)
    assert "cad_rads" not in {variable.name for variable in cohorts[0].variables}
