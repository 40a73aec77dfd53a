"""The command line. Each command imports what it needs when it runs, so that all start quickly."""

import sys

import typer

from engine.errors import InputError
from scripts.commands import data, evidence, exporting, housekeeping, predicting, runs, serving

app = typer.Typer(
    help="From coronary imaging and spreadsheets to a model and honest results. For research use only.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (serving, data, runs, evidence, predicting, exporting, housekeeping):
    app.add_typer(module.app)


def run() -> None:
    """A user's mistake is one line on stderr and exit status 2."""
    for stream in (sys.stdout, sys.stderr):  # The same bytes on every system, and a cell's own line ends.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="coronet", standalone_mode=False))
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.strerror or error}: {error.filename}" if error.filename else str(error)
    except typer.TyperException as error:
        message = error.format_message()
    except typer.Abort:
        sys.exit(130)
    print(f"Error: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(2)
