"""CADNet, the attention network of the DME paper, alone and with feature selection."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from engine.cases import Cases
from engine.errors import InputError
from engine.models.base import Context, Prediction, Preset, Protocol
from engine.models.images import selection
from engine.models.images.deciding import fit_decision
from engine.models.images.model import ImageNetwork
from engine.models.images.retina import Retina
from engine.models.images.settings import (
    FROM_PATH,
    ConvolutionSettings,
    FileSettings,
    Layers,
    preset_from,
    widths,
)
from engine.models.images.views import Views
from engine.models.tabular.learners import fitting
from engine.training.array_cache import CachedArrays
from engine.training.folds import fold_seed
from engine.training.search import Report, part_of

if TYPE_CHECKING:
    from torch import Tensor

    from engine.models.images.architectures import Classifier
    from engine.training.trainer import Build

QUICK = {"image_size": 48, "convolutions": "8-16-32", "epochs": 8}
PAPER = {"convolutions": "16-32-64-128-256-512", "batch_norm": False}
PAPER_UNET = {"unet_size": 256, "unet_convolutions": "16-32-64-128-256", "unet_steps": 4000}
"""Ours: the paper's U-Net came trained, and is not described."""


class CadNetSettings(ConvolutionSettings, FileSettings):
    retinal: ClassVar[bool] = True

    thickness_attention: bool = Field(True, description="Weigh feature maps by a mask of the retina")
    squeeze_excitation: bool = Field(True, description="Weigh channels by squeeze and excitation")
    masks: Literal["unet", "imported"] = Field(
        "unet",
        description="Take that mask from a U-Net, or use the imported one, which every scan then needs",
    )
    weights_file: str = Field(
        "", description="A saved retina U-Net; without one, each fold trains its own on the imported masks"
    )
    unet_size: int = Field(32, ge=16, le=512, description="Side in pixels of the U-Net's pictures")
    unet_convolutions: Layers = Field("8-16-16", description="Kernels at each level of the U-Net")
    unet_steps: int = Field(200, ge=1, le=100_000, description="Batches on which the U-Net is trained")

    @model_validator(mode="after")
    def _leaves_a_level(self) -> Self:
        if self.unet_size < (least := 2 ** len(widths(self.unet_convolutions))):
            raise ValueError(
                f"the unet_convolutions {self.unet_convolutions} need a unet_size of {least} or more"
            )
        return self

    @property
    def uses_unet(self) -> bool:
        return self.thickness_attention and self.masks == "unet"


class CadNet(ImageNetwork):
    settings: CadNetSettings
    retina: Retina | None = None

    @classmethod
    def preset(cls, preset: Preset, variant: Mapping[str, Any]) -> dict[str, Any]:
        return preset_from(preset, QUICK, PAPER | PAPER_UNET, retinal=True) | FROM_PATH

    @classmethod
    def check(cls, cases: Cases, settings: CadNetSettings) -> None:
        super().check(cases, settings)
        views = Views(cases, retinal=True)
        if not settings.uses_unet:
            if settings.thickness_attention:
                _require_masks(views)
        elif settings.weights_file:
            Retina.read(settings.kept_file(views.images.folder))
        elif (views.images.masks == "").all():
            raise InputError(
                "No training scan has a retina mask for the U-Net to learn from. Import masks for several "
                "patients, give a saved U-Net as weights_file, or turn thickness_attention off."
            )

    @classmethod
    def describe_network(cls, settings: CadNetSettings, protocol: Protocol) -> str:
        unet = (
            "a U-Net trained elsewhere"
            if settings.weights_file
            else "a U-Net trained on the training patients' masks"
        )
        mask = f"the retina as found by {unet}" if settings.uses_unet else "the imported retina masks"
        return (
            f"CADNet had blocks of {settings.convolutions} kernels with "
            f"{'batch normalisation and ' * settings.batch_norm}ELU, "
            f"{'with' if settings.squeeze_excitation else 'without'} squeeze and excitation and "
            f"{f'with attention to {mask}' if settings.thickness_attention else 'without thickness attention'}, "
            f"then global pooling and dense layers of {settings.dense} units."
        )

    @classmethod
    def untrained(cls, views: Views, settings: CadNetSettings, context: Context) -> Self:
        model = super().untrained(views, settings, context)
        if not settings.uses_unet:
            return model
        if settings.weights_file:
            return model.replace(retina=Retina.read(settings.kept_file(views.images.folder)))
        retina = Retina.fit(
            views, settings.unet_size, settings.unet_convolutions, settings.unet_steps, context
        )
        return model.replace(retina=retina)

    def builder(self, device: str, folder: str = "") -> "Build":
        from engine.models.images.architectures import AttentionNetwork

        return partial(AttentionNetwork, settings=self.settings, classes=self.classes)

    def pictures(self, views: Views, device: str, report: Report) -> list[CachedArrays | np.ndarray]:
        """The mask has half the picture's side, since it is first used after pooling."""
        pictures, side = super().pictures(views, device, report), self.settings.image_size // 2
        if self.retina:
            pictures.append(self.retina.masks(views, side, device, report))
        elif self.settings.thickness_attention:
            _require_masks(views)
            pictures.append(views.masks(np.arange(len(views)), side))
        return pictures

    def predict(self, cases: Cases, device: str = "cpu") -> Prediction:
        prediction, views = super().predict(cases, device), Views(cases, retinal=True)
        return prediction.replace(
            scan_overlap=self.retina and views.by_scan(self.retina.overlaps(views, device))
        )


