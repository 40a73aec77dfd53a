import pytest

from engine.errors import InputError
from registry.readers.scans.class_folders import implied_table


def implied(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.png").touch()
    return implied_table(folder, []).cells


@pytest.mark.parametrize(
    ("names", "patients"),
    [
        ("responsive/P00_OD/1 responsive/P00_OS/1", "P00"),
        ("responsive/P001OD_1 responsive/OS_P001_1 responsive/P001-OS-follow-up-1", "P001"),
        ("responsive/P001_L_1 non-responsive/P001_R_1 responsive/R12_L", "P001 R12"),
        ("normal/stress_001 normal/rest_001 normal/stress_rest_002", "001 002"),
        ("normal/stress/P1 normal/rest/P1 normal/train/P2 normal/test/P3/a", "P1 P2 P3"),
        (
            "normal/01-001/a normal/01-002/a normal/P3-1 normal/P3-2 normal/forest7",
            "01-001 01-002 P3 forest7",
        ),
        ("normal/1 normal/2 normal/3 normal/4 normal/5 infarct/1 infarct/2", "infarct-1 infarct-2"),
    ],
)
def test_names_give_each_person_one_id(names, patients, tmp_path):
    found = set(implied(tmp_path, names)["patient_id"])
    assert {each for each in found if not each.startswith("normal-")} == set(patients.split())


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("normal/01-001", "which part"),
        ("normal/2021-03-04_P1", "which part"),
        ("normal/20210304_P1", "which part"),
        ("normal/stress", "which part"),
        ("normal/P001 normal/P002 ischemia/P001_b ischemia/P003", "different classes"),
        ("normal/train/1 normal/test/1", "one patient or of two"),
        ("responsive/P1L responsive/P1R", "two eyes"),
        ("responsive/P1/month3_1", "names a visit"),
        ("responsive/P1_M3_1", "names a visit"),
        ("responsive/P1/1 responsive/P1/treated_1", "different visits"),
        ("responsive/P1/pre/post_1", "both baseline and follow-up"),
        ("responsive/P1/mask_1", "like a mask"),
    ],
)
def test_an_ambiguous_layout_is_refused_with_the_way_out(names, cause, tmp_path):
    with pytest.raises(InputError, match=f"{cause}.*images table"):
        implied(tmp_path, names)


def test_scans_run_in_the_order_of_their_numbers(tmp_path):
    table = implied(tmp_path, "responsive/P1_R/10 responsive/P1_R/9")
    assert table["file", "eye"].rows() == [(f"responsive/P1_R/{n}.png", "right") for n in (9, 10)]
