import io
import pickle
import subprocess
import sys

import cv2
import numpy as np
import pydicom
import pytest
from PIL import Image

from engine.errors import InputError
from registry.lumen.contours import contour_radius_mm
from registry.lumen.profile import derive
from registry.readers.pullbacks.pullback import PullbackOptions
from registry.readers.pullbacks.reading import read_pullback
from scripts.benchmarks.pullback_import import write_dicom
from scripts.benchmarks.tracing import load_pairs, mask_radius, with_contour

RADII = [60, 62, 64, 66]
FRAMES = [
    cv2.circle(np.zeros((200, 200, 3), np.uint8), (104, 96), radius, (0, 255, 0), 2) for radius in RADII
]
SPACED = {"PixelSpacing": [0.02, 0.02], "SpacingBetweenSlices": 0.2}


def item(**tags):
    dataset = pydicom.Dataset()
    dataset.update(tags)
    return [dataset]


MEASURES = item(PixelMeasuresSequence=item(**SPACED))
REGION = item(
    PhysicalUnitsXDirection=3, PhysicalUnitsYDirection=3, PhysicalDeltaX=0.002, PhysicalDeltaY=0.002
)


@pytest.mark.parametrize("quality", [None, 85])
def test_a_contour_on_real_frames_is_within_one_per_cent_on_every_frame(data, tmp_path, quality):
    pairs = load_pairs(data / "oct-frames")
    path = write_dicom(tmp_path / "a.dcm", [with_contour(*pair) for pair in pairs], quality, **SPACED)
    radius_mm = derive(read_pullback(path).frames).frames.radius_mm[::-1]  # as exported
    assert radius_mm == pytest.approx([0.02 * mask_radius(mask) for _, mask in pairs], rel=0.01)


@pytest.mark.parametrize(
    ("tags", "source"),
    [
        (SPACED, "DICOM PixelSpacing"),
        ({"PixelSpacing": [0.01, 0.04], "SliceThickness": 0.2}, "DICOM PixelSpacing"),
        ({"SharedFunctionalGroupsSequence": MEASURES}, "Pixel Measures"),
        ({"PerFrameFunctionalGroupsSequence": MEASURES * 4}, "Pixel Measures"),
        ({"SequenceOfUltrasoundRegions": REGION, "SpacingBetweenSlices": -0.2}, "UltrasoundRegions"),
    ],
)
def test_spacing_is_read_from_whichever_tag_holds_it(tmp_path, tags, source):
    pullback = read_pullback(write_dicom(tmp_path / "a.dcm", FRAMES, **tags))
    assert source in pullback.facts["pixel_spacing_mm"].source
    assert pullback.frames.frame.tolist() == [4, 3, 2, 1]
    assert pullback.frames.position_mm == pytest.approx([0, 0.2, 0.4, 0.6])
    assert pullback.frames.radius_mm == pytest.approx(0.02 * np.array(RADII[::-1]), rel=0.01)


def test_the_lesions_table_overrides_the_file_and_says_so(tmp_path):
    options = PullbackOptions(pixel_spacing_mm=0.01, direction="proximal-to-distal")
    pullback = read_pullback(write_dicom(tmp_path / "a.dcm", FRAMES, **SPACED), options)
    assert pullback.frames.radius_mm == pytest.approx(0.01 * np.array(RADII), rel=0.01)
    assert pullback.facts["proximal_end"].value == "frame 1"
    assert pullback.facts["pixel_spacing_mm"].source == "lesions table"
    assert "0.02 in DICOM PixelSpacing" in pullback.notes[0]


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({}, "Give pixel_spacing_mm and frame_spacing_mm"),
        ({"PixelSpacing": [0.02, 0.02], "FrameTime": 10, "IVUSPullbackRate": 20}, "timing is not trusted"),
        (SPACED | {"PixelSpacing": [1, 1]}, "too coarse"),
    ],
)
def test_spacing_is_never_assumed(tmp_path, tags, cause):
    with pytest.raises(InputError, match=f"a.dcm.*{cause}"):
        read_pullback(write_dicom(tmp_path / "a.dcm", FRAMES, **tags))


