"""From a study that has been read to the registry, in one transaction."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import polars as pl

from engine.errors import InputError
from registry import datasets, identities, labels
from registry.angiograms import store_angiograms
from registry.changes import changed_columns, content_hashes, count_changes, value_hashes
from registry.files import Staging
from registry.intake import OF_ANGIOGRAM, Intake
from registry.observations import observe, settle
from registry.profile_merging import merge_profiles
from registry.profiles import store_profiles
from registry.readers.cells import plain
from registry.readers.columns import Values
from registry.readers.records import Column
from registry.readers.study import Study
from registry.readers.suspect_rows import note_codes
from registry.remarks import Remarks, describe_pullbacks, to_notes
from registry.scan_merging import scan_notes, store_scans
from registry.store import transaction
from registry.variables import edit_variable, list_variables, match_variable, withhold


@dataclass
class Summary:
    """`counts` says, for patients and for lesions, how many were added, changed, unchanged or removed,
    the like for pullbacks and images, and how many rows were unmatched, duplicate or implausible.
    `need_spacing` names the spacings that each lesion lacks, and `strides` the step of its files' numbers,
    where they skip. `warnings` are the notes that bear on results. Without labels, a dataset is not `trainable`.
    """

    counts: dict[str, Counter[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    need_spacing: dict[str, tuple[str, ...]] = field(default_factory=dict)
    strides: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    trainable: bool = True

    def __str__(self) -> str:
        parts = [
            f"{level} {', '.join(f'{count} {change}' for change, count in sorted(counts.items()))}"
            for level, counts in self.counts.items()
            if counts
        ]
        return "; ".join(parts) or "nothing changed"


def store_study(dataset: str, study: Study, intake: Intake, staging: Staging | None) -> Summary:
    """Add new patients and lesions, and update the columns that the study gives for known ones.

    A dry run has no `staging`, and moves no files.
    """
    summary = Summary(
        notes=list(dict.fromkeys(study.notes)), need_spacing=intake.need_spacing, strides=intake.strides
    )
    given, waiting = study.patient_of, set(intake.waiting)
    remarks: Remarks = defaultdict(list)
    with transaction():
        before, values = content_hashes(dataset), value_hashes(dataset)
        datasets.touch(dataset, simulated=any(records.simulated for records in study.records))
        doubts = _store_tables(dataset, study, intake.kept, summary.notes)
        store_profiles(dataset, merge_profiles(dataset, study, intake, remarks))
        angiogram_files = _store_angiograms(dataset, intake, remarks)
        summary.notes += _apply_options(dataset, study) + labels.derive_labels(dataset)
        scans = store_scans(dataset, intake.scans, summary.notes)
        summary.notes += scan_notes(dataset, intake.scans)
        for request, _, frames in intake.scans:
            for note in {each.note for each in frames} - {""}:
                remarks[note].append(request.case_id)
        settle(dataset)
        _apply_descriptions(dataset, study)
        note_codes(_numbers(dataset, study), summary.notes)
        after = content_hashes(dataset)
        changed, relabelled = changed_columns(dataset, values)
        if staging:
            for name in filter(None, [each.file for each in intake.profiles.values()] + angiogram_files):
                staging.keep(name)
            staging.keep_scans()
    summary.counts = {level: count_changes(before[level], after[level], given, waiting) for level in after}
    read = "read" if staging else "to read"
    named = sum(request.path is not None for request in study.pullbacks.values())
    fresh, kept = len(intake.profiles) + len(waiting), len(intake.kept)
    summary.counts["pullbacks"] = +Counter({read: fresh, "unchanged": kept, "refused": named - fresh - kept})
    summary.counts["images"] = +Counter({read: len(angiogram_files) + scans.pop("read", 0)}) + scans
    summary.counts["rows"] = +doubts
    summary.notes += describe_pullbacks(list(intake.profiles.values())) + changed + to_notes(remarks)
    summary.warnings = relabelled + to_notes(intake.warnings)
    summary.failures = sorted(intake.failures)
    return summary


def _store_tables(dataset: str, study: Study, kept: set[str], notes: list[str]) -> Counter[str]:
    """Their cases and values. Counts the rows that deserve a second look."""
    given, doubts = study.patient_of, Counter[str]()
    for records in study.records:
        name = records.table.name
        if records.numbered:
            _remove_numbered(dataset, name, {given[case_id] for case_id in kept})
        elif not study.options.overwrite:
            identities.check_same_people(dataset, records)
        new = _add_cases(dataset, records.ids, name, records.numbered, records.of_images)
        doubts.update(duplicate=records.duplicates, implausible=len(records.implausible))
        first = study.records[0]
        if (
            (records.level == "lesion" or records.of_images)
            and len(new)
            and first.level == "patient"
            and not first.of_images
        ):
            doubts.update(unmatched=int(records.ids["patient_id"].is_in(new.implode()).sum()))
            notes.append(
                f"{name} adds {len(new)} patients who are not in the patients table, such as {new[0]!r}."
            )
        observe(dataset, records.ids, records.columns)
        if records.numbered:
            identities.check_copies(dataset, name)
    for table in study.profiles:
        if unmatched := _unknown_lesions(dataset, table.ids):
            doubts.update(unmatched=len(unmatched))
            notes.append(
                f"{table.name} adds {len(unmatched)} lesions with no label, such as {unmatched[0]!r}."
            )
        _add_cases(dataset, table.ids, table.name, numbered=False)
    return doubts


def _numbers(dataset: str, study: Study) -> dict[str, pl.Series]:
    """What all of the study's tables give for each input that the dataset takes for a number."""
    inputs = {
        plain(each.name) for each in list_variables(dataset) if (each.role, each.kind) == ("input", "number")
    }
    parts = defaultdict(list)
    for column in (column for records in study.records for column in records.columns):
        if plain(column.name) in inputs:
            parts[column.name].append(column.values.number.drop_nulls())
    return {name: pl.concat(numbers) for name, numbers in parts.items()}


