import json

import numpy as np
import polars as pl
import pytest

COLUMNS = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"


def train(coronet, dataset, task, *options):
    return json.loads(coronet("train", "--dataset", dataset, "--task", task, "--json", *options).out)["run"]


def test_training_patients_are_recognised_but_never_by_a_bare_id(coronet, demo, write):
    coronet("cohort", "save", "older", "--dataset", "demo-cad", "--where", "age>=58")
    run = train(coronet, "demo-cad", "cad", "--model", "logistic", "--cohort", "older")
    patients = coronet("export", "patients", "--dataset", "demo-cad").table()
    older = (patients["age"] >= 58).to_list()
    copies = {
        "renamed": (patients.with_columns(patient_id="x" + pl.col("patient_id")), older),
        "narrower": (patients.drop("diabetes").with_columns(pl.col("sex").str.to_uppercase()), older),
        "respelt": (
            patients.with_columns(pl.col("sex").replace("female", "Fmale"), pl.col("age") + 1),
            older,
        ),
        "strangers": (
            patients.with_columns(pl.nth(column).shuffle(column) for column in range(1, patients.width)).drop(
                "cad_rads"
            ),
            [False] * len(older),
        ),
    }
    own = coronet("predict", run, "--dataset", "demo-cad").table()
    assert own["in_training"].cast(bool).to_list() == own["label"].is_null().to_list() == older
    assert json.loads(coronet("predict", run, "--dataset", "demo-cad", "--json").out)["cases"] == older.count(
        False
    )
    for name, (table, expected) in copies.items():
        coronet("import", write(f"{name}.csv", table.write_csv()), "--dataset", name)
        assert (
            coronet("predict", run, "--dataset", name).table()["in_training"].cast(bool).to_list() == expected
        )


def test_no_real_stranger_is_taken_for_a_training_patient(coronet, data):
    [sheet] = (data / "z-alizadeh-sani").glob("*.xlsx")
    options = ("--outcome", "Cath", "--positive", "CAD")
    coronet("import", sheet, "--dataset", "recoded", "--recode", "Sex:Fmale=female", *options)
    coronet("import", sheet, "--dataset", "copy", *options)
    coronet("cohort", "save", "older", "--dataset", "recoded", "--where", "age>=58")
    run = train(coronet, "recoded", "cad", "--model", "logistic", "--cohort", "older")
    own, copy = (coronet("predict", run, "--dataset", name).table() for name in ("recoded", "copy"))
    ages = coronet("export", "patients", "--dataset", "copy").table()["age"]
    assert own["in_training"].to_list() == copy["in_training"].to_list() == (ages >= 58).to_list()


