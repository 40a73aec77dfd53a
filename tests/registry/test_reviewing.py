import numpy as np
import polars as pl
import pytest

from engine.errors import InputError
from engine.workflows.importing import import_study
from registry.cohorts import Cohort
from registry.datasets import get_dataset
from registry.exporting import profiles_csv
from registry.profiles import load_profiles, resampled_profiles
from registry.queries import case_table
from registry.readers.options import ImportOptions
from registry.reviewing import Review, review_queue
from registry.variables import list_variables

RADIUS_MM = (1.6 - 0.7 * np.exp(-((np.arange(60) * 0.2 - 4) ** 2))).round(4)  # narrowest at frame 21


@pytest.fixture
def review(write):
    rows = [
        f"{patient},{0.2 * index:.1f},{'' if (patient, index) == ('B', 22) else radius}"
        for patient in "AB"
        for index, radius in enumerate(RADIUS_MM)
    ]
    table = write("profiles.csv", "\n".join(["patient_id,position_mm,radius_mm", *rows]))
    import_study([table], "study", ImportOptions())
    return Review("study", "A/1")


def stored():
    """What cohorts and models see of the lesion."""
    table = case_table(Cohort("study"), "lesion", list_variables("study"))
    return table.row(0, named=True) | {"radii": resampled_profiles("study", table["case_id"])["A/1"].tolist()}


def test_every_edit_shows_at_once_and_can_be_undone(review):
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    states, revision = [stored()], get_dataset("study").revision
    for change, name, expected in (
        (lambda: review.reject(23, 19), "mld_mm", 2 * RADIUS_MM[17]),
        (lambda: review.restore(21, 21), "mld_mm", 1.8),
        (lambda: review.redraw(22, square), "mla_mm2", 1),
        (lambda: review.set_limits("segment", 6, None), "segment_length_mm", 10.8),
        (lambda: review.set_limits("lesion", 11, 31), "lesion_length_mm", 4),
        (review.flip, "lesion_start_mm", 5.8),
        (lambda: review.set_limits("segment", 51, None), "segment_length_mm", 9),
        (review.propose_limits, "segment_length_mm", 11.8),
    ):
        change()
        states.append(stored())
        assert states[-1][name] == pytest.approx(expected, abs=1e-3)
    for state in states[-2::-1]:
        review.undo()
        assert stored() == state
    [profile] = load_profiles("study", "A/1")
    assert len(profile.history) == get_dataset("study").revision - revision == 16
    assert profile.history[0].made_at < profile.history[-1].made_at
    assert str(profile.history[0]) == "Rejected frames 19 to 23"
    assert profile.frames.radius_mm.tolist() == RADIUS_MM.tolist()


def test_an_edit_that_makes_no_sense_is_refused_and_leaves_no_trace(review):
    for change, cause in (
        (lambda: review.reject(1, 60), "a profile needs 2"),
        (lambda: review.reject(1, 61), "outside the pullback"),
        (lambda: review.restore(3, 5), "Nothing to restore"),
        (lambda: review.set_limits("lesion", 59, None), "must start before it ends"),
        (lambda: review.redraw(5, [(0, 0), (1, 0.01), (2, 0)]), "one loop"),
        (review.undo, "nothing to undo"),
    ):
        with pytest.raises(InputError, match=cause):
            change()
    assert not load_profiles("study", "A/1")[0].history


def test_the_queue_has_the_least_certain_first_and_the_reviewed_last(review):
    assert review_queue("study")["case_id"].to_list() == ["B/1", "A/1"]
    Review("study", "B/1").mark_reviewed()
    assert review_queue("study")["case_id", "reviewed"].rows() == [("A/1", False), ("B/1", True)]


def test_a_flip_finds_the_guide_catheter_at_the_new_proximal_end(write):
    rows = [f"A,{0.2 * index:.1f},{radius}" for index, radius in enumerate([*RADIUS_MM, *[0.7] * 12])]
    table = write("profiles.csv", "\n".join(["patient_id,position_mm,radius_mm", *rows]))
    import_study([table], "study", ImportOptions())
    assert stored()["mld_mm"] == 1.4
    Review("study", "A/1").flip()
    assert stored()["mld_mm"] == 1.8


def test_a_run_is_stale_after_an_edit_and_fresh_after_its_undo(demo, coronet):
    from engine.workflows.training import current_runs

    coronet("train", "--dataset", "demo", "--task", "ffr", "--model", "mla")
    review = Review("demo", "P001/1")
    review.mark_reviewed()
    assert not current_runs()[0].stale
    review.set_limits("segment", None, 5)
    assert current_runs()[0].stale
    review.undo()
    assert not current_runs()[0].stale


def test_a_doubtful_catheter_is_noted_at_import_and_reviewed_first(write):
    profiles = {"A": RADIUS_MM, "B": [*[0.7] * 12, *RADIUS_MM]}
    rows = [f"{name},{0.2 * i:.1f},{radius}" for name in "AB" for i, radius in enumerate(profiles[name])]
    table = write("profiles.csv", "\n".join(["patient_id,position_mm,radius_mm", *rows]))
    notes = import_study([table], "study", ImportOptions()).notes
    assert any("B/1" in note and "guide catheter" in note for note in notes)
    assert review_queue("study")["case_id"].to_list() == ["B/1", "A/1"]


def test_an_export_shows_traced_radii_and_imports_back_to_the_same_profile(write):
    radii = np.where(np.arange(60) == 45, 0.6, RADIUS_MM)
    rows = [f"A,{0.2 * i:.1f},{radius},{'uncertain' if i == 5 else 'ok'}" for i, radius in enumerate(radii)]
    table = write("profiles.csv", "\n".join(["patient_id,position_mm,radius_mm,status", *rows]))
    import_study([table], "study", ImportOptions())
    Review("study", "A/1").restore(46, 46)
    Review("study", "A/1").reject(20, 22)
    exported = profiles_csv("study")
    rows = pl.read_csv(exported.encode())
    assert rows["traced_radius_mm"].to_list() == pytest.approx(radii)
    assert rows["status", "radius_mm"].row(20) == ("rejected", pytest.approx(RADIUS_MM[18]))
    assert rows["status"].gather([5, 45]).to_list() == ["uncertain", "restored"]
    import_study([write("again/profiles.csv", exported)], "again", ImportOptions())
    assert profiles_csv("again") == exported
