import json
import re
import shlex
import zipfile
from html import unescape

import fastexcel
import numpy as np
import pytest

from engine.reporting.document import SIGNATURE
from engine.reporting.sections import Table
from engine.spec import RunSpec
from engine.workflows import analyses, training, worker
from engine.workflows.evidence import search
from engine.workflows.results import load_results
from engine.workflows.run_files import load_model, spec_of
from registry.cohorts import Cohort
from registry.runs import get_run, list_runs

HOSTILE = "=1+1 <script>$x^{</script>"


@pytest.fixture
def train(coronet, demo):
    def trained(model, *options):
        dataset, task = ("demo-cad", "cad") if model == "logistic" else ("demo", "ffr")
        asked = ("train", "--dataset", dataset, "--task", task, "--model", model, "--json", *options)
        return json.loads(coronet(*asked).out)

    return trained


def test_a_set_shares_folds_and_is_ranked_tested_and_repeated(coronet, demo):
    asked = ("train-set", "--dataset", "demo", "--task", "ffr", "--models", "mla,mld,stenosis")
    found = json.loads(coronet(*asked, "--json").out)
    aucs = {name: each["metrics"]["auc"]["value"] for name, each in found["models"].items()}
    assert list(aucs.values()) == sorted(aucs.values(), reverse=True)
    assert (len(found["pairs"]), len(found["caveats"])) == (3, 1)
    for pair in found["pairs"]:
        assert pair["auc"]["estimate"]["value"] == pytest.approx(aucs[pair["first"]] - aucs[pair["second"]])
        assert pair["auc_holm"] >= pair["auc"]["p_value"]
    ids = [each["run"] for each in found["models"].values()]
    text = coronet("compare", *ids, "--splits", 3, "--reference", ids[-1]).out
    assert all(words in text for words in ("Over 3 splits", "not independent", "all 2 pairs", "Simulated"))
    assert len(training.current_runs()) == 3


def test_runs_are_compared_on_shared_cases_and_never_across_datasets(coronet, train):
    coronet("cohort", "save", "older", "--dataset", "demo", "--where", "age>=60")
    everyone, older = train("mla"), train("mla", "--cohort", "older")
    text = coronet("compare", everyone["run"], older["run"]).out
    assert f"the {older['cases']} that they share" in text
    assert f"{everyone['cases'] - older['cases']} of mla (all cases)" in text
    assert "same cases" in coronet("compare", everyone["run"], older["run"], "--splits", 3, status=2).err
    assert "two different" in coronet("compare", older["run"], older["run"], status=2).err
    assert "datasets differ" in coronet("compare", older["run"], train("logistic")["run"], status=2).err


def test_the_permutation_test_is_cached_and_is_not_a_run(coronet, train):
    run = train("mla")
    found, again = (
        coronet("analyse", run["run"], "permutation", "--repeats", 19, "--json").out for _ in "12"
    )
    assert found == again
    assert json.loads(found)["p_value"] == 0.05
    assert np.mean([each["auc"] for each in json.loads(found)["trials"]]) == pytest.approx(0.5, abs=0.06)
    [analysis] = list_runs(parent=run["run"])
    assert analysis.id not in coronet("runs").out
    assert "is an analysis" in coronet("show", analysis.id, status=2).err
    assert "19 to" in coronet("analyse", run["run"], "permutation", "--repeats", 5, status=2).err
    assert "for this task" in coronet("analyse", run["run"], "single-split", status=2).err
    assert "same under both" in coronet("analyse", run["run"], "optimism", status=2).err


def test_an_analysis_lets_runs_go_first_and_can_be_cancelled(train):
    run = get_run(train("mla")["run"])
    cancelled, curve = analyses.request(run, "splits"), analyses.request(run, "learning-curve", 2)
    later = training.submit(Cohort("demo"), RunSpec.choose("ffr", "mld"))[0]
    training.cancel(cancelled.id)
    worker.work()
    assert get_run(cancelled.id).status == "cancelled"
    assert get_run(later.id).started_at < get_run(curve.id).started_at
    assert [each.patients for each in analyses.scores_of(get_run(curve.id))] == [*range(24, 81, 8)] * 2


def test_the_optimism_test_gives_what_the_published_run_would(coronet, train, monkeypatch):
    small = ("--set", "epochs=3", "--set", "folds=2")
    nested = train("ann-classification", *small)
    found = json.loads(coronet("analyse", nested["run"], "optimism", "--json").out)
    published = train("ann-classification", *small, "--protocol", "published")
    assert found["nested"]["metrics"] == nested["metrics"] != published["metrics"]
    assert found["published"]["metrics"] == published["metrics"]


def test_evaluate_gives_a_runs_own_figures_from_its_export(coronet, train, write):
    run = train("mla")
    found = coronet("evaluate", write("ours.csv", coronet("export", "predictions", run["run"]).out), "--json")
    assert json.loads(found.out)["metrics"] == run["metrics"]
    assert "Simulated" in found.err


def test_evaluate_meets_the_reference_values(coronet, data, write):
    table = np.genfromtxt(data / "uci-heart" / "processed.cleveland.data", delimiter=",")
    rows = "".join(f"{index},{int(row[13] > 0)},{row[7]}\n" for index, row in enumerate(table))
    path = write("thalach.csv", "Patient ID,label,score\n" + rows)
    found = json.loads(coronet("evaluate", path, "--lower-is-positive", "--cutoff", 150.5, "--json").out)
    auc = {"value": 0.745284260, "low": 0.690062704, "high": 0.800505817}
    assert found["metrics"]["auc"] == pytest.approx(auc, abs=1e-6)
    assert found["metrics"]["sensitivity"]["value"] == pytest.approx(0.676258993, abs=1e-6)
    assert "clearly below 0.5" in coronet("evaluate", path).out


