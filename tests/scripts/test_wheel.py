"""The wheel, in an environment of its own that borrows this one's libraries."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.pages.conftest import Server

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet"]
ALONE = ["--no-deps", "--no-build-isolation"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([*PIP, "wheel", *ALONE, "--wheel-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def packed(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name for name in archive.namelist() if ".dist-info" not in name}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_installing_from_a_git_url_gives_the_wheels_files(wheel, tmp_path):
    """From a repository of its own, so that work which is not yet committed counts."""
    git = ["git", "--git-dir", repository := tmp_path / "coronet.git", "--work-tree", ROOT]
    subprocess.run(["git", "init", "--quiet", "--bare", repository], check=True)
    subprocess.run([*git, "add", "."], cwd=ROOT, check=True)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run([*git, *author, "commit", "--quiet", "--message", "All"], check=True)
    target = ["--no-compile", "--target", folder := tmp_path / "installed"]
    subprocess.run([*PIP, "install", *ALONE, *target, f"git+{repository.as_uri()}"], check=True)
    found = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    assert {name for name in found if ".dist-info" not in name and not name.startswith("bin/")} == packed(
        wheel
    )


def test_the_wheel_installs_no_generic_name_and_runs(wheel, tmp_path, home):
    assert {name.split("/")[0] for name in packed(wheel)} == {"coronet_app", "coronet_launcher.py"}

    venv.create(environment := tmp_path / "environment")
    places = sysconfig.get_paths("venv", {"base": environment, "platbase": environment})
    subprocess.run([*PIP, "--python", environment, "install", "--no-deps", wheel], check=True)
    Path(places["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"), "locale")
    coronet = Path(places["scripts"], "coronet")

    def run(*arguments):
        return subprocess.run([coronet, *arguments], cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout

    run("demo", "--patients", "40")
    result = json.loads(run("train", "--dataset", "demo-cad", "--task", "cad", "--json"))
    assert result["metrics"]["auc"]["value"] > 0.7
    server = Server(home, [coronet])
    server.start()
    server.stop()
