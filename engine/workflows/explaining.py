"""Why a case got its score, according to the fold that held it out."""

import numpy as np

from engine.cases import Cases
from engine.errors import InputError
from engine.models.base import Explanation, Model
from engine.models.images import CadNet
from engine.models.images.model import ImageNetwork
from engine.models.images.views import Views
from engine.workflows.run_files import (
    Explanations,
    explanations_path,
    load_model,
    load_snapshot,
    model_path,
    spec_of,
)
from registry.runs import Run

SURVEY = "survey"
"""In place of a method: the model's explanations for averaging over a cohort."""
MOST_SURVEYED = 400
"""Of a larger cohort, about so many cases are surveyed, evenly spaced."""


def find_case(run: Run, cases: Cases, case_id: str) -> int:
    """A case's position in a run. A patient's id will do when they have one case."""
    for ids in (cases.case_ids, cases.patient_ids):
        if len(found := np.flatnonzero(ids == case_id)) == 1:
            return int(found[0])
    raise InputError(f"Run {run.id} has no case {case_id!r}. Its cases are named like {cases.case_ids[0]}.")


def explain_case(
    run: Run, case_id: str, method: str | None = None, target: int | None = None
) -> tuple[Cases, Explanation]:
    """The case as the run saw it, and its explanation. Of pictures, `target` chooses the class."""
    methods = spec_of(run).entry.family.methods
    if (method := method or methods[0]) not in methods:
        raise InputError(f"This model has no explanation {method!r}. It has: {', '.join(methods)}.")
    snapshot = load_snapshot(run)
    position = find_case(run, snapshot.cases, case_id)
    case, fold = snapshot.cases.take([position]), int(snapshot.folds[position])
    if (path := explanations_path(run, fold, method)).exists():
        return case, _for_class(Explanations.load(path).by_case[case.case_ids[0]], target, case.classes)
    return case, explain_with(load_model(run, fold), case.unlabelled(), method, target)


def explain_fold(run: Run, fold: int, method: str) -> dict[str, Explanation]:
    """Explanations of all the cases that a fold held out, worked out once and then kept with the run."""
    if method == SURVEY and not model_path(run, fold).exists():  # It was too large to keep.
        method = spec_of(run).entry.family.methods[0]
    if not (path := explanations_path(run, fold, method)).exists():
        snapshot = load_snapshot(run)
        every = -(-len(snapshot.cases) // MOST_SURVEYED) if method == SURVEY else 1
        cases = snapshot.cases.take(np.flatnonzero(snapshot.folds == fold)[::every]).unlabelled()
        model = load_model(run, fold)
        explanations = model.survey(cases) if method == SURVEY else model.explain(cases, method)
        Explanations(by_case=dict(zip(cases.case_ids.tolist(), explanations, strict=True))).save(path)
    return Explanations.load(path).by_case


def class_number(classes: tuple[str, ...], name: str | None) -> int | None:
    known = [each.casefold() for each in classes]
    if name and name.casefold() not in known:
        raise InputError(f"This run has no class {name!r}. It has: {', '.join(classes)}.")
    return known.index(name.casefold()) if name else None


def _for_class(explanation: Explanation, target: int | None, classes: tuple[str, ...]) -> Explanation:
    """Of a model too large to keep, only its usual class is left. Of two, the other is its mirror."""
    if target in (None, explanation.target):
        return explanation
    if len(classes) > 2 or not explanation.maps:
        kept = classes[explanation.target]
        raise InputError(
            f"This run's fold models were too large to keep, so it explains this case only for {kept}."
        )
    return explanation.replace(
        target=target,
        maps=tuple(-each for each in explanation.maps),
        output=-explanation.output,
        baseline=explanation.baseline and -explanation.baseline,
    )


def explain_with(model: Model, case: Cases, method: str, target: int | None) -> Explanation:
    if isinstance(model, ImageNetwork):
        return model.explain(case, method, target=target)[0]
    if target is not None:
        raise InputError("Only a network that reads pictures explains a chosen class.")
    return model.explain(case, method)[0]


def found_masks(model: Model, case: Cases) -> list[np.ndarray]:
    """The retina in each of a case's scans, as the model's U-Net finds it. Empty if it has none."""
    if not isinstance(model, CadNet) or model.retina is None:
        return []
    views = Views(case, retinal=True)
    masks = model.retina.masks(views, model.settings.image_size, "cpu", lambda done: None)
    return views.maps_by_scan(0, masks[..., 0] / 255)
