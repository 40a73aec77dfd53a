"""The demo: simulated studies, written as files and imported like any others."""

from pathlib import Path
from tempfile import TemporaryDirectory

from engine.errors import InputError
from engine.simulation.cad_study import simulate_cad_study
from engine.simulation.dme_study import simulate_dme_study
from engine.simulation.ffr_study import simulate_ffr_study
from engine.simulation.perfusion_study import simulate_perfusion_study
from engine.spec import RunSpec
from engine.workflows.importing import import_study
from engine.workflows.training import submit
from registry.cohorts import Cohort
from registry.datasets import list_datasets
from registry.importing import Summary
from registry.readers.options import ImportOptions
from registry.runs import Run

FFR_DATASET, CAD_DATASET = "demo", "demo-cad"
IMAGE_STUDIES = {"perfusion": simulate_perfusion_study, "dme": simulate_dme_study}
PULLBACKS = 3


def make_demo(
    patients: int = 80, seed: int = 0, folder: Path | None = None, images: bool = True
) -> dict[str, Summary]:
    """Replace the demo datasets. The FFR study is written to `folder`, and each other to a subfolder."""
    pictured = {f"demo-{task}": task for task in IMAGE_STUDIES if images}
    for dataset in list_datasets():
        if dataset.name in (FFR_DATASET, CAD_DATASET, *pictured) and not dataset.simulated:
            raise InputError(f"The dataset {dataset.name!r} holds real data, which the demo would replace.")
    if folder and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder, and the demo could overwrite its files.")
    with TemporaryDirectory() as scratch:
        root = folder or Path(scratch)
        folders = {FFR_DATASET: root, CAD_DATASET: root / "cad"}
        simulate_ffr_study(patients, seed).write(folders[FFR_DATASET], PULLBACKS)
        simulate_cad_study(seed=seed).write(folders[CAD_DATASET])
        for name, task in pictured.items():
            folders[name] = root / task
            IMAGE_STUDIES[task](seed=seed).write(folders[name])
        summaries = {
            name: import_study([path], name, ImportOptions(), replace=True) for name, path in folders.items()
        }
    for summary in summaries.values():  # Advice on these files is nothing that the user could act on.
        summary.notes.clear()
        del summary.counts["rows"]
    return summaries


def first_run() -> Run:
    """Something to explore on the first screen."""
    return submit(Cohort(FFR_DATASET), RunSpec.choose("ffr"))[0]
