import cv2
import numpy as np
import pytest

from engine.simulation.pullbacks import render_pullback
from registry.lumen.contours import contour_radius_mm
from registry.lumen.outlines import trace_overlay
from registry.lumen.profile import derive
from registry.lumen.tracing import glance, trace
from registry.readers.pullbacks.reading import read_pullback
from scripts.benchmarks.tracing import COPIES, load_pairs, mask_radius, with_contour, without_overlay

RADII = np.array([70, 66, 55, 40, 35, 40, 55, 66, 70, 72, 72, 73])


@pytest.fixture(scope="module")
def pairs(data):
    return load_pairs(data / "oct-frames")


@pytest.mark.parametrize("copy", COPIES)
def test_real_frames_are_traced_without_an_overlay(pairs, copy):
    error, flagged = without_overlay([COPIES[copy](*pair) for pair in pairs])
    assert np.median(error) <= 2
    assert flagged[error > 10].all()
    assert flagged.mean() <= {"hazy lumen": 0.3, "cropped to 80%": 0.4}.get(copy, 0.25)


@pytest.mark.parametrize("overlay", [True, False])
@pytest.mark.parametrize(
    ("healthy_mm", "depth", "size"), [(1.1, 0.3, 256), (1.4, 0.7, 352), (2.2, 0.75, 600)]
)
def test_faults_are_found_and_the_lesion_is_kept(tmp_path, overlay, healthy_mm, depth, size):
    radius = healthy_mm * (1 - depth * np.exp(-((np.arange(110) - 55) ** 2) / 200))
    truth = render_pullback(radius, tmp_path / "a.dcm", seed=size, overlay=overlay, size=size)
    pullback = read_pullback(tmp_path / "a.dcm")
    assert set(truth.status) == {"ok", "blood", "branch", "lost", "catheter"}
    assert pullback.frames.status[::-1].tolist() == truth.status.tolist()
    assert pullback.facts["tracing"].value == ("green contour" if overlay else "image")
    assert derive(pullback.frames).radius_mm == pytest.approx(radius, rel=0.02)


def ring(radius, centre=(128, 128), width=2, around=()):
    frame = np.zeros((256, 256, 3), np.uint8)
    for mark in around:
        cv2.circle(frame, (128, 128), mark, (0, 255, 0), 2)
    return cv2.circle(frame, centre, int(radius), (0, 255, 0), width)


def traced(frames):
    return trace([glance(frame) for frame in frames], 1.2)


@pytest.mark.parametrize(
    "drawing",
    [{"width": -1}, {"centre": (170, 128)}, {"around": [110]}, {"around": [15]}],
    ids=["filled in", "beside the centre", "in a scale's ring", "around a catheter's mark"],
)
def test_the_lumen_is_told_from_what_else_is_green(drawing):
    tracing = traced([ring(radius, **drawing) for radius in RADII])
    assert set(tracing.status) == {"ok"}
    assert tracing.radius_pixels == pytest.approx(RADII, rel=0.015)


def test_two_changing_contours_or_one_fixed_one_are_doubted():
    for frames in ([ring(radius, around=[int(radius) + 25]) for radius in RADII], [ring(60)] * 12):
        tracing = traced(frames)
        assert tracing.notes
        assert tracing.confidence.max() == 0.5


def test_noise_has_no_green_contour():
    assert not glance(np.random.default_rng(0).integers(0, 255, (256, 256, 3), np.uint8)).outlines


def test_a_strip_under_the_frames_costs_no_contour(pairs):
    tracing = traced(np.pad(with_contour(*pair), ((0, 200), (0, 0), (0, 0))) for pair in pairs)
    assert set(tracing.status) == {"ok"}
    assert tracing.radius_pixels == pytest.approx([mask_radius(mask) for _, mask in pairs], rel=0.01)


def test_frames_that_lack_the_overlay_are_traced_from_the_image(pairs):
    tracing = traced(with_contour(*pair) if index < 10 else pair[0] for index, pair in enumerate(pairs))
    error = np.abs(tracing.radius_pixels / [mask_radius(mask) for _, mask in pairs] - 1)
    assert error[:10].max() < 0.01
    assert np.median(error[10:]) < 0.02
    assert (tracing.status == "ok").sum() > 24
    assert "traced from the image" in tracing.notes[0]


def test_a_thin_line_survives_coarse_colour_sampling(pairs):
    for frame, mask in pairs[3::3]:
        drawn = cv2.imencode(".jpg", with_contour(frame, mask, 1)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[
            1
        ]
        contour = trace_overlay(cv2.imdecode(drawn, cv2.IMREAD_COLOR_RGB))  # OpenCV samples 4:2:0
        assert contour_radius_mm(contour) == pytest.approx(mask_radius(mask), rel=0.01)
