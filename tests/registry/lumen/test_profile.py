import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from registry.lumen.frames import screened
from registry.lumen.history import same_recording
from registry.lumen.profile import Edits, Limits, derive


def from_radii(position_mm, radius_mm, frame=None):
    position, radius = np.asarray(position_mm, dtype=float), np.asarray(radius_mm, dtype=float)
    number = np.arange(1, len(radius) + 1) if frame is None else np.asarray(frame)
    return screened(number, position, radius, np.full(len(radius), "ok"), np.ones(len(radius)))


POSITION = np.arange(151) * 0.2
RADIUS = 1.5 - 0.8 * np.exp(-((POSITION - 15) ** 2) / 8)
FRAMES = from_radii(POSITION, RADIUS)


@given(
    step=st.sampled_from([0.05, 0.1, 0.2, 0.25, 0.5, 1.0]),
    depth=st.floats(0, 0.85),
    width_mm=st.floats(0.4, 8),
    centre_mm=st.floats(0, 30),
    healthy_mm=st.floats(0.7, 2.5),
)
def test_a_clean_profile_keeps_its_minimum_and_its_length(step, depth, width_mm, centre_mm, healthy_mm):
    position = np.arange(0, 30 + step / 2, step)
    radius = healthy_mm * (1 - depth * np.exp(-(((position - centre_mm) / width_mm) ** 2) / 2))
    lumen = derive(from_radii(position, radius))
    assert set(lumen.frames.status) == {"ok"}
    assert lumen.measurements["mld_mm"] == pytest.approx(2 * radius.min())
    assert lumen.measurements["segment_length_mm"] == 30


def test_a_spike_is_interpolated_and_both_minima_are_reported():
    radius = RADIUS.copy()
    radius[30] = 0.4
    lumen = derive(from_radii(POSITION, radius))
    assert lumen.frames.status[30] == "spike"
    assert lumen.frames.radius_mm[30] == pytest.approx(1.5, abs=0.001)
    assert lumen.measurements["mld_mm"] == pytest.approx(1.4)
    assert lumen.measurements["unfiltered_mla_mm2"] == pytest.approx(np.pi * 0.16)


@pytest.mark.parametrize("area_mm2", [1.3, 1.7, 2.5, 3.1])
@pytest.mark.parametrize("ramp_mm", [0.2, 0.8, 1.6])
def test_a_guide_catheter_is_left_out(area_mm2, ramp_mm):
    wobble = np.random.default_rng(0).normal(1, 0.01, len(POSITION))
    radius = np.interp(POSITION, [4, 4 + ramp_mm], [np.sqrt(area_mm2 / np.pi), 1.6]) * wobble
    lumen = derive(from_radii(POSITION, radius))
    assert set(lumen.frames.status[:21]) == {"catheter"}
    assert lumen.start_mm == pytest.approx(4 + ramp_mm, abs=0.21)
    assert lumen.measurements["mld_mm"] > 2.7


@pytest.mark.parametrize(
    "radius",
    [
        np.full(151, 0.7),
        np.interp(POSITION, [6, 12], [0.7, 1.5]),
        np.interp(POSITION, [20, 20.2], [1.5, 0.7]),
        np.interp(POSITION, [10, 10.2, 10.6, 10.8], [1.5, 0.5, 0.5, 1.5]),
    ],
    ids=["narrow throughout", "widens gradually", "distal", "short and abrupt"],
)
def test_disease_is_neither_catheter_nor_spike(radius):
    assert set(from_radii(POSITION, radius).status) == {"ok"}


def test_edits_are_marked_and_leave_the_original_alone():
    radius = RADIUS.copy()
    radius[[10, 20]] = 0.9, np.nan
    frames = from_radii(POSITION, radius)
    lumen = derive(frames, edits=Edits(frozenset({76}), frozenset({11, 21}), {100: 1.2}))
    assert lumen.frames.status[[10, 20, 75, 99]].tolist() == ["restored", "lost", "rejected", "redrawn"]
    assert lumen.frames.radius_mm[[10, 20, 75, 99]] == pytest.approx([0.9, 1.5, RADIUS[74], 1.2], abs=1e-4)
    np.testing.assert_array_equal(frames.radius_mm, radius)
    with pytest.raises(ValueError, match="read-only"):
        frames.radius_mm[0] = 1


def test_limits_come_in_either_order_and_edits_override_them():
    lumen = derive(FRAMES, Limits(120, 21, 90, 60), Edits(limits=Limits(last_frame=121)))
    assert lumen.limits == Limits(21, 121, 60, 90)
    assert (lumen.start_mm, len(lumen.radius_mm), lumen.inside.sum()) == (4, 101, 101)
    assert lumen.measurements["lesion_length_mm"] == 6
    assert set(lumen.frames.status[~lumen.inside]) == {"outside"}