def test_a_validation_is_reported(coronet, demo, tmp_path):
    coronet("cohort", "save", "older", "--dataset", "demo-cad", "--where", "age>=58")
    run = train(coronet, "demo-cad", "cad", "--model", "logistic", "--cohort", "older")
    asked = ("predict", run, "--dataset", "demo-cad", "--report", tmp_path / "report")
    found = json.loads(coronet(*asked, "--json").out)
    page = (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
    assert (
        f"in {found['cases']} patients, with 95% intervals: AUC {found['metrics']['auc']['value']:.3f}"
        in page
    )
    assert "nothing to validate on" in coronet(*asked, "--cohort", "older", status=2).err


def test_absent_variables_and_strange_values_are_named(coronet, demo, write):
    run = train(coronet, "demo-cad", "cad", "--model", "logistic", "--variables", "age,sex,diabetes")
    coronet("import", write("new.csv", "id,AGE,Sex\n1,60,m\n2,18,f\n3,62,Fmale\n"), "--dataset", "new")
    outcome = coronet("predict", run, "--dataset", "new")
    assert "diabetes was not recorded" in outcome.err
    assert outcome.table()["unlike_training"].to_list() == [None, "age", "sex"]
    assert "not recorded" not in coronet("predict", run, "--dataset", "new", "--shared").err
    coronet("import", write("bare.csv", "id,age\n1,60\n"), "--dataset", "bare")
    assert "lacks most" in coronet("predict", run, "--dataset", "bare", status=2).err


@pytest.mark.parametrize("model", ["physics", "mld"])
def test_a_saved_model_scores_the_same_in_another_registry(coronet, demo, tmp_path, monkeypatch, model):
    run = train(coronet, "demo", "ffr", "--model", model)
    here = coronet("predict", run, "--dataset", "demo").table()
    coronet("model", "save", run, file := tmp_path / "model.coronet")
    assert b"P001" not in file.read_bytes()
    monkeypatch.setenv("CORONET_HOME", str(tmp_path / "elsewhere"))
    coronet("demo")
    there = coronet("predict", coronet("model", "load", file).out.strip(), "--dataset", "demo").table()
    np.testing.assert_allclose(there["score"], here["score"])
    assert there["triage"].equals(here["triage"])
    assert there["in_training"].min() == 1
    file.write_bytes(file.read_bytes()[:-1] + bytes([file.read_bytes()[-1] ^ 1]))
    assert "damaged" in coronet("model", "load", file, status=2).err


def test_a_real_pullback_is_scored_from_priors(coronet, data, write):
    lesions = write(
        "lesions.csv", f"patient_id,lesion_id,file\n1,1,{data / 'ivus-report' / 'anonymized_report.txt'}\n"
    )
    coronet("import", lesions, "--dataset", "real")
    outcome = coronet("predict", "physics", "--dataset", "real")
    [row] = outcome.table().to_dicts()
    assert "Uncalibrated" in outcome.err
    assert 0.5 < row["ffr_low"] < row["ffr_predicted"] < row["ffr_high"] <= 1


def test_cleveland_is_validated_on_the_other_hospitals(coronet, data):
    options = ["--columns", COLUMNS, "--outcome", "num", "--positive", "1,2,3,4", "--missing", "chol=0"]
    cleveland, *others = sorted((data / "uci-heart").glob("*.data"))
    coronet("import", cleveland, "--dataset", "cleveland", *options)
    coronet("import", *others, "--dataset", "others", *options)
    run = train(coronet, "cleveland", "cad", "--model", "logistic")
    imputed, shared = (
        coronet("predict", run, "--dataset", "others", "--json", *more) for more in ([], ["--shared"])
    )
    assert "ca is missing" in imputed.err
    assert "thal is missing" in imputed.err
    before, after = json.loads(imputed.out), json.loads(shared.out)
    assert before["cases"] == after["cases"] == 617
    assert after["metrics"]["sensitivity"]["value"] > before["metrics"]["sensitivity"]["value"] + 0.05
    assert after["metrics"]["auc"]["value"] > 0.8


def test_strangers_with_a_few_coarse_variables_are_not_taken_for_training_patients(coronet, write):
    for seed, name in enumerate(("here", "there")):
        rows = np.random.default_rng(seed).integers(0, 2, (200, 4))
        text = "".join(
            f"{number},{a},{b},{('Low', 'High')[c]},{cad}\n" for number, (a, b, c, cad) in enumerate(rows)
        )
        coronet("import", write(f"{name}.csv", f"id,a,b,c,cad\n{text}"), "--dataset", name)
    coronet("import", write("copy.csv", f"id,a (mg),b,c,cad\n{text.lower()}"), "--dataset", "copy")
    run = train(coronet, "there", "cad", "--model", "logistic")
    own, copied, strange = (
        coronet("predict", run, "--dataset", name).table() for name in ("there", "copy", "here")
    )
    assert (copied["in_training"].min(), strange["in_training"].max()) == (1, 0)
    assert copied["score"].equals(own["score"])


def test_a_longer_stenosis_never_looks_milder_and_an_incomplete_profile_is_flagged(coronet, write):
    x, lengths = np.arange(251) / 5, (5, 10, 20, 30, 40, 46, 48)
    shapes = {
        "central": lambda mm: abs(x - 25) <= mm / 2,
        "ostial": lambda mm: x <= mm,
        "distal": lambda mm: x >= 50 - mm,
    }
    rows = [
        f"{name},{mm:02},{position},{1.2 if narrow else 3}\n"
        for name, inside in shapes.items()
        for mm in lengths
        for position, narrow in zip(x, inside(mm), strict=True)
    ]
    coronet(
        "import",
        write("profiles.csv", "patient_id,lesion_id,position_mm,diameter_mm\n" + "".join(rows)),
        "--dataset",
        "d",
    )
    scores = coronet("predict", "physics", "--dataset", "d").table()
    for name in ("central", "distal"):
        assert scores.filter(patient_id=name)["ffr_predicted"].diff().max() < 0
    assert scores.filter(pl.col("case_id").is_in(["ostial/40", "ostial/46"]))["ffr_predicted"].max() < 0.7
    assert scores.filter(patient_id="distal")["unlike_training"].null_count() == 0
    assert scores.filter(patient_id="central")["unlike_training"].count() == 0
