import struct
import zlib
from pathlib import Path

import gdcm
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom.data import get_testdata_file
from pydicom.pixels import apply_color_lut

from engine.errors import InputError
from registry.readers.images.opening import open_images
from scripts.benchmarks.pullback_import import write_dicom

FRAMES = np.random.default_rng(0).integers(0, 256, (3, 40, 48, 3), dtype=np.uint8)


def decoded(path):
    return np.array(list(open_images(path).frames()))


def assert_as_pydicom_decodes(path):
    dataset = pydicom.dcmread(path)
    expected = dataset.pixel_array
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        expected = apply_color_lut(expected, dataset) >> 8
    rounding = int(dataset.PhotometricInterpretation.startswith("YBR"))
    assert np.abs(decoded(path).reshape(expected.shape).astype(int) - expected).max() <= rounding


def test_real_dicom_files_decode(data):
    paths = [*(data / "dicom-forms").glob("*.dcm"), *(data / "spect-volumes").glob("*.dcm")]
    assert len(paths) == 7
    for path in paths:
        assert_as_pydicom_decodes(path)


@pytest.mark.parametrize(
    "name",
    [
        "examples_ybr_color.dcm",
        "examples_palette.dcm",
        "SC_rgb_rle_2frame.dcm",
        "SC_rgb_jpeg_gdcm.dcm",
        "SC_ybr_full_422_uncompressed.dcm",
        "MR_small_bigendian.dcm",
        "MR_small_implicit.dcm",
    ],
)
def test_the_examples_of_pydicom_decode(name):
    assert_as_pydicom_decodes(Path(get_testdata_file(name, download=False)))


@pytest.mark.parametrize("frames", [FRAMES, FRAMES[..., 0].astype(np.uint16) * 200], ids=["rgb", "grey"])
@pytest.mark.parametrize(
    "syntax", ["RLELossless", "JPEGLosslessProcess14_1", "JPEGLSLossless", "JPEG2000Lossless"]
)
def test_lossless_forms_give_back_their_pixels(tmp_path, syntax, frames):
    reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
    reader.SetFileName(str(write_dicom(tmp_path / "plain.dcm", frames)))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(tmp_path / "IM0001"))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()
    assert pydicom.dcmread(tmp_path / "IM0001").file_meta.TransferSyntaxUID.is_compressed
    np.testing.assert_array_equal(decoded(tmp_path / "IM0001"), frames)


def test_inverted_grey_is_turned_over(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", FRAMES[..., 0], PhotometricInterpretation="MONOCHROME1")
    np.testing.assert_array_equal(decoded(path), 255 - FRAMES[..., 0])


def test_a_series_runs_by_instance_number_and_takes_its_spacing_from_positions(tmp_path):
    for name, index in zip("cab", range(3), strict=True):
        tags = {"InstanceNumber": index + 5, "ImagePositionPatient": [0, 0, index / 4]}
        write_dicom(tmp_path / name, FRAMES[index : index + 1], **tags)
    (tmp_path / "notes.txt").write_text("not a frame")
    np.testing.assert_array_equal(decoded(tmp_path), FRAMES)
    assert list(open_images(tmp_path).numbers) == [5, 6, 7]
    assert open_images(tmp_path).facts["frame_spacing_mm"].value == 0.25


def test_two_series_in_a_folder_are_refused(tmp_path):
    for index in range(4):
        write_dicom(tmp_path / f"{index}.dcm", FRAMES[:1], SeriesInstanceUID=f"1.2.{index % 2}")
    with pytest.raises(InputError, match="several DICOM series"):
        open_images(tmp_path)


def test_pictures_run_in_natural_order_and_tiff_by_page(tmp_path):
    for number, frame in zip((9, 10, 100), FRAMES, strict=True):
        Image.fromarray(frame).save(tmp_path / f"frame{number}.png")
    np.testing.assert_array_equal(decoded(tmp_path), FRAMES)
    assert open_images(tmp_path).numbers == [9, 10, 100]
    pictures = [Image.fromarray(frame) for frame in FRAMES]
    pictures[0].save(tmp_path / "all.tif", save_all=True, append_images=pictures[1:], compression="tiff_lzw")
    np.testing.assert_array_equal(decoded(tmp_path / "all.tif"), FRAMES)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["plain.dcm", "jpeg.dcm", "pages.tif", "one.png"])
@given(share=st.floats(0, 0.97))
def test_a_file_cut_anywhere_is_refused_by_name(tmp_path_factory, name, share):
    path = tmp_path_factory.getbasetemp() / name
    if name.endswith(".dcm"):
        write_dicom(path, FRAMES, 85 if name == "jpeg.dcm" else None)
    else:
        pages = {"save_all": True, "append_images": [Image.fromarray(FRAMES[1])]} if "tif" in name else {}
        Image.fromarray(FRAMES[0]).save(path, **pages)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name}.*truncated"):
        decoded(path)


@pytest.mark.parametrize(
    ("tags", "cause"),
    [({"NumberOfFrames": 10**9}, "limit of 5,000"), ({"Rows": 65000, "Columns": 65000}, "pixels")],
)
def test_a_header_past_the_limits_is_refused_unread(tmp_path, tags, cause):
    with pytest.raises(InputError, match=f"huge.dcm.*{cause}"):
        open_images(write_dicom(tmp_path / "huge.dcm", FRAMES, **tags))


@pytest.mark.parametrize("side", [7_000, 100_000])
def test_a_picture_past_the_limit_is_refused_unread(tmp_path, side):
    Image.new("L", (1, 1)).save(tmp_path / "huge.png")
    png = bytearray((tmp_path / "huge.png").read_bytes())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "huge.png").write_bytes(png)
    with pytest.raises(InputError, match=r"huge\.png is over the limit"):
        open_images(tmp_path / "huge.png")
