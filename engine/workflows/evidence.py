"""A run's evidence, as the content that the Results page, the command line and the report all show."""

from typing import Any

from engine.evaluation.comparison import compare, shared_cases
from engine.evaluation.ensemble import member_spread
from engine.evaluation.permutation import permutation_p_value
from engine.evaluation.predictions import HeldOut
from engine.reporting import analyses as found
from engine.reporting import evidence, training
from engine.reporting.comparison import SAME_FOLDS, against, differences
from engine.reporting.sections import Block, Caution, Table
from engine.reporting.tables import spread_table
from engine.workflows.analyses import held_out_of, scores_of
from engine.workflows.naming import name_runs
from engine.workflows.progress import read_progress
from engine.workflows.results import Results, Scores, as_json
from registry.runs import Run


def usefulness(results: Scores) -> list[Block]:
    return evidence.usefulness(results.models)


def against_baselines(results: Results) -> list[Block]:
    """Whether the run's model beats its baselines, and the paired differences."""
    model = results.spec.entry.title
    pairs = compare(shared_cases(results.baselines | {model: results.held_out}), reference=model)
    return [against(model, pairs), *differences(pairs, model)] if pairs else []


def folds(results: Results) -> list[Block]:
    """By fold and by patient."""
    by = results.spec.settings.folds_by
    return [
        *evidence.folds(results.held_out, _fold_names(results), f"Held-out {by}" if by else "Fold"),
        *evidence.patients(results.held_out),
    ]


def search(results: Results) -> list[Block]:
    """What a search of settings chose, and what each value scored."""
    if not results.spec.settings.search:
        return []
    return [
        training.chosen(results.run.summary["chosen"], _fold_names(results)),
        *training.searched(read_progress(results.run).searches, results.spec.protocol == "nested"),
    ]


def training_blocks(results: Results) -> list[Block]:
    """The ensemble's members, the curves by epoch and, for pictures, each fold's losses."""
    progress, blocks = read_progress(results.run), list[Block]()
    if spread := member_spread(results.held_out):
        caption = evidence.spread_caption([spread])
        blocks.append(Table("Spread of the ensemble's members", spread_table(spread), caption))
    measure = "precision" if results.task.level == "eye" else "accuracy"
    blocks += training.curves(list(progress.losses.values()), progress.choosing, measure)
    return blocks + (training.by_fold(results.held_out, progress.losses) if results.task.modality else [])


def few_events(results: Results) -> list[Caution]:
    return evidence.few_events(results.held_out, len(results.run.summary["variables"]))


def analysis_blocks(results: Results, analysis: Run) -> list[Block]:
    """Of a finished analysis of this run."""
    name = analysis.summary["analysis"]
    if name == "optimism":
        return found.optimism(_protocols(results, analysis))
    if name == "single-split":
        model = name_runs([results.run])[results.run.id]
        return [training.single_split({model: (held_out_of(analysis), results.held_out)})]
    scores = scores_of(analysis)
    if name == "permutation":
        return found.permutation(results.tested_auc, scores)
    if name == "learning-curve":
        return found.learning_curve(scores)
    fixed = [] if results.spec.has_random_folds else [SAME_FOLDS]
    return [*fixed, *found.splits(scores), *(training.repeats(scores) if results.task.modality else ())]


def analysis_json(results: Results, analysis: Run) -> dict[str, Any]:
    name, auc = analysis.summary["analysis"], results.tested_auc
    about = {"run": results.run.id, "analysis": name, "simulated": results.run.simulated}
    if name == "optimism":
        return about | {protocol: as_json(each) for protocol, each in _protocols(results, analysis).items()}
    if name == "single-split":
        both = {"single_split": held_out_of(analysis), "cross_validation": results.held_out}
        return (
            about | {"protocol": results.spec.protocol} | {key: as_json(each) for key, each in both.items()}
        )
    about |= {"protocol": results.spec.protocol, "auc": auc, "trials": analysis.summary["scores"]}
    if name == "permutation":
        shuffled = [each.auc for each in scores_of(analysis) if each.auc is not None]
        about["p_value"] = permutation_p_value(auc, shuffled)
    return about


def _fold_names(results: Results) -> list[str]:
    return results.run.summary["fold_names"] if results.spec.settings.folds_by else []


def _protocols(results: Results, analysis: Run) -> dict[str, HeldOut]:
    return {results.spec.protocol: results.held_out, analysis.spec["protocol"]: held_out_of(analysis)}
