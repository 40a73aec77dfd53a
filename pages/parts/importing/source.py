"""Where an import's files come from."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from pages.parts.memory import once
from registry.files import Staging
from registry.uploads import MOST_UPLOAD_MB, suggest_name, unpack


@dataclass(frozen=True)
class Source:
    """`name` suits a dataset. An upload's files last as long as its `staging`."""

    path: Path
    name: str
    staging: Staging | None = None


def pick_source() -> Source | None:
    """Once an import is done, `imports` rises and the widgets start afresh."""
    turn = st.session_state.get("imports", 0)
    ways = ["Upload", "From this computer"]
    if (
        st.segmented_control("Files", ways, default=ways[0], required=True, label_visibility="collapsed")
        == ways[1]
    ):
        written = st.text_input(
            "Path of a study's folder, or of a table",
            key=f"path {turn}",
            help="The files are read where they are, and never changed. This is the way for large studies.",
        )
        if not (written := written.strip().strip('"')):
            return None
        path = Path(written).expanduser() if written.startswith(("~/", "~\\")) else Path(written)
        return Source(path, path.stem)
    uploads = st.file_uploader(
        "Spreadsheets, with any pullbacks or pictures that they name, or a zip of a study's folder",
        accept_multiple_files=True,
        max_upload_size=MOST_UPLOAD_MB,
        key=f"uploads {turn}",
    )

    def laid_out() -> Source | None:
        if not uploads:
            return None
        staging = Staging()
        (root := staging.path / "The upload").mkdir()  # Messages call a folder by its name.
        folder = unpack([(each.name, each) for each in uploads], root)
        return Source(folder, suggest_name([each.name for each in uploads]), staging)

    return once("unpacked", [each.file_id for each in uploads], laid_out)
