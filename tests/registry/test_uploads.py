import io
import zipfile
from types import SimpleNamespace

import pytest

from engine.errors import InputError
from registry import uploads
from registry.uploads import unpack


def archive(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, text in files.items():
            zipped.writestr(name, text)
    return "study.zip", content


def test_a_zipped_folder_is_the_study(tmp_path):
    files = {"study/lesions.csv": "a", "study\\exports\\1.dcm": "b", "__MACOSX/study/._lesions.csv": ""}
    folder = unpack([archive(files)], tmp_path)
    assert [(folder / name).read_text() for name in ("lesions.csv", "exports/1.dcm")] == ["a", "b"]


@pytest.mark.parametrize(
    "name", ["../out.csv", "a/../../out.csv", "..\\out.csv", "{root}/out.csv", "C:out.csv"]
)
def test_nothing_is_written_if_a_name_leads_outside(tmp_path, name):
    (folder := tmp_path / "upload").mkdir()
    with pytest.raises(InputError, match="outside its folder"):
        unpack([archive({"fine.csv": "a", name.format(root=tmp_path): "b"})], folder)
    assert list(tmp_path.rglob("*")) == [folder]


def test_size_is_checked_before_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "MOST_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        unpack([archive({"a.csv": "0" * 600, "b.csv": "0" * 600})], tmp_path)
    assert not list(tmp_path.iterdir())


def test_damage_and_namesakes_are_named(tmp_path):
    with pytest.raises(InputError, match=r"study\.zip is damaged"):
        unpack([("study.zip", io.BytesIO(archive({"a.csv": "a"})[1].getvalue()[:40]))], tmp_path)
    with pytest.raises(InputError, match=r"two files named a\.csv"):
        unpack([("a.csv", io.BytesIO(b"a")), archive({"a.csv": "b"})], tmp_path)


@pytest.mark.parametrize("name", ["CON", "aux.csv", "study/Nul .tar.gz", "com1/a.png", "which?.csv"])
def test_windows_is_given_no_device_or_forbidden_character(tmp_path, monkeypatch, name):
    monkeypatch.setattr(uploads, "sys", SimpleNamespace(platform="win32"))
    with pytest.raises(InputError, match="Windows does not allow"):
        unpack([archive({name: "b"})], tmp_path)
    assert (unpack([archive({"control.csv": "a", "com10.csv": "b"})], tmp_path) / "com10.csv").is_file()
