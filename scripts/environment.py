"""Builds `.venv` for `start.py` and `test.py`. It needs only the standard library."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
OLDEST_PYTHON = (3, 11)
_RECIPE = ("requirements.txt", "pyproject.toml", "scripts/launcher.py")


def prepare(extra: str = "") -> None:
    """Install the tested versions, unless they are there already."""
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"Coronet needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    recipe = hashlib.sha256(str(ROOT).encode() + b"".join((ROOT / name).read_bytes() for name in _RECIPE))
    stamps = [VENV / f"installed{name}" for name in {"", extra}]
    if all(stamp.exists() and stamp.read_text("ascii") == recipe.hexdigest() for stamp in stamps):
        return
    if not any(PROGRAMS.glob("pip*")):
        print(f"Making a Python environment in {VENV}", file=sys.stderr)
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    print("Installing libraries. The first time, this takes a few minutes.", file=sys.stderr)
    project = f".[{extra}]" if extra else "."
    if run("python", "-m", "pip", "install", "--constraint", "requirements.txt", "--editable", project):
        sys.exit("The libraries could not be installed: see pip's message above.")
    escape_link(VENV)
    for stamp in stamps:
        stamp.write_text(recipe.hexdigest(), "ascii")


def escape_link(environment: Path) -> None:
    """pip names the checkout in UTF-8, and Python 3.11 on Windows reads that in its code page: José is lost."""
    for link in environment.glob("[Ll]ib/**/site-packages/_*coronet.pth"):
        if not (checkout := link.read_text("utf-8").strip()).isascii():
            link.write_text(f"import sys; sys.path.append({checkout!a})", "ascii")


def run(program: str, *arguments: str) -> int:
    """Run one of the environment's programs in the checkout, and give its exit status."""
    try:
        return subprocess.call([str(PROGRAMS / program), *arguments], cwd=ROOT)
    except KeyboardInterrupt:
        return 130
