import numpy as np
import pytest
from PIL import Image

from engine.workflows.selecting import tasks_of
from registry.templates import TEMPLATES


@pytest.mark.parametrize(
    ("template", "task"), list(zip(TEMPLATES, ("ffr", "cad", "perfusion", "dme"), strict=True))
)
def test_an_example_imports_with_the_labels_of_its_task(template, task, coronet, tmp_path):
    (folder := tmp_path / "study").mkdir()
    rows, random = template.example, np.random.default_rng(0)
    if task == "ffr":
        rows = rows.drop("file")
    for name in rows.get_column("file", default=[]):
        Image.fromarray(random.integers(256, size=(32, 32), dtype=np.uint8)).save(folder / name)
    for name in rows.get_column("mask", default=[]):
        Image.fromarray(np.pad(np.full((8, 32), 255, np.uint8), ((12, 12), (0, 0)))).save(folder / name)
    rows.write_csv(folder / f"{template.file_name}.csv")
    coronet("import", folder, "--dataset", "example")
    assert [each.name for each in tasks_of("example")] == [task]
