"""Names that tell some runs apart."""

from collections import Counter
from collections.abc import Sequence

from engine.reporting.text import setting_text
from engine.workflows.run_files import spec_of
from registry.runs import Run


def name_runs(runs: Sequence[Run], titled: bool = True) -> dict[str, str]:
    """A distinct name for each run's id: its model's title or name, and the choices in which the runs differ."""
    said = setting_text if titled else "{}={}".format
    changes = [
        [said(name, value) for name, value in spec_of(run).changes.items() if name != "folds"] for run in runs
    ]
    common = set.intersection(*map(set, changes)) if changes else set()
    choices = {
        run.id: _choices(run, [each for each in own if each not in common])
        for run, own in zip(runs, changes, strict=True)
    }
    kinds = {kind for own in choices.values() for kind in own}
    varied = {kind for kind in kinds if len({own[kind] for own in choices.values() if kind in own}) > 1}
    names = {}
    for run in runs:
        spec = spec_of(run)
        details = [words for kind, words in choices[run.id].items() if kind in varied and words]
        details += ["published, optimistic"] * (spec.protocol == "published")
        model = spec.entry.title if titled else spec.model
        names[run.id] = f"{model} ({', '.join(details)})" if details else model
    counts = Counter(names.values())
    return {run_id: name if counts[name] == 1 else f"{name} {run_id}" for run_id, name in names.items()}


def _choices(run: Run, changes: Sequence[str]) -> dict[str, str]:
    spec = spec_of(run)
    choices = {
        "cohort": run.cohort.title,
        "preset": spec.preset,
        "seed": f"seed {spec.seed}",
        "folds": f"{run.summary['folds']} folds",
        "changes": ", ".join(changes),
    }
    if "variables" in spec.entry.family.inputs:
        chosen = spec.variables or ["all variables"]
        choices["variables"] = " + ".join(chosen) if len(chosen) <= 3 else f"{len(chosen)} variables"
    return choices
