"""What the rows of a `lesions` table say about their pullbacks."""

from dataclasses import dataclass, replace
from pathlib import Path

from registry.readers import cells, fields
from registry.readers.named_files import StudyFolder
from registry.readers.pullbacks.pullback import DISTAL_TO_PROXIMAL, PROXIMAL_TO_DISTAL, PullbackOptions
from registry.readers.records import Records


@dataclass(frozen=True)
class PullbackRequest:
    """What a row of the lesions table says about its pullback. `limits` has those that the table has a column for."""

    path: Path | None
    options: PullbackOptions
    limits: dict[str, int | None]


def read_pullback_requests(records: Records, folder: StudyFolder) -> dict[str, PullbackRequest]:
    """By case id."""
    table = records.table
    given: dict[str, list] = {}
    for name in fields.PULLBACK_FIELDS:
        if not (header := table.find(name)):
            continue
        if name in ("file", "mask"):
            given[name] = folder.paths(table, header)
        elif name == "direction":
            words = cells.hyphenated(table.cells[header])
            cause = f"is neither {DISTAL_TO_PROXIMAL} nor {PROXIMAL_TO_DISTAL}"
            table.refuse(header, ~words.is_in([DISTAL_TO_PROXIMAL, PROXIMAL_TO_DISTAL]), cause)
            given[name] = words.to_list()
        elif name in fields.SPACINGS:
            table.refuse(header, table.numbers(header) <= 0, "is not a spacing above zero")
            given[name] = table.numbers(header).to_list()
        else:
            given[name] = table.frame_numbers(header, required=False).to_list()
    requests = {}
    for index, case_id in enumerate(records.ids["case_id"]):
        row = {name: values[index] for name, values in given.items()}
        options = PullbackOptions(**{name: row.get(name) for name in ("mask", "direction", *fields.SPACINGS)})
        limits = {name: row[name] for name in fields.FRAME_LIMITS if name in row}
        requests[case_id] = PullbackRequest(row.get("file"), options, limits)
    return requests


def paired_by_name(
    records: Records, requests: dict[str, PullbackRequest], folder: StudyFolder, notes: list[str]
) -> dict[str, PullbackRequest]:
    """With no `file` column, a lesion takes the export that is named after it."""
    paths = folder.namesakes(records.ids)
    if paths:
        case_id, path = next(iter(paths.items()))
        notes.append(
            f"{records.table.name} has no file column. {len(paths)} of its {len(requests)} lesions were "
            f"paired with exports by name, such as {case_id} with {path.name}."
        )
    return {case_id: replace(request, path=paths.get(case_id)) for case_id, request in requests.items()}