def test_a_vendors_ffr_at_the_cut_off_is_positive_and_is_no_risk(coronet, write):
    rows = "a,1,0.80,0.78\nb,1,0.70,0.72\nc,0,0.81,0.85\nd,0,0.9,0.9\n"
    path = write("vendor.csv", "patient_id,label,score,ffr\n" + rows)
    found = json.loads(coronet("evaluate", path, "--lower-is-positive", "--cutoff", 0.8, "--json").out)
    values = [found["metrics"][name]["value"] for name in ("auc", "accuracy", "mae")]
    assert (values, found["calibration"]) == (pytest.approx([1, 1, 0.02]), None)
    assert "need a cut-off" in coronet("evaluate", path, "--lower-is-positive", status=2).err


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("patient_id,label\na,1\nb,0\n", 2, "no column 'score'"),
        ("patient_id,label,score\na,1,0.2\nb,2,0.4\n", 2, "row 3, column 'label'"),
        ("patient_id,label,score\na,1,0.2\nb,0,\n", 2, "row 3, column 'score'"),
        ("patient_id,label,score\n,1,0.2\nb,0,0.1\n", 2, "row 2, column 'patient_id'"),
        ("patient_id,label,score\na,1,0.2\n", 0, "not estimable"),
        ("patient_id,label,score,fold\na,1,0.9,x\na,0,0.2,y\nb,no,0.3,y\n", 0, "more than one fold"),
        (
            "patient_id,label,score_x,score_y,score_z\na,0,1,0,0\nb,y,0,1,0\nc,2,0,0,1\n",
            0,
            "Each class against",
        ),
    ],
)
def test_evaluate_with_awkward_files(coronet, write, text, status, words):
    found = coronet("evaluate", write("scores.csv", text), status=status)
    assert words in found.out + found.err


def test_a_report_is_offline_marked_safe_and_repeatable(coronet, write, tmp_path):
    random = np.random.default_rng(0)
    rows = [
        f"p{n},{n % 2},{40 + n},{HOSTILE if n % 3 else 'B'},{'' if n == 20 else n % 2 + random.normal():.5},yes"
        for n in range(60)
    ]
    table = write("patients.csv", "\n".join(['patient_id,cad,age,sex,"LDL, fasting",simulated', *rows]))
    coronet("import", table, "--dataset", "my study")
    coronet("cohort", "save", "older", "--dataset", "my study", "--where", "age>=50")
    asked = ["train", "--dataset", "my study", "--task", "cad", "--model", "logistic", "--cohort", "older"]
    asked += ["--protocol", "published", "--seed", 3, "--set", "folds_by=sex", "--variables", "ldl fasting"]
    run = json.loads(coronet(*asked, "--json").out)["run"]
    coronet("cohort", "save", "older", "--dataset", "my study", "--where", "age>=70")
    write("report/report.html", SIGNATURE)
    earlier, own = (
        write("report/figures/01-r0123abc-roc.pdf", ""),
        write("report/figures/01-revision-roc.png", ""),
    )
    coronet("report", run, "--out", folder := tmp_path / "report")
    assert (earlier.exists(), own.exists()) == (False, True)

    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^#].*?)"', page)} == {"data:"}
    for words in (get_run(run).fingerprint, "1 on this cohort", "Missing values", "Only the author", HOSTILE):
        assert words in unescape(page)
    figures = [path.read_text(encoding="utf-8") for path in folder.glob("figures/*.svg")]
    assert len(figures) == page.count("<figure>") == len(list(folder.glob("figures/*.pdf")))
    assert all("Simulated data · Optimistic" in each and "<image" not in each for each in figures)
    assert any("10 outside the cohort" in each for each in figures)
    with zipfile.ZipFile(folder / "tables.xlsx") as book:
        assert not any(b"<f>" in book.read(name) for name in book.namelist())
    book = fastexcel.read_excel(folder / "tables.xlsx")
    sheets = [
        book.load_sheet(name, header_row=None, dtypes="string").to_polars() for name in book.sheet_names
    ]
    assert all(sheet[1, 0] == "Simulated data · Optimistic" for sheet in sheets)
    assert any(HOSTILE in sheet.to_series() for sheet in sheets)
    assert sheets[0].row(3)[:2] == ("Patients", "50")
    assert "Optimistic" in coronet("evaluate", folder / f"predictions-{run}.csv").out

    save, again = map(shlex.split, unescape(re.findall("<pre>(.*?)</pre>", page, re.S)[-1]).splitlines())
    coronet(*save[1:])
    assert json.loads(coronet(*again[1:], "--json").out).items() >= {"run": run, "cached": True}.items()
    mine = write("mine/report.html", "my own")
    assert "overwritten" in coronet("report", run, "--out", mine.parent, status=2).err


def test_the_results_say_what_each_folds_search_chose(train, monkeypatch):
    tiny = [word for each in ("search=true", "epochs=1", "folds=2", "members=1") for word in ("--set", each)]
    run = get_run(train("ann-classification", *tiny)["run"])
    tables = {each.title: each.rows for each in search(load_results(run)) if isinstance(each, Table)}
    table = tables["What the search chose"]
    assert table["Depth"].to_list() == [str(load_model(run, fold).settings.depth) for fold in (1, 2, 0)]
    assert tables["Results by batch size"][:, 0].to_list() == ["16", "32", "64"]
    assert "settings were searched" in spec_of(run).methods()
