"""One run's chapter of a report."""

import polars as pl

from engine.evaluation.intervals import variance_inflation
from engine.evaluation.metrics import mean_fold_auc
from engine.evaluation.triage import Targets
from engine.reporting import evidence as content
from engine.reporting.checklist import checklist
from engine.reporting.figures.performance import forest
from engine.reporting.sections import Block, Caution, Chapter, Command, Figure, Table
from engine.reporting.tables import pairs_table, settings_table, subgroup_table
from engine.reporting.text import METRICS, estimate_text, value_text
from engine.training.cross_validation import FINAL
from engine.workflows import analyses, evidence
from engine.workflows.image_studies import image_sections
from engine.workflows.inspecting import reliance_sections
from engine.workflows.participants import class_counts, participants
from engine.workflows.provenance import provenance, repeating_text
from engine.workflows.results import Results, Scores
from engine.workflows.run_files import load_model
from registry.labels import outcome_rule
from registry.variables import titles


def marks_of(results: Results) -> list[str]:
    applies = {"Simulated data": results.run.simulated, "Optimistic": results.spec.protocol == "published"}
    return [mark for mark, true in applies.items() if true]


def run_chapter(results: Results, name: str, described_in: str = "") -> Chapter:
    """`described_in` names an earlier chapter with the same cases."""
    run, held_out = results.run, results.held_out
    models = results.models
    facts = provenance(run, results.spec)
    sections: dict[str, list[Block]] = {
        "Summary": [*map(Caution, results.caveats), headline(results), *evidence.few_events(results)],
        "Methods": [*_data(results), *_variables(results), results.methods(), _statistics(results)],
        "Participants": participants(results, described_in),
        "Performance": [
            *content.performance(models, results.summaries, classes=not results.task.modality),
            *evidence.against_baselines(results),
            *content.agreement(held_out),
        ],
        **image_sections(results),
        "Triage": content.triage(held_out, Targets()),
        "Calibration and usefulness": evidence.usefulness(results),
        "Folds and training": [
            *evidence.folds(results),
            _training(results),
            *evidence.training_blocks(results),
            *_learnt(results),
        ],
        "Search of settings": evidence.search(results),
        "Subgroups": subgroup_blocks(results),
        **reliance_sections(results),
        **_analyses(results),
        "Repeating this run": [
            Table("Provenance", pairs_table("Item", facts)),
            "With the same data imported, this gives the same run:",
            Command(repeating_text(run)),
            Table("Settings", settings_table(results.spec.options)),
        ],
        "Reporting checklist": [checklist(_known(results, facts))],
    }
    title = f"{name} on {run.cohort.dataset}, {run.cohort.title}"
    return Chapter(
        title, run.id, marks_of(results), {key: blocks for key, blocks in sections.items() if blocks}
    )


def headline(results: Scores) -> str:
    summary = results.summary
    found = ", ".join(
        f"{METRICS[name].title.lower().replace('auc', 'AUC')} {estimate_text(name, summary[name])}"
        for name in ("auc_within", "auc", "accuracy", "sensitivity", "specificity")
        if name in summary
    )
    asked = f"{results.task.title}. Model: {results.spec.entry.title}."
    return f"{asked} Held out, in {content.counted(results.held_out, results.task.level)}, with 95% intervals: {found}."


def _data(results: Results) -> list[str]:
    """How the outcome and the lumen came to be."""
    names, rule = {each.name for each in results.variables}, outcome_rule(results.dataset)
    by_task: dict[str, dict[str, object]] = {
        "ffr": {
            "A lesion was significant when its FFR was 0.80 or less.": True,
            "From pressures, FFR was (Pd + drift) / Pa to two decimals, with drift from 2 mmHg.": "pa"
            in names,
            "The lumen of each frame was reduced to the radius of a circle of its area. Rejected frames were "
            "interpolated, a heartbeat's oscillation was filtered out where there was one, and the profile was "
            "resampled every 0.2 mm.": "segment_length_mm" in names,
        },
        "cad": {
            f"A patient had obstructive CAD when {rule[0]} was {' or '.join(rule[1])}." if rule else "": rule,
            "Where only CAD-RADS was given, grades 3 to 5 were obstructive.": not rule
            and "cad_rads" in names,
        },
    }
    sentences = by_task.get(results.task.name, {})
    return list(filter(None, [" ".join(sentence for sentence, applies in sentences.items() if applies)]))


def _learnt(results: Results) -> list[Block]:
    model = load_model(results.run, FINAL)
    values = model.learnt() | (
        {"Cut-off on the score": f"{model.decision.cutoff:.3f}"}
        if results.held_out.cutoff is not None
        else {}
    )
    return [Table("The final model, fitted on all cases", pairs_table("Item", values))] if values else []


