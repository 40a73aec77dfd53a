"""Which sections a run's results have. Only the open one is worked out."""

from collections.abc import Callable

from engine.models.feature_vote.ranked_model import RankedModel
from engine.workflows.image_studies import eye_blocks
from engine.workflows.results import Results
from pages.parts.blocks import show_blocks
from pages.parts.results import cases, details, evidence, reliance, subgroups, triage
from pages.parts.runs import offer_retraining
from pages.parts.text import show_caveats, show_tabs


def show_standing(results: Results) -> None:
    show_caveats(results.caveats)
    if results.run.stale:
        offer_retraining(results.run, "Retrain on today's data")


def _show_eyes(results: Results) -> None:
    show_blocks(eye_blocks(results), abreast=2)


def show_sections(results: Results) -> None:
    family = results.spec.entry.family
    sections: dict[str, Callable[[Results], None] | None] = {
        "Eyes and scans": _show_eyes if results.task.level == "eye" else None,
        "Classes": evidence.show_classes if results.task.modality else None,
        "Subgroups": subgroups.show,
        "Variables": reliance.show_variables
        if "shapley" in family.methods and not results.task.modality
        else None,
        "Features": reliance.show_features if issubclass(family, RankedModel) else None,
        "Triage": triage.show if results.held_out.ffr is not None else None,
        "Baselines": details.show_baselines if results.baselines else None,
        **evidence.accuracy_sections(results),
        "Folds" + " and patients" * (results.run.cases > results.run.patients): evidence.show_folds,
        "Search": evidence.show_search if results.spec.settings.search else None,
        "Further tests": evidence.show_analyses,
        "Training": details.show_training,
        "Cases": cases.show,
        "Methods": details.show_methods,
        "Report": evidence.show_report,
    }
    show_tabs("results tab", sections, results)
