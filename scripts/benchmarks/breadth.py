"""Every feature through the command line and the pages, at the usual size and at ten times that.

The data is simulated from a fresh seed. Memory is the peak over all of Coronet's processes, the worker's included.
"""

import argparse
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import psutil

from engine.models.catalogue import models_for
from engine.simulation.cad_study import simulate_cad_study
from engine.simulation.dme_study import simulate_dme_study
from engine.simulation.ffr_study import simulate_ffr_study
from engine.simulation.perfusion_study import simulate_perfusion_study
from engine.tasks import TASKS
from scripts.benchmarks.browsing import (
    download_seconds,
    filter_seconds,
    import_seconds,
    open_page,
    script_seconds,
    visit_twice,
)

CORONET = [sys.executable, "-P", str(Path(__file__).parents[1] / "launcher.py")]
STUDIES: dict[str, tuple[Any, int]] = {
    "ffr": (simulate_ffr_study, 80),
    "cad": (simulate_cad_study, 187),
    "perfusion": (simulate_perfusion_study, 240),
    "dme": (simulate_dme_study, 120),
}
MANY_LESIONS = 100_000
PAGES = ("Overview", "Data", "Review", "Cohort", "Train", "Results", "Case", "Compare", "Predict")


class Bench:
    """One registry, and what was timed in it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environment = os.environ | {
            "CORONET_HOME": str(folder / "home"),
            "STREAMLIT_SERVER_HEADLESS": "true",
        }
        self.found: dict[str, str] = {}

    def record(self, name: str, cell: str) -> None:
        self.found[name] = cell
        print(f"{name}: {cell}", file=sys.stderr)

    def command(self, name: str, *arguments: object) -> str:
        peak, done = [0], threading.Event()

        def watch() -> None:
            while not done.wait(0.25):
                peak[0] = max(peak[0], _memory())

        threading.Thread(target=watch).start()
        started = time.perf_counter()
        outcome = subprocess.run(
            [*CORONET, *map(str, arguments)], env=self.environment, capture_output=True, encoding="utf-8"
        )
        done.set()
        seconds = time.perf_counter() - started
        memory = f", {peak[0] / 1e9:.1f} GB" * bool(peak[0])
        self.record(
            name, outcome.stderr.splitlines()[-1] if outcome.returncode else f"{seconds:.1f} s{memory}"
        )
        return outcome.stdout

    @contextmanager
    def browser(self) -> Iterator[tuple[Any, str]]:
        from playwright.sync_api import sync_playwright

        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        serving = [*CORONET, "serve", "--port", str(port)]
        with subprocess.Popen(
            serving, env=self.environment, stdout=subprocess.PIPE, encoding="utf-8"
        ) as server:
            try:
                next(line for line in server.stdout or () if "URL" in line)
                with sync_playwright() as playwright:
                    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                    yield (
                        chromium.new_page(viewport={"width": 1280, "height": 1200}),
                        f"http://127.0.0.1:{port}",
                    )
            finally:
                server.kill()


def _memory() -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def time_task(bench: Bench, task: str, scale: int, seed: int, every_model: bool) -> str:
    """And give the default model's run."""
    simulate, patients = STUDIES[task]
    simulate(patients * scale, seed).write(folder := bench.folder / task)
    bench.command(f"{task}: import", "import", folder, "--dataset", task)
    train, default = ("train", "--dataset", task, "--task", task, "--json"), TASKS[task].default_model
    runs = {}
    for model in [entry.name for entry in models_for(task)] if every_model else [default]:
        if printed := bench.command(f"{task}: train {model}", *train, "--model", model):
            runs[model] = json.loads(printed)["run"]
    run = runs[default]
    bench.command(f"{task}: the same run again", *train)
    case = (
        bench.command(f"{task}: export predictions", "export", "predictions", run)
        .splitlines()[1]
        .split(",")[1]
    )
    bench.command(f"{task}: explain", "explain", run, case)
    bench.command(f"{task}: predict", "predict", run, "--dataset", task)
    if len(runs) > 1:
        bench.command(f"{task}: compare {len(runs)} runs", "compare", *runs.values())
    bench.command(f"{task}: report", "report", run, "--out", bench.folder / f"report-{task}")
    return run


def time_pages(bench: Bench, task: str, run: str) -> None:
    """The first visit to a page is the first of a server that has just started."""
    with bench.browser() as (page, url):
        open_page(page, f"{url}/results?run={run}")
        links = {name: page.get_by_test_id("stTopNavLink").filter(has_text=name) for name in PAGES}
        for name, cell in visit_twice(page, links).items():
            bench.record(f"{task}: {name} page", cell)
        script_seconds(page, links["Results"].click)
        tabs = {tab.inner_text(): tab for tab in page.get_by_role("tab").all()[::-1]}
        for name, cell in visit_twice(page, tabs).items():
            bench.record(f"{task}: Results, {name}", cell)
        script_seconds(page, tabs["Report"].click)
        bench.record(
            f"{task}: report, from its page", f"{download_seconds(page, 'Download the report'):.1f} s"
        )
        script_seconds(page, links["Data"].click)
        bench.record(f"{task}: import, from its page", f"{import_seconds(page, bench.folder / task):.1f} s")


def time_large_cohort(bench: Bench, seed: int) -> None:
    """A simulated study of 1,000 patients, repeated under new ids."""
    study, folder = simulate_ffr_study(1000, seed), bench.folder / "large"
    folder.mkdir()
    for name, table in {
        "patients": study.patients,
        "lesions": study.lesions.drop("ffr", "oracle_ffr"),
    }.items():
        copies = range(-(-MANY_LESIONS // len(study.lesions)))
        pl.concat(table.with_columns(pl.col("patient_id") + f"-{copy}") for copy in copies).write_csv(
            folder / f"{name}.csv"
        )
    bench.command("100,000 lesions: import", "import", folder, "--dataset", "large")
    with bench.browser() as (page, url):
        open_page(page, f"{url}/cohort?dataset=large")
        bench.record("100,000 lesions: filter and redraw", f"{filter_seconds(page):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="*", default=list(STUDIES), choices=list(STUDIES))
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--default-models", action="store_true", help="Train only each task's default model.")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    options = parser.parse_args()
    columns = []
    for scale in options.scales:
        with TemporaryDirectory() as folder:
            bench = Bench(Path(folder))
            for task in options.tasks:
                time_pages(
                    bench, task, time_task(bench, task, scale, options.seed, not options.default_models)
                )
            if "ffr" in options.tasks:
                bench.command(
                    "cohort save", "cohort", "save", "older", "--dataset", "ffr", "--where", "age>=60"
                )
                bench.command("export profiles", "export", "profiles", "--dataset", "ffr")
            for words in (["runs"], ["--help"], ["backup", str(bench.folder / "backup.zip")]):
                bench.command(words[0], *words)
            if scale == max(options.scales) and "ffr" in options.tasks:
                time_large_cohort(bench, options.seed)
            columns.append(bench.found)
    print(
        f"Simulated, seed {options.seed}.\n\n| | {' | '.join(f'{scale} times' for scale in options.scales)} |"
    )
    for name in dict.fromkeys(name for column in columns for name in column):
        print(f"| {name} | {' | '.join(column.get(name, '') for column in columns)} |")


if __name__ == "__main__":
    main()
