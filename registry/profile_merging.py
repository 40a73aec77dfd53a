"""How newly read profiles join those that a dataset has."""

from dataclasses import replace

import numpy as np

from engine.errors import InputError
from registry.intake import Intake
from registry.lumen.history import Edit, same_recording, standing
from registry.lumen.profile import Limits
from registry.profiles import Profile, load_profiles
from registry.readers.study import Study
from registry.remarks import Remarks
from registry.store import now


def merge_profiles(dataset: str, study: Study, intake: Intake, remarks: Remarks) -> list[Profile]:
    """The profiles to store, with the table's limits and their earlier edits.

    A lesion whose file or limits are refused keeps the profile it had.
    """
    if not (study.pullbacks or study.profiles):
        return []
    stored = {each.case_id: each for each in load_profiles(dataset)}
    patients, tables, read = study.patient_of, {}, dict(intake.profiles)
    for table in study.profiles:
        for case_id, frames in table.frames.items():
            if not (case_id in study.pullbacks and study.pullbacks[case_id].path):
                read[case_id], tables[case_id] = Profile(patients[case_id], case_id, frames), table.name
    merged = []
    for case_id in dict.fromkeys([*read, *study.pullbacks]):
        request, earlier = study.pullbacks.get(case_id), stored.get(case_id)
        if not (profile := read.get(case_id) or earlier):
            continue
        unread = request and request.path and case_id not in read and case_id not in intake.kept
        try:
            limits = request.limits if request and not unread else {}
            merged.append(_merged(profile, earlier, limits, remarks))
            for remark in (*merged[-1].lumen.doubts, *profile.notes) if case_id in read else ():
                remarks[remark].append(case_id)
        except InputError as error:
            if case_id in tables:
                raise InputError(f"{tables[case_id]}, lesion {case_id}: {error}") from error
            if request and request.path:
                intake.fail(case_id, request.path, error)
            else:
                intake.failures.append(f"Lesion {case_id}: {error}")
            intake.profiles.pop(case_id, None)
            intake.kept.discard(case_id)
            merged += [earlier] if earlier else []
    return merged


def _merged(
    profile: Profile, earlier: Profile | None, given: dict[str, int | None], remarks: Remarks
) -> Profile:
    same = earlier is not None and same_recording(earlier.frames, profile.frames)
    profile = replace(
        profile, limits=replace(earlier.limits if earlier and same else Limits(), **given), history=()
    )
    _ = profile.lumen  # refuses limits that do not fit
    if not (earlier and earlier.history):
        return profile
    edited, edits = replace(profile, history=earlier.history), standing(earlier.history)
    if not edits:
        return edited
    try:
        radius_mm = edited.lumen.radius_mm
    except InputError:
        same = False
    if not same:
        remarks["The earlier edits do not fit the new pullback, and were set aside."].append(profile.case_id)
        return replace(profile, history=[*earlier.history, Edit(now(), "replaced")])
    if any(
        getattr(earlier.limits, name) != value != getattr(edited.lumen.limits, name) and name in edit.details
        for edit in edits
        for name, value in given.items()
    ):
        remarks["A limit set in review stands in place of the table's."].append(profile.case_id)
    if np.array_equal(radius_mm, earlier.lumen.radius_mm) and edited.lumen.limits == earlier.lumen.limits:
        return edited
    remarks["The profile changed. Its edits were kept, and it is to be reviewed again."].append(
        profile.case_id
    )
    return replace(profile, history=[*earlier.history, Edit(now(), "changed")])
