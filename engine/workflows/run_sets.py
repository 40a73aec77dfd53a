"""Asking for several runs at once."""

from collections.abc import Sequence

from engine.errors import InputError
from engine.models.catalogue import get_model
from engine.spec import RunSpec
from engine.workflows.training import submit
from registry.cohorts import Cohort
from registry.runs import Run


def submit_set(
    cohort: Cohort,
    task: str,
    models: Sequence[str],
    preset: str = "quick",
    variable_sets: Sequence[Sequence[str] | None] = (None,),
    seed: int = 0,
    protocol: str = "nested",
) -> tuple[list[Run], list[str]]:
    """Each model, on each set of variables if it reads any, with the first model's number of folds.

    Returns the runs, and why any was refused: one model that cannot use the cases does not stop the others.
    """
    folds = {"folds": RunSpec.choose(task, models[0], preset).settings.folds}
    specs = [
        RunSpec.choose(task, model, preset, protocol, seed, folds, variables)
        for model in models
        for variables in (variable_sets if "variables" in get_model(model, task).family.inputs else [None])
    ]
    return submit_all(cohort, specs)


def submit_all(cohort: Cohort, specs: Sequence[RunSpec]) -> tuple[list[Run], list[str]]:
    found, refusals = {}, []
    for spec in sorted(specs, key=lambda spec: not spec.entry.family.quick_to_fit):
        try:
            run = submit(cohort, spec)[0]
            found[run.id] = run
        except InputError as error:
            refusals.append(f"{spec.model} was not trained. {error}")
    if not found:
        raise InputError(refusals[0])
    return list(found.values()), refusals
