"""An external validation's chapter of a report."""

from engine.evaluation.triage import Targets
from engine.reporting import evidence as content
from engine.reporting.sections import Block, Caution, Chapter
from engine.workflows.predicting import Predictions
from engine.workflows.run_chapter import headline, subgroup_blocks


def validation_chapter(predictions: Predictions) -> Chapter:
    scores, saved = predictions.validated(), predictions.saved
    held_out = scores.held_out
    trained = f"The model was {saved.title} ({saved.id})."
    fixed = "It scored these patients as it stood, with its own calibration and cut-off."
    sections: dict[str, list[Block]] = {
        "Summary": [*map(Caution, predictions.caveats), headline(scores)],
        "Methods": [f"{trained} {fixed} Patients whom it had trained on were left out."],
        "Performance": [*content.performance(scores.models, scores.summaries), *content.agreement(held_out)],
        "Triage": content.triage(held_out, Targets()),
        "Calibration and usefulness": content.usefulness(scores.models),
        "Subgroups": subgroup_blocks(scores),
    }
    return Chapter(
        f"External validation on {predictions.dataset.name}, {predictions.cohort.title}",
        "validation",
        ["Simulated data"] * predictions.simulated,
        {title: blocks for title, blocks in sections.items() if blocks},
    )
