import zipfile

import pytest

from engine.errors import InputError
from registry.readers import grids
from registry.readers.table import read_table


def test_a_huge_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(grids.MOST_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 1000 MB"):
        read_table(path)
    path.unlink()


def test_a_workbook_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(grids, "MOST_BYTES", 10**6)
    with zipfile.ZipFile(path := tmp_path / "small.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 2 * 10**6)
    with pytest.raises(InputError, match="unpacks to over the limit"):
        read_table(path)


def test_too_many_rows_or_columns_are_refused(write, monkeypatch):
    with pytest.raises(InputError, match="5000 columns"):
        read_table(write("wide.csv", ("x," * 6000 + "\n") * 2))
    monkeypatch.setattr(grids, "MOST_ROWS", 10)
    with pytest.raises(InputError, match="10 rows"):
        read_table(write("long.csv", "a,b\n" * 20))
