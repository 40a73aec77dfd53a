import errno
import json
import random
import re
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from engine.models.threshold import Threshold
from engine.spec import RunSpec
from engine.training import units
from engine.training.executors import Here
from engine.values import Value
from engine.workflows import analyses, deleting, supervising, training, worker
from engine.workflows.estimating import forecast
from engine.workflows.explaining import explain_case
from engine.workflows.progress import read_progress
from engine.workflows.run_files import load_model, load_snapshot
from engine.workflows.training import current_run, submit
from registry import runs
from registry.cohorts import Cohort

DEMO = Cohort("demo")
MLD = RunSpec.choose("ffr", "mld")
NETWORK = RunSpec.choose("ffr", "ann-regression", protocol="published", changes={"epochs": 30, "folds": 4})
TRAIN_MLD = ("train", "--dataset", "demo", "--task", "ffr", "--model", "mld", "--json")


@pytest.fixture(autouse=True)
def registry(demo, inline_worker, monkeypatch):
    """The worker of this process trains in it, where torch is imported already."""
    monkeypatch.setattr(worker, "Processes", lambda gpus: Here())


@pytest.fixture
def start():
    """Starts `coronet worker` as a process of its own."""
    started = []

    def start_worker(*options, **named):
        started.append(
            psutil.Popen([sys.executable, "-P", supervising._LAUNCHER, "worker", *options], **named)
        )
        return started[-1]

    yield start_worker
    for process in started:
        if process.poll() is None:
            kill(process)


def kill(process):
    """Kills it alone, and sees that the processes that it started end by themselves."""
    children = process.children(recursive=True)
    process.kill()
    process.wait()

    def ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(lambda: all(map(ended, children)))
    return children


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def outcome(run):
    """Everything that a run has learnt."""
    run = current_run(run.id)
    assert run.status == "finished", run.error
    predictions = {name: rows.to_dicts() for name, rows in runs.load_predictions(run.id).items()}
    files = {path.name: path.read_bytes() for path in run.folder.glob("model*")}
    return predictions, files, read_progress(run).losses, run.summary["training_accuracy"]


def undisturbed(spec):
    run = training.wait(submit(DEMO, spec, "cpu")[0])
    found = outcome(run)
    deleting.of_run(run.id).carry_out()
    return found


def counting_fits(monkeypatch, at=None, then=None):
    fits, fit = [], Threshold.fit.__func__

    def counted(cls, cases, settings, context):
        if settings.measurement == "mld_mm":
            fits.append(context.seed)
            if len(fits) == at:
                then()
        return fit(cls, cases, settings, context)

    monkeypatch.setattr(Threshold, "fit", classmethod(counted))
    return fits


def interrupt():
    raise KeyboardInterrupt


