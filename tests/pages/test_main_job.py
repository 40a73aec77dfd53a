import re

from playwright.sync_api import expect

from registry.queries import count_cases
from registry.runs import list_runs
from registry.saved_cohorts import get_cohort


def test_filter_train_read_and_explain(dashboard, coronet):
    page = dashboard.page
    patients = coronet("export", "patients", "--dataset", "demo").table()
    older = (patients["age"] >= 50).sum()
    dashboard.open()
    dashboard.press("Filter a cohort")
    dashboard.shows("Simulated data")
    dashboard.choose("Add a filter", "Age")
    dashboard.enter("From", "50")
    dashboard.shows(f"{older} of 80")

    dashboard.press("Save")
    page.get_by_label("Name of the cohort").fill("*older* <b>")
    page.get_by_role("button", name="Save cohort").click()
    dashboard.settle()
    page.keyboard.press("Escape")
    assert count_cases(get_cohort("demo", "*older* <b>"), "patient")[0] == older
    dashboard.press("Table 1", role="tab")
    expect(page.get_by_role("cell", name="Age (years), mean ± SD")).to_be_visible()

    dashboard.press("Train on this cohort")
    dashboard.choose("Model", "ANN, regression")
    dashboard.shows(f"of {older} patients")
    dashboard.press("Train")
    dashboard.shows("the run goes on")
    link = page.url.removeprefix(f"{dashboard.server.url}/")
    dashboard.server.stop()
    dashboard.server.start()
    dashboard.open(link)
    dashboard.shows("ROC curve")
    [run] = list_runs()
    assert (run.patients, run.cohort.name) == (older, "*older* <b>")
    dashboard.shows(f"{run.summary['auc']:.3f}")
    expect(page.get_by_role("cell", name="not estimable").first).to_be_visible()
    dashboard.press("Training", role="tab")
    dashboard.shows("Spread of the ensemble's members")

    dashboard.press("Cases", role="tab")
    page.get_by_test_id("stDataFrame").click(position={"x": 60, "y": 90})
    dashboard.shows("Speaks for FFR ≤ 0.80")
    assert re.search(f"case\\?.*run={run.id}", page.url)
    dashboard.press("False negative", role="radio")
    heading = page.get_by_role("heading", name="false negative")
    expect(heading).to_be_visible()
    title = heading.inner_text()
    page.reload()
    dashboard.shows(title)
    dashboard.press("Integrated gradients", role="radio")
    dashboard.shows("without its narrowings")


def test_selecting_in_one_chart_filters_the_cohort(dashboard, coronet):
    lesions = coronet("export", "lesions", "--dataset", "demo").table()
    dashboard.open("cohort?dataset=demo")
    box = dashboard.page.locator("[class*=st-key-chart-vessel] .nsewdrag").bounding_box()
    mouse, middle = dashboard.page.mouse, box["y"] + box["height"] / 2
    mouse.move(box["x"] + 2, middle)
    mouse.down()
    mouse.move(box["x"] + box["width"] / 3, middle, steps=5)
    mouse.up()
    dashboard.shows(f"{(lesions['vessel'] == 'LAD').sum()} of 102")
    bars = "[class*=st-key-chart-ffr] .js-plotly-plot"
    counted = "chart => chart.data.flatMap(trace => trace.y).reduce((a, b) => a + b)"
    dashboard.settle()
    assert dashboard.page.locator(bars).evaluate(counted) == (lesions["vessel"] == "LAD").sum()
    dashboard.press("Clear all filters")
    dashboard.shows("102 of 102")


def test_a_refused_run_is_one_message(dashboard):
    before = len(list_runs())
    dashboard.open("train?dataset=demo-cad")
    dashboard.page.get_by_text("More settings").click()
    dashboard.enter("Folds", "90")
    dashboard.shows("Too few patients for 90 folds")
    assert len(list_runs()) == before
