import zipfile

from engine.workflows.training import current_runs


def test_variable_groups_are_trained_compared_and_reported(dashboard):
    page = dashboard.page
    dashboard.open("compare?dataset=demo-cad")
    page.get_by_role("button", name="Clear all").first.click()
    dashboard.settle()
    dashboard.choose("Models", "Logistic regression")
    dashboard.press("Train and compare")
    dashboard.shows("Paired differences")
    dashboard.shows("Logistic regression (clinical)")
    assert sorted(run.spec["variables"] or [] for run in current_runs()) == [[], ["clinical"]]

    with page.expect_download() as download:
        dashboard.press("Download the report")
    with zipfile.ZipFile(download.value.path()) as archive:
        assert b"Logistic regression (all variables)" in archive.read("report.html")

    page.get_by_text("Predictions made elsewhere").click()
    scores = b"patient_id,label,score\na,1,0.9\nb,1,0.4\nc,0,0.6\nd,0,0.1\n"
    page.locator("input[type=file]").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": scores}
    )
    dashboard.shows("AUC 0.750")
