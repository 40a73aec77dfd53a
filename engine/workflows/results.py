"""A finished run's held-out predictions, and the registry's variables beside them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from engine.errors import InputError
from engine.evaluation.groupings import ffr_zones, thirds
from engine.evaluation.metrics import Summary, auc_within_folds, mean_fold_auc, summarise
from engine.evaluation.predictions import HeldOut
from engine.evaluation.regression import regression_errors
from engine.evaluation.subgroups import Subgroup, subgroups
from engine.models.catalogue import get_model
from engine.models.labelling import describe_labels
from engine.reporting.predictions import predictions_table
from engine.reporting.text import ACROSS_CENTRES, BELOW_CHANCE, OPTIMISTIC, SHARED_PHYSICS, SIMULATED
from engine.spec import RunSpec
from engine.tasks import GRAY_ZONE, Task, get_task
from engine.training.outcome_leaks import GIVES_AWAY
from engine.workflows.run_files import spec_of
from engine.workflows.selecting import to_array, values_of, visible
from registry import runs
from registry.exporting import to_csv
from registry.runs import Run
from registry.variables import Variable, find_variable, list_variables, titles

MOST_SUBGROUPS = 30
_COLUMNS = {"case_ids": "case_id", "patient_ids": "patient_id", "labels": "label", "folds": "fold"}


@dataclass(frozen=True)
class Scores:
    """A model's predictions for labelled cases of a dataset that it did not train on. `baselines` are by title."""

    dataset: str
    spec: RunSpec
    held_out: HeldOut
    baselines: dict[str, HeldOut]

    @property
    def task(self) -> Task:
        return get_task(self.spec.task)

    @property
    def models(self) -> dict[str, HeldOut]:
        """The run's model, and then each baseline."""
        return {self.spec.entry.title: self.held_out} | self.baselines

    @cached_property
    def summary(self) -> Summary:
        return all_metrics(self.held_out, bool(self.spec.options["folds_by"]))

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        by_centre = bool(self.spec.options["folds_by"])
        others = {title: all_metrics(each, by_centre) for title, each in self.baselines.items()}
        return {self.spec.entry.title: self.summary} | others

    @cached_property
    def variables(self) -> list[Variable]:
        return visible(list_variables(self.dataset), self.task)

    def case_values(self, variables: list[Variable]) -> pl.DataFrame:
        return values_of(self.dataset, self.task, variables, self.held_out.case_ids)

    @property
    def default_subgroups(self) -> list[str]:
        """The task's usual ones, where the dataset has them and they split the cases."""
        usual = [each for name in self.task.subgroups for each in self.variables if each.name == name]
        table = self.case_values(usual)
        return [each.name for each in usual if table[each.name].n_unique() > 1]

    def subgroups(
        self, names: Sequence[str], gray_zone: tuple[float, float] = GRAY_ZONE
    ) -> dict[str, list[Subgroup]]:
        """By each variable's title: its categories, the thirds of a number, or for FFR the gray zone."""
        chosen = [find_variable(self.variables, name) for name in names]
        table = self.case_values(list({*chosen, *(each for each in self.variables if each.name == "vessel")}))
        named = titles(self.variables)
        fixed = self.held_out.replace(folds=None)  # One model scored all of a held-out group.
        return {
            named[each.name]: subgroups(
                fixed if each.name == self.spec.options["folds_by"] else self.held_out,
                *self._groups(each, table, gray_zone),
            )
            for each in chosen
        }

    def _groups(
        self, variable: Variable, table: pl.DataFrame, gray_zone: tuple[float, float]
    ) -> tuple[np.ndarray, list[str]]:
        held_out, values = self.held_out, to_array(table[variable.name])
        if variable.name == "ffr" and held_out.ffr is not None:
            return ffr_zones(held_out.ffr, *gray_zone)
        if variable.kind == "number":
            return thirds(values, held_out.patient_ids if variable.level == "patient" else None)
        if variable.name == "segment" and "vessel" in table.columns and "proximal" in values:
            vessel, order = to_array(table["vessel"]), ["other vessels", "proximal LAD", "other LAD"]
            tests = [vessel == "", vessel != "LAD", values == "proximal", values != ""]
            return np.select(tests, ["", *order], ""), order[1:]
        names, counts = np.unique(values, return_counts=True)
        rare = names[np.argsort(-counts, kind="stable")[MOST_SUBGROUPS:]]
        return np.where(np.isin(values, rare) & (values != ""), "all others", values), names.tolist()


