"""What the networks that read pictures share. torch is imported only when one is fitted or used."""

from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from engine.cases import Cases
from engine.errors import InputError
from engine.models.base import Context, Explanation, Input, Model, Prediction, Protocol, Totals
from engine.models.images.deciding import prediction
from engine.models.images.description import describe_training
from engine.models.images.references import Normals
from engine.models.images.settings import ImageSettings
from engine.models.images.views import Views
from engine.training.array_cache import CachedArrays
from engine.training.decision import Decision
from engine.training.search import Report, part_of, stage_of

if TYPE_CHECKING:
    from torch import Tensor

    from engine.models.images.architectures import Classifier
    from engine.training.trainer import Build

PREPARING = 0.15
"""The share of a fit's progress before its first epoch."""


class ImageNetwork(Model):
    """An ensemble of networks that score each view of a case.

    Attributes:
        epoch: The epoch whose weights were kept.
        weights: The stacked network's state, with the member as each array's first axis.
        normals: For montages, what they are explained against.
    """

    inputs: ClassVar[tuple[Input, ...]] = ("images",)
    methods: ClassVar[tuple[str, ...]] = ("integrated-gradients", "occlusion", "grad-cam")
    """Grad-CAM is last, since it locates a defect least well."""
    uses_device: ClassVar[bool] = True
    rehearses: ClassVar[bool] = True

    settings: ImageSettings
    decision: Decision = Decision()
    classes: int
    normals: Normals | None = None
    epoch: int = 0
    weights: dict[str, np.ndarray] = {}  # noqa: RUF012 (pydantic copies defaults)

    @classmethod
    @abstractmethod
    def describe_network(cls, settings: Any, protocol: Protocol) -> str: ...

    @abstractmethod
    def builder(self, device: str, folder: str = "") -> "Build":
        """`folder` is that of the pictures, where a backbone's `weights_file` is kept."""

    @classmethod
    def untrained(cls, views: Views, settings: Any, context: Context) -> Self:
        """With whatever is learnt from the training cases before the first epoch."""
        return cls(settings=settings, classes=len(views.cases.classes))

    @classmethod
    def augments(cls, settings: Any) -> bool:
        return settings.augment

    def pictures(self, views: Views, device: str, report: Report) -> list[CachedArrays | np.ndarray]:
        """The network's arguments for each view, its pixels first."""
        return [views.pixels(self.settings.image_size, report)]

    def arguments(self, views: Views, device: str, report: Report) -> list[CachedArrays | np.ndarray]:
        """The same, or something quicker that gives the same scores."""
        return self.pictures(views, device, report)

    def logits(self, network: "Classifier", inputs: "list[Tensor]") -> "Tensor":
        """Shaped (members, views, classes)."""
        return network(*inputs)

    @classmethod
    def check(cls, cases: Cases, settings: Any) -> None:
        Views(cases, settings.retinal)
        if settings.retinal:
            cases.check_two_classes()

    @classmethod
    def describe(cls, settings: Any, protocol: Protocol) -> str:
        training = describe_training(settings, cls.augments(settings), protocol)
        return f"{cls.describe_network(settings, protocol)} {training}"

    @classmethod
    def rehearse(cls, training: Cases, held_out: Cases, settings: Any, context: Context) -> Totals:
        """Both papers set the number of epochs with the held-out results in sight."""
        from engine.models.images.rehearsing import rehearse

        cls.check(training, settings)
        return rehearse(cls, training, held_out, settings, context)

    @classmethod
    def best_epoch(cls, totals: Totals, settings: Any, context: Context) -> int:
        from engine.models.images.rehearsing import best_epoch

        return best_epoch(totals, settings.retinal, context.report)

    @classmethod
    def fit(cls, cases: Cases, settings: Any, context: Context) -> Self:
        from engine.models.images.fitting import Fit

        cls.check(cases, settings)
        fit = Fit(cls, cases, settings, replace(context, report=part_of(context.report, 0, 1, PREPARING)))
        model = fit.run(stage_of(context.report, PREPARING, 1))
        if not settings.retinal:
            model = model.replace(normals=Normals.fit(fit.views, settings.image_size))
        return model.finished(fit.views, fit.rows, fit.left_out, context)

    def finished(self, views: Views, rows: np.ndarray, left_out: np.ndarray, context: Context) -> Self:
        """With whatever is learnt after the last epoch, from the views that each member used and left out."""
        return self

    def predict(self, cases: Cases, device: str = "cpu") -> Prediction:
        from engine.models.images.ensemble import Ensemble

        views = Views(cases, self.settings.retinal)
        return prediction(
            views, Ensemble(self, device, views.images.folder).probabilities(views), self.decision
        )

    def explain(
        self, cases: Cases, method: str, device: str = "cpu", target: int | None = None
    ) -> list[Explanation]:
        """Maps of what raises the log-odds of the class `target`, averaged over members.

        By default that is the positive class of two, and the predicted class of more.
        """
        from engine.models.images.ensemble import Ensemble

        if method not in self.methods:
            raise InputError(f"No explanation {method!r} for pictures: choose {', '.join(self.methods)}.")
        if target is not None and not 0 <= target < self.classes:
            raise InputError(
                f"There is no class {target} to explain: this model has 0 to {self.classes - 1}."
            )
        if target is None and self.classes > 2:
            targets = self.predict(cases, device).predicted.tolist()
        else:
            targets = [1 if target is None else target] * len(cases)
        ensemble = Ensemble(self, device, Views(cases, self.settings.retinal).images.folder)
        return [
            ensemble.explain(Views(cases.take([case]), self.settings.retinal), method, own)
            for case, own in enumerate(targets)
        ]
