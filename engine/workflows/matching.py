"""Finding a model's variables in another dataset."""

import re
from dataclasses import replace

import numpy as np

from engine.cases import Cases, Variable
from engine.errors import InputError
from engine.spec import RunSpec
from engine.tasks import get_task
from engine.training.familiarity import Usual
from engine.workflows.selecting import to_array, values_of, visible
from registry.variables import list_variables, match_variable


def matched_variables(
    dataset: str, spec: RunSpec, wanted: tuple[Usual, ...], cases: Cases
) -> tuple[tuple[Variable, ...], dict[str, str]]:
    """The model's variables under its names, types and spellings; and why some are left wholly missing."""
    task = get_task(spec.task)
    known = [each for each in visible(list_variables(dataset), task) if each.role != "label"]
    bare = {each.name: replace(each, name=_without_unit(each.name)) for each in known}
    sources = {}
    for usual in wanted:
        twins = [each for each in known if match_variable([bare[each.name]], _without_unit(usual.name))]
        # Two different units are never taken for one variable.
        twins = [each for each in twins if each == bare[each.name] or usual.name == _without_unit(usual.name)]
        if source := match_variable(known, usual.name) or (twins[0] if len(twins) == 1 else None):
            if usual.kind == "number" and source.kind == "category":
                raise InputError(f"{source.name!r} was a number in training, and here it holds categories.")
            yes_no = (
                source.kind == "yes-no" and set(usual.levels) <= {"yes", "no"} and usual.kind == "category"
            )
            sources[usual.name] = source if yes_no else replace(source, kind=usual.kind)
    table = values_of(dataset, task, list(sources.values()), cases.case_ids)
    variables, unusable = [], {}
    for usual in wanted:
        values = nothing = np.full(len(cases), np.nan if usual.kind == "number" else "")
        if not (source := sources.get(usual.name)):
            unusable[usual.name] = f"{usual.name} was not recorded"
        elif usual.kind == "number":
            values = to_array(table[source.name])
        else:
            spelling = {level.casefold(): level for level in usual.levels} | {
                level: level for level in usual.levels
            }
            given = table[source.name].fill_null("")
            values = np.array(
                [spelling.get(text) or spelling.get(text.casefold(), text) for text in given], dtype=str
            )
            if 2 * np.isin(values, usual.levels).sum() < np.sum(values != "") and usual.levels:
                unusable[usual.name] = (
                    f"{usual.name} has other categories than {', '.join(usual.levels[:6])} (recode it at import)"
                )
                values = nothing
        variables.append(
            Variable(name=usual.name, kind=usual.kind, values=values, unit=source.unit if source else "")
        )
    return tuple(variables), unusable


def _without_unit(name: str) -> str:
    return re.sub(r"\s*[(\[][^()\[\]]*[)\]]$", "", name) or name
