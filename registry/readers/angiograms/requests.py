"""The rows of an `images` table that name angiograms, each of a patient or a lesion."""

from dataclasses import dataclass
from pathlib import Path

from registry.readers.ids import read_lesion_ids
from registry.readers.images_table import read_paths
from registry.readers.named_files import StudyFolder
from registry.readers.table import Table


@dataclass(frozen=True)
class AngiogramRequest:
    """With no lesion, `case_id` is the patient's id."""

    patient_id: str
    case_id: str
    path: Path
    frame: int | None


def read_angiogram_requests(table: Table, folder: StudyFolder) -> list[AngiogramRequest]:
    ids, paths = read_lesion_ids(table, required=False), read_paths(table, folder)
    case_ids = ids["case_id"].fill_null(ids["patient_id"])
    table.refuse(
        table.require("file"), ~case_ids.is_first_distinct(), "is a second angiogram of the same case"
    )
    header = table.find("frame")
    frames = table.frame_numbers(header, required=False).to_list() if header else [None] * len(paths)
    return list(map(AngiogramRequest, ids["patient_id"], case_ids, paths, frames))
