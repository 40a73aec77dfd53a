"""Arrays made once from each picture, and then read from disk by every fold, seed and run."""

import copy
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np
from filelock import FileLock, Timeout

from engine import disk

KEY_DIGITS = 32
"""Of a content hash. The name of a pair of pictures then fits within Windows' limit on a path."""
PATIENCE_S = 0.5


class CachedArrays:
    """One file an array, in `folder/cache/recipe`, named by the pictures that it was made from.

    Args:
        recipe: Names everything else that the arrays depend on.
        pictures: For each array, its pictures' content hashes.
        make: Gives the array at a position. It is called only for those that no process has made before.
        report: Hears the share made, and may raise to stop.
    """

    def __init__(
        self,
        folder: Path | str,
        recipe: str,
        pictures: Sequence[Sequence[str]],
        make: Callable[[int], np.ndarray],
        report: Callable[[float], None] = lambda done: None,
    ) -> None:
        home = Path(folder) / "cache" / recipe
        self.paths = [home / f"{'-'.join(each[:KEY_DIGITS] for each in own)}.npy" for own in pictures]
        # Each first digit has its lock, so that processes which want the same arrays share out the work.
        wanted = defaultdict(list)
        for position, path in enumerate(self.paths):
            if not path.exists():
                wanted[path.name[0]].append(position)
        parts, patience_s = len(wanted), 0.0
        while wanted:
            home.mkdir(parents=True, exist_ok=True)
            for digit in list(wanted):
                report(done := 1 - len(wanted) / parts)
                with suppress(Timeout), FileLock(home / f"{digit}.lock", timeout=patience_s):
                    for position in wanted.pop(digit):
                        self._write(position, make)
                        report(done)
            patience_s = PATIENCE_S

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, position: int) -> np.ndarray:
        """Read, not mapped: Windows cannot delete a file while an array maps it."""
        return np.load(self.paths[position])

    def take(self, positions: np.ndarray) -> Self:
        chosen = copy.copy(self)
        chosen.paths = [self.paths[position] for position in positions]
        return chosen

    def _write(self, position: int, make: Callable[[int], np.ndarray]) -> None:
        if not (path := self.paths[position]).exists():
            with disk.writing(path) as partial, partial.open("wb") as file:
                np.save(file, make(position))


def forget(folder: Path | str, pictures: Sequence[str]) -> None:
    """Delete everything that was made from these pictures, as when their patient is deleted."""
    keys = {picture[:KEY_DIGITS] for picture in pictures}
    for path in Path(folder).glob("cache/*/*"):
        if keys.intersection(path.name.partition(".")[0].split("-")):
            disk.remove(path)
