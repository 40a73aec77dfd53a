"""The slow half of an import: reading the files that are new or changed, with the registry's lock free."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from engine.errors import InputError
from registry import files
from registry.angiograms import Angiogram, angiogram_signatures
from registry.fingerprints import fingerprint
from registry.isolation import run_apart
from registry.lumen.frames import check_frame
from registry.profiles import Profile, load_profiles
from registry.readers.angiograms.requests import AngiogramRequest
from registry.readers.fact import Fact
from registry.readers.fields import RETINAL
from registry.readers.folder import is_table
from registry.readers.images.stack import BURNT_IN_TEXT
from registry.readers.messages import named, naming
from registry.readers.pullbacks.pullback import ENTERED, GIVEN, Pullback, SpacingNeeded
from registry.readers.pullbacks.requests import PullbackRequest
from registry.readers.scans.decoding import Decoded, Imaging, decode_scan, open_scan
from registry.readers.study import Study
from registry.remarks import Remarks
from registry.scan_merging import ReadScan
from registry.scans import decoded_before
from registry.shelving import shelve_angiogram, shelve_pullback

Spacings = Mapping[str, Mapping[str, float]]
"""By case id, a `pixel_spacing_mm` or `frame_spacing_mm` that the user entered. It wins over the table's."""
Watch = Callable[[int, int], object]
"""Told how many files are done, of how many."""

OF_ANGIOGRAM = "The angiogram of"
_OF_SCAN = "A picture of"
_OPTION_OF_FACT = {"contour_scale_mm": "pixel_spacing_mm"}


@dataclass
class Intake:
    """`waiting` is what a dry run found sound but did not read; `kept` the lesions whose file is as before.

    Each of `angiograms` comes with its row and its notes. `strides` has the step of the file numbers of lesions
    that lack a frame spacing, and `warnings` the lesions of which a dry run has something to say.
    """

    profiles: dict[str, Profile] = field(default_factory=dict)
    angiograms: list[tuple[AngiogramRequest, Angiogram, list[str]]] = field(default_factory=list)
    scans: list[ReadScan] = field(default_factory=list)
    kept: set[str] = field(default_factory=set)
    waiting: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    need_spacing: dict[str, tuple[str, ...]] = field(default_factory=dict)
    strides: dict[str, int] = field(default_factory=dict)
    warnings: Remarks = field(default_factory=lambda: defaultdict(list))

    def fail(self, case_id: str, path: Path, error: InputError, what: str = "Lesion") -> None:
        self.failures.append(f"{what} {case_id}, {named(path, error)}")
        if isinstance(error, SpacingNeeded):
            self.need_spacing[case_id] = error.names
            if error.stride > 1 and "frame_spacing_mm" in error.names:
                self.strides[case_id] = error.stride


@dataclass(frozen=True)
class _Job:
    run: Callable[[], Any]
    succeed: Callable[[Any], None]
    fail: Callable[[InputError], None]


def take_in(
    dataset: str | None,
    study: Study,
    staging: files.Staging,
    spacings: Spacings,
    dry_run: bool,
    watch: Watch,
    imaging: Imaging,
) -> Intake:
    """Read what differs from the files that `dataset` was made from. A dry run reads only images' headers."""
    intake = Intake()
    jobs = [
        *_pullback_jobs(dataset, study, intake, staging, dry_run, spacings),
        *_angiogram_jobs(dataset, study, intake, staging, dry_run),
        *_scan_jobs(dataset, study, intake, staging, dry_run, imaging),
    ]
    _run(jobs, watch)
    _run(list(_rescaling_jobs(intake, staging, imaging)), watch)
    return intake


def _pullback_jobs(
    dataset: str | None,
    study: Study,
    intake: Intake,
    staging: files.Staging,
    dry_run: bool,
    spacings: Spacings,
) -> Iterator[_Job]:
    requests = {case_id: (each, each.path) for case_id, each in study.pullbacks.items() if each.path}
    stored = load_profiles(dataset) if dataset and requests else []
    profiles = {each.case_id: each for each in stored if not each.file or files.stored(each.file).exists()}
    patients = study.patient_of

    def traced(
        case_id: str, signature: str, entered: Mapping[str, float], target: Path, read: Pullback
    ) -> None:
        facts = read.facts | {
            name: Fact(fact.value, ENTERED)
            for name, fact in read.facts.items()
            if fact.source == GIVEN and _OPTION_OF_FACT.get(name, name) in entered
        }
        file = target.name if target.exists() else None
        intake.profiles[case_id] = Profile(
            patients[case_id],
            case_id,
            read.frames,
            facts=facts,
            notes=read.notes,
            signature=signature,
            file=file,
        )

    for case_id, (request, path) in requests.items():
        try:
            with naming(path, request.options.mask):
                content, earlier = fingerprint(path), profiles.get(case_id)
                entered = {**_entered_before(earlier, content, request), **spacings.get(case_id, {})}
                options = replace(request.options, **entered)  # type: ignore[arg-type]
                mask = options.mask and fingerprint(options.mask)
            signature = (
                f"{content} {mask} {options.pixel_spacing_mm} {options.frame_spacing_mm} {options.direction}"
            )
            target = staging.new_file()
            run = partial(shelve_pullback, path, options, target)
            succeed = partial(traced, case_id, signature, entered, target)
            if earlier and earlier.signature == signature:
                intake.kept.add(case_id)
            elif is_table(path):
                succeed(run())
            elif dry_run:
                for warning in _check_headers(path, replace(request, options=options)):
                    intake.warnings[warning].append(case_id)
                intake.waiting.append(case_id)
            else:
                yield _Job(run, succeed, partial(intake.fail, case_id, path))
        except InputError as error:
            absent = [each for each in (path, request.options.mask) if each and not os.path.lexists(each)]
            if study.uploaded and absent and not absent[0].suffix:
                error = InputError(f"{error} To upload a folder, put it in a zip with the sheet.")
            intake.fail(case_id, path, error)


