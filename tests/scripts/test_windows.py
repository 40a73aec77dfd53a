"""What Windows' shells, code pages and clock do otherwise, on any system."""

import io
import site
import sys
from datetime import datetime

import pytest

from registry import runs
from registry.cohorts import Cohort
from registry.datasets import touch
from scripts.commands import run
from scripts.environment import escape_link


def test_an_export_is_the_same_bytes_in_any_code_page(coronet, write, monkeypatch):
    coronet("import", write("p.csv", 'id,age\n"Łódź\r\n≥",50\n'), "--dataset", "d")
    redirected = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n", write_through=True)
    monkeypatch.setattr(sys, "stdout", redirected)
    monkeypatch.setattr(sys, "argv", ["coronet", "export", "patients", "--dataset", "d"])
    with pytest.raises(SystemExit):
        run()
    printed = redirected.buffer.getvalue().decode("utf-8")
    assert "Łódź" in printed
    assert printed == coronet("export", "patients", "--dataset", "d").out
    assert not printed.endswith("\r\n")


def test_import_expands_a_star_that_the_shell_did_not(coronet, write, tmp_path):
    for number, name in enumerate(["site[1]a.csv", "site[1]b.csv", "site1c.csv"]):
        write(name, f"id,age\n{number},50\n")
    coronet("import", tmp_path / "site[1]*.csv", "--dataset", "d")
    assert coronet("export", "patients", "--dataset", "d").table()["patient_id"].to_list() == ["0", "1"]
    assert "no file" in coronet("import", tmp_path / "*.xlsx", "--dataset", "d", status=2).err


def test_runs_asked_for_in_one_tick_of_the_clock_keep_their_order(monkeypatch):
    monkeypatch.setattr(runs, "now", lambda: datetime(2026, 1, 1))
    touch("d")
    columns = {"key": "", "fingerprint": "", "device": "cpu", "cases": 1, "patients": 1}
    asked = [runs.add_run(Cohort("d"), {}, {}, **columns).id for _ in range(3)]
    assert [runs.start_next().id for _ in asked] == asked


def test_the_environment_finds_a_checkout_under_any_name(write, tmp_path, monkeypatch):
    (checkout := tmp_path / "Ángel Łoś").mkdir()
    link = write("venv/Lib/site-packages/_coronet.pth", str(checkout))
    escape_link(tmp_path / "venv")
    assert link.read_bytes().isascii()
    monkeypatch.setattr(sys, "path", [*sys.path])
    site.addsitedir(link.parent)
    assert sys.path[-1] == str(checkout)
