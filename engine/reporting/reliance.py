"""What a run's models relied on, as content for the page and the report."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from engine.evaluation.metrics import summarise
from engine.evaluation.predictions import HeldOut
from engine.models.feature_vote.ranked_model import RankedModel
from engine.models.feature_vote.ranking import kept
from engine.reporting.figures import variables as figures
from engine.reporting.figures.performance import roc
from engine.reporting.importance import Importance, importance_table
from engine.reporting.sections import Block, Figure, Table
from engine.reporting.tables import metric_cells


@dataclass(frozen=True)
class FeatureStudy:
    """A ranked model's `final` fit on all cases, the folds' fits, and each variant's held-out predictions.

    A variant is named by its number of features, its method and its voting.
    """

    final: RankedModel
    folds: list[RankedModel]
    variants: dict[tuple[int, str, str], HeldOut]

    @property
    def sizes(self) -> list[int]:
        return sorted({size for size, _, _ in self.variants})

    @property
    def usual_size(self) -> int:
        return min(self.sizes, key=lambda size: abs(size - self.final.top_features))


def importance(found: Sequence[Importance], positive: str) -> list[Block]:
    return [
        Figure(
            "Importance",
            figures.importance_bars(found),
            f"Sampled Shapley values of {len(found[0].attributions)} cases, each from the fold that held it out. "
            "This is what the model used, not what causes disease.",
        ),
        Figure(
            "Direction",
            figures.attribution_swarm(found),
            f"A dot a case. To the right speaks for {positive}. Categories are coloured alphabetically.",
        ),
        Table("Importance of every variable", importance_table(found), folded=True),
    ]


def selection(table: pl.DataFrame) -> list[Block]:
    dropped = table.filter(pl.col("dropped") > 0)["variable"]
    caption = f"Dropped in some folds, as too often missing: {', '.join(dropped)}." * bool(len(dropped))
    return [Figure("How often each variable was selected", figures.selection_bars(table), caption)]


def ranking(study: FeatureStudy) -> list[Block]:
    tops = [each.name for model in study.folds for each in kept(model.ranking)[: model.top_features]]
    used = pl.Series("Feature", tops).value_counts(name=f"Folds of {len(study.folds)} that used it")
    best = pl.DataFrame(
        {
            "Feature": each.name,
            "Best learner": figures.learner_title(each.learner),
            "Accuracy": f"{each.accuracy:.1%}",
        }
        | {"Status": each.status + f" (as {each.duplicate_of})" * bool(each.duplicate_of)}
        for each in study.final.ranking
    )
    drawn = figures.ranking_boxes(study.final.ranking, study.final.top_features)
    return [
        Figure(
            "Ranking of the features",
            drawn,
            "From the final model, fitted on all cases. Those in colour are used.",
        ),
        Table("Each feature's best learner", best, folded=True),
        Table("The folds' own choices", used.sort(pl.nth(1), "Feature", descending=[True, False])),
    ]


def correlations(study: FeatureStudy) -> list[Block]:
    correlation = study.final.correlation
    pairs = "; ".join(f"{name} (kept: {other})" for name, other in correlation.pruned.items())
    caption = f"Dropped as perfectly correlated: {pairs or 'none'}."
    return [Figure("Correlation of the features", figures.correlation_matrix(correlation), caption)]


def variants(study: FeatureStudy, size: int) -> list[Block]:
    ways = {way[1:]: held_out for way, held_out in study.variants.items() if way[0] == size}
    named = {figures.variant_title(*way): held_out for way, held_out in ways.items()}
    rows = pl.DataFrame({"Method": title} | metric_cells(summarise(each)) for title, each in named.items())
    caption = "All are held out, but the best of so many is optimistic if you pick it here."
    every = pl.DataFrame(
        {"Features": count, "Method": figures.variant_title(method, voting)}
        | metric_cells(summarise(each), ("accuracy", "auc"))
        for (count, method, voting), each in study.variants.items()
    )
    curves = roc(named, [figures.variant_line(*way) for way in ways])
    return [
        Figure("Accuracy by number of features", figures.accuracy_by_size(study.variants), caption),
        Figure(f"ROC curves with the top {size}", curves, "M1 to M3 count crisp votes." * (len(ways) > 1)),
        Table(f"Performance with the top {size}", rows),
        Table("Accuracy and AUC by number of features", every, caption, folded=True),
    ]


def drift(corrected: pl.DataFrame) -> list[Block]:
    if corrected.is_empty():
        return ["No FFR of this run was corrected for drift."]
    rows = pl.DataFrame(
        {"Lesion": case_id, "Pa": f"{pa:g}", "Pd": f"{pd:g}", "Drift (mmHg)": f"{drift_mmhg:+g}"}
        | {"Measured FFR": f"{measured:.2f}", "Corrected FFR": f"{ffr:.2f}", "Label": "changed" * changed}
        for case_id, pa, pd, drift_mmhg, measured, ffr, changed in corrected.fill_null(0).rows()
    )
    return [
        f"The drift correction changed the FFR of {len(rows)} lesions, and the label of {corrected['changed'].sum()}.",
        Table("Corrected lesions", rows),
    ]
