import numpy as np
import pytest

from registry.cohorts import Cohort
from registry.queries import case_table
from registry.variables import list_variables

UCI_COLUMNS = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"


def stored(level="patient"):
    return case_table(Cohort("d"), level, [each for each in list_variables("d") if each.level == level])


def about(field):
    return {each.name: getattr(each, field) for each in list_variables("d")}


def test_spellings_become_one_and_unknown_ones_are_kept(coronet, write):
    text = "Patient ID,Gender,DM,grade\n007,M,Y,Mild\n7,male,yes,mild\n8,Female,1,severe\n9,Fmale,no,None\n"
    outcome = coronet("import", write("p.csv", text), "--dataset", "d")
    assert stored().select("patient_id", "sex", "DM", "grade").rows() == [
        ("007", "male", "yes", "Mild"),
        ("7", "male", "yes", "Mild"),
        ("8", "female", "yes", "severe"),
        ("9", "Fmale", "no", "None"),
    ]
    assert "Fmale" in outcome.err
    again = coronet("import", write("p.csv", text), "--dataset", "d", "--recode", "Gender:Fmale=F")
    assert "1 changed, 3 unchanged" in again.out
    assert stored()["sex"][3] == "female"


def test_ffr_comes_from_pressures_with_the_drift_correction(coronet, write):
    text = "patient_id,lesion_id,pa,pd,drift,ffr\n1,a,100,81,-2,\n1,b,100,81,-1,\n2,a,90,70,,\n3,a,,,,81%\n4,a,,,,80\n"
    coronet("import", write("l.csv", text), "--dataset", "d")
    assert stored("lesion")["ffr"].to_list() == [0.79, 0.81, 0.78, 0.81, 0.80]
    assert stored("lesion")["measured_ffr"].to_list()[:3] == [0.81, 0.81, 0.78]


def test_cad_comes_from_its_grade(coronet, write):
    coronet("import", write("p.csv", "id,CAD-RADS\n1,2\n2,3\n3,4A\n4,N\n5,0\n6,4B/V\n"), "--dataset", "d")
    assert stored()["cad"].to_list() == ["no", "yes", "yes", None, "no", "yes"]


def test_labels_and_what_followed_them_are_not_inputs(coronet, write):
    text = "patient_id,lesion_id,FFR,Pa,Pd,iFR,Pd/Pa,PCI,Visit ID,calcium\n1,1,0.7,100,70,0.8,0.9,yes,55,3\n"
    coronet("import", write("l.csv", text), "--dataset", "d")
    assert [name for name, role in about("role").items() if role == "input"] == ["calcium"]


def test_a_bound_is_a_number_and_other_strays_are_refused(coronet, write):
    outcome = coronet("import", write("p.csv", "id,crp\n1,<0.01\n2,3\n3,4.5\n"), "--dataset", "d")
    assert stored()["crp"].to_list() == [0.01, 3, 4.5]
    assert "'<0.01'" in outcome.err
    refused = coronet("import", write("p.csv", "id,crp\n1,1o\n2,3\n3,4.5\n"), "--dataset", "d", status=2)
    assert "row 2, column 'crp': '1o'" in refused.err


def test_units_in_cells_are_reported_and_a_full_stop_changes_no_outcome(coronet, write):
    table = write("p.csv", "id,weight,cath\n1,70 kg,CAD\n2,81.5kg,CAD.\n3,,Normal\n")
    outcome = coronet("import", table, "--dataset", "d", "--outcome", "cath", "--positive", "CAD")
    assert "hold the unit 'kg'" in outcome.err
    assert stored()["cad"].to_list() == ["yes", "yes", "no"]


def test_a_table_without_ids_replaces_its_own_rows(coronet, write):
    coronet(
        "import",
        write("a.csv", "age,x\n50,1\n60,2\n70,3\n"),
        write("b.csv", "age,x\n40,4\n"),
        "--dataset",
        "d",
    )
    outcome = coronet("import", write("a.csv", "age,x\n50,1\n61,2\n"), "--dataset", "d")
    assert "1 changed, 1 removed, 1 unchanged" in outcome.out
    assert stored().select("source", "age").rows() == [("a.csv", 50), ("a.csv", 61), ("b.csv", 40)]


