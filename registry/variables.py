"""A dataset's variables: clinical values, labels and lumen measurements alike."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from engine.errors import InputError
from registry import datasets
from registry.readers import fields
from registry.readers.cells import plain, variable_key
from registry.store import transaction

Level = Literal["patient", "lesion", "eye"]
Kind = Literal["number", "category", "yes-no"]
Role = Literal["input", "filter", "label", "measurement"]
_USUAL_CASE = """BMI BNP CABG CAD CKD COPD CRP CT DBP ECG EF eGFR FBS FFR HbA1c HDL hs iFR LAD LCX LDL LVEF LVH
    MI MLA MLD MMP2 MMP9 NT NYHA OCT PCI proBNP RCA SBP SmartFFR T3 T4 TSH VEGF WBC"""
_ABBREVIATIONS = {word.lower(): word for word in _USUAL_CASE.split()}


@dataclass(frozen=True)
class Variable:
    """Models read an `input` by default, a `filter` only when asked to, and a `label` never."""

    name: str
    level: Level
    kind: Kind
    role: Role
    unit: str = ""
    group: str = ""
    note: str = ""
    role_chosen: bool = False

    @property
    def words(self) -> str:
        """Its name for a reader: clinical words for Coronet's fields, and the user's own otherwise.

        >>> names = ("ffr", "body_weight_kg", "pH", "ldl_on_statin", "nt_probnp")
        >>> [Variable(name, "patient", "number", "input", "kg").words for name in names]
        ['FFR', 'Body weight', 'pH', 'LDL on statin', 'NT proBNP']
        """
        spaced = self.name.removesuffix(f"_{plain(self.unit)}").replace("_", " ")
        if self.name in fields.TITLES and (self.level == "eye" or self.name not in fields.SCAN_FIELDS):
            return fields.TITLES[self.name]
        if spaced.islower():
            spaced = " ".join(
                _ABBREVIATIONS.get(word.lower(), word) for word in spaced.capitalize().split(" ")
            )
        return spaced

    @property
    def title(self) -> str:
        return f"{self.words} ({self.unit})" if self.unit else self.words


def list_variables(dataset: str) -> list[Variable]:
    with transaction() as database:
        rows = database.records(
            """SELECT name, level, kind, role, unit, "group", note, role_chosen
               FROM variables WHERE dataset = $dataset ORDER BY position""",
            dataset=dataset,
        )
    return [Variable(**row) for row in rows]


def titles(variables: Sequence[Variable]) -> dict[str, str]:
    """A distinct title for each variable, by name."""
    counts = Counter(each.title for each in variables)
    return {each.name: each.title if counts[each.title] == 1 else each.name for each in variables}


def match_variable(variables: Sequence[Variable], name: str) -> Variable | None:
    """The variable of this name, whatever its case, spacing or punctuation."""
    known = {variable_key(variable.name): variable for variable in reversed(variables)}
    known |= {variable.name: variable for variable in variables}
    return known.get(name) or known.get(variable_key(name))


def find_variable(variables: Sequence[Variable], name: str) -> Variable:
    if found := match_variable(variables, name):
        return found
    known = {plain(variable.name): variable for variable in variables}
    close = get_close_matches(plain(name), known, n=1)
    hint = f" Did you mean {known[close[0]].name!r}?" if close else ""
    raise InputError(f"This dataset has no variable {name!r}.{hint}")


def edit_variable(
    dataset: str,
    name: str,
    *,
    kind: str | None = None,
    role: str | None = None,
    unit: str | None = None,
    group: str | None = None,
) -> None:
    """Record the user's corrections, which later imports keep."""
    with transaction() as database:
        variable = find_variable(list_variables(dataset), name)
        kind, role = (None if kind == variable.kind else kind), (None if role == variable.role else role)
        if (kind or role) and variable.role in ("label", "measurement"):
            raise InputError(f"{variable.name!r} is a {variable.role}, so its type and role are fixed.")
        if role not in (None, "input", "filter"):
            raise InputError(f"The role of {variable.name!r} can be input or filter, not {role!r}.")
        if kind not in (None, "number", "category", "yes-no"):
            raise InputError(
                f"The type of {variable.name!r} can be number, category or yes-no, not {kind!r}."
            )
        where = {"dataset": dataset, "name": variable.name}
        if kind in ("number", "yes-no") and (
            misfit := database.records(
                """SELECT case_id, text FROM observations WHERE dataset = $dataset AND variable = $name
                   AND (number IS NULL OR $yes_no AND number NOT IN (0, 1)) LIMIT 1""",
                yes_no=kind == "yes-no",
                **where,
            )
        ):
            case, text = misfit[0].values()
            raise InputError(f"The type of {variable.name!r} cannot be {kind}: {case} has {text!r}.")
        database.execute(
            """UPDATE variables SET kind = coalesce($kind, kind), kind_chosen = kind_chosen OR $kind IS NOT NULL,
                   role = coalesce($role, role), role_chosen = role_chosen OR $role IS NOT NULL,
                   note = if($role IS NULL, note, ''),
                   unit = coalesce($unit, unit), "group" = coalesce($group, "group")
               WHERE dataset = $dataset AND name = $name""",
            kind=kind,
            role=role,
            unit=unit,
            group=group,
            **where,
        )
        datasets.touch(dataset)


def withhold(dataset: str, names: Sequence[str], reason: str) -> None:
    """Keep these inputs from models until the user says otherwise."""
    with transaction() as database:
        database.execute(
            """UPDATE variables SET role = 'filter', note = $reason
               WHERE dataset = $dataset AND list_contains($names::VARCHAR[], name)""",
            dataset=dataset,
            names=list(names),
            reason=reason,
        )
