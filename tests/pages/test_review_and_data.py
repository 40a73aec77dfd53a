import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from registry.profiles import load_profiles
from registry.reviewing import review_queue
from registry.variables import list_variables


def drag(page, points):
    page.mouse.move(*points[0])
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*point)
    page.mouse.up()


def type_into_cell(dashboard, column_x, row, text):
    """The tables are drawn on a canvas, with rows of 35 pixels."""
    page = dashboard.page
    table = page.get_by_test_id("stDataFrame").locator("visible=true").last
    table.click(position={"x": column_x * table.bounding_box()["width"], "y": 35 * row + 52})
    page.wait_for_timeout(300)
    page.keyboard.press("Enter")
    page.locator("#portal textarea").fill(text)
    page.keyboard.press("Enter")
    page.wait_for_timeout(300)
    dashboard.settle()


def test_review(dashboard):
    page = dashboard.page
    case_id, following = review_queue("demo")["case_id"][:2]
    [original] = load_profiles("demo", case_id)
    dashboard.open("review?dataset=demo")
    dashboard.shows(f"area {original.lumen.measurements['mla_mm2']:.2f} mm²")
    assert page.get_by_text("FFR").count() == 1  # which says that it is hidden

    box, turn = page.get_by_role("img", name="Cross-section").bounding_box(), np.linspace(0, 2 * np.pi, 25)
    dashboard.press("Redraw contour")
    drag(
        page,
        (box["x"], box["y"]) + box["width"] * (0.5 + 0.08 * np.column_stack([np.cos(turn), np.sin(turn)])),
    )
    dashboard.shows("· redrawn")
    drawn_mm2 = 12 * np.sin(turn[1]) * (0.08 * 352 * original.unit_mm) ** 2
    measured = load_profiles("demo", case_id)[0].lumen.measurements
    assert measured["mla_mm2"] == pytest.approx(drawn_mm2, rel=0.03)
    expect(page.get_by_test_id("stMetric").first).to_contain_text(f"{measured['mla_mm2']:.2f}")

    box, frames = page.get_by_role("img", name="lumen profile").bounding_box(), original.frames

    def at(index):
        return box["x"] + 44 + index / (len(frames) - 1) * (box["width"] - 56), box["y"] + 230

    page.mouse.click(*at(100))
    dashboard.shows(f"Frame {frames.frame[100]} at 20.0 mm")
    page.keyboard.press("ArrowRight")
    dashboard.shows(f"Frame {frames.frame[101]} at 20.2 mm")
    drag(page, [at(110), at(115)])
    dashboard.press("Reject")
    dashboard.shows(f"Last: Rejected frames {frames.frame[115]} to {frames.frame[110]}")
    drag(page, [(x, y + 70) for x, y in (at(15), at(30))])
    dashboard.shows(f"Last: Limited the segment at frame {frames.frame[30]}")
    dashboard.press("Segment ends here")
    dashboard.shows("The segment must start before it ends")
    dashboard.press("Flip direction")
    dashboard.shows("Last: Flipped")
    dashboard.press("Undo")
    dashboard.shows("History of edits (5)")
    dashboard.press("Mark as reviewed")
    dashboard.shows("1 of 102 reviewed")
    dashboard.shows(f"area {load_profiles('demo', following)[0].lumen.measurements['mla_mm2']:.2f} mm²")


def test_data(dashboard, write, coronet, tmp_path):
    page = dashboard.page
    write("clinic/a.csv", "frame,radius_mm\n1,1.5\n2,1.2\n3,1.0\n4,1.3\n5,1.5\n")
    write("clinic/cases.csv", "patient_id,chol,result,file,lesion\nA,0,sick,a.csv,1\nB,200,well,gone.dcm,1\n")
    zipped = shutil.make_archive(tmp_path / "clinic", "zip", tmp_path, "clinic")
    dashboard.open("data")
    page.locator("input[type=file]").set_input_files(zipped)
    dashboard.shows("The spacing of 1 pullback is not known")
    dashboard.enter("Frame spacing (mm)", "0.5")
    page.get_by_role("combobox", name="Outcome").click()  # `choose` ends with Escape, which empties this box
    page.get_by_role("option", name="result").click()
    dashboard.settle()
    dashboard.choose("Values that mean disease", "sick")
    page.get_by_text("Match columns, missing codes and recoding").click()
    page.wait_for_timeout(600)
    type_into_cell(dashboard, 0.72, 1, "0")
    dashboard.shows("New dataset clinic: patients 2 added; lesions 2 added; pullbacks 1 refused, 1 to read")
    assert not list_variables("clinic")

    dashboard.press("Import")
    dashboard.shows("Imported into clinic")
    dashboard.shows("gone.dcm does not exist")
    lesions = coronet("export", "lesions", "--dataset", "clinic").table()
    assert lesions["segment_length_mm"].to_list() == [2.0, None]
    patients = coronet("export", "patients", "--dataset", "clinic").table()
    assert patients["chol", "cad"].rows() == [(None, "yes"), (200, "no")]

    dashboard.press("Variables", role="tab")
    type_into_cell(dashboard, 0.47, 1, "mg/dL")
    dashboard.shows("Saved.")
    assert list_variables("clinic")[1].title == "Chol (mg/dL)"


def test_an_upload_with_no_sheet_then_no_labels(dashboard, write):
    page = dashboard.page
    dashboard.open("data")
    page.locator("input[type=file]").set_input_files(write("rest.csv", "frame,lumen_area\n1,5\n2,6\n"))
    dashboard.shows("The upload holds no spreadsheet")
    dashboard.shows("What to bring")
    page.locator("input[type=file]").set_input_files(write("new.csv", "patient_id,age\nA,50\nB,60\n"))
    dashboard.shows("With no labels, this dataset can be scored")
    dashboard.press("Import")
    dashboard.shows("Imported into study")
    dashboard.shows("Predict with a finished model")
    assert not page.get_by_text("Train a model").count()