def _variables(results: Results) -> list[str]:
    named = titles(results.variables)
    chosen = [named.get(name, name) for name in results.run.summary["variables"]]
    return [f"The variables offered to the model were: {', '.join(chosen)}."] if chosen else []


def _statistics(results: Results) -> str:
    clustered = ", with errors summed by patient" * (results.run.cases > results.run.patients)
    baselines = f" The baselines ({'; '.join(results.baselines)}) had the same folds." * bool(
        results.baselines
    )
    return (
        "Metrics were computed on the pooled held-out predictions. The 95% intervals rest on DeLong's variance "
        f"for the AUC and on Wilson's method for proportions{clustered}; variances were multiplied by "
        f"{variance_inflation(results.held_out):.3g} to allow for the variation from training.{baselines} "
        f"The analysis was made with Coronet {results.run.summary['versions']['coronet']}."
    )


def _training(results: Results) -> str:
    accuracy = value_text("accuracy", results.run.summary["training_accuracy"])
    return (
        f"On the cases that the folds trained on, the accuracy was {accuracy}. "
        f"The mean AUC within folds was {value_text('auc', mean_fold_auc(results.held_out))}."
    )


def subgroup_blocks(results: Scores) -> list[Block]:
    if not (groups := results.subgroups(results.default_subgroups)):
        return []
    overall = results.summary["accuracy"]
    rows = pl.concat(
        subgroup_table(parts).with_columns(Subgroup=pl.lit(f"{title}: ") + pl.col("Subgroup"))
        for title, parts in groups.items()
    )
    caption = "The dotted line is all cases. Intervals are not adjusted for the number of subgroups."
    return [
        Figure(
            "Accuracy by subgroup", forest(groups, "accuracy", overall.value if overall else None), caption
        ),
        Table("Performance by subgroup", rows),
    ]


def _analyses(results: Results) -> dict[str, list[Block]]:
    asked, run = analyses.analyses_of(results.run), results.run
    sections: dict[str, list[Block]] = {}
    absent = []
    for name, analysis in analyses.offered(results.spec).items():
        if done := analyses.finished(asked, name):
            sections[analysis.title] = evidence.analysis_blocks(results, done)
        elif name != "optimism" or results.spec.protocols_differ:
            absent.append(name)
    if absent:
        no_claim = " Without the permutation test, this report makes no claim of being better than chance."
        sections["Analyses not made"] = [
            "These retrain the model, and join the report once they have been made."
            + no_claim * ("permutation" in absent),
            Command("\n".join(f"coronet analyse {run.id} {name}" for name in absent)),
        ]
    return sections


def _known(results: Results, facts: dict[str, str]) -> dict[str, str]:
    run, spec, held_out = results.run, results.spec, results.held_out
    variables, by = run.summary["variables"], spec.settings.folds_by
    inputs = [
        name if name != "variables" else f"{len(variables)} variables" for name in spec.entry.family.inputs
    ]
    named = titles(results.variables)
    subgroups = ", ".join(named[name] for name in results.default_subgroups)
    summary, also_ffr = results.summary, ", an FFR" * (held_out.ffr_predicted is not None)
    return {
        "Source of the data": f"The dataset {facts['Dataset']}.",
        "Participants": f"The cohort: {facts['Cohort']}.",
        "Outcome": f"For each {results.task.level}: {' or '.join(held_out.classes)}.",
        "Predictors": f"The model reads {' and '.join(inputs)}; see Methods.",
        "Size of the study": f"{content.counted(held_out, results.task.level)}. {class_counts(results)}.",
        "Missing values": "Counted under Participants; their handling is under Methods.",
        "Model and its tuning": f"{spec.entry.title}; see Methods, and the table of settings.",
        "Validation": f"{run.summary['folds']} folds by {by or 'patient'}; {spec.protocol} protocol.",
        "Unequal classes": f"Any balancing is under Methods. Balanced accuracy was "
        f"{estimate_text('balanced_accuracy', summary['balanced_accuracy'])}.",
        "What the model gives": f"A score for each class{also_ffr} and a predicted class.",
        "Fairness": f"Performance is given by {subgroups}." if subgroups else "",
        "Flow and characteristics": "Under Participants.",
        "Performance": f"AUC {estimate_text('auc', summary['auc'])}; see Performance and the sections after it.",
        "Differences between centres": f"Each value of {by} was held out in turn."
        if by
        else "Not tested in this run.",
        "Other models tried": f"Runs: {facts['Runs tried']}.",
        "The model itself": f"Fitted on all cases, and kept with run {run.id}.",
        "Sharing of data and code": "The held-out predictions, the versions and the command come with this report.",
    }
