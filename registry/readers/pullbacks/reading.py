"""The one entry for whatever a lesion's `file` names.

The readers are imported on use: a process that traces images needs no polars, and the others no OpenCV.
"""

from pathlib import Path

from engine.errors import InputError
from registry.readers.fact import Fact
from registry.readers.folder import is_table
from registry.readers.messages import naming
from registry.readers.pullbacks.pullback import Pullback, PullbackOptions

_NO_OPTIONS = PullbackOptions()


def read_pullback(path: Path, options: PullbackOptions = _NO_OPTIONS) -> Pullback:
    """Read and trace a pullback. Every refusal is an InputError that names the file."""
    with naming(path, options.mask):
        if is_table(path):
            from registry.readers.pullbacks.from_table import read_frame_table

            return _checked(read_frame_table(path, options))
        from registry.readers.pullbacks.from_images import read_image_pullback

        return _checked(read_image_pullback(path, options))


def _checked(pullback: Pullback) -> Pullback:
    frames = pullback.frames
    good = frames.status == "ok"
    if good.sum() < 2:
        raise InputError(f"A lumen was found on {good.sum()} of {len(frames)} frames; a profile needs 2.")
    pullback.facts["proximal_end"] = Fact(
        f"frame {frames.frame[good][0]}", pullback.facts["direction"].source
    )
    return pullback
