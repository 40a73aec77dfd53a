"""What the SPECT and DME papers ask beyond the usual results: their tables, the ablation and the sweep."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import polars as pl

from engine.cases import Cases
from engine.errors import InputError
from engine.evaluation.metrics import summarise
from engine.evaluation.predictions import HeldOut
from engine.evaluation.scans import by_scan
from engine.models.base import Explanation, Model
from engine.models.images import CadNet
from engine.models.images.model import ImageNetwork
from engine.models.images.views import Views
from engine.reporting import image_studies as content
from engine.reporting import training
from engine.reporting.sections import Block
from engine.reporting.text import duration
from engine.spec import RunSpec
from engine.tasks import RESPONSE_SWEEP
from engine.training.measures import measures
from engine.workflows.explaining import explain_case, find_case
from engine.workflows.progress import read_progress
from engine.workflows.results import Results
from engine.workflows.run_files import load_model, load_snapshot, model_path
from engine.workflows.scans import gallery
from engine.workflows.selecting import THICKNESS_CHANGE, to_array
from registry.runs import Run

ATTENTION = {"thickness_attention": "Thickness attention", "squeeze_excitation": "Squeeze and excitation"}
_THRESHOLD = "response_threshold"


def image_sections(results: Results) -> dict[str, list[Block]]:
    """For a report, whose performance section has the curves of more than two classes."""
    if not results.task.modality:
        return {}
    sections = {"Classes": content.classes(results.held_out, curves=False)}
    return sections | ({"Eyes and scans": eye_blocks(results)} if results.task.level == "eye" else {})


def eye_blocks(results: Results) -> list[Block]:
    change = [each for each in results.variables if each.name == THICKNESS_CHANGE]
    percent = (
        to_array(results.case_values(change)[THICKNESS_CHANGE])
        if change
        else np.full(results.run.cases, np.nan)
    )
    return [*content.scans_and_eyes(results.held_out, _scan_labels(results), percent), *_changes(results)]


def _scan_labels(results: Results) -> np.ndarray:
    images = load_snapshot(results.run).cases.images
    assert images is not None
    return images.labels


def _changes(results: Results) -> list[Block]:
    """Of the scans of the run's eyes, as the registry now has them."""
    scans = gallery(results.dataset, results.task.modality, pl.Series(results.held_out.case_ids))
    known = scans.filter(pl.col("change_percent").is_finite())
    change_um = known["thickness_after_um"] - known["thickness_before_um"]
    return content.thickness_changes(
        change_um.to_numpy(), known["change_percent"].to_numpy(), results.spec.options[_THRESHOLD]
    )


def side_by_side(results: Mapping[str, Results], shared: Mapping[str, HeldOut]) -> list[Block]:
    """Table 5 and Figure 13 of the SPECT paper and, for eyes, the DME paper's Table 1 by scan. Both are by name."""
    found = {
        name: measures(shared[name], read_progress(each.run).losses.values())
        for name, each in results.items()
    }
    summaries = [each.run.summary for each in results.values()]
    blocks = training.models(
        found, [f"{duration(each['seconds'])} ({each['device'].upper()})" for each in summaries]
    )
    if next(iter(results.values())).task.level != "eye":
        return blocks
    rows = []
    for name, each in results.items():
        scans = by_scan(each.held_out, _scan_labels(each))
        scans = scans.take(np.isin(scans.case_ids, shared[name].case_ids))
        rows.append(({"Model": name, "Scans": len(scans)}, summarise(scans)))
    return [
        content.settings_table("Models by scan", rows, "PPV is precision. Intervals count patients."),
        *blocks,
    ]


def class_number(classes: tuple[str, ...], name: str | None) -> int | None:
    known = [each.casefold() for each in classes]
    if name and name.casefold() not in known:
        raise InputError(f"This run has no class {name!r}. It has: {', '.join(classes)}.")
    return known.index(name.casefold()) if name else None


def explain_class(
    run: Run, case_id: str, method: str | None, target: int | None
) -> tuple[Cases, Explanation]:
    """`explain_case` for one class of a picture's. Of a model too large to keep, only its usual class is left."""
    snapshot = load_snapshot(run)
    position = find_case(run, snapshot.cases, case_id)
    case, fold = snapshot.cases.take([position]), int(snapshot.folds[position])
    if target is not None and model_path(run, fold).exists():
        model = load_model(run, fold)
        return case, explain_with(model, case.unlabelled(), method or model.methods[0], target)
    case, explanation = explain_case(run, case_id, method)
    if target in (None, explanation.target):
        return case, explanation
    if len(case.classes) > 2 or not explanation.maps:
        kept = case.classes[explanation.target]
        raise InputError(
            f"This run's fold models were too large to keep, so it explains this case only for {kept}."
        )
    return case, explanation.replace(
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


def ablation_specs(preset: str) -> list[RunSpec]:
    """Table 2 of the DME paper: CADNet with and without each kind of attention."""
    return [
        RunSpec.choose("dme", "cadnet", preset, changes=dict(zip(ATTENTION, switches, strict=True)))
        for switches in product((True, False), repeat=2)
    ]


def sweep_specs(model: str, preset: str) -> list[RunSpec]:
    return [RunSpec.choose("dme", model, preset, changes={_THRESHOLD: each}) for each in RESPONSE_SWEEP]


def ablation_blocks(results: Sequence[Results]) -> list[Block]:
    """Nothing unless these runs differ in their attention and in nothing else."""
    own = [each for each in results if ATTENTION.keys() <= each.spec.options.keys()]
    rest = [(each.run.fingerprint, each.spec.replace(options=each.spec.options | ATTENTION)) for each in own]
    if len(own) < 2 or any(each != rest[0] for each in rest):
        return []
    rows = [
        (
            {title: "with" if each.spec.options[name] else "without" for name, title in ATTENTION.items()},
            each.summary,
        )
        for each in sorted(own, key=lambda each: [each.spec.options[name] for name in ATTENTION])
    ]
    caption = "By eye, on the same folds. The paired differences say which gaps are more than noise."
    return [content.settings_table("Ablation of attention", rows, caption)]


def labels_differ(results: Sequence[Results]) -> bool:
    """Whether runs of one task answer different questions, so that no paired test applies."""
    return len({(each.spec.options.get(_THRESHOLD), each.held_out.classes) for each in results}) > 1


def sweep_blocks(results: Sequence[Results], names: dict[str, str]) -> list[Block]:
    """Each run on its own labels. `names` is by run id."""
    rows = []
    for each in sorted(results, key=lambda each: each.spec.options.get(_THRESHOLD, 0)):
        held_out, threshold = each.held_out, each.spec.options.get(_THRESHOLD)
        about = {"Classes": ", ".join(held_out.classes), "Cases": len(held_out)}
        if threshold:
            about = {
                "Threshold": f"{threshold:g}%",
                "Responsive eyes": f"{held_out.labels.sum()} of {len(held_out)}",
            }
        rows.append((about | {"Run": names[each.run.id]}, each.summary))
    caption = (
        "These runs have different labels, so they are set side by side without paired tests. Fix the labels "
        "before looking: the best of these rows is optimistic."
    )
    title = (
        "Sweep of the threshold of response"
        if results[0].task.name == "dme"
        else "Runs with different classes"
    )
    return [content.settings_table(title, rows, caption)]
