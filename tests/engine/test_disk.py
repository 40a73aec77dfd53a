"""Files that another program has open. Off Windows, its refusal to delete or replace them is imitated."""

import errno
import os
import sys
import threading
from pathlib import Path

import pytest

from engine import disk
from registry.datasets import list_datasets


@pytest.fixture
def hold(monkeypatch):
    """Opens a file, as a virus scanner would."""
    files = []

    def refusing(change):
        def guarded(*paths, **options):
            if {Path(path).name for path in paths} & {
                Path(file.name).name for file in files if not file.closed
            }:
                error = PermissionError(errno.EACCES, "The file is being used by another process")
                error.winerror = 32
                raise error
            return change(*paths, **options)

        return guarded

    if sys.platform != "win32":
        for name in ("unlink", "replace"):
            monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    yield lambda path: files.append(path.open("rb")) or files[-1]
    for file in files:
        file.close()


def test_replacing_and_removing_wait_for_a_reader(hold, write):
    path = write("folder/model", "old")
    threading.Timer(0.1, hold(path).close).start()
    with disk.writing(path) as partial:
        partial.write_bytes(b"new")
    assert path.read_bytes() == b"new"
    threading.Timer(0.1, hold(path).close).start()
    disk.remove(path.parent)
    assert not path.parent.exists()


def test_a_file_that_stays_open_stays_whole_and_alone(hold, write, monkeypatch):
    monkeypatch.setattr(disk, "PATIENCE_S", 0.05)
    hold(path := write("folder/model", "old"))
    with pytest.raises(PermissionError), disk.writing(path) as partial:
        partial.write_bytes(b"new")
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == {path: b"old"}


def test_deleting_names_a_picture_that_is_open_and_takes_it_later(coronet, demo, home, hold, monkeypatch):
    monkeypatch.setattr(disk, "PATIENCE_S", 0.05)
    file = hold(picture := min((home / "pictures").iterdir()))
    assert picture.name in coronet("delete", "dataset", "demo", "--yes", status=2).err
    assert [dataset.name for dataset in list_datasets()] == ["demo-cad"]
    assert list(picture.parent.iterdir()) == [picture]
    file.close()
    coronet("delete", "dataset", "demo-cad", "--yes")
    assert not picture.exists()