def _angiogram_jobs(
    dataset: str | None, study: Study, intake: Intake, staging: files.Staging, dry_run: bool
) -> Iterator[_Job]:
    stored = angiogram_signatures(dataset) if dataset and study.angiograms else {}

    def shelved(request: AngiogramRequest, signature: str, target: Path, notes: list[str]) -> None:
        angiogram = Angiogram(request.patient_id, request.case_id, signature, target.name)
        intake.angiograms.append((request, angiogram, notes))

    for request in study.angiograms:
        fail = partial(intake.fail, request.case_id, request.path, what=OF_ANGIOGRAM)
        try:
            with naming(request.path):
                signature = f"{fingerprint(request.path)} {request.frame}"
        except InputError as error:
            fail(error)
            continue
        if stored.get(request.case_id) != signature:
            target = staging.new_file()
            succeed = partial(shelved, request, signature, target)
            if dry_run:
                succeed([])
            else:
                yield _Job(partial(shelve_angiogram, request.path, request.frame, target), succeed, fail)


def _scan_jobs(
    dataset: str | None, study: Study, intake: Intake, staging: files.Staging, dry_run: bool, imaging: Imaging
) -> Iterator[_Job]:
    """A dry run names pictures by their files."""
    known = decoded_before(dataset) if dataset and study.scans else {}
    files_of = Counter((scan.case_id, scan.visit) for scan in study.scans)
    for scan in study.scans:
        fail = partial(intake.fail, scan.case_id, scan.path, what=_OF_SCAN)
        frames: list[Decoded] = []
        signature = ""
        try:
            with naming(scan.path, scan.mask_path):
                content = fingerprint(scan.path)
                signature = f"{content} {scan.mask_path and fingerprint(scan.mask_path)} {scan.modality}"
            earlier = known.get(signature)
            rescaled = earlier and earlier[0].scale_unstated and files_of[scan.case_id, scan.visit] > 1
            if earlier and (dry_run or not rescaled):
                frames += earlier
            elif dry_run:
                flagged = open_scan(scan.path, scan.mask_path)[0].burnt_in_text
                frames.append(Decoded(content, note=BURNT_IN_TEXT * flagged))
            else:
                retinal = scan.modality == RETINAL
                decode = partial(decode_scan, scan.path, scan.mask_path, retinal, staging.path, imaging)
                yield _Job(decode, frames.extend, fail)
        except InputError as error:
            fail(error)
        intake.scans.append((scan, signature, frames))


def _rescaling_jobs(intake: Intake, staging: files.Staging, imaging: Imaging) -> Iterator[_Job]:
    """Decode again, on one scale, a patient's SPECT files that each took their own.

    Apart, a dim stress picture is stretched until it looks as bright as the one at rest.
    """
    groups = defaultdict(list)
    for scan, _, frames in intake.scans:
        if frames and (scale := frames[0].own_scale):
            groups[scan.case_id, scan.visit].append((scan, frames, scale))
    for group in groups.values():
        if len(group) > 1:
            shared = min(black for *_, (black, _) in group), max(white for *_, (_, white) in group)
            for scan, frames, _ in group:
                frames.clear()
                decode = partial(decode_scan, scan.path, None, False, staging.path, imaging, shared)
                yield _Job(
                    decode, frames.extend, partial(intake.fail, scan.case_id, scan.path, what=_OF_SCAN)
                )


def _run(jobs: list[_Job], watch: Watch) -> None:
    if not jobs:
        return
    watch(0, len(jobs))
    with closing(run_apart([job.run for job in jobs])) as results:
        for done, (index, result) in enumerate(results, 1):
            (jobs[index].fail if isinstance(result, InputError) else jobs[index].succeed)(result)
            watch(done, len(jobs))


def _entered_before(earlier: Profile | None, content: str, request: PullbackRequest) -> dict[str, float]:
    """A spacing that was entered for this very file holds until the table gives one."""
    if not earlier or not earlier.signature.startswith(content):
        return {}
    entered = {
        _OPTION_OF_FACT.get(name, name): float(fact.value)
        for name, fact in earlier.facts.items()
        if fact.source == ENTERED
    }
    return {name: value for name, value in entered.items() if getattr(request.options, name) is None}


def _check_headers(path: Path, request: PullbackRequest) -> list[str]:
    """Refuse what the headers show to be unusable, and give their warnings."""
    from registry.readers.pullbacks import from_images  # OpenCV and pydicom load slowly

    with naming(path):
        stack, facts = from_images.open_pullback(path, request.options)
        for limit in request.limits.values():
            if limit is not None:
                check_frame(limit, min(stack.numbers), max(stack.numbers))
    return from_images.skipped_frames(stack, facts)