class CadNetSelectSettings(CadNetSettings):
    selector: Literal[selection.Selector, "best"] = Field(
        "elastic-net", description="How features are selected; best tries all four"
    )
    l1_ratios: int = Field(
        2, ge=1, le=20, description="How many L1 ratios of the elastic net to try, evenly spaced up to 1"
    )

    @property
    def selectors(self) -> tuple[selection.Selector, ...]:
        return get_args(selection.Selector) if self.selector == "best" else (self.selector,)


class CadNetSelect(CadNet):
    """Each member's dense layers give way to naive Bayes on a selection of its pooled features."""

    settings: CadNetSelectSettings
    choice: selection.Choice | None = None
    bayes: tuple[selection.NaiveBayes, ...] = ()

    @classmethod
    def preset(cls, preset: Preset, variant: Mapping[str, Any]) -> dict[str, Any]:
        return super().preset(preset, variant) | ({} if preset == "quick" else {"l1_ratios": 10})

    @classmethod
    def describe_network(cls, settings: Any, protocol: Protocol) -> str:
        judged = "on the held-out cases" if protocol == "published" else "on left-out training patients"
        selector = {
            "elastic-net": "recursive elimination with an elastic net",
            "chi-square": "chi-square",
            "mutual-information": "mutual information",
            "pca": "principal component analysis",
            "best": f"the best, {judged}, of recursive elimination, chi-square, mutual information and PCA",
        }[settings.selector]
        return (
            f"{super().describe_network(settings, protocol)} Scans were then classified by Gaussian naive Bayes on "
            f"pooled features selected by {selector}; the share kept and any penalty were searched "
            "on the training patients."
        )

    @classmethod
    def published_settings(cls, cases: Cases, folds: np.ndarray, settings: Any, context: Context) -> Any:
        """The paper also preferred the selector with the best held-out results."""
        from engine.models.images.fitting import Fit

        if settings.selector != "best":
            return settings
        tried = [settings.replace(selector=each) for each in settings.selectors]
        correct = np.zeros(len(tried))
        for done, fold in enumerate(numbers := np.unique(folds).tolist()):
            seed, held_out = fold_seed(context.seed, fold), cases.take(folds == fold)
            own = replace(context, seed=seed, report=part_of(context.report, done, len(numbers)))
            fit = Fit(
                cls, cases.take(folds != fold), settings, replace(own, report=part_of(own.report, 0, 1, 0))
            )
            trained = fit.run(own.report)
            for place, candidate in enumerate(tried):
                model = trained.replace(settings=candidate).finished(fit.views, fit.rows, fit.left_out, own)
                predicted = model.predict(held_out.unlabelled(), own.device).predicted
                correct[place] += np.sum(predicted == held_out.labels)
        return tried[correct.argmax()]

    def finished(self, views: Views, rows: np.ndarray, left_out: np.ndarray, context: Context) -> Self:
        from engine.models.images.ensemble import Ensemble

        features = Ensemble(self, context.device, views.images.folder).features(views).swapaxes(0, 1)
        tried = list(selection.candidates(self.settings.selectors, self.settings.l1_ratios))
        with fitting():
            choice, inner = selection.search(
                tried, features, views.labels, left_out, context.seed, lambda: context.report(1.0)
            )
            bayes = tuple(
                selection.fit_choice(choice, own[used], views.labels[used], context.seed)
                for own, used in zip(features, rows, strict=True)
            )
        decision = fit_decision(views, inner) if context.protocol == "nested" else self.decision
        return self.replace(choice=choice, bayes=bayes, decision=decision)

    def logits(self, network: "Classifier", inputs: "list[Tensor]") -> "Tensor":
        import torch

        features = network.features(*inputs).double()
        log_odds = torch.stack(
            [each.log_odds(own, own.new_tensor) for each, own in zip(self.bayes, features, strict=True)]
        )
        return torch.stack([torch.zeros_like(log_odds), log_odds], dim=2)


def _require_masks(views: Views) -> None:
    if len(bare := views.owners[views.column(views.images.masks) == ""]):
        raise InputError(
            f"A scan of {views.cases.case_ids[bare[0]]} has no retina mask, which masks=imported needs."
        )
