"""Training a set of models on the same folds, and comparing runs on the cases they share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.evaluation import comparison as paired
from engine.evaluation.metrics import Summary, mean_fold_auc, pooled_auc
from engine.evaluation.predictions import HeldOut
from engine.reporting import comparison as content
from engine.reporting import training
from engine.reporting.evidence import counted
from engine.reporting.sections import Block
from engine.tasks import Task
from engine.workflows import analyses
from engine.workflows.dme_experiments import ablation_blocks, labels_differ
from engine.workflows.image_studies import side_by_side
from engine.workflows.naming import name_runs
from engine.workflows.results import Results, all_metrics, as_json, load_results
from registry.runs import Run
from registry.store import transaction


@dataclass(frozen=True)
class Compared:
    """Everything is by name, in order of AUC. `reference` is the model that each other is tested against."""

    results: dict[str, Results]
    shared: paired.Shared
    reference: str | None

    @property
    def task(self) -> Task:
        return next(iter(self.results.values())).task

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        by_centre = _by_centre(self.results.values())
        return {name: all_metrics(each, by_centre) for name, each in self.shared.held_outs.items()}

    @cached_property
    def pairs(self) -> list[paired.Comparison]:
        return paired.compare(self.shared, self.reference)

    @property
    def caveats(self) -> list[str]:
        owners = defaultdict(list)
        for name, each in self.results.items():
            for caveat in each.caveats:
                owners[caveat].append(name)
        caveats = [
            caveat if len(names) == len(self.results) else f"{caveat} This concerns {'; '.join(names)}."
            for caveat, names in owners.items()
        ]
        first, *others = self.shared.held_outs.values()
        if lost := [f"{count} of {name}" for name, count in self.shared.left_out.items() if count]:
            caveats.append(
                f"These runs have different cases, so they are compared on the {len(first)} that they share. "
                f"Left out: {'; '.join(lost)}."
            )
        elif not all(_same_folds(first, other) for other in others):
            caveats.append("These runs have different folds, which adds noise to their differences.")
        return caveats

    def blocks(self) -> list[Block]:
        models, names = self.shared.held_outs, list(self.results)
        first = models[names[0]]
        accuracies = {name: each.run.summary["training_accuracy"] for name, each in self.results.items()}
        ids = {name: each.run.id for name, each in self.results.items()}
        return [
            f"Held out, in {counted(first, self.task.level)}: "
            + content.verdict(names, self.pairs, self.reference, _by_centre(self.results.values())),
            *(() if any(self.shared.left_out.values()) else ablation_blocks(list(self.results.values()))),
            *content.ranking(models, self.summaries, accuracies, ids),
            *content.differences(self.pairs, self.reference or names[0]),
            *(side_by_side(self.results, models) if self.task.modality else ()),
            *content.details(models, self.summaries),
        ]

    def as_json(self) -> dict[str, Any]:
        models = {
            name: as_json(
                each, run=self.results[name].run.id, cached=True, left_out=self.shared.left_out[name]
            )
            for name, each in self.shared.held_outs.items()
        }
        return {"models": models, "pairs": list(map(asdict, self.pairs)), "caveats": self.caveats}

    @property
    def can_repeat(self) -> bool:
        """Whether a seed would deal all of these runs the same folds."""
        splits = {(each.spec.settings.folds, each.spec.settings.folds_by) for each in self.results.values()}
        return len(splits) == 1 and not any(self.shared.left_out.values())

    def repeat(self, splits: int) -> list[Run]:
        """Ask for each run again on so many other splits."""
        if not self.can_repeat:
            raise InputError("Repeated splits need runs with the same cases and the same number of folds.")
        return [analyses.request(each.run, "splits", splits) for each in self.results.values()]

    def asked(self, analysis: str) -> list[list[Run]]:
        """The analyses of this name that have been asked for, by run."""
        with transaction():
            asked = [analyses.analyses_of(each.run) for each in self.results.values()]
        return [[each for each in own if each.summary["analysis"] == analysis] for own in asked]

    def _finished(self, analysis: str) -> list[Run]:
        """One a run, or none until every run has one."""
        done = [found for own in self.asked(analysis) if (found := analyses.finished(own, analysis))]
        return done if len(done) == len(self.results) else []

    def split_blocks(self) -> list[Block]:
        """Nothing until every run has had its single split."""
        both = {
            name: (analyses.held_out_of(done), each.held_out)
            for (name, each), done in zip(self.results.items(), self._finished("single-split"), strict=False)
        }
        return [training.single_split(both)] if both else []

    def rank_blocks(self) -> list[Block]:
        """Nothing until every run has been repeated. Eyes are also ranked by precision, as in the DME paper."""
        if not (done := self._finished("splits")) or not self.can_repeat:
            return []
        splits, blocks = list(zip(*map(analyses.scores_of, done), strict=False)), list[Block]()
        for metric in ("auc", "ppv") if self.task.level == "eye" else ("auc",):
            results = np.array([[getattr(score, metric) for score in split] for split in splits], dtype=float)
            blocks += content.rank_tests(list(self.results), results, metric)
        blocks.append(content.NOT_INDEPENDENT)
        if not next(iter(self.results.values())).spec.has_random_folds:
            blocks.append(content.SAME_FOLDS)
        return blocks


def compare_runs(runs: Sequence[Run], reference: str | None = None, titled: bool = True) -> Compared:
    """`reference` is the id of one of the runs. Unless `titled`, models go by the names that commands take."""
    runs = list({run.id: run for run in runs}.values())
    if len(runs) < 2:
        raise InputError("A comparison needs two different runs or more.")
    if refusal := incomparable(runs):
        raise InputError(refusal)
    with transaction():
        loaded = [load_results(run) for run in runs]
    if labels_differ(loaded):
        raise InputError(
            "These runs have different labels, so no paired test applies. A report sets them side by side."
        )
    names = name_runs(runs, titled)
    if reference and reference not in names:
        raise InputError(f"The reference {reference!r} is not one of the runs compared.")
    results = {names[each.run.id]: each for each in loaded}
    shared = paired.shared_cases({name: each.held_out for name, each in results.items()})

    def ranked_auc(name: str) -> float | None:
        return (_by_centre(loaded) and mean_fold_auc(shared.held_outs[name])) or pooled_auc(
            shared.held_outs[name]
        )

    order = sorted(results, key=lambda name: -(ranked_auc(name) or 0))
    return Compared(
        {name: results[name] for name in order},
        paired.Shared({name: shared.held_outs[name] for name in order}, shared.left_out),
        names[reference] if reference else None,
    )


def incomparable(runs: Sequence[Run]) -> str:
    """Why these runs cannot be compared, if they cannot."""
    first = runs[0]
    for run in runs:
        for what, one, other in (
            ("datasets", first.cohort.dataset, run.cohort.dataset),
            ("tasks", first.spec["task"], run.spec["task"]),
        ):
            if one != other:
                return (
                    f"Runs {first.id} and {run.id} cannot be compared: their {what} differ ({one}, {other})."
                )
    return ""


def _by_centre(results: Iterable[Results]) -> bool:
    return all(each.spec.options["folds_by"] for each in results)


def _same_folds(first: HeldOut, other: HeldOut) -> bool:
    return first.folds is not None and other.folds is not None and np.array_equal(first.folds, other.folds)