def test_a_later_table_adds_columns_and_keeps_the_users_corrections(coronet, write):
    coronet("import", write("p.csv", "id,age,stage\n1,50,2\n2,60,3\n"), "--dataset", "d")
    coronet("variables", "stage", "--dataset", "d", "--type", "category", "--role", "filter")
    coronet("import", write("labs.csv", "id,ldl,Stage\n2,3.1,4\n"), "--dataset", "d")
    assert stored().select("age", "stage", "ldl").rows() == [(50, "2", None), (60, "4", 3.1)]
    assert about("role")["stage"] == "filter"


def test_case_ids_cannot_collide(coronet, write):
    coronet("import", write("l.csv", "patient_id,lesion_id,ffr\na/b,c,0.7\na,b/c,0.9\n"), "--dataset", "d")
    assert stored("lesion")["case_id"].n_unique() == 2


def test_a_dry_run_stores_nothing(coronet, write):
    assert (
        "2 added"
        in coronet("import", write("p.csv", "id,age\n1,50\n2,60\n"), "--dataset", "d", "--dry-run").out
    )
    assert "empty" in coronet("datasets").err


@pytest.mark.parametrize(
    ("lesions", "options", "message"),
    [
        ("patient_id,lesion_id,ffr\n1,1,8.1\n", [], "lesions.csv, row 2, column 'ffr': '8.1' is not an FFR"),
        ("patient_id,lesion_id,ffr\n1,1,0.8\n", ["--ignore", "LAD"], "no column 'LAD'"),
        ("patient_id,lesion_id,ffr\n1,1,0.8\n", ["--outcome", "Cath"], "no column 'Cath'"),
        ("patient_id,lesion_id,ffr\n1,1,0.8\n", ["--outcome", "age", "--positive", "CAD"], "is never CAD"),
        (
            "patient_id,lesion_id,ffr\n1,1,0.8\n1,1,0.7\n",
            [],
            "row 3, column 'patient_id': '1' is listed twice",
        ),
        ("patient_id,lesion_id,ffr\n,1,0.8\n", [], "should hold an id"),
        ("lesion_id,ffr\n1,0.8\n", [], "no patient_id"),
        ("patient_id,lesion_id,mld_mm\n1,1,1.2 mm\n", [], "'1.2 mm' is not a number"),
        ("patient_id,lesion_id,pa,pd\n1,1,60,95\n", [], "impossible FFR"),
        ("patient_id,lesion_id,sex\n1,1,m\n1,2,f\n", [], "differs from an earlier row"),
        ("patient_id,lesion_id,ffr\n1,1,0.8\n", ["--map", "ffr"], "--map takes"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(coronet, write, lesions, options, message):
    coronet("import", write("first.csv", "id,age\n1,50\n"), "--dataset", "d")
    before = stored()
    write("study/patients.csv", "patient_id,age\n1,99\n2,60\n")
    outcome = coronet(
        "import", write("study/lesions.csv", lesions).parent, "--dataset", "d", *options, status=2
    )
    assert message in outcome.err
    assert outcome.err.count("\n") == 1
    assert stored().equals(before)
    assert stored("lesion").is_empty()


def test_exports_read_back_as_the_same_study(coronet, demo, write):
    tables = {
        name: coronet("export", name, "--dataset", "demo") for name in ("patients", "lesions", "profiles")
    }
    paths = [write(f"study/{name}.csv", outcome.out) for name, outcome in tables.items()]
    coronet("import", paths[0].parent, "--dataset", "d")
    for name, outcome in tables.items():
        first, second = outcome.table(), coronet("export", name, "--dataset", "d").table()
        assert set(first["simulated"]) == {"yes"}
        for column in first:
            if column.dtype.is_float():
                np.testing.assert_allclose(second[column.name], column, atol=1e-6, err_msg=column.name)
            else:
                assert second[column.name].equals(column), column.name


def test_an_export_holds_no_formula(coronet, write):
    coronet(
        "import", write("p.csv", "id,=x,change\n1,=1+1,-2.5\n2,@a,-1\n3,-,2\n4,-2+3,1\n"), "--dataset", "d"
    )
    exported = coronet("export", "patients", "--dataset", "d").table()
    assert exported["'=x"].to_list() == ["'=1+1", "'@a", "-", "'-2+3"]
    assert exported["change"].to_list() == [-2.5, -1, 2, 1]
    assert "4 unchanged" in coronet("import", write("again.csv", exported.write_csv()), "--dataset", "d").out


def test_four_hospitals_make_one_dataset(coronet, data):
    options = ["--columns", UCI_COLUMNS, "--outcome", "num", "--positive", "1,2,3,4", "--missing", "chol=0"]
    coronet("import", *(data / "uci-heart").glob("*.data"), "--dataset", "d", *options)
    table = stored()
    assert (len(table), (table["cad"] == "yes").sum()) == (920, 139 + 106 + 115 + 149)
    assert table["chol"].min() > 0
    assert table["source"].n_unique() == 4
    assert about("role")["num"] == "label"


def test_columns_that_give_the_outcome_away_are_withheld(coronet, data):
    path = data / "z-alizadeh-sani" / "z-alizadeh-sani.xlsx"
    outcome = coronet("import", path, "--dataset", "d", "--outcome", "Cath", "--positive", "CAD")
    assert {name for name, role in about("role").items() if role == "filter"} == {
        "source",
        "LAD",
        "LCX",
        "RCA",
    }
    assert "LAD, LCX, RCA" in outcome.err


@pytest.mark.parametrize(
    "dates",
    [
        "2021-03-14,2020-07-08",
        "14/03/2021,8/7/2020",
        "3/14/2021,7/8/2020",
        "14 Mar 2021,8 July 2020",
        "44269,44020",
    ],
)
def test_dates_have_one_spelling_and_are_not_inputs(coronet, write, dates):
    coronet(
        "import", write("p.csv", "id,Visit date\n1,{}\n2,{}\n".format(*dates.split(","))), "--dataset", "d"
    )
    assert stored()["Visit date"].to_list() == ["2021-03-14", "2020-07-08"]
    assert about("role")["Visit date"] == "filter"


def test_a_date_that_reads_two_ways_is_not_guessed(coronet, write):
    outcome = coronet("import", write("p.csv", "id,seen\n1,01/02/2024\n"), "--dataset", "d")
    assert "row 2, column 'seen': '01/02/2024' may have the day or the month first" in outcome.err
    assert stored()["seen"].to_list() == ["01/02/2024"]


def test_identifying_columns_are_left_out_unless_kept(coronet, write, home):
    path = write("p.csv", "id,Last name,DOB,MRN,age\n1,Zzyzx,1950-01-02,998877,70\n")
    assert "Last name, DOB, MRN" in coronet("import", path, "--dataset", "d").err
    assert set(about("role")) == {"source", "age"}
    assert not any(b"Zzyzx" in file.read_bytes() for file in home.rglob("*") if file.is_file())
    coronet("import", path, "--dataset", "d", "--keep", "MRN")
    assert about("role")["MRN"] == "filter"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\n1,2\nTotal,2\n", "row 3, column 'id': 'Total' is a summary"),
        ("id,x\n1.23457E+11,2\n", "rounded away"),
        ("MRN,x\n55,2\n55,3\n", "row 3, column 'MRN': '55' repeats an earlier patient"),
    ],
)
def test_rows_that_are_not_distinct_patients_are_refused(coronet, write, text, message):
    assert message in coronet("import", write("p.csv", text), "--dataset", "d", status=2).err


def test_ids_saved_as_decimals_and_remarks_beneath_the_table(coronet, write):
    coronet("import", write("p.csv", "id,x,y\n7.0,2,1\n8.0,3,1\n\nSource: our own lab\n"), "--dataset", "d")
    assert stored()["patient_id"].to_list() == ["7", "8"]


def test_a_dry_run_counts_unmatched_duplicate_and_implausible_rows(coronet, write):
    rows = "".join(f"{row},{3 + row / 10}\n" for row in range(20))
    write("study/patients.csv", f"patient_id,ldl\n{rows}3,3.3\n20,999\n")
    folder = write("study/lesions.csv", "patient_id,ffr\n1,0.8\n77,0.7\n").parent
    outcome = coronet("import", folder, "--dataset", "d", "--dry-run")
    assert "patients 22 added" in outcome.out
    assert "rows 1 duplicate, 1 implausible, 1 unmatched" in outcome.out
    assert "row 23, column 'ldl': '999'" in outcome.err


def test_ids_that_lost_their_zeros_in_one_table_are_not_new_patients(coronet, write):
    write("study/patients.csv", "patient_id,age\n007,50\n")
    folder = write("study/lesions.csv", "patient_id,ffr\n7,0.8\n").parent
    assert "dropped the zeros" in coronet("import", folder, "--dataset", "d", status=2).err


def test_a_corrected_outcome_changes_the_label_without_repeating_the_options(coronet, write):
    options = ("--outcome", "Cath", "--positive", "CAD")
    coronet("import", write("p.csv", "id,Cath,CAD\n1,CAD,no\n2,Normal,yes\n"), "--dataset", "d", *options)
    coronet("import", write("p.csv", "id,Cath\n1,Normal\n2,CAD\n3,not done\n4,cad\n"), "--dataset", "d")
    assert stored()["cad"].to_list() == ["no", "yes", None, "yes"]
    assert stored()["cad as recorded"].to_list()[:2] == ["no", "yes"]
    coronet("import", write("q.csv", "id,CT\n1,Y\n"), "--dataset", "d", "--outcome", "CT")
    assert stored()["cad"].to_list() == ["yes", None, None, None]
    assert about("role")["Cath"] == "filter"


def test_a_stated_label_outlives_a_derived_one_which_follows_its_sources(coronet, write):
    coronet("import", write("l.csv", "id,ffr,pa,pd,cad,chol\n1,0.70,,,1,5\n2,,100,79,,6\n"), "--dataset", "d")
    coronet("import", write("m.csv", "id,lesion_id,pa,pd\n1,1,100,85\n"), "--dataset", "d")
    coronet("import", write("n.csv", "id,lesion_id,drift,cad_rads\n1,1,0,2\n2,1,3,4\n"), "--dataset", "d")
    assert stored("lesion")["ffr"].to_list() == [0.70, 0.82]
    assert stored().select("cad", "chol").rows() == [("yes", 5), ("yes", 6)]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("id,age,sex\n1,71,m\n2,35,f\n", "another sex or age"),
        ("Exam ID,ffr\na,0.8\na,0.7\nb,0.9\n", '--map "Exam ID=patient_id"'),
        ("ID,MRN,ffr\n7,55,0.8\n8,55,0.7\n", "repeats an earlier patient"),
        ("id,FFR,cad\n1,8.1,1\n", "is not an FFR"),
        ("id,ef\n1,55%\n2,0.6\n", "may be a fraction"),
        ("id;plt\n1;250.000\n2;950\n", "thousands separator"),
        ("id,stenosis\n1,none\n2,50\n3,70\n", "'none' is not a number"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(coronet, write, second, message):
    coronet("import", write("a.csv", "id,age,sex\n1,50,m\n2,60,f\n"), "--dataset", "d")
    assert message in coronet("import", write("b.csv", second), "--dataset", "d", status=2).err


def test_the_same_rows_under_another_file_name_are_refused(coronet, write):
    text = "age,a,b,c,d\n" + "".join(f"{50 + row},1,2,3,{row}\n" for row in range(4))
    coronet("import", write("z.csv", text), "--dataset", "d")
    assert "To replace z.csv" in coronet("import", write("z (1).csv", text), "--dataset", "d", status=2).err


def test_row_numbers_and_ignored_columns_stop_being_inputs(coronet, write):
    rows = "".join(f"p{row},{100 + 7 * row % 25},{row % 3},{row % 4},{row % 5},x,x\n" for row in range(25))
    path = write("p.csv", f"id,Lfd,LAD,Lymph #,Lymph %,self,^a.*$\n{rows}")
    coronet("import", path, "--dataset", "d", "--ignore", "Lymph %")
    coronet("import", path, "--dataset", "d", "--ignore", "LAD,Lymph #")
    assert [name for name, role in about("role").items() if role == "input"] == ["self", "a.*$", "Lymph %"]
    assert (stored()["Lymph #"].max(), stored()["Lymph %"].max()) == (3, 4)
