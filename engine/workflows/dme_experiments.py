"""The DME paper's experiments over several runs: the ablation of attention, and the sweep of the threshold."""

from collections.abc import Sequence
from itertools import product

from engine.reporting import image_studies as content
from engine.reporting.sections import Block
from engine.spec import RunSpec
from engine.tasks import RESPONSE_SWEEP
from engine.workflows.results import Results

ATTENTION = {"thickness_attention": "Thickness attention", "squeeze_excitation": "Squeeze and excitation"}
_THRESHOLD = "response_threshold"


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
