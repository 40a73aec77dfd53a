"""A fitted ensemble, back in torch with the profiles that it is to score or explain."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from engine.cases import PROFILE_STEP_MM
from engine.models.base import Explanation
from engine.models.networks.architectures import Network
from engine.models.networks.scoring import Readout, tensors
from engine.training.trainer import cases_at_once, for_members

if TYPE_CHECKING:
    from engine.models.networks.model import ProfileNetwork

SMOOTHING_MM = 1.0


class Ensemble:
    """It computes in double precision: in single, rounding depends on which cases share a batch."""

    def __init__(self, model: "ProfileNetwork", profiles: Sequence[np.ndarray], device: str) -> None:
        design, self.members, self.decision = model.settings.design, model.settings.members, model.decision
        build = partial(Network, design=design, mean=model.mean, deviation=model.deviation)
        exact = partial(torch.tensor, dtype=torch.float64, device=device)
        self.network = build(self.members).eval().requires_grad_(False)
        self.network.load_state_dict({name: exact(each) for name, each in model.weights.items()}, assign=True)
        prototypes = None if model.prototypes is None else exact(model.prototypes)
        self.readout = Readout(design.objective, prototypes, model.spread)
        self.profiles = profiles
        self.tensors = partial(tensors, design=design, device=device, dtype=torch.float64)
        self.radius_mm, self.lengths = self.tensors(profiles)
        self.at_once = max(1, cases_at_once(build, (self.radius_mm, self.lengths)) // self.members)

    def member_values(self) -> Tensor:
        """Each member's FFR or probability, shaped (cases, members), on the CPU."""
        return self._in_pieces(self._values, self.radius_mm)

    def saliency(self) -> list[Explanation]:
        from engine.explain.saliency import saliency

        widening = saliency(self._score, self.radius_mm, (self.lengths,), self.at_once)
        return self._explanations("saliency", -widening, [None] * len(self.profiles))

    def integrated_gradients(self) -> list[Explanation]:
        from engine.explain.integrated_gradients import integrated_gradients
        from engine.physiology.reference import without_narrowings

        healthy_mm, _ = self.tensors([without_narrowings(profile) for profile in self.profiles])
        shares = integrated_gradients(self._score, self.radius_mm, healthy_mm, (self.lengths,), self.at_once)
        return self._explanations(
            "integrated-gradients", shares, self._in_pieces(self._score, healthy_mm).tolist()
        )

    def _values(self, radius_mm: Tensor, lengths: Tensor) -> Tensor:
        return self.readout.values(self.network(*for_members((radius_mm, lengths), self.members))).T

    def _score(self, radius_mm: Tensor, lengths: Tensor) -> Tensor:
        """The calibrated score that `predict` gives, in a form that can be differentiated."""
        probability = self.readout.probability(self._values(radius_mm, lengths).mean(1))
        return (self.decision.slope * probability.logit(1e-12) + self.decision.intercept).sigmoid()

    def _in_pieces(self, function: Callable[[Tensor, Tensor], Tensor], radius_mm: Tensor) -> Tensor:
        pieces = map(function, radius_mm.split(self.at_once), self.lengths.split(self.at_once))
        return torch.cat(list(pieces)).cpu()

    def _explanations(
        self, method: str, attributions: np.ndarray, baselines: Sequence[float | None]
    ) -> list[Explanation]:
        scores = self._in_pieces(self._score, self.radius_mm).tolist()
        return [
            Explanation(method=method, output=score, baseline=baseline, profile=_smooth(row[: len(profile)]))
            for score, baseline, row, profile in zip(
                scores, baselines, attributions, self.profiles, strict=True
            )
        ]


def _smooth(attributions: np.ndarray) -> np.ndarray:
    """Strides and maxima make attributions change sign from point to point. Reflection keeps their sum."""
    return gaussian_filter1d(attributions, SMOOTHING_MM / PROFILE_STEP_MM, mode="reflect")
