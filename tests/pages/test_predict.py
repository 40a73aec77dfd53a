import json
import re
import zipfile

from playwright.sync_api import expect


def train(coronet, dataset, task, *options):
    return json.loads(coronet("train", "--dataset", dataset, "--task", task, "--json", *options).out)["run"]


def test_a_virtual_stent_raises_ffr(dashboard, coronet):
    run = train(coronet, "demo", "ffr")
    worst = coronet("export", "predictions", run).table().sort("ffr_predicted").row(0, named=True)
    dashboard.open(f"case?run={run}&case={worst['case_id']}")
    dashboard.shows("share their physics")
    box = dashboard.page.locator(".js-plotly-plot .nsewdrag").first.bounding_box()
    mouse, middle = dashboard.page.mouse, box["y"] + box["height"] / 2
    mouse.move(box["x"] + 3, middle)
    mouse.down()
    mouse.move(box["x"] + box["width"] - 3, middle, steps=5)
    mouse.up()
    stented = dashboard.page.get_by_test_id("stMetric").filter(has_text="FFR with the stent")
    assert float(stented.get_by_test_id("stMetricValue").inner_text()) > worst["ffr_predicted"] + 0.15
    dashboard.press("Remove the stents")
    expect(stented).to_have_count(0)

    dashboard.open(f"results?run={run}")
    dashboard.press("Triage", role="tab")
    dashboard.shows("Pressure wires saved")


def test_validate_on_another_dataset_and_retrain_on_shared_variables(dashboard, coronet, write):
    coronet("cohort", "save", "men", "--dataset", "demo-cad", "--where", "sex=male")
    women = (
        coronet("export", "patients", "--dataset", "demo-cad").table().filter(sex="female").drop("diabetes")
    )
    coronet("import", write("women.csv", women.write_csv()), "--dataset", "women")
    run = train(coronet, "demo-cad", "cad", "--model", "logistic", "--cohort", "men")
    dashboard.open(f"predict?run={run}&dataset=women")
    dashboard.shows("diabetes was not recorded")
    dashboard.shows(f"{len(women)} patients who have a label")
    dashboard.press("Retrain on the shared variables")
    expect(dashboard.page.get_by_text("diabetes was not recorded")).to_have_count(0)
    dashboard.shows(f"{len(women)} patients who have a label")
    assert run not in dashboard.page.url
    dashboard.press("Report", role="tab")
    with dashboard.page.expect_download() as download:
        dashboard.press("Download the report")
    with zipfile.ZipFile(download.value.path()) as archive:
        assert b"External validation on women" in archive.read("report.html")
    dashboard.press("Scores", role="radio")
    dashboard.shows("this case")


def test_results_open_on_the_chosen_datasets_run_and_leave_that_choice_alone(dashboard, coronet, write):
    def visit(name):
        dashboard.page.get_by_test_id("stTopNavLink").filter(has_text=name).click()
        expect(dashboard.page.locator("h1")).to_have_text(name)
        dashboard.settle()

    own = train(coronet, "demo-cad", "cad", "--model", "logistic", "--seed", "1")
    newer = train(coronet, "demo", "ffr", "--model", "mla")
    dashboard.open()
    dashboard.press("Open its results")
    expect(dashboard.page).to_have_url(re.compile(f"results.*{newer}"))
    visit("Cohort")
    dashboard.choose("Dataset", "demo-cad")
    visit("Results")
    expect(dashboard.page).to_have_url(re.compile(own))
    visit("Train")
    expect(dashboard.page).to_have_url(re.compile("dataset=demo-cad"))

    coronet("import", write("new.csv", "id,age\n1,60\n"), "--dataset", "untrained")
    visit("Cohort")
    dashboard.choose("Dataset", "untrained")
    visit("Results")
    dashboard.shows("untrained has no run to show yet")
    dashboard.page.get_by_role("combobox", name="Run").click()
    dashboard.page.get_by_role("option", name=newer).click()
    dashboard.shows("ROC curve")
