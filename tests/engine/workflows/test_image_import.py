"""Montages and B-scans, from a user's files to the cases that a model sees."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from engine.errors import InputError
from engine.images import read_picture
from engine.spec import RunSpec
from engine.workflows import deleting
from engine.workflows.importing import import_study
from engine.workflows.selecting import select
from registry.cohorts import Cohort, Condition
from registry.readers.options import ImportOptions

HEADER = "patient_id,eye,visit,slice,file,mask,axial_spacing_um,modality\n"


@pytest.fixture
def draw(tmp_path):
    """Writes a picture that no other is like, or a mask that is so many rows thick."""
    random = np.random.default_rng(0)

    def picture(name, rows=None):
        (path := tmp_path / "study" / name).parent.mkdir(parents=True, exist_ok=True)
        pixels = random.integers(80, 170, (60, 40), np.uint8)
        if rows:
            pixels[:], pixels[5 : 5 + rows] = 0, 255
        Image.fromarray(pixels).save(path)
        return path

    return picture


def imported(tmp_path, **options):
    return import_study([tmp_path / "study"], "d", ImportOptions(), **options)


def selected(task, *conditions, **changes):
    return select(Cohort("d", tuple(map(Condition.parse, conditions))), RunSpec.choose(task, changes=changes))


def test_class_folders_give_patients_states_and_labels(draw, tmp_path):
    for name in (
        "Normal/P1_a.png",
        "Normal/P1_b.jpg",
        "ischaemia/P2/stress.tif",
        "ischaemia/P2/rest.tif",
        "infarction/P3.png",
        "infarction/P4_rest.png",
    ):
        draw(name)
    assert str(imported(tmp_path, dry_run=True)) == "patients 4 added; images 6 to read"
    assert str(imported(tmp_path)) == "patients 4 added; images 6 read"
    assert str(imported(tmp_path)) == "patients 4 unchanged; images 6 unchanged"
    selection = selected("perfusion")
    cases = selection.cases
    assert (cases.case_ids.tolist(), cases.labels.tolist()) == (["P1", "P2", "P3"], [0, 1, 2])
    assert cases.images.states.tolist() == [["", ""], ["rest", "stress"], ["", ""]]
    assert selection.flow["without both stress and rest"] == 1
    original = np.asarray(Image.open(tmp_path / "study/infarction/P3.png"))
    np.testing.assert_array_equal(
        read_picture(cases.images.folder, cases.images.pictures[2, 0], False), original
    )
    joined, two = (
        selected("perfusion", two_classes=True).cases,
        selected("perfusion", "perfusion!=ischemia").cases,
    )
    assert (joined.classes, joined.labels.tolist()) == (("normal", "abnormal"), [0, 1, 1])
    assert (two.classes, two.labels.tolist()) == (("normal", "infarction"), [0, 1])


def test_one_name_in_two_classes_is_refused_unless_each_folder_counts_afresh(draw, tmp_path):
    for name in ("normal/1.png", "normal/2.png", "ischemia/2.png"):
        draw(name)
    with pytest.raises(InputError, match=r"ischemia/2\.png and normal/2\.png"):
        imported(tmp_path)
    draw("ischemia/1.png")
    imported(tmp_path)
    assert selected("perfusion").cases.case_ids.tolist() == [
        "ischemia-1",
        "ischemia-2",
        "normal-1",
        "normal-2",
    ]


def test_response_folders_give_eyes(draw, tmp_path):
    for name in ("responsive/P1_OD_1.png", "responsive/P1_OD_2.png", "non-responsive/P1_OS_1.png"):
        draw(name)
    imported(tmp_path)
    cases = selected("dme").cases
    assert (cases.case_ids.tolist(), cases.labels.tolist()) == (["P1/left", "P1/right"], [0, 1])
    with pytest.raises(InputError, match="2 with no responsive"):
        selected("dme", response_threshold=-20)


def test_a_corrupt_picture_is_named_while_the_rest_import(draw, tmp_path, coronet):
    draw("normal/P1.png")
    (broken := draw("normal/P2.png")).write_bytes(broken.read_bytes()[:200])
    outcome = coronet("import", tmp_path / "study", "--dataset", "d", status=1)
    assert "P2.png cannot be read" in outcome.err
    assert "images 1 read, 1 refused" in outcome.out
    before = selected("perfusion").cases
    assert before.case_ids.tolist() == ["P1"]
    broken.replace(draw("normal/P1.png").with_name("P1_b.png"))
    assert any(note.startswith("P1: the earlier pictures stay") for note in imported(tmp_path).notes)
    assert selected("perfusion").cases.fingerprint() == before.fingerprint()


def test_patients_who_share_a_picture_are_reported_and_never_both_trained_on(draw, tmp_path):
    Image.open(draw("normal/P1.png")).convert("RGB").save(draw("normal/P2_a.tif"))
    Image.open(draw("normal/P2_b.png")).save(draw("normal/P3.png"))
    Image.open(draw("normal/P5.png")).save(draw("ischemia/P6.png"))
    draw("ischemia/P4.png")
    assert any("P1 and P2; P2 and P3; P5 and P6" in note for note in imported(tmp_path).notes)
    assert selected("perfusion").cases.case_ids.tolist() == ["P1", "P4"]
    assert selected("perfusion", "patient_id!=P2").cases.case_ids.tolist() == ["P1", "P4"]


def test_stress_and_rest_in_16_bits_keep_their_ratio(draw, tmp_path):
    counts = np.random.default_rng(0).integers(0, 4000, (60, 40), np.uint16)

    def save(name, pixels):
        Image.fromarray(pixels).save(draw(f"normal/{name}.png"))

    def ratio():
        images = selected("perfusion").cases.images
        rest, stress = (read_picture(images.folder, each, False).mean() for each in images.pictures[0])
        return stress / rest

    save("P1_stress", counts // 2), save("P1_rest", counts)
    imported(tmp_path)
    assert ratio() == pytest.approx(0.5, abs=0.005)
    assert str(imported(tmp_path, dry_run=True)) == "patients 1 unchanged; images 2 unchanged"
    save("P1_rest", counts * 2)
    save("P2_stress", counts // 2), save("P2_rest", counts * 4)
    assert any("several patients: P1 and P2" in note for note in imported(tmp_path).notes)
    assert ratio() == pytest.approx(0.25, abs=0.005)


def test_a_second_batch_with_the_same_names_needs_overwrite(draw, tmp_path):
    names = ("normal/1.png", "normal/2.png", "ischemia/3.png")
    for redrawn in (names, names[:1]):
        [*map(draw, redrawn)]
        assert f"{len(redrawn)} read" in str(imported(tmp_path))
    [*map(draw, names)]
    with pytest.raises(InputError, match=r"other pictures for 1, 2, 3.*--overwrite"):
        imported(tmp_path)
    assert "3 read" in str(import_study([tmp_path / "study"], "d", ImportOptions(overwrite=True)))


def test_visits_under_another_header_are_refused_until_mapped(draw, write, tmp_path):
    draw("a.png"), draw("b.png")
    rows = "A,a.png,retinal-oct,baseline,400,440,yes\nA,b.png,retinal-oct,follow-up,300,,\n"
    header = "patient_id,file,modality,timepoint,thickness_before_um,thickness_after_um,responsive\n"
    write("study/images.csv", header + rows)
    with pytest.raises(InputError, match='--map "timepoint=visit"'):
        imported(tmp_path)
    notes = str(import_study([tmp_path / "study"], "d", ImportOptions({"timepoint": "visit"})).notes)
    assert "contradicts `responsive`" in notes
    assert "not read from a follow-up row" in notes
    assert selected("dme").cases.images.pictures.shape == (1, 1)


def test_an_eye_whose_side_comes_later_replaces_the_unstated_one(draw, write, tmp_path):
    draw("a.png")
    unstated = "patient_id,file,modality,responsive\nA,a.png,retinal-oct,yes\n"
    for table in (unstated, "patient_id,file,modality,responsive,eye\nA,a.png,retinal-oct,no,L\n"):
        write("study/images.csv", table)
        summary = imported(tmp_path)
    assert "eyes 1 added, 1 removed" in str(summary)
    cases = selected("dme").cases
    assert (cases.case_ids.tolist(), cases.labels.tolist()) == (["A/left"], [0])
    write("study/images.csv", unstated)
    with pytest.raises(InputError, match="needs its eye"):
        imported(tmp_path)


def test_a_blank_frame_keeps_its_number(draw, tmp_path):
    pages = [Image.open(draw(f"{number}.png")) for number in range(2)]
    pages.insert(1, Image.new("L", pages[0].size))
    pages[0].save(draw("responsive/P1.tif"), save_all=True, append_images=pages[1:])
    for _ in range(2):
        imported(tmp_path)
        assert selected("dme").cases.images.slices.tolist() == [[1, 3]]


def test_burnt_in_text_is_flagged(draw, tmp_path):
    draw("normal/P1.png")
    page = Image.open(path := draw("normal/P2.png")).resize((300, 200))
    ImageDraw.Draw(page).text((5, 5), "JANE ROE 1950-03-14", 255, font_size=16)
    page.save(path)
    assert [note[:3] for note in imported(tmp_path).notes if "line of text" in note] == ["P2:"]


def test_follow_up_scans_give_the_label_and_are_no_input(draw, write, tmp_path):
    rows = [
        f"7,{eye},{visit},1,{draw(f'{eye}{visit}.png').name},{draw(f'{rows}.png', rows).name},10,retinal-oct\n"
        for eye, visit, rows in (
            ("OS", "baseline", 40),
            ("OS", "follow-up", 36),
            ("OD", "baseline", 40),
            ("OD", "follow-up", 37),
        )
    ]
    write("study/images.csv", HEADER + "".join(rows))
    assert "eyes 2 added" in str(imported(tmp_path))
    cases = selected("dme").cases
    assert (cases.case_ids.tolist(), cases.labels.tolist()) == (["7/left", "7/right"], [1, 0])
    assert (cases.images.labels.tolist(), cases.images.thickness_um.tolist()) == ([[1], [0]], [[400], [400]])
    assert list(cases.measurements) == ["thickness_before_um"]
    for threshold, labels in ((-5, [1, 1]), (-10.5, [0, 0])):
        other = selected("dme", response_threshold=threshold).cases
        assert other.labels.tolist() == other.images.labels.ravel().tolist() == labels
    assert selected("dme", "eye=right").cases.case_ids.tolist() == ["7/right"]
    draw("OSfollow-up.png")
    assert "1 read, 3 unchanged" in str(imported(tmp_path))
    assert selected("dme").cases.fingerprint() == cases.fingerprint()


def test_a_volume_gives_its_central_scans_and_further_columns_give_variables(write, tmp_path, coronet):
    table = "patient_id,eye,file,modality,thickness_before_um,thickness_after_um,age,acuity\n"
    write(
        "study/images.csv",
        table + "A,L,v.tif,Retinal OCT,500,300,61,0.3\nA,R,v.tif,retinal-oct,500,480,61,0.5\n",
    )
    first, *pages = map(Image.fromarray, np.random.default_rng(0).integers(0, 99, (53, 8, 8), np.uint8))
    first.save(tmp_path / "study/v.tif", save_all=True, append_images=pages)
    imported(tmp_path)
    assert selected("dme", "age>60", "acuity<0.4").cases.images.slices.tolist() == [list(range(3, 52))]
    eyes = coronet("export", "eyes", "--dataset", "d").table()
    assert eyes["acuity", "thickness_change_percent", "responsive"].rows() == [
        (0.3, -40, "yes"),
        (0.5, -4, "no"),
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("A,both,baseline,1,a.png,,,retinal-oct\n", "is not left or right"),
        ("A,left,month 3,1,a.png,,,retinal-oct\n", "is not baseline or follow-up"),
        ("A,left,,1,a.png,,0.0039,retinal-oct\n", "micrometres"),
        ("A,left,,1,a.png,,,retinal-oct\nA,left,,1,b.png,,,retinal-oct\n", "listed twice"),
    ],
)
def test_a_doubtful_row_is_refused(rows, cause, write, tmp_path):
    write("study/images.csv", HEADER + rows)
    with pytest.raises(InputError, match=cause):
        imported(tmp_path)


def test_the_threshold_and_a_weights_file_count_in_the_cache_key(write):
    def key(**changes):
        return RunSpec.choose("dme", "vgg16", changes=changes).key("cases")

    keys = [key(), key(response_threshold=-15), key(weights_file=str(path := write("weights", "one")))]
    path.write_text("another")
    assert len({*keys, key(weights_file=str(path))}) == 4
    with pytest.raises(InputError, match="response_threshold"):
        key(response_threshold=-30)


def test_deleting_frees_pictures_and_what_was_made_of_them(draw, tmp_path, home):
    from engine.models.images.views import Views

    draw("normal/P1.png"), draw("ischemia/P2.png")
    imported(tmp_path)
    cases = selected("perfusion").cases
    Views(cases, retinal=False).pixels(16)

    def kept():
        return sorted(path.stem[:32] for path in home.glob("scans/**/*") if path.suffix in (".png", ".npy"))

    assert len(kept()) == 4
    deleting.of_patient("d", "P1").carry_out()
    assert kept() == [cases.images.pictures[1, 0][:32]] * 2
    deleting.of_dataset("d").carry_out()
    assert kept() == []


def test_real_spect_volumes_import_and_show_but_are_refused(data, coronet):
    from engine.workflows.scans import gallery, to_images
    from registry.queries import case_table

    assert "images 3 read" in coronet("import", data / "spect-volumes", "--dataset", "d").out
    case_ids = case_table(Cohort("d"), "patient", [])["case_id"]
    images = to_images(gallery("d", "spect", case_ids), case_ids.to_list())
    assert read_picture(images.folder, images.pictures[0, 0], False).shape == (7 * 70, 8 * 70)
    assert "stress and rest" in coronet("train", "--dataset", "d", "--task", "perfusion", status=2).err
