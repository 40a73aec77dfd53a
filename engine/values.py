"""Frozen values made of plain data and arrays, and their one file format.

A file is safetensors with JSON in its header. It holds no pickle and no object of another library, so
reading one runs no code and does not depend on the versions that wrote it.
"""

import json
import zlib
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict

from engine import disk
from engine.errors import InputError


class Value(BaseModel):
    """Fields may be JSON values, numpy arrays, other values, and lists, tuples or dicts of these."""

    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True, defer_build=True)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def save(self, path: Path) -> None:
        """Write the whole file or none of it."""
        arrays: dict[str, np.ndarray] = {}

        def set_aside(array: np.ndarray) -> dict[str, Any]:
            if array.dtype.kind == "U":
                return {"": array.tolist()}
            arrays[name := str(len(arrays))] = np.asarray(array, order="C")
            return {"": name}

        header = json.dumps(self.model_dump(), default=set_aside)
        # One entry, since safetensors writes several in a random order and equal values should give equal files.
        with disk.writing(path) as partial:
            safetensors.numpy.save_file(arrays, partial, metadata={_checksum(header, arrays): header})

    @classmethod
    def load(cls, path: Path) -> Self:
        with safetensors.safe_open(path, "numpy") as file:
            [(checksum, header)] = (file.metadata() or {}).items()
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        if checksum != _checksum(header, arrays):
            raise InputError(f"{path.name} is damaged.")

        def put_back(item: dict[str, Any]) -> Any:
            if list(item) != [""]:
                return item
            held = item[""]
            return np.array(held, dtype=str) if isinstance(held, list) else arrays[held]

        return cls.model_validate(json.loads(header, object_hook=put_back))


def _checksum(header: str, arrays: dict[str, np.ndarray]) -> str:
    checksum = zlib.crc32(header.encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, checksum)
    return str(checksum)
