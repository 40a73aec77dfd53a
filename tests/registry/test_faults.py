"""Kills and a full disk: the registry opens, with every finished operation and no half of one."""

import os
import random
import stat
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest

from engine.errors import InputError
from engine.workflows.importing import import_study
from registry import store
from registry.cohorts import Cohort
from registry.datasets import list_datasets, touch
from registry.profiles import load_profiles, resampled_profiles
from registry.queries import case_table
from registry.readers.options import ImportOptions
from registry.variables import list_variables

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and limits")

IMPORTS_AND_DELETIONS = """
import itertools, sys
from pathlib import Path
from engine.workflows.deleting import of_dataset
from engine.workflows.importing import import_study
from registry.readers.options import ImportOptions
print(flush=True)
for turn in itertools.count():
    name = f"{sys.argv[2]}-{turn}"
    import_study([Path(sys.argv[1])], name, ImportOptions())
    if turn % 2:
        of_dataset(name).carry_out()
    print(name, turn % 2, flush=True)
"""

REVIEW_EDITS = """
from registry.reviewing import Review
print(flush=True)
for frame in range(20, 200):
    Review("demo", "P001/1").reject(frame, frame)
    print(frame, flush=True)
"""

MIGRATIONS = """
import itertools, sys
from pathlib import Path
from registry import datasets, store
print(flush=True)
for turn in itertools.count():
    store.MIGRATIONS.append(Path(sys.argv[1]))
    datasets.list_datasets()
"""

WITH_LITTLE_ROOM = """
import resource, signal, sys
from scripts.commands import run
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
run()
"""


def killed_after(seconds, script, *arguments):
    """The lines that the script printed after its first."""
    with subprocess.Popen(
        [sys.executable, "-c", script, *map(str, arguments)], stdout=subprocess.PIPE, text=True
    ) as process:
        process.stdout.readline()
        time.sleep(seconds)
        assert process.poll() is None
        process.kill()
        return process.stdout.read().splitlines()


def study(write, patients=40):
    write(
        "study/patients.csv", "patient_id,age\n" + "".join(f"{row},{row % 90}\n" for row in range(patients))
    )
    return write(
        "study/lesions.csv", "patient_id,ffr\n" + "".join(f"{row},0.8\n" for row in range(patients))
    ).parent


def test_a_kill_during_imports_and_deletions_leaves_each_whole_or_absent(write):
    folder, moments = study(write), random.Random(0)
    for attempt in range(5):
        finished = dict(
            line.split()
            for line in killed_after(moments.uniform(0, 1.5), IMPORTS_AND_DELETIONS, folder, attempt)
        )
        names = {dataset.name for dataset in list_datasets()}
        assert {name: str(int(name not in names)) for name in finished} == finished
    for name in names:
        table = case_table(Cohort(name), "lesion", list_variables(name))
        assert (len(table), table["age"].count(), table["ffr"].count()) == (40, 40, 40)


def test_a_kill_during_review_keeps_each_edit_with_its_measurements(demo):
    finished = killed_after(0.8, REVIEW_EDITS)
    [profile] = load_profiles("demo", "P001/1")
    rejected = profile.lumen.frames.frame[profile.lumen.frames.status == "rejected"]
    assert len(rejected) - len(finished) in (0, 1)
    assert set(map(int, finished)) <= set(rejected)
    stored = resampled_profiles("demo", pl.Series(["P001/1"]))["P001/1"]
    np.testing.assert_array_equal(stored, profile.lumen.radius_mm)


def test_a_kill_during_a_migration_leaves_it_whole_or_undone(write, home):
    touch("kept")
    script = write("step.sql", "UPDATE datasets SET revision = revision + 1;" * 2)
    killed_after(0.7, MIGRATIONS, script)
    with store.duckdb.connect(home / store.DATABASE) as connection:
        [(revision, version)] = connection.execute(
            "SELECT revision, (SELECT max(version) FROM migrations) FROM datasets"
        ).fetchall()
    assert revision == 1 + 2 * (version - len(store.MIGRATIONS)) > 1


@posix_only
def test_a_full_disk_is_one_line_and_loses_nothing(write):
    import_study([study(write)], "kept", ImportOptions())
    arguments = ["import", study(write, 20_000), "--dataset", "large"]
    outcome = subprocess.run(
        [sys.executable, "-c", WITH_LITTLE_ROOM, *arguments], capture_output=True, text=True
    )
    assert (outcome.returncode, outcome.stderr.count("\n")) == (2, 1), outcome.stderr
    assert [(dataset.name, dataset.patients) for dataset in list_datasets()] == [("kept", 40)]


def test_a_newer_registry_is_refused_untouched(home):
    with store.transaction() as database:
        database.execute("INSERT INTO migrations VALUES (999)")
    before = (home / store.DATABASE).read_bytes()
    with pytest.raises(InputError, match="newer Coronet"):
        list_datasets()
    assert (home / store.DATABASE).read_bytes() == before


@posix_only
def test_the_registry_is_private_even_in_a_folder_that_was_not(home):
    home.mkdir(mode=0o755)
    touch("d")
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
