"""A cohort's cases: listed, counted and tallied in the database."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from engine.errors import InputError
from registry.cohorts import MISSING, Cohort, Condition, as_numbers
from registry.readers import cells, fields
from registry.store import transaction
from registry.variables import Level, Variable, find_variable, list_variables

_CASES: dict[Level, str] = {
    "patient": "SELECT patient_id, patient_id AS case_id FROM patients WHERE",
    "lesion": "SELECT patient_id, lesion_id, case_id FROM lesions WHERE",
    "eye": "SELECT DISTINCT patient_id, case_id FROM scans WHERE eye <> '' AND",
}


def check_cohort(cohort: Cohort) -> None:
    """Raise `InputError` if a condition does not fit the dataset's variables."""
    if cohort.conditions:
        with transaction():
            _Query(cohort, "patient")


def count_cases(cohort: Cohort, level: Level) -> tuple[int, int]:
    """How many cases, and how many patients."""
    with transaction() as database:
        query = _Query(cohort, level)
        sql = f"SELECT count(*), count(DISTINCT patient_id) FROM ({query.cases})"
        return database.execute(sql, **query.values).fetchall()[0]


def case_table(cohort: Cohort, level: Level, variables: Sequence[Variable]) -> pl.DataFrame:
    """One row a case, in order of id: its ids, and a column of floats or text for each variable."""
    with transaction() as database:
        query = _Query(cohort, level)
        table = database.frame(f"{query.cases} ORDER BY patient_id, case_id", **query.values)
        observed = database.frame(
            """SELECT variable, case_id, number, text FROM observations
               WHERE dataset = $dataset AND variable IN (SELECT unnest($names::VARCHAR[]))""",
            dataset=cohort.dataset,
            names=[variable.name for variable in variables],
        )
    parts = observed.partition_by("variable", as_dict=True)
    columns = {}
    for variable in variables:
        part = parts.get((variable.name,), observed.clear())
        values = part["number" if variable.kind == "number" else "text"]
        if variable.kind == "yes-no":
            values = part["number"].replace_strict({1.0: "yes", 0.0: "no"}, return_dtype=pl.String)
        owner = table["patient_id" if variable.level == "patient" else "case_id"]
        columns[variable.name] = owner.replace_strict(
            part["case_id"], values, default=None, return_dtype=values.dtype
        )
    return table.with_columns(values.alias(name) for name, values in columns.items())


def tally(cohort: Cohort, level: Level, steps: Mapping[Variable, float | None]) -> pl.DataFrame:
    """Cases counted by the values of some variables, as columns "0", "1", ... and "cases".

    A number is rounded up to its step, so a bin holds its upper edge, as FFR <= 0.80 does.
    """
    with transaction() as database:
        query = _Query(cohort, level)
        columns, joins = [], []
        for index, (variable, step) in enumerate(steps.items()):
            value = "if(number = 1, 'yes', 'no')" if variable.kind == "yes-no" else "text"
            if step:
                value = f"round(ceil(round(number / {float(step)}, 6)) * {float(step)}, 10)"
            owner = "patient_id" if variable.level == "patient" else "case_id"
            columns.append(f'v{index}.value AS "{index}"')
            joins.append(
                f"""LEFT JOIN (SELECT case_id, {value} AS value {query.observations(variable)}) v{index}
                    ON v{index}.case_id = cases.{owner}"""
            )
        return database.frame(
            f"""SELECT {", ".join(columns)}, count(*) AS cases FROM ({query.cases}) cases {" ".join(joins)}
                GROUP BY ALL ORDER BY ALL""",
            **query.values,
        )


def value_range(dataset: str, variable: Variable) -> tuple[float, float]:
    with transaction() as database:
        return database.execute(
            "SELECT min(number), max(number) FROM observations WHERE dataset = $dataset AND variable = $name",
            dataset=dataset,
            name=variable.name,
        ).fetchall()[0]


