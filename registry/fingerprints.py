"""Telling whether an original is the one that was read before."""

import hashlib
import os
from pathlib import Path

from registry.readers.folder import entries

_MOST_BYTES_HASHED = 32 * 2**20
_HEADER_BYTES = 2**16


def fingerprint(path: Path) -> str:
    """A hash of a file or a folder of frames. Hashing a large one would take longer than tracing it, so
    that is known by its sizes, its times and its header.
    """
    parts = [part for part in entries(path) if part.is_file()] if path.is_dir() else [path]
    states = [part.stat() for part in parts]
    whole = sum(state.st_size for state in states) <= _MOST_BYTES_HASHED
    digest = hashlib.sha256()
    for index, (part, state) in enumerate(zip(parts, states, strict=True)):
        digest.update(
            os.fsencode(part.relative_to(path)) + f" {state.st_size} {whole or state.st_mtime_ns}".encode()
        )
        if whole or index == 0:
            with part.open("rb") as file:
                digest.update(file.read(state.st_size if whole else _HEADER_BYTES))
    return digest.hexdigest()
