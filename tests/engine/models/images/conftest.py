import pytest

from scripts.benchmarks.images import ENTRIES
from tests.engine.models.pictures import dme_cohort, perfusion_cohort, write_untrained_backbone

TINY = {"members": 2, "epochs": 2, "image_size": 16, "dense": "8", "convolutions": "4-4"}
TINY |= {"unet_size": 16, "unet_convolutions": "4-4", "unet_steps": 5, "l1_ratios": 1, "trees": 5}


@pytest.fixture(scope="session")
def montages(tmp_path_factory):
    return perfusion_cohort(tmp_path_factory.mktemp("montages"), 20)


@pytest.fixture(scope="session")
def eyes(tmp_path_factory):
    """With one to three scans each."""
    cases = dme_cohort(tmp_path_factory.mktemp("eyes"), 12)
    pictures = cases.images.pictures.copy()
    pictures[:, 3:] = pictures[::2, 2] = pictures[::4, 1] = ""
    return cases.replace(images=cases.images.replace(pictures=pictures))


@pytest.fixture(scope="session")
def vgg_file(tmp_path_factory):
    return write_untrained_backbone(tmp_path_factory.mktemp("weights") / "vgg.safetensors", "vgg16.tv_in1k")


@pytest.fixture
def tiny(request):
    """A model's family, its smallest settings with some changes, and cases for it."""

    def choose(name, **changes):
        entry = ENTRIES[name]
        small = {key: value for key, value in TINY.items() if key in entry.adjustable}
        if name.endswith("vgg16"):
            small |= {"image_size": 32, "weights_file": str(request.getfixturevalue("vgg_file"))}
        cases = request.getfixturevalue("eyes" if name.startswith("dme") else "montages")
        return entry.family, entry.settings("quick", small | changes), cases

    return choose
