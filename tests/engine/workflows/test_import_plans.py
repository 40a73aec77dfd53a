"""What an import says before it stores anything."""

import numpy as np
import pytest
from PIL import Image

from engine.errors import InputError
from engine.workflows.importing import import_study
from registry.readers.options import ImportOptions

NORMAL = np.random.default_rng(0).normal(size=200)


def plan(*paths, uploaded=False, spacings=None, **options):
    return import_study(
        paths, "d", ImportOptions(**options), dry_run=True, uploaded=uploaded, spacings=spacings
    )


def column(values):
    return "x,y\n" + "".join(f"{value:g},{index / 7}\n" for index, value in enumerate(values))


@pytest.mark.parametrize(
    ("others", "code", "noted"),
    [
        (240 + 50 * NORMAL, 0, True),
        (240 + 50 * NORMAL, 999, True),
        (np.exp(4 + NORMAL), -9, True),
        (np.exp(4 + 0.7 * NORMAL), 0, False),  # plaque volumes
        (np.abs(1.5 * NORMAL).round(1), 0, False),  # ST depression
        (np.arange(200) % 15 + 1, 0, False),  # counts
        ((5 * NORMAL).round(), 0, False),  # changes
        (100 + 20 * NORMAL, 99, False),
    ],
)
def test_a_code_is_noted_only_where_it_stands_apart(write, others, code, noted):
    tables = write("a.csv", column(others)), write("b.csv", column([code] * 30))
    assert any(f'--missing "x={code}"' in note for note in plan(*tables).notes) == noted


def test_few_whole_numbers_may_be_categories(write):
    table = write("a.csv", column([3, 6, 7] * 10))
    assert "may be codes: x. " in plan(table).notes[0]
    assert not plan(table, categorical=["x"]).notes


def test_files_numbered_every_sixth_are_explained_before_tracing(write):
    sheet = write("s/lesions.csv", "patient_id,ffr,file,pixel_spacing_mm\nA,0.7,frames,0.01\n")
    [absent] = plan(sheet.parent, uploaded=True).failures
    assert "in a zip" in absent
    assert "zip" not in plan(sheet.parent).failures[0]
    (frames := sheet.parent / "frames").mkdir()
    for number in (1, 7, 13):
        Image.new("L", (64, 64)).save(frames / f"f{number}.png")
    asked = plan(sheet.parent)
    assert asked.strides == {"A/1": 6}
    assert "6 times the console's" in asked.failures[0]
    [warning] = plan(sheet.parent, spacings={"A/1": {"frame_spacing_mm": 0.2}}).warnings
    assert "0.4 mm long" in warning
    assert "frame_spacing_mm as 1.2 " in warning


def test_frames_out_of_diastole_are_counted(write):
    rows = "".join(f"{index},{index / 2},{phase},1.5\n" for index, phase in enumerate("DSDSD-D"))
    write("s/a.csv", "frame,position_mm,phase,radius_mm\n" + rows)
    notes = plan(write("s/lesions.csv", "patient_id,file\nA,a.csv\n").parent).notes
    assert any("4 of 7, which leaves out 2 systolic frames and 1 ungated frame." in note for note in notes)


def test_changed_columns_are_named_and_changed_labels_warned_of(write, coronet):
    table = write("p.csv", "id,result,chol\n1,sick,200\n2,well,210\n3,well,\n")
    assert not plan(table).trainable
    assert "Warning: With no labels" in coronet("import", table, "--dataset", "d").err
    assert (
        "Warning" not in coronet("import", table, "--dataset", "d", "--outcome=result", "--positive=sick").err
    )
    write("p.csv", "id,result,chol\n1,sick,\n2,well,210\n3,well,190\n4,well,180\n")
    assert not plan(table).warnings
    flipped = plan(table, outcome="result", positive=["well"])
    assert flipped.notes[-1].endswith(": cad (3), chol (2).")
    assert "stored labels: cad for 3 cases." in flipped.warnings[0]


@pytest.mark.parametrize(
    ("name", "text", "columns", "cause"),
    [
        ("a.csv", "1,2,3\n4,5,6\n", ["a b c"], "1 name for 3 columns: separate them with commas"),
        ("a.csv", "1,2,3\n4,5,6\n", ["a", "b"], "2 names for 3 columns"),
        ("a.xlsx", "PK\x03\x04 cut short", [], "a.xlsx is damaged"),
        ("rest.csv", "frame,lumen_area\n1,5\n2,6\n", [], "lesions sheet .* `file` column"),
    ],
)
def test_a_refusal_names_its_cause(write, name, text, columns, cause):
    with pytest.raises(InputError, match=cause):
        plan(write(f"s/{name}", text).parent, columns=columns)


def test_one_repeated_row_is_singular(write):
    assert (
        "row 3 repeats an earlier one and was read once" in plan(write("p.csv", "id,a\n1,2\n1,2\n")).notes[0]
    )


def test_the_demo_gives_no_advice_on_its_own_files(coronet, monkeypatch):
    monkeypatch.setattr("engine.workflows.demo.IMAGE_STUDIES", {})
    monkeypatch.setattr("engine.workflows.demo.PULLBACKS", 0)
    outcome = coronet("demo", "--patients", 5)
    assert "demo-cad (simulated): patients 187 added\n" in outcome.out
    assert not outcome.err