def test_resolved_limits_give_the_same_lumen_again():
    assert derive(FRAMES, derive(FRAMES).limits).measurements == derive(FRAMES).measurements


def test_flipping_reverses_the_profile():
    frames = from_radii(POSITION, RADIUS - 0.01 * POSITION)
    flipped = derive(frames, edits=Edits(flipped=True))
    assert flipped.frames.frame[0] == 151
    assert flipped.radius_mm == pytest.approx(derive(frames).radius_mm[::-1])


def test_a_gap_at_the_lesion_costs_more_certainty_than_one_elsewhere():
    at, away = (derive(FRAMES, edits=Edits(frozenset(range(first, first + 5)))) for first in (74, 10))
    assert at.certainty < away.certainty < derive(FRAMES).certainty == 1


def test_a_limit_past_the_end_names_the_frame_and_the_range():
    with pytest.raises(InputError, match=r"Frame 400 .* 1 to 151"):
        derive(FRAMES, Limits(1, 400))


@pytest.mark.parametrize(
    ("position", "frame", "cause"),
    [
        ([0, 1, np.nan], None, "Frame 3 has no position"),
        ([0, 1, 2], [4, 4, 5], "Frame 4 is listed more than once"),
        ([0, 0, 0], None, "share their position"),
        (np.arange(600) / 1e4, None, "must be in millimetres"),
        ([0, 1, 1e12], None, "over the limit"),
    ],
)
def test_unusable_tables_are_refused(position, frame, cause):
    with pytest.raises(InputError, match=cause):
        from_radii(position, np.ones(len(position)), frame)


def evenly(radius_mm):
    return from_radii(0.2 * np.arange(len(radius_mm)), radius_mm)


def test_limits_around_the_milder_of_two_stenoses_measure_that_one():
    position = POSITION * 1.25  # off the 0.2 mm grid
    radius = 1.6 - 0.9 * np.exp(-((position - 8) ** 2)) - 0.4 * np.exp(-((position - 25.25) ** 2))
    lumen = derive(from_radii(position, radius), Limits(None, None, 85, 120))
    assert lumen.measurements["mld_mm"] == pytest.approx(2.4)
    assert lumen.measurements["unfiltered_mla_mm2"] == pytest.approx(np.pi * 1.44)
    assert lumen.measurements["stenosis_percent"] == pytest.approx(25)
    assert lumen.narrowest == 126


@pytest.mark.parametrize(
    "radius",
    [
        [1.6, 1.5, 1.3, 1.0, 0.7, 1.0, 1.3, 1.5, 1.6, 1.7, 1.7, 1.7],
        np.linspace(0.6, 1.8, 8),
        [1.5, 1.0, 1.4],
        [1.5, 1.4, 0.8, 1.4, 1.6],
    ],
)
def test_a_short_pullback_keeps_its_stenosis(radius):
    measured = derive(evenly(radius)).measurements
    assert measured["mld_mm"] == pytest.approx(2 * min(radius))
    assert measured["stenosis_percent"] > 25


def test_a_heartbeat_is_filtered_but_a_reviewer_is_not():
    position = np.arange(300) / 15
    radius = 1.5 + 0.15 * np.sin(2 * np.pi * position / 0.8)
    radius[100] = 0.6
    frames = from_radii(position, radius)
    assert derive(frames).radius_mm[5:-5] == pytest.approx(1.5, abs=0.08)
    assert derive(frames, edits=Edits(restored=frozenset({101}))).measurements["mld_mm"] == 1.2
    assert derive(frames, edits=Edits(redrawn={50: 0.5})).measurements["mld_mm"] == 1


def test_a_short_tail_of_catheter_is_left_out_and_doubted_until_the_start_is_set():
    frames = evenly([0.65] * 4 + RADIUS.tolist())
    lumen = derive(frames)
    assert lumen.measurements["mld_mm"] == pytest.approx(1.4)
    assert (lumen.certainty, len(lumen.doubts)) == (0.5, 1)
    assert "ostial" in lumen.doubts[0]
    assert derive(frames, Limits(first_frame=5)).certainty == 1


def test_a_minimum_that_may_be_a_catheter_is_kept_and_doubted():
    lumen = derive(evenly(np.interp(POSITION, [6, 12], [0.7, 1.5])))
    assert (lumen.measurements["mld_mm"], lumen.certainty) == (1.4, 0.5)
    assert "proximal end" in lumen.doubts[0]


def test_a_recording_is_known_by_its_lesion_as_well_as_its_wall():
    noise = np.random.default_rng(0).normal(1, 0.005, 151)
    assert same_recording(FRAMES, evenly((2 * RADIUS * noise)[:100]))
    assert not same_recording(evenly(np.full(151, 1.5)), evenly(1.5 - 0.5 * np.exp(-((POSITION - 9) ** 2))))