@dataclass(frozen=True)
class Results(Scores):
    """A finished run's cross-validated scores."""

    run: Run

    @property
    def caveats(self) -> list[str]:
        """What must stand beside these figures wherever they are shown."""
        stale = "The data has changed since this run. Train again to bring it up to date."
        conditions = {
            SIMULATED: self.run.simulated,
            SHARED_PHYSICS: self.run.simulated and self.spec.model == "physics",
            OPTIMISTIC: self.spec.protocol == "published",
            stale: self.run.stale,
            ACROSS_CENTRES: "auc_within" in self.summary,
            BELOW_CHANCE: bool((auc := self.summary["auc"]) and auc.value < 0.45),
        }
        return [caveat for caveat, applies in conditions.items() if applies]

    @property
    def tested_auc(self) -> float:
        """What retraining is compared with: within centres, where they are the folds."""
        within = self.summary.get("auc_within")
        return within.value if within else self.run.summary["auc"]

    def methods(self) -> str:
        """With the one choice that import made on all patients' labels, if it made any."""
        screened = [each.name for each in self.variables if each.note.startswith(GIVES_AWAY)]
        if not screened or "variables" not in self.spec.entry.family.inputs:
            return f"{describe_labels(self.spec.settings)} {self.spec.methods()}".strip()
        return (
            f"{self.spec.methods()} Beforehand, a screen of all patients found that these variables all but determine "
            f"the outcome, and they were left out by default: {', '.join(screened)}."
        )

    def predictions_csv(self) -> str:
        marks = {"optimistic": pl.lit("yes")} if self.spec.protocol == "published" else {}
        return to_csv(predictions_table(self.held_out).with_columns(**marks), self.run.simulated)


def all_metrics(held_out: HeldOut, by_centre: bool = False) -> Summary:
    within = auc_within_folds(held_out) if by_centre else None
    return (
        ({"auc_within": within} if within else {})
        | summarise(held_out)
        | (regression_errors(held_out) if held_out.ffr_predicted is not None else {})
    )


def as_json(held_out: HeldOut, **about: Any) -> dict[str, Any]:
    """The public form of a result. A metric that is not estimable has nulls."""
    nothing = dict.fromkeys(("value", "low", "high"))
    metrics = {name: asdict(found) if found else nothing for name, found in all_metrics(held_out).items()}
    counts = {"cases": len(held_out), "patients": len(set(held_out.patient_ids))}
    return (
        {"run": None, "cached": False}
        | about
        | counts
        | {"metrics": metrics, "mean_fold_auc": mean_fold_auc(held_out)}
    )


def load_results(run: Run) -> Results:
    if run.status != "finished":
        raise InputError(f"Run {run.id} has no results: its status is {run.status}. {run.error}".strip())
    spec = spec_of(run)
    found = {model: _from_rows(rows) for model, rows in runs.load_predictions(run.id).items()}
    baselines = {
        get_model(name, spec.task).title: found[name] for name in sorted(found) if name != spec.model
    }
    return Results(run.cohort.dataset, spec, found[spec.model], baselines, run)


def store_held_out(run: Run, model: str, held_out: HeldOut) -> None:
    arrays = {_COLUMNS.get(name, name): value for name, value in held_out if isinstance(value, np.ndarray)}
    rows = pl.DataFrame([pl.Series(name, value) for name, value in arrays.items()])
    runs.store_predictions(run.id, model, rows.with_columns(classes=list(held_out.classes)))


def _from_rows(rows: pl.DataFrame) -> HeldOut:
    columns = {name: rows[_COLUMNS.get(name, name)] for name in HeldOut.model_fields if name != "classes"}
    return HeldOut(
        classes=tuple(rows["classes"][0]),
        **{name: np.array(column.to_list()) for name, column in columns.items() if column.count()},
    )