def _store_angiograms(dataset: str, intake: Intake, remarks: Remarks) -> list[str]:
    """Store those of known cases and give their files. The others are failures."""
    if not intake.angiograms:
        return []
    with transaction() as database:
        cases = database.execute(
            """SELECT case_id FROM lesions WHERE dataset = $dataset
               UNION ALL SELECT patient_id FROM patients WHERE dataset = $dataset""",
            dataset=dataset,
        ).fetchall()
    known, angiograms = {case_id for (case_id,) in cases}, []
    for request, angiogram, notes in intake.angiograms:
        if request.case_id in known:
            angiograms.append(angiogram)
            for note in notes:
                remarks[note].append(request.case_id)
        else:
            unknown = InputError("The dataset has no such patient or lesion.")
            intake.fail(request.case_id, request.path, unknown, OF_ANGIOGRAM)
    store_angiograms(dataset, angiograms)
    return [each.file for each in angiograms]


def _remove_numbered(dataset: str, file: str, same_pullback: set[str]) -> None:
    """A row's number may now be someone else's, unless it still names the same pullback."""
    with transaction() as database:
        sql = "SELECT patient_id FROM patients WHERE dataset = $dataset AND numbered_in = $file"
        numbered = database.frame(sql, dataset=dataset, file=file)["patient_id"].to_list()
        datasets.remove_patients(dataset, [each for each in numbered if each not in same_pullback])
        if same_pullback:
            datasets.remove_patients(dataset, numbered, ("patients", "lesions", "observations"))


def _unknown_lesions(dataset: str, ids: pl.DataFrame) -> list[str]:
    with transaction() as database:
        sql = "SELECT case_id FROM ids ANTI JOIN (FROM lesions WHERE dataset = $dataset) USING (case_id) ORDER BY ALL"
        return database.frame(sql, dataset=dataset, ids=ids)["case_id"].to_list()


def _add_cases(
    dataset: str, ids: pl.DataFrame, file: str, numbered: bool, of_images: bool = False
) -> pl.Series:
    """Make the patients and lesions that are new, and say which patients those were."""
    with transaction() as database:
        new = database.frame(
            """SELECT DISTINCT patient_id FROM ids
               ANTI JOIN (FROM patients WHERE dataset = $dataset) USING (patient_id) ORDER BY ALL""",
            dataset=dataset,
            ids=ids,
        )
        if numbered and len(new) < len(ids):
            raise InputError(f"{file} has no ids, and those made from its name are taken: rename the file.")
        if "lesion_id" in ids.columns or of_images:
            identities.check_zeros(dataset, new, ids, file)
        database.insert("patients", new, dataset=dataset, numbered_in=file if numbered else None)
        source = Values.of_words(pl.repeat(file, len(new), eager=True))
        observe(
            dataset, new, [Column("source", "patient", source, "filter", "the file that the row came from")]
        )
        if "lesion_id" in ids.columns:
            database.insert(
                "lesions",
                ids.filter(pl.col("case_id").is_in(_unknown_lesions(dataset, ids))),
                dataset=dataset,
            )
    return new["patient_id"]


def _apply_options(dataset: str, study: Study) -> list[str]:
    """What the options mean for variables that earlier imports stored."""
    options = study.options
    if name := next((records.outcome for records in study.records if records.outcome), None):
        labels.set_outcome(dataset, name, options.positive or ["yes"])
    elif options.outcome and plain(options.outcome) in ("cad", "cadrads"):
        labels.set_outcome(dataset, None, [])
    inputs = [each for each in list_variables(dataset) if each.role == "input"]
    ignored = [found.name for name in options.ignore if (found := match_variable(inputs, name))]
    withhold(dataset, ignored, "left out of a later import")
    return [f"Stored earlier, and now for filtering only: {', '.join(ignored)}."] if ignored else []


def _apply_descriptions(dataset: str, study: Study) -> None:
    variables = list_variables(dataset)
    for name, description in study.descriptions.items():
        if found := match_variable(variables, name):
            edit_variable(dataset, found.name, **description)