def test_files_with_nothing_to_trace_are_refused_by_name(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", np.zeros_like(FRAMES), **SPACED)
    with pytest.raises(InputError, match=r"a\.dcm.*on 0 of 4 frames"):
        read_pullback(path)
    dataset = pydicom.dcmread(path)
    del dataset.PixelData
    dataset.save_as(path)
    with pytest.raises(InputError, match=r"a\.dcm has no pixel data"):
        read_pullback(path)
    with pytest.raises(InputError, match=r"b\.dcm does not exist"):
        read_pullback(tmp_path / "b.dcm")


def test_no_identifying_tag_comes_back_and_burnt_in_text_is_noted(tmp_path):
    tags = {"PatientName": "SECRET^NAME", "PatientID": "SECRET7", "PatientBirthDate": "19510203"}
    pullback = read_pullback(
        write_dicom(tmp_path / "a.dcm", FRAMES, BurnedInAnnotation="YES", **tags, **SPACED)
    )
    assert not any(text in pickle.dumps(pullback) for text in (b"SECRET", b"19510203"))
    assert "burnt-in text" in pullback.notes[0]


def test_contours_lie_on_their_pictures(tmp_path):
    frames = [cv2.resize(frame, (800, 800)) for frame in FRAMES]
    pullback = read_pullback(
        write_dicom(tmp_path / "a.dcm", frames, **SPACED | {"PixelSpacing": [0.005] * 2})
    )
    picture, contour = pullback.pictures[2], pullback.contours[2]
    columns, rows = (contour / picture.mm_per_pixel).astype(int).T
    assert np.asarray(Image.open(io.BytesIO(picture.jpeg)))[rows, columns, 1].min() > 200
    assert contour_radius_mm(contour) == pytest.approx(pullback.frames.radius_mm[2])
    assert Image.open(io.BytesIO(pullback.longitudinal)).size == (4, 400)


def test_masks_pair_by_name_or_stand_alone(data):
    folder, spacing = data / "oct-frames", {"pixel_spacing_mm": 1 / 150, "frame_spacing_mm": 0.2}
    paired = read_pullback(folder / "frames", PullbackOptions(folder / "lumen", **spacing)).frames.flipped()
    alone = read_pullback(folder / "lumen", PullbackOptions(**spacing)).frames.flipped()
    assert paired.radius_mm == pytest.approx(
        [mask_radius(mask) / 150 for _, mask in load_pairs(folder)], rel=0.002
    )
    assert paired.frame.tolist() == alone.frame[::6].tolist() == list(range(1, 182, 6))
    assert alone.radius_mm[::6] == pytest.approx(paired.radius_mm)
    assert alone.status[[42, 78, 108]].tolist() == ["branch"] * 3


def test_too_few_masks_are_refused(tmp_path):
    masks = write_dicom(tmp_path / "masks.dcm", [frame[..., 1] for frame in FRAMES[:3]])
    with pytest.raises(InputError, match="3 masks for the 4 frames"):
        read_pullback(write_dicom(tmp_path / "a.dcm", FRAMES, **SPACED), PullbackOptions(mask=masks))


def test_an_ungated_report_is_filtered(data):
    lumen = derive(read_pullback(data / "ivus-report" / "anonymized_report.txt").frames)
    assert lumen.measurements["mla_mm2"] == pytest.approx(2.45)
    assert lumen.measurements["unfiltered_mla_mm2"] == pytest.approx(1.17)
    assert (lumen.frames.frame[0], lumen.measurements["segment_length_mm"]) == (439, 29.2)
    assert lumen.measurements["lesion_length_mm"] == pytest.approx(17, rel=0.25)


def test_a_gated_table_uses_diastole_in_order_of_position(data):
    frames = read_pullback(data / "ivus-gated" / "rest.csv").frames
    assert frames.frame[frames.status == "ok"][:5].tolist() == [385, 367, 347, 269, 289]
    assert (frames.status == "systole").sum() == 17
    prestent = read_pullback(data / "ivus-gated" / "prestent.csv").frames
    assert derive(prestent).measurements["mla_mm2"] == pytest.approx(4.3)  # systole falls to 3.8


def test_contour_points_give_back_the_reported_areas(data):
    table, points = data / "ivus-gated" / "rest.csv", data / "ivus-gated" / "rest-diastolic-contours.tsv"
    reported = read_pullback(table).frames
    areas = dict(zip(reported.frame, reported.radius_mm**2, strict=True))
    for pullback in (read_pullback(points), read_pullback(table, PullbackOptions(mask=points))):
        good = pullback.frames.status == "ok"
        assert good.sum() == len(pullback.contours) == 20
        expected = [areas[number] for number in pullback.frames.frame[good]]
        assert pullback.frames.radius_mm[good] ** 2 == pytest.approx(expected, rel=0.005)


def test_contour_points_in_pixels_need_their_spacing(tmp_path):
    path = tmp_path / "points.csv"
    corners = [(0, 0), (200, 0), (200, 200), (0, 200)]
    path.write_text("Frame,X,Y\n" + "".join(f"{frame},{x},{y}\n" for frame in (1, 2, 4) for x, y in corners))
    with pytest.raises(InputError, match=r"points\.csv.*pixel_spacing_mm"):
        read_pullback(path, PullbackOptions(frame_spacing_mm=0.2))
    frames = read_pullback(path, PullbackOptions(pixel_spacing_mm=0.01, frame_spacing_mm=0.2)).frames
    assert np.pi * frames.radius_mm**2 == pytest.approx([4, 4, 4])
    assert frames.position_mm == pytest.approx([0, 0.4, 0.6])


def test_points_with_no_header_may_have_a_title_and_an_empty_column(write):
    corners = [(0, 0), (2, 0), (2, 2), (0, 2)]
    rows = "".join(f"{frame},{x},{y},{frame * 6.5},\n" for frame in (1, 2) for x, y in corners)
    frames = read_pullback(write("points.csv", "Contours\n\n" + rows)).frames
    assert np.pi * frames.radius_mm**2 == pytest.approx([4, 4])
    with pytest.raises(InputError, match="add a header"):
        read_pullback(write("areas.csv", "1,7.5\n2,7.1\n"))


def test_a_catheter_at_the_distal_end_suggests_flipping(tmp_path):
    path = tmp_path / "areas.csv"
    path.write_text("position,area\n" + "".join(f"{row / 5},{1.5 if row < 15 else 7}\n" for row in range(60)))
    assert "reversed" in derive(read_pullback(path).frames).doubts[0]
    frames = read_pullback(path, PullbackOptions(direction="proximal-to-distal")).frames
    assert (frames.status == "catheter").sum() == 15


def test_the_cross_section_gives_the_scale_whichever_region_comes_first(tmp_path):
    def region(delta_cm, rows, form):
        units = {"PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3, "RegionSpatialFormat": form}
        corner = {"RegionLocationMaxX1": 199, "RegionLocationMaxY1": rows}
        return item(PhysicalDeltaX=delta_cm, PhysicalDeltaY=delta_cm, **units, **corner)

    regions = region(0.01, 199, 2) + region(0.005, 20, 1) + region(0.002, 180, 1)
    path = write_dicom(tmp_path / "a.dcm", FRAMES, SequenceOfUltrasoundRegions=regions, SliceThickness=0.2)
    assert read_pullback(path).facts["pixel_spacing_mm"].value == pytest.approx(0.02)


def test_a_series_with_missing_files_keeps_its_gap(tmp_path):
    for number, frame in zip((1, 2, 3, 9), FRAMES, strict=True):
        tags = {"InstanceNumber": number, "ImagePositionPatient": [0, 0, number / 4]}
        write_dicom(tmp_path / f"{number}.dcm", [frame], **tags, **SPACED)
    pullback = read_pullback(tmp_path)
    assert pullback.frames.position_mm == pytest.approx([0, 1.5, 1.75, 2])
    assert ["gap" in note for note in pullback.notes] == [True]


@pytest.mark.parametrize(
    ("names", "numbers"),
    [
        ("f101 f102 f103 f104", [101, 102, 103, 104]),
        ("01_007_b2 01_013_b2 01_019_b2 01_025_b2", [7, 13, 19, 25]),
        ("1_8 1_9 2_1 2_2", [1, 2, 3, 4]),
        ("a5 b6 c7 d8", [1, 2, 3, 4]),
        ("20240101 20240102 20240103 20240104", [1, 2, 3, 4]),
    ],
)
def test_frames_take_the_numbers_in_their_names_when_those_are_unambiguous(tmp_path, names, numbers):
    for name, frame in zip(names.split(), FRAMES, strict=True):
        Image.fromarray(frame).save(tmp_path / f"{name}.png")
    frames = read_pullback(tmp_path, PullbackOptions(None, 0.02, 0.2, "proximal-to-distal")).frames
    assert frames.frame.tolist() == numbers
    assert frames.position_mm == pytest.approx([0, 0.2, 0.4, 0.6])


@pytest.mark.parametrize("step", [1, 0.02], ids=["frame counts", "centimetres"])
def test_positions_with_no_unit_are_not_assumed_to_be_millimetres(write, step):
    path = write("areas.csv", "position,area\n" + "".join(f"{row * step:g},7\n" for row in range(301)))
    with pytest.raises(InputError, match=r"no unit.*frame_spacing_mm"):
        read_pullback(path)
    frames = read_pullback(path, PullbackOptions(frame_spacing_mm=0.2)).frames
    assert frames.position_mm[-1] == pytest.approx(60)


def test_areas_in_square_centimetres_are_refused(write):
    with pytest.raises(InputError, match="must be in millimetres"):
        read_pullback(write("areas.csv", "position_mm,area\n0,0.07\n1,0.03\n2,0.12\n"))


def test_image_libraries_load_only_for_images():
    code = "import sys, registry.intake; sys.exit('cv2' in sys.modules or 'pydicom' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
