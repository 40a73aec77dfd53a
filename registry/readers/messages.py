"""What notes and refusals say of files and cases."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from engine.errors import InputError


def some(names: Sequence[str]) -> str:
    """
    >>> some(list("abcdef"))
    'a, b, c and 3 more'
    """
    return ", ".join(names) if len(names) <= 4 else f"{', '.join(names[:3])} and {len(names) - 3} more"


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def named(path: Path, error: InputError) -> str:
    """A refusal's cause, with the file's name in it once."""
    return str(error) if path.name in str(error) else f"{path.name}: {error}"


@contextmanager
def naming(path: Path, mask: Path | None = None) -> Iterator[None]:
    """Refuse a file that is not there, and put its name into any refusal that lacks it."""
    try:
        for file in (path, mask):
            if file and not file.exists():
                raise InputError(f"{file.name} does not exist.")
        yield
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from None
    except InputError as error:
        error.args = (named(path, error),)
        raise
