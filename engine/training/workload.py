"""How long one fit should take, from its settings alone. Earlier runs then correct this for each machine.

The rates for a CPU were checked on one core of one machine. Those for a GPU are a guess.
"""

from itertools import pairwise
from typing import Any

from engine.cases import Cases
from engine.models.base import Model, Protocol, Settings
from engine.models.feature_vote.ranked_model import RankedModel
from engine.models.images.cadnet import CadNetSettings
from engine.models.images.settings import ImageSettings, widths
from engine.models.networks.design import FIXED_POINTS
from engine.models.networks.settings import NetworkSettings
from engine.training.cross_validation import CHOICES, SEARCH
from engine.training.search import SEARCH_FOLDS

_SECONDS_A_PRODUCT = {"cpu": 8e-11, "cuda": 2e-13}
"""For each multiplication of the forward pass, with its share of the backward pass."""
_SECONDS_AN_ACTIVATION = {"cpu": 8e-9, "cuda": 5e-11}
_SECONDS_A_STEP = 2e-3
_BACKBONE_PRODUCTS_A_PIXEL = 1e5
_UNET_PASSES_A_STEP = 8 * 8
"""Eight pictures, each about eight times the work of the U-Net's way down."""
_PASSES_TO_EXPLAIN = 64 * 3
"""The steps of integrated gradients, in double precision."""
_SECONDS_OF_A_QUICK_FIT = 0.08
_SECONDS_A_MEMBER = 0.1


def fit_seconds(
    family: type[Model], settings: Settings, cases: Cases, protocol: Protocol, device: str
) -> float:
    """Of one fold, with the search that `nested` makes inside it."""
    if isinstance(settings, NetworkSettings):
        work = _profile_network(settings)
        seconds = _training(settings, len(cases), *work, device)
        too_large_to_keep = settings.design.wide and settings.architecture != "ann"
        if too_large_to_keep:
            held_out = len(cases) / (settings.folds or len(set(cases.patient_ids)))
            seconds += held_out * _PASSES_TO_EXPLAIN * settings.members * _row(*work, device)
    elif isinstance(settings, ImageSettings) and cases.images:
        views = int(cases.images.present.sum()) if settings.retinal else len(cases)
        seconds = _training(settings, views, *_image_network(settings), device)
        if isinstance(settings, CadNetSettings) and settings.uses_unet and not settings.weights_file:
            unet = _row(*_convolutions(settings.unet_size, settings.unet_convolutions), device)
            seconds += settings.unet_steps * (_UNET_PASSES_A_STEP * unet + _SECONDS_A_STEP)
    elif family.quick_to_fit:
        seconds = _SECONDS_OF_A_QUICK_FIT
    else:
        values = dict(settings)
        members = values.get("members") or values.get("seeds", 1) * values.get("ranking_folds", 1)
        seconds = _SECONDS_A_MEMBER * members * (len(cases) / 200) ** 0.5
    return seconds * (1 + SEARCH_FOLDS * candidates(family, settings) * 2 / 3 * (protocol == "nested"))


def candidates(family: type[Model], settings: Settings) -> int:
    """How many settings a search tries."""
    return settings.search * (1 + sum(len(values) - 1 for values in family.grid(settings).values()))


def choosing_fits(family: type[Model], settings: Settings, folds: int) -> dict[int, int]:
    """For each unit of work in which `published` makes its choices, about how many fits it takes."""
    ranks = issubclass(family, RankedModel) or getattr(settings, "selector", "") == "best"
    each_choice = folds * (1 + family.rehearses + ranks)
    rehearsals = {SEARCH - fold: 1 for fold in range(1, folds + 1) if family.rehearses}
    return {SEARCH: candidates(family, settings) * each_choice, **rehearsals, CHOICES: folds * ranks}


def _row(products: float, activations: float, device: str) -> float:
    return products * _SECONDS_A_PRODUCT[device] + activations * _SECONDS_AN_ACTIVATION[device]


def _training(settings: Any, rows: int, products: float, activations: float, device: str) -> float:
    row = _row(products, activations, device)
    return settings.epochs * (
        settings.members * rows * row + (1 + rows / settings.batch_size) * _SECONDS_A_STEP
    )


def _profile_network(settings: NetworkSettings) -> tuple[float, float]:
    """Products and activations for one profile."""
    layers, head = settings.design.widths, settings.head_width
    if settings.architecture == "ann":
        return sum(inputs * units for inputs, units in pairwise([FIXED_POINTS, *layers])), FIXED_POINTS
    lengths = [max(FIXED_POINTS / 2**layer, 8) for layer in range(1, len(layers) + 1)]
    pairs = list(zip(lengths, pairwise([1, *layers]), strict=True))
    steps = 1 if settings.pooling else lengths[-1]
    last = layers[-1] * head if settings.architecture == "cnn" else 6 * (layers[-1] + head) * head
    return (
        sum(3 * length * inputs * outputs for length, (inputs, outputs) in pairs) + steps * last,
        sum(length * outputs for length, (_, outputs) in pairs),
    )


def _image_network(settings: Any) -> tuple[float, float]:
    """Products and activations for one picture. A frozen backbone sees it once, however many train on it."""
    if not hasattr(settings, "convolutions"):
        passes = 1 if settings.tuned_layers else 1 / settings.epochs / settings.members
        return settings.image_size**2 * _BACKBONE_PRODUCTS_A_PIXEL * passes / 3, sum(widths(settings.dense))
    return _convolutions(settings.image_size, settings.convolutions)


def _convolutions(side: int, layers: str) -> tuple[float, float]:
    """Each block halves the side, and only what is left after pooling is counted as activations."""
    blocks = [(side**2 / 4**block, *pair) for block, pair in enumerate(pairwise([3, *widths(layers)]))]
    return (
        sum(9 * pixels * inputs * outputs for pixels, inputs, outputs in blocks),
        sum(pixels / 4 * outputs for pixels, _, outputs in blocks),
    )
