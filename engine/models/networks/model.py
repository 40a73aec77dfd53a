"""The profile networks as a `Model`. torch is imported only when one is fitted or used."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from engine.cases import Cases
from engine.errors import InputError
from engine.models.base import Context, Explanation, Input, Model, Prediction, Preset, Protocol, Totals
from engine.models.networks.description import describe
from engine.models.networks.rows import check_profiles, check_targets
from engine.models.networks.settings import (
    NOT_IN_THE_PAPER,
    PAPER_SIZES,
    PAPER_TRAINING,
    QUICK,
    NetworkSettings,
)


class ProfileNetwork(Model):
    """An ensemble of networks that read the radius along a vessel.

    Attributes:
        epoch: The epoch whose weights were kept.
        weights: The stacked network's state, with the member as each array's first axis.
        mean: With `deviation`, the normalisation of the input, from the training cases.
        prototypes: With `spread`, see `Readout`.
    """

    version: ClassVar[int] = 2
    inputs: ClassVar[tuple[Input, ...]] = ("profiles",)
    methods: ClassVar[tuple[str, ...]] = ("saliency", "integrated-gradients")
    uses_device: ClassVar[bool] = True
    rehearses: ClassVar[bool] = True
    pools_cutoff: ClassVar[bool] = True

    settings: NetworkSettings
    epoch: int
    weights: dict[str, np.ndarray]
    mean: float
    deviation: float
    prototypes: np.ndarray | None
    spread: float

    @classmethod
    def preset(cls, preset: Preset, variant: Mapping[str, Any]) -> dict[str, Any]:
        architecture = NetworkSettings(**variant).architecture
        if preset == "quick":
            return dict(QUICK[architecture])
        return super().preset(preset, variant) | PAPER_SIZES[architecture] | PAPER_TRAINING | NOT_IN_THE_PAPER

    @classmethod
    def grid(cls, settings: NetworkSettings) -> dict[str, tuple[Any, ...]]:
        """The paper searched all of these but the batch size, and gives no values: these are ours."""
        rate, widest, batch_size = settings.learning_rate, settings.widest, settings.batch_size
        return {
            "learning_rate": tuple(float(f"{rate * factor:.3g}") for factor in (0.3, 1, 3)),
            "depth": (settings.depth - 1, settings.depth, settings.depth + 1),
            "widest": (widest // 2, widest, widest * 2),
            "dropout": tuple(sorted({0.0, settings.dropout, 0.4})),
            "batch_size": (batch_size // 2, batch_size, batch_size * 2),
        }

    @classmethod
    def check(cls, cases: Cases, settings: NetworkSettings) -> None:
        check_profiles(cases, settings.architecture)
        check_targets(cases, settings.objective)

    @classmethod
    def describe(cls, settings: NetworkSettings, protocol: Protocol) -> str:
        return describe(settings, protocol)

    @classmethod
    def rehearse(
        cls, training: Cases, held_out: Cases, settings: NetworkSettings, context: Context
    ) -> Totals:
        from engine.models.networks.fitting import correct_by_epoch

        cls.check(training, settings)
        return {"correct": correct_by_epoch(training, held_out, settings, context)}

    @classmethod
    def best_epoch(cls, totals: Totals, settings: NetworkSettings, context: Context) -> int:
        """The first with the best accuracy over all held-out cases, as the paper chose it."""
        return int(totals["correct"].argmax()) + 1

    @classmethod
    def fit(cls, cases: Cases, settings: NetworkSettings, context: Context) -> Self:
        from engine.models.networks.fitting import fit_nested, fit_published

        cls.check(cases, settings)
        fit = fit_nested if context.protocol == "nested" else fit_published
        return cls(settings=settings, **fit(cases, settings, context))

    def predict(self, cases: Cases, device: str = "cpu") -> Prediction:
        from engine.models.networks.ensemble import Ensemble

        check_profiles(cases, self.settings.architecture)
        ensemble = Ensemble(self, cases.profiles, device)
        values, probability = ensemble.member_values(), ensemble.readout.probability
        mean = values.mean(1)
        regression = self.settings.objective == "regression"
        ffr = {"ffr": mean.numpy(), "member_ffr": values.numpy()} if regression else {}
        return self.decide(probability(mean).numpy(), probability(values).numpy(), **ffr)

    def explain(self, cases: Cases, method: str, device: str = "cpu") -> list[Explanation]:
        """Explain the calibrated score of the ensemble along the vessel, smoothed over about a millimetre.

        Saliency is the rise in the score for each mm taken off the radius at a point.
        Integrated gradients share out the score's excess over that of the same vessel without its narrowings.
        """
        from engine.models.networks.ensemble import Ensemble

        if method not in self.methods:
            raise InputError(f"No explanation {method!r} for networks: choose {' or '.join(self.methods)}.")
        check_profiles(cases, self.settings.architecture)
        ensemble = Ensemble(self, cases.profiles, device)
        return ensemble.saliency() if method == "saliency" else ensemble.integrated_gradients()