def test_a_run_killed_at_random_moments_resumes_to_the_same_result(start, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")  # More cores would finish all folds at once.
    expected, chance = undisturbed(NETWORK), random.Random(8)
    run = submit(DEMO, NETWORK, "cpu")[0]
    for units_done in (1, 7):  # While the epoch is chosen, and then among the fits.
        process = start()
        until(lambda wanted=units_done: len(list(run.folder.glob("unit*.safetensors"))) >= wanted)
        time.sleep(chance.uniform(0, 0.03))
        assert kill(process)
        assert current_run(run.id).status == "interrupted"
        with (run.folder / "progress2.jsonl").open("a") as file:
            file.write('{"done": 0.4, "epo')
        assert 0 < read_progress(current_run(run.id)).done < 1
        assert submit(DEMO, NETWORK, "cpu")[0].id == run.id
    assert outcome(training.wait(current_run(run.id))) == expected
    assert not list(run.folder.glob("unit*"))


def test_resuming_does_only_what_is_left_of_a_run_or_an_analysis(coronet, monkeypatch):
    run = submit(DEMO, MLD)[0]
    fits = counting_fits(monkeypatch, 4, interrupt)
    with pytest.raises(KeyboardInterrupt):
        worker.work()
    assert "interrupted" in coronet("runs").out
    journal = run.folder / "progress1.jsonl"
    journal.write_text(re.sub(r'"waited": [^}]+', '"waited": 3600', journal.read_text()))
    with monkeypatch.context() as upgraded:
        upgraded.setattr(Threshold, "version", Threshold.version + 1)
        assert "has changed" in coronet("resume", run.id, status=2).err
    assert json.loads(coronet("resume", run.id, "--json").out)["run"] == run.id
    assert len(fits) == 6 + 1
    assert 3600 < current_run(run.id).summary["seconds"] < 3700
    assert "it is finished" in coronet("resume", run.id, status=2).err

    run = current_run(run.id)
    whole = training.wait(analyses.request(run, "splits", 4))
    runs.remove_run(whole.id)
    fits = counting_fits(monkeypatch, 2 * 5 + 1, interrupt)
    stopped = analyses.request(run, "splits", 4)
    with pytest.raises(KeyboardInterrupt):
        worker.work()
    resumed = training.wait(analyses.request(run, "splits", 4))
    assert resumed.id == stopped.id
    for again, first in zip(analyses.scores_of(resumed), analyses.scores_of(whole), strict=True):
        assert (again.auc, again.accuracy) == (first.auc, first.accuracy)
    assert len(fits) == 4 * 5 + 1


def test_a_run_deleted_while_it_trains_leaves_nothing_and_the_next_goes_on(monkeypatch):
    doomed, following = submit(DEMO, MLD)[0], submit(DEMO, MLD.replace(seed=1))[0]
    fits = counting_fits(monkeypatch, 2, deleting.of_run(doomed.id).carry_out)
    worker.work()
    assert [(run.id, run.status) for run in runs.list_runs()] == [(following.id, "finished")]
    assert not doomed.folder.exists()
    assert len(fits) == 2 + 6


def test_a_full_disk_fails_a_run_with_that_cause_until_there_is_room(coronet, monkeypatch):
    expected, save = undisturbed(MLD), Value.save

    def save_until_full(value, path):
        if path.name == "model3.safetensors":
            path.with_suffix(".partial").write_bytes(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(value, path)

    with monkeypatch.context() as full:
        full.setattr(Value, "save", save_until_full)
        assert "The disk is full" in coronet(*TRAIN_MLD, status=1).err
    [run] = runs.list_runs()
    assert not list(run.folder.glob("*.partial"))
    coronet("resume", run.id)
    assert outcome(run) == expected


def test_large_fold_models_give_way_to_the_same_explanations(monkeypatch):
    spec = RunSpec.choose("ffr", "ann-regression", changes={"epochs": 2, "folds": 2, "members": 2})
    run = training.wait(submit(DEMO, spec, "cpu")[0])
    methods, size = spec.entry.family.methods, units.bytes_of(load_model(run, 0))
    expected = [explain_case(run, "P001/1", method)[1].profile for method in methods]
    deleting.of_run(run.id).carry_out()
    monkeypatch.setattr(units, "MOST_BYTES_OF_A_RUN", 3 * size - 1)
    run = training.wait(submit(DEMO, spec, "cpu")[0])
    assert [path.name for path in run.folder.glob("model*")] == ["model0.safetensors"]
    for method, profile in zip(methods, expected, strict=True):
        np.testing.assert_allclose(explain_case(run, "P001/1", method)[1].profile, profile, atol=1e-10)


def test_a_cluster_that_loses_a_worker_gives_the_local_result(start, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    expected = undisturbed(NETWORK)
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", scheduler_kwargs=no_dashboard) as cluster:
        address = cluster.scheduler_address
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("CORONET_HOME", str(tmp_path / "elsewhere"))
            machines = [start("--scheduler", address, "--processes", "1") for _ in range(2)]
        until(lambda: len(cluster.scheduler.workers) == 2)
        run = submit(DEMO, NETWORK, "cpu", address)[0]
        coordinator = start()
        until(lambda: read_progress(run).losses)
        assert all(each.processing for each in list(cluster.scheduler.workers.values()))
        kill(machines[0])
        assert coordinator.wait(120) == 0
    assert outcome(run) == expected
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize("command", [TRAIN_MLD, ("worker",)])
def test_an_unreachable_scheduler_is_one_line_and_no_run(coronet, monkeypatch, command):
    monkeypatch.setattr("engine.training.cluster.SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        message = coronet(*command, "--scheduler", address, status=2).err
    assert message == f"Error: The Dask scheduler at {address} cannot be reached: nothing answers there.\n"
    assert runs.list_runs() == []


def test_the_forecast_follows_the_work_and_the_pace_of_earlier_runs(coronet, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    assert "a rough guess" in coronet(*TRAIN_MLD).err
    assert "going by earlier runs" in coronet(*TRAIN_MLD, "--seed", "1").err
    cases = load_snapshot(runs.list_runs()[0]).cases
    quick, full = (RunSpec.choose("ffr", "cnn-fewshot", preset) for preset in ("quick", "full"))
    guess = forecast(full, cases, 10, "cpu")
    assert not forecast(quick, cases, 5, "cpu").is_long
    assert "a matter of hours: a GPU" in str(guess)
    earlier = submit(DEMO, full, "cpu")[0]
    runs.end_run(earlier.id, "finished", summary={"pace": 3, "device": "cpu", "slots": 2})
    assert forecast(full, cases, 10, "cpu").seconds == pytest.approx(3 * guess.seconds, rel=0.01)


def test_a_cached_run_imports_no_torch():
    spec = RunSpec.choose("ffr", "ann-regression", changes={"epochs": 1, "folds": 2})
    training.wait(submit(DEMO, spec, "cpu")[0])
    command = [sys.executable, "-X", "importtime", supervising._LAUNCHER, *TRAIN_MLD, "--device", "cuda"]
    command += ["--model", spec.model, "--set", "epochs=1", "--set", "folds=2"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert json.loads(done.stdout)["cached"]
    assert "duckdb" in imported
    assert not imported & {"torch", "sklearn", "distributed"}
