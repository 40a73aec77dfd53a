"""What every model is.

A fitted model is a `Value`: plain arrays, so it saves and loads with no code of its own. Listing models and
validating settings must stay quick, so a model's file imports torch, scikit-learn, SciPy and Captum only
inside the functions that use them.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from engine.cases import Cases
from engine.training.decision import Decision
from engine.values import Value

Preset = Literal["quick", "full", "paper"]
Protocol = Literal["nested", "published"]
Input = Literal["profiles", "measurements", "variables", "images"]
Totals = dict[str, np.ndarray]


class Settings(Value):
    """A model's choices. Defaults are the `quick` preset; a field's description is its help in the page."""

    folds: int = Field(5, ge=0, le=100, description="Folds of patients; 0 leaves one patient out at a time")
    folds_by: str = Field("", description="Hold out each value of this variable instead of random folds")
    search: bool = Field(False, description="Search the model's grid of settings inside each fold; slow")


@dataclass(frozen=True)
class Context:
    """The circumstances of one fit.

    Attributes:
        seed: The source of all randomness.
        report: Call it often with the share done and, for a curve, `loss=` and `inner_loss=` once an epoch;
            `accuracy` and `precision` go likewise. It raises when the run has been cancelled.
    """

    seed: int = 0
    device: str = "cpu"
    protocol: Protocol = "nested"
    report: Callable[..., None] = lambda done, **losses: None


class Prediction(Value):
    """What a model says of some cases.

    Attributes:
        scores: Probability of each class, shaped (cases, classes).
        predicted: The class chosen for each case.
        members: Each member's own uncalibrated probabilities, shaped (cases, members, classes).
        cutoff: With two classes, the score from which each case was called positive.
        assurance: See `Decision.assurance`.
        ffr: Predicted FFR, from models that give one.
        member_ffr: Each member's predicted FFR, shaped (cases, members).
        ffr_low: With `ffr_high`, the 90% prediction interval for the measured FFR.
        scan_scores: Each scan's scores, shaped (cases, scans, classes) like `Cases.images`; NaN for no scan.
        scan_votes: The class chosen for each scan, shaped (cases, scans); `UNLABELLED` for no scan.
        scan_overlap: The U-Net's Dice, Jaccard, sensitivity and weighted accuracy against the imported mask,
            shaped (cases, scans, 4); NaN for a scan without one.
    """

    scores: np.ndarray
    predicted: np.ndarray
    members: np.ndarray | None = None
    cutoff: np.ndarray | None = None
    assurance: np.ndarray | None = None
    ffr: np.ndarray | None = None
    member_ffr: np.ndarray | None = None
    ffr_low: np.ndarray | None = None
    ffr_high: np.ndarray | None = None
    scan_scores: np.ndarray | None = None
    scan_votes: np.ndarray | None = None
    scan_overlap: np.ndarray | None = None


class Explanation(Value):
    """Why one case got its score. Positive attributions speak for the positive class.

    Attributes:
        output: The explained quantity for this case.
        quantity: What `output` is, in the user's words.
        baseline: The same quantity for the reference, when attributions sum to `output - baseline`.
        profile: One attribution for each point of the case's profile.
        variables: One attribution for each variable or measurement, by name.
        maps: One map of attributions for each of the case's scans, to be stretched over the whole picture.
        target: The class that positive attributions speak for.
    """

    method: str
    output: float
    quantity: str = "probability"
    baseline: float | None = None
    profile: np.ndarray | None = None
    variables: dict[str, float] = Field(default_factory=dict)
    maps: tuple[np.ndarray, ...] = ()
    target: int = 1


class Model(Value):
    """A fitted model. Subclasses narrow the type of `settings` and add what they learn as fields."""

    version: ClassVar[int] = 1
    """Part of the cache key: raise it whenever the same settings and cases would give another result."""
    inputs: ClassVar[tuple[Input, ...]]
    """The parts of `Cases` that it reads; the others are left empty."""
    methods: ClassVar[tuple[str, ...]]
    """The explanations it offers, the default first."""
    quick_to_fit: ClassVar[bool] = False
    """Whether all its folds take less time than starting a process for them."""
    uses_device: ClassVar[bool] = False
    """Whether it trains on a GPU when there is one."""
    rehearses: ClassVar[bool] = False
    """Whether `published` trains each fold once beforehand, to choose the epoch: see `rehearse`."""
    pools_cutoff: ClassVar[bool] = False
    """Whether its paper chose the cut-off on the pooled held-out ROC curve, as `published` then does."""

    settings: Settings
    decision: Decision

    @classmethod
    def preset(cls, preset: Preset, variant: Mapping[str, Any]) -> dict[str, Any]:
        """How a preset differs from the defaults. `variant` holds the settings fixed by the catalogue."""
        return {"quick": {}, "full": {"folds": 10}, "paper": {"folds": 0}}[preset]

    @classmethod
    def grid(cls, settings: Any) -> dict[str, tuple[Any, ...]]:
        """The values that `search` tries for some settings, about the given ones. Empty if it has no search."""
        return {}

    @classmethod
    def check(cls, cases: Cases, settings: Any) -> None:
        """Raise `InputError`, before a run is queued, if these cases cannot be used."""

    @classmethod
    def rehearse(cls, training: Cases, held_out: Cases, settings: Any, context: Context) -> Totals:
        """Train one fold, and count how it does on its held-out cases after each epoch. This leaks."""
        raise NotImplementedError

    @classmethod
    def best_epoch(cls, totals: Totals, settings: Any, context: Context) -> int:
        """From the sum of all folds' rehearsals."""
        raise NotImplementedError

    @classmethod
    def published_settings(cls, cases: Cases, folds: np.ndarray, settings: Any, context: Context) -> Any:
        """The settings once its paper's other choices have been made, with the held-out results in sight."""
        return settings

    @classmethod
    @abstractmethod
    def describe(cls, settings: Any, protocol: Protocol) -> str:
        """The model's sentences in a methods paragraph."""

    @classmethod
    @abstractmethod
    def fit(cls, cases: Cases, settings: Any, context: Context) -> Self:
        """Learn from these cases and nothing else."""

    @abstractmethod
    def predict(self, cases: Cases, device: str = "cpu") -> Prediction:
        """Score cases, each independently of the others."""

    @abstractmethod
    def explain(self, cases: Cases, method: str, device: str = "cpu") -> list[Explanation]:
        """Explain each case with one of `methods`."""

    def learnt(self) -> dict[str, str]:
        """Its fitted values in words, where there are few enough for a report to state."""
        return {}

    def survey(self, cases: Cases) -> list[Explanation]:
        """Explanations to average over a cohort, which a model may make rougher for speed."""
        return self.explain(cases, self.methods[0])

    def decide(
        self, positive: np.ndarray, members: np.ndarray | None = None, **ffr: np.ndarray
    ) -> Prediction:
        """A two-class prediction from uncalibrated probabilities of the positive class."""
        score = self.decision.calibrate(positive)
        return Prediction(
            scores=np.stack([1 - score, score], axis=-1),
            predicted=(score >= self.decision.cutoff).astype(int),
            members=None if members is None else np.stack([1 - members, members], axis=-1),
            cutoff=np.full(len(score), self.decision.cutoff),
            assurance=self.decision.assurance(score),
            **ffr,
        )
