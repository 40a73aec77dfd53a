"""Every choice that makes a run, as one value."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, Self, get_args

from engine.errors import InputError
from engine.models.base import Preset, Protocol, Settings
from engine.models.catalogue import Entry, get_model
from engine.tasks import get_task
from engine.training.search import SEARCH_FOLDS
from engine.values import Value

ENGINE_VERSION = 1
"""Part of every cache key: raise it when folds, calibration or anything else that models share changes."""


class RunSpec(Value):
    """`options` holds all of the model's settings. `variables` names variables or groups; None is every input."""

    task: str
    model: str
    preset: Preset
    protocol: Protocol
    seed: int
    options: dict[str, Any]
    variables: tuple[str, ...] | None

    @classmethod
    def choose(
        cls,
        task: str,
        model: str | None = None,
        preset: str = "quick",
        protocol: str = "nested",
        seed: int = 0,
        changes: Mapping[str, Any] | None = None,
        variables: Sequence[str] | None = None,
    ) -> Self:
        """Validate a user's choices and fill in the defaults."""
        default = get_task(task).default_model
        entry = get_model(model or default, task)
        for name, value, known in (("preset", preset, Preset), ("protocol", protocol, Protocol)):
            if value not in get_args(known):
                raise InputError(f"There is no {name} {value!r}. There are: {', '.join(get_args(known))}.")
        if seed < 0:
            raise InputError(f"The seed cannot be negative, and {seed} is.")
        if variables and "variables" not in entry.family.inputs:
            raise InputError(f"{entry.name} reads no variables, so none can be chosen.")
        chosen = {"task": task, "model": entry.name, "preset": preset, "protocol": protocol, "seed": seed}
        settings = entry.settings(preset, changes)  # type: ignore[arg-type]
        if settings.search and not entry.family.grid(settings):
            raise InputError(f"{entry.name} has no grid of settings to search: turn the setting search off.")
        options = settings.model_dump(mode="json")
        return cls.model_validate(chosen | {"options": options, "variables": variables})

    @property
    def entry(self) -> Entry:
        return get_model(self.model, self.task)

    @property
    def settings(self) -> Settings:
        return self.entry.settings_type(**self.options)

    @property
    def changes(self) -> dict[str, Any]:
        """The settings that differ from the preset's."""
        preset = self.entry.settings(self.preset).model_dump(mode="json")
        return {
            name: value
            for name, value in self.options.items()
            if preset.get(name) != value and name in self.entry.adjustable
        }

    @property
    def has_random_folds(self) -> bool:
        return bool(self.options["folds"] and not self.options["folds_by"])

    @property
    def protocols_differ(self) -> bool:
        """Whether `published` would train this model in another way than `nested`."""
        family, settings = self.entry.family, self.settings
        described = {family.describe(settings, protocol) for protocol in get_args(Protocol)}
        return len(described) > 1 or family.pools_cutoff or settings.search

    def key(self, fingerprint: str) -> str:
        """The cache key on cases with this fingerprint, which covers the choice of variables."""
        choices = self.model_dump(mode="json", exclude={"variables"})
        versions = [ENGINE_VERSION, self.entry.family.version]
        return hashlib.sha256(
            json.dumps([choices, versions, fingerprint], sort_keys=True).encode()
        ).hexdigest()

    def methods(self) -> str:
        """The paragraph that tells a reader how the run was made."""
        settings = self.settings
        if settings.folds_by:
            split = f"holding out each value of {settings.folds_by} in turn"
        elif settings.folds:
            split = f"{settings.folds}-fold cross-validation, stratified by outcome and grouped by patient"
        else:
            split = "leave-one-patient-out cross-validation"
        promise = {
            "nested": "Nothing about a held-out patient reached the model that scored them.",
            "published": "Choices were made as in the original paper; where they used held-out results, "
            "the figures are optimistic.",
        }[self.protocol if self.protocols_differ else "nested"]
        model = self.entry.family.describe(settings, self.protocol)
        if self.protocol == "published" and self.entry.family.pools_cutoff:
            model += " The cut-off was the point of the pooled held-out ROC curve closest to (0, 1)."
        if settings.search:
            grid = "; ".join(
                f"{name.replace('_', ' ')} {', '.join(map(str, values))}"
                for name, values in self.entry.family.grid(settings).items()
            )
            judge = {
                "nested": f"the log-loss in {SEARCH_FOLDS} inner folds of each fold's training patients",
                "published": "the accuracy on the held-out cases",
            }[self.protocol]
            model += f" From these starting values, settings were searched one at a time ({grid}) by {judge}."
        return f"{model} Performance was estimated by {split} (seed {self.seed}). {promise}"
