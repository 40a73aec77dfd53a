"""Deleting for good. Deciding what must go is apart from doing it, so that the user can be asked first."""

from collections.abc import Callable
from dataclasses import dataclass

from engine import disk
from engine.errors import InputError
from engine.workflows.run_files import load_snapshot
from engine.workflows.saved_models import loaded_ids, loaded_path
from engine.workflows.scans import sweep
from registry import datasets, runs, saved_cohorts
from registry.cohorts import Cohort, Condition
from registry.observations import settle
from registry.queries import count_cases
from registry.store import transaction


@dataclass(frozen=True)
class Deletion:
    """`runs` is asked again when deleting, since more may have started while the user thought."""

    subject: str
    runs: Callable[[], list[runs.Run]]
    remove: Callable[[], None] = lambda: None

    @property
    def question(self) -> str:
        count = sum(not run.parent and self.subject != f"run {run.id}" for run in self.runs())
        also = f", and the {count} run{'s' * (count > 1)} that learnt from this data" * bool(count)
        return f"Delete {self.subject}{also}? This cannot be undone."

    def carry_out(self) -> None:
        with transaction() as database:
            database.scrub_afterwards()
            for run in self.runs():
                runs.remove_run(run.id)
            self.remove()
        if left := sweep():
            raise InputError(
                f"Deleted {self.subject}, but not {left[0]}: close any program that has it open. "
                "It will go with the next import or deletion."
            )


def of_run(run_id: str) -> Deletion:
    if run_id in loaded_ids() and not runs.list_runs(id=run_id):
        return Deletion(f"the loaded model {run_id}", list, lambda: disk.remove(loaded_path(run_id)))
    run = runs.get_run(run_id)
    return Deletion(f"run {run.id}", lambda: [run])


def of_dataset(name: str) -> Deletion:
    dataset = datasets.get_dataset(name)
    subject = f"dataset {name!r} with its {dataset.patients} patients"
    return Deletion(subject, lambda: runs.list_runs(dataset=name), lambda: datasets.remove_dataset(name))


def of_cohort(dataset: str, name: str) -> Deletion:
    cohort = saved_cohorts.get_cohort(dataset, name)
    return Deletion(
        f"cohort {name!r} (its patients and runs stay)", list, lambda: saved_cohorts.remove_cohort(cohort)
    )


def of_patient(dataset: str, patient_id: str) -> Deletion:
    """A model holds something of everyone it trained on, so their runs go too."""
    datasets.get_dataset(dataset)
    alone = Cohort(dataset, (Condition("patient_id", "=", (patient_id,)),))
    if not (count_cases(alone, "patient")[0] or _runs_with(dataset, patient_id)):
        raise InputError(f"Dataset {dataset!r} has no patient {patient_id!r}.")

    def remove() -> None:
        datasets.remove_patients(dataset, [patient_id], ("patients", *datasets.CASE_TABLES, "retained"))
        settle(dataset)
        datasets.touch(dataset)

    return Deletion(f"patient {patient_id!r} of {dataset!r}", lambda: _runs_with(dataset, patient_id), remove)


def _runs_with(dataset: str, patient_id: str) -> list[runs.Run]:
    return [
        run
        for run in runs.list_runs(dataset=dataset, parent="")
        if patient_id in load_snapshot(run).cases.patient_ids
    ]
