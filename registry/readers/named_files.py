"""The files that a table's cells name."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import polars as pl

from registry.readers.folder import entries
from registry.readers.table import Table


@dataclass(frozen=True)
class StudyFolder:
    """Where relative paths start. Nothing outside a `confined` folder is read, or even looked for."""

    path: Path
    confined: bool = False

    def paths(self, table: Table, header: str) -> list[Path | None]:
        """A column's files. A full path from another computer is found by its last parts."""
        root = Path(os.path.normpath(self.path.absolute()))
        paths: list[Path | None] = []
        moved: dict[Path, PureWindowsPath] = {}
        for index, cell in enumerate(table.cells[header]):
            if cell is None:
                paths.append(None)
                continue
            written = PureWindowsPath(cell)
            path = Path(os.path.normpath(root / written.as_posix()))
            if written.anchor and ".." not in written.parts and (self.confined or not os.path.lexists(path)):
                tails = (root.joinpath(*written.parts[start:]) for start in range(1, len(written.parts)))
                path = next(
                    (tail for tail in tails if tail.is_relative_to(root) and os.path.lexists(tail)), path
                )
                if moved.setdefault(path, written) != written:
                    table.fail(header, index, "is not here, and ends like the path of an earlier row")
            if self.confined and not path.is_relative_to(root):
                table.fail(header, index, "lies outside the upload")
            paths.append(path)
        return paths

    def namesakes(self, ids: pl.DataFrame) -> dict[str, Path]:
        """By case id, the export named PATIENT_LESION, or PATIENT where that patient has one lesion.

        A name that fits two lesions or two exports pairs nothing.
        """
        exports = defaultdict(list)
        for path in entries(self.path.absolute()):
            exports[_words(path.name if path.is_dir() else path.stem)].append(path)
        lesions = Counter(ids["patient_id"])
        found = {}
        for patient_id, lesion_id, case_id in ids["patient_id", "lesion_id", "case_id"].rows():
            fitting = exports[_words(f"{patient_id} {lesion_id}")]
            if not fitting and lesions[patient_id] == 1:
                fitting = exports[_words(patient_id)]
            if len(fitting) == 1:
                found[case_id] = fitting[0]
        claims = Counter(found.values())
        return {case_id: path for case_id, path in found.items() if claims[path] == 1}


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.casefold()).strip()
