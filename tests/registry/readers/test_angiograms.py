import io

import numpy as np
from PIL import Image

from registry.readers.angiograms.decoding import read_angiogram


def test_the_frame_with_contrast_is_chosen_from_a_16_bit_run(tmp_path):
    frames = np.random.default_rng(0).normal(800, 10, (3, 256, 256)).astype(np.uint16)
    frames[1, 100:105] -= 400
    first, *others = map(Image.fromarray, frames)
    first.save(tmp_path / "run.tif", save_all=True, append_images=others)
    shown = np.asarray(Image.open(io.BytesIO(read_angiogram(tmp_path / "run.tif", None)[0])))
    assert shown[102].mean() < shown[50].mean() / 2
