"""Where a run came from, and how to make it again."""

import re
import shlex

from engine.spec import RunSpec
from engine.workflows.run_files import spec_of
from registry.runs import Run, list_runs


def repeating_commands(run: Run) -> list[list[str]]:
    """A saved cohort can be redefined, so the run's own conditions are saved afresh under its id."""
    spec, dataset = spec_of(run), ["--dataset", run.cohort.dataset]
    train = ["coronet", "train", *dataset, "--task", spec.task, "--model", spec.model]
    train += ["--preset", spec.preset, "--protocol", spec.protocol, "--seed", str(spec.seed)]
    train += _each("--set", [f"{name}={value}" for name, value in spec.changes.items()])
    # Commas part the names, and a variable is found whatever its punctuation.
    train += (
        ["--variables", ",".join(name.replace(",", " ") for name in spec.variables)] if spec.variables else []
    )
    if not run.cohort.conditions:
        return [train]
    name, conditions = f"run-{run.id}", _each("--where", list(map(str, run.cohort.conditions)))
    return [["coronet", "cohort", "save", name, *dataset, *conditions], [*train, "--cohort", name]]


def repeating_text(run: Run) -> str:
    return "\n".join(" ".join(map(_quoted, words)) for words in repeating_commands(run))


def runs_tried(run: Run) -> tuple[int, int]:
    """Runs of this task that the registry holds: on this cohort, and on the whole dataset."""
    tried = [
        each
        for each in list_runs(dataset=run.cohort.dataset, parent="")
        if each.spec["task"] == run.spec["task"]
    ]
    same = [
        each
        for each in tried
        if set(each.cohort.conditions) == set(run.cohort.conditions) or each.fingerprint == run.fingerprint
    ]
    return len(same), len(tried)


def provenance(run: Run, spec: RunSpec) -> dict[str, str]:
    on_cohort, on_dataset = runs_tried(run)
    return {
        "Run": run.id,
        "Dataset": run.cohort.dataset + " (simulated)" * run.simulated,
        "Cohort": " and ".join(map(str, run.cohort.conditions)) or "all cases",
        "Data hash (SHA-256 of ids, inputs and labels)": run.fingerprint,
        "Cache key": run.key,
        "Seed": f"{spec.seed}, from which the folds and every member's seed follow",
        "Preset and protocol": f"{spec.preset}, {spec.protocol}",
        "Runs tried": f"{on_cohort} on this cohort and {on_dataset} on this dataset, deleted ones aside",
        "Finished": f"{run.ended_at:%Y-%m-%d %H:%M} UTC, on the {run.summary['device'].upper()}",
        "Versions": ", ".join(f"{name} {version}" for name, version in run.summary["versions"].items()),
    }


def _quoted(word: str) -> str:
    """In double quotes where those mean the same to every shell, since Windows' cmd knows no others.

    >>> print(*map(_quoted, ["folds=5", "age>=60", "vessel!=LAD,RCA", "cost=$5"]))
    folds=5 "age>=60" "vessel!=LAD,RCA" 'cost=$5'
    """
    if re.fullmatch(r"[\w=-]+", word, re.ASCII):
        return word
    return shlex.quote(word) if re.search(r'["$`\\\u201c-\u201e]|!(?!=)', word) else f'"{word}"'


def _each(option: str, values: list[str]) -> list[str]:
    return [word for value in values for word in (option, value)]
