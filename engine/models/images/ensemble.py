"""A fitted ensemble, back in torch, to score and explain views."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor, nn

from engine.models.base import Explanation
from engine.models.images.architectures import Classifier
from engine.models.images.model import ImageNetwork
from engine.models.images.references import without_fluid
from engine.models.images.views import Views
from engine.training.stored import Stored
from engine.training.trainer import for_members

PIXELS_AT_ONCE = 2**19
"""Summed over members, in one pass of an explanation."""
SMOOTHING_SHARE = 1 / 64
"""Of the side. Integrated gradients change sign from pixel to pixel, and smoothing keeps their sum."""
LOG_ODDS_UNIT = 20.0
"""Integrated gradients have a tolerance meant for probabilities, which in this unit is 0.1 in log-odds."""


def restored(network: nn.Module, weights: dict[str, np.ndarray], device: str) -> nn.Module:
    network.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})
    return network.to(device).eval().requires_grad_(False)


class Ensemble:
    def __init__(self, model: ImageNetwork, device: str, folder: str) -> None:
        self.model, self.device, self.members = model, device, model.settings.members
        network = restored(model.builder(device, folder)(self.members), model.weights, device)
        assert isinstance(network, Classifier)
        self.network = network

    def probabilities(self, views: Views) -> np.ndarray:
        """Shaped (views, members, classes)."""
        return self._by_piece(
            views, lambda inputs: self.model.logits(self.network, inputs).double().softmax(2)
        )

    def features(self, views: Views) -> np.ndarray:
        """What the dense layers read, shaped (views, members, features)."""
        return self._by_piece(views, lambda inputs: self.network.features(*inputs))

    def explain(self, views: Views, method: str, target: int) -> Explanation:
        """For the views of one case. A retina mask is held as it is."""
        from engine.explain.grad_cam import grad_cam
        from engine.explain.integrated_gradients import integrated_gradients
        from engine.explain.occlusion import occlusion

        def log_odds(*inputs: Tensor) -> Tensor:
            logits = self.model.logits(self.network, for_members(inputs, self.members))
            others = [each for each in range(self.model.classes) if each != target]
            return (logits[..., target] - logits[..., others].logsumexp(2)).mean(0).float() / len(views)

        stored = [
            Stored(each, self.device) for each in self.model.pictures(views, self.device, lambda done: None)
        ]
        at_once = max(1, PIXELS_AT_ONCE // (self.members * self.model.settings.image_size**2))
        healthier = self.model.normals.nearest if self.model.normals else without_fluid
        maps, output, baseline = [], 0.0, 0.0
        for view in range(len(views)):
            picture, *extras = (each[view : view + 1] for each in stored)
            reference = picture.new_tensor(healthier(picture[0].cpu().numpy()))[None]
            output += log_odds(picture, *extras).item()
            if method == "grad-cam":
                maps.append(grad_cam(log_odds, self.network.tap, picture, extras))
            elif method == "occlusion":
                maps.append(occlusion(log_odds, picture, reference, extras, at_once))
            else:
                shares = integrated_gradients(
                    lambda *inputs: log_odds(*inputs) / LOG_ODDS_UNIT, picture, reference, extras, at_once
                )
                deviation = SMOOTHING_SHARE * picture.shape[1]
                maps.append(gaussian_filter(LOG_ODDS_UNIT * shares.sum(axis=3), deviation, axes=(1, 2)))
                baseline += log_odds(reference, *extras).item()
        return Explanation(
            method=method,
            output=output,
            quantity="mean log-odds before calibration",
            baseline=baseline if method == "integrated-gradients" else None,
            maps=views.maps_by_scan(0, np.concatenate(maps).astype(np.float32)),
            target=target,
        )

    @torch.no_grad()
    def _by_piece(self, views: Views, function: Callable[[list[Tensor]], Tensor]) -> np.ndarray:
        stored = [
            Stored(each, self.device) for each in self.model.arguments(views, self.device, lambda done: None)
        ]
        pieces = [
            function(for_members([each[piece] for each in stored], self.members)) for piece in views.pieces()
        ]
        return torch.cat(pieces, dim=1).transpose(0, 1).cpu().numpy()
