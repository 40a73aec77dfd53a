"""What a run's models relied on, gathered over its folds."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from engine.cases import Cases
from engine.models.base import Explanation, Model
from engine.models.easy_boost import EasyBoost
from engine.models.feature_vote.ranked_model import RankedModel
from engine.reporting import reliance
from engine.reporting.importance import Importance, importances
from engine.reporting.reliance import FeatureStudy
from engine.reporting.sections import Block
from engine.tasks import FFR_THRESHOLD
from engine.training.cross_validation import FINAL
from engine.workflows.describing import in_words
from engine.workflows.explaining import SURVEY, explain_fold
from engine.workflows.results import Results
from engine.workflows.run_files import load_model, load_snapshot
from registry.runs import Run


def reliance_sections(results: Results) -> dict[str, list[Block]]:
    """Everything here that applies to the run's model, for a report."""
    family = results.spec.entry.family
    sections = (
        {"Variables": variable_blocks(results)}
        if "shapley" in family.methods and not results.task.modality
        else {}
    )
    if issubclass(family, RankedModel):
        study = feature_study(results)
        sections["Features"] = [
            *reliance.ranking(study),
            *reliance.correlations(study),
            *reliance.variants(study, study.usual_size),
            *reliance.drift(drift_corrections(results)),
        ]
    return sections


def variable_blocks(results: Results) -> list[Block]:
    blocks = reliance.importance(variable_importance(results.run), results.task.classes[-1])
    if results.spec.entry.family is EasyBoost:
        blocks += reliance.selection(selection_table(results.run))
    return blocks


def variable_importance(run: Run) -> list[Importance]:
    """From each case's explanation by the fold that held it out."""
    snapshot = load_snapshot(run)
    explained: dict[str, Explanation] = {}
    for fold in np.unique(snapshot.folds).tolist():
        explained |= explain_fold(run, fold, SURVEY)
    final, cases = (
        load_model(run, FINAL),
        snapshot.cases.take(np.isin(snapshot.cases.case_ids, list(explained))),
    )
    variables = final.features(cases) if isinstance(final, RankedModel) else cases.variables
    found, words = importances(variables, [explained[case_id] for case_id in cases.case_ids]), in_words(cases)
    return [
        replace(each, variable=each.variable.replace(name=words.get(each.variable.name, each.variable.name)))
        for each in found
    ]


def selection_table(run: Run) -> pl.DataFrame:
    """How often an `easy-boost` member kept each variable, over all folds."""
    models = [model for model, _ in _folds(run) if isinstance(model, EasyBoost)]
    shares, cases = [model.selection_shares() for model in models], load_snapshot(run).cases
    words = in_words(cases)
    rows = [
        {
            "variable": words[each.name],
            "selected": np.mean([share.get(each.name, 0.0) for share in shares]),
            "dropped": sum(each.name in model.encoding.dropped for model in models),
        }
        for each in cases.variables
    ]
    return pl.DataFrame(rows).sort("selected", descending=True, maintain_order=True)


def feature_study(results: Results) -> FeatureStudy:
    held_out, final = results.held_out, load_model(results.run, FINAL)
    assert isinstance(final, RankedModel)
    assert held_out.folds is not None
    fitted = [(model, cases) for model, cases in _folds(results.run) if isinstance(model, RankedModel)]
    place = np.argsort(np.argsort(held_out.folds, kind="stable"))
    variants = {}
    for parts in zip(*(model.variants(cases) for model, cases in fitted), strict=False):
        score, predicted = (
            np.concatenate([getattr(part, name) for part in parts])[place] for name in ("scores", "predicted")
        )
        scores = np.column_stack([1 - score, score])
        variants[parts[0].top_features, parts[0].method, parts[0].voting] = held_out.replace(
            scores=scores, predicted=predicted
        )
    words = in_words(load_snapshot(results.run).cases)
    return FeatureStudy(_renamed(final, words), [_renamed(model, words) for model, _ in fitted], variants)


def _renamed(model: RankedModel, words: dict[str, str]) -> RankedModel:
    """To be read, and no longer to predict."""

    def said(name: str) -> str:
        return words.get(name, name)

    correlation = model.correlation.replace(
        names=tuple(map(said, model.correlation.names)),
        pruned={said(name): said(other) for name, other in model.correlation.pruned.items()},
    )
    ranking = [
        each.replace(name=said(each.name), duplicate_of=said(each.duplicate_of)) for each in model.ranking
    ]
    return model.replace(ranking=tuple(ranking), correlation=correlation)


def drift_corrections(results: Results) -> pl.DataFrame:
    """The run's lesions whose FFR was corrected for drift, those that changed class first."""
    names = ("pa", "pd", "drift", "measured_ffr", "ffr")
    variables = [each for each in results.variables if each.name in names]
    if len(variables) < len(names):
        return pl.DataFrame()
    changed = (pl.col("ffr") <= FFR_THRESHOLD) != (pl.col("measured_ffr") <= FFR_THRESHOLD)
    corrected = results.case_values(variables).filter(pl.col("ffr") != pl.col("measured_ffr"))
    return corrected.select("case_id", *names, changed=changed).sort(
        "changed", descending=True, maintain_order=True
    )


def _folds(run: Run) -> Iterator[tuple[Model, Cases]]:
    snapshot = load_snapshot(run)
    for fold in np.unique(snapshot.folds).tolist():
        yield load_model(run, fold), snapshot.cases.take(snapshot.folds == fold).unlabelled()
