import numpy as np
import pydicom
import pytest
from PIL import Image

from engine.errors import InputError
from engine.images import central_thickness_um, read_picture, store_picture
from registry.readers.scans.decoding import OWN_SCALE, Imaging, decode_scan, open_scan

SCAN = np.random.default_rng(0).integers(1, 200, (40, 60), np.uint8)
BAND = np.zeros_like(SCAN)
BAND[10:20] = 255


@pytest.fixture
def decode(tmp_path):
    def decoded(name, mask=None, retinal=True):
        imaging = Imaging(store_picture, central_thickness_um)
        (frame,) = decode_scan(tmp_path / name, mask and tmp_path / mask, retinal, tmp_path, imaging)
        return frame, read_picture(tmp_path, frame.picture, False)

    Image.fromarray(SCAN).save(tmp_path / "scan.png")
    return decoded


def test_a_mask_has_one_thickness_however_it_is_drawn(decode, tmp_path):
    coloured, white_first = Image.fromarray(BAND // 255), Image.fromarray(1 - BAND // 255)
    coloured.putpalette([68, 1, 84, 253, 231, 37])
    white_first.putpalette([255, 255, 255, 0, 0, 0])
    stray = BAND.copy()
    stray[38, 30] = 1
    clear = [np.dstack([np.full_like(BAND, grey)] * 3 + [BAND]) for grey in (0, 255)]
    for mask in (coloured, white_first, *map(Image.fromarray, (stray, *clear))):
        mask.save(tmp_path / "mask.png")
        assert decode("scan.png", "mask.png")[0].retina_rows == 10


def test_jpeg_masks_in_a_folder_are_not_thickened_by_their_ringing(tmp_path):
    for folder, pixels in (("scans", SCAN), ("masks", BAND)):
        (tmp_path / folder).mkdir()
        for number in (1, 2):
            Image.fromarray(pixels).save(tmp_path / folder / f"{number}.jpg")
    imaging = Imaging(store_picture, central_thickness_um)
    frames = decode_scan(tmp_path / "scans", tmp_path / "masks", True, tmp_path, imaging)
    assert [frame.retina_rows for frame in frames] == [10, 10]


def test_a_full_or_inverted_mask_is_refused_and_an_empty_one_named(decode, tmp_path):
    for mask in (BAND | 1, ~BAND):
        Image.fromarray(mask).save(tmp_path / "mask.png")
        with pytest.raises(InputError, match="background black"):
            decode("scan.png", "mask.png")
    Image.fromarray(BAND * 0).save(tmp_path / "mask.png")
    frame, _ = decode("scan.png", "mask.png")
    assert (frame.mask, frame.retina_rows, "mask.png is empty" in frame.note) == (None, None, True)


@pytest.mark.parametrize("name", ["turned.png", "turned.tif"])
def test_a_picture_is_read_as_a_viewer_shows_it(name, decode, tmp_path):
    (exif := Image.Exif())[274] = 6
    Image.fromarray(np.dstack([SCAN] * 3 + [BAND])).save(tmp_path / name, exif=exif)
    np.testing.assert_array_equal(decode(name)[1], np.rot90(SCAN & BAND, -1))
    assert open_scan(tmp_path / name, None)[0].rows == 60


def test_deep_pictures_keep_a_stated_scale_and_ignore_a_hot_pixel(decode, tmp_path):
    counts = SCAN.astype(np.uint16) * 16
    for pixels in (counts, counts // 2):
        file = pydicom.Dataset()
        file.SOPClassUID, file.SOPInstanceUID = pydicom.uid.SecondaryCaptureImageStorage, "1.2.3"
        file.set_pixel_data(pixels, "MONOCHROME2", 12)
        file.save_as(tmp_path / "scan.dcm", enforce_file_format=True)
        np.testing.assert_allclose(decode("scan.dcm")[1], pixels / 4095 * 255, atol=0.51)
    counts[0, 0] = 65535
    Image.fromarray(counts).save(tmp_path / "hot.png")
    frame, pixels = decode("hot.png", retinal=False)
    np.testing.assert_allclose(pixels[1:], SCAN[1:] / 199 * 255, atol=0.51)
    assert OWN_SCALE in frame.note