def categories(dataset: str, variable: Variable) -> list[str]:
    if variable.kind == "yes-no":
        return ["no", "yes"]
    with transaction() as database:
        rows = database.execute(
            """SELECT text FROM observations WHERE dataset = $dataset AND variable = $name
               GROUP BY text ORDER BY min(number), text""",
            dataset=dataset,
            name=variable.name,
        ).fetchall()
    return [text for (text,) in rows]


class _Query:
    """The SQL that selects a cohort's cases. Users' text reaches it only as bound values.

    A patient meets conditions on lesions, or on eyes, when one of theirs meets them all.
    """

    def __init__(self, cohort: Cohort, level: Level) -> None:
        self.dataset = cohort.dataset
        self.values: dict[str, Any] = {"dataset": cohort.dataset}
        tests: dict[Level, list[str]] = {"patient": ["dataset = $dataset"], "lesion": [], "eye": []}
        variables = list_variables(cohort.dataset) if cohort.conditions else []
        for condition in cohort.conditions:
            if cells.plain(condition.variable) == "patientid" and condition.operator in ("=", "!="):
                negation = "NOT" * (condition.operator == "!=")
                tests["patient"].append(
                    f"{negation} list_contains({self._bind(list(condition.values))}, patient_id)"
                )
            else:
                variable = find_variable(variables, condition.variable)
                tests[variable.level].append(self._test(variable, condition))

        def meeting(own: Level) -> str:
            return f"{_CASES[own]} {' AND '.join(dict.fromkeys(tests['patient'] + tests[own]))}"

        self.cases = meeting(level) + "".join(
            f" AND patient_id IN (SELECT patient_id FROM ({meeting(other)}))"
            for other in _CASES
            if other not in (level, "patient") and tests[other]
        )

    def observations(self, variable: Variable) -> str:
        return f"FROM observations WHERE dataset = $dataset AND variable = {self._bind(variable.name)}"

    def _bind(self, value: Any) -> str:
        self.values[name := f"value{len(self.values)}"] = value
        return f"${name}"

    def _test(self, variable: Variable, condition: Condition) -> str:
        owner = "patient_id" if variable.level == "patient" else "case_id"
        present = f"SELECT case_id {self.observations(variable)}"
        given = [value for value in condition.values if value != MISSING]
        if condition.operator not in ("=", "!="):
            if variable.kind == "category" or len(given) != 1:
                raise InputError(
                    f"In {str(condition)!r}, {condition.operator} needs a numeric variable and a number."
                )
            [bound] = self._numbers(variable, given)
            return f"{owner} IN ({present} AND number {condition.operator} {self._bind(bound)})"
        if variable.kind == "category":
            match = f"list_contains({self._bind(self._categories(variable, given))}::VARCHAR[], text)"
        else:
            match = f"list_contains({self._bind(self._numbers(variable, given))}::DOUBLE[], number)"
        if condition.operator == "!=":
            return f"{owner} IN ({present} AND NOT {match})"
        if MISSING in condition.values:
            return f"{owner} NOT IN ({present} AND NOT {match})"
        return f"{owner} IN ({present} AND {match})"

    def _numbers(self, variable: Variable, texts: list[str]) -> list[float]:
        given = pl.Series(texts, dtype=pl.String)
        numbers = as_numbers(tuple(texts))
        numbers = numbers.fill_null(cells.to_yes_no(given)) if variable.kind == "yes-no" else numbers
        if numbers.has_nulls():
            wanted = "yes or no" if variable.kind == "yes-no" else "numbers"
            raise InputError(f"{variable.name!r} holds {wanted}, not {given.filter(numbers.is_null())[0]!r}.")
        return numbers.to_list()

    def _categories(self, variable: Variable, texts: list[str]) -> list[str]:
        known = categories(self.dataset, variable)
        spellings = {category.casefold(): category for category in known} | {
            category: category for category in known
        }
        found = []
        for text in texts:
            standard = fields.SPELLINGS.get(variable.name, {}).get(cells.plain(text), text)
            if not (category := spellings.get(text) or spellings.get(standard.casefold())):
                raise InputError(f"{variable.name!r} has no value {text!r}. It has: {', '.join(known[:20])}.")
            found.append(category)
        return found
