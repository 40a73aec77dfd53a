"""Timing the pages as a browser sees them."""

import time
from pathlib import Path
from typing import Any


def script_seconds(page: Any, act: Any) -> float:
    """From an action until the page's script has run and the browser has taken in what it sent."""
    page.evaluate("""() => { window.drawn = new Promise(done => {
        const app = document.querySelector('[data-testid=stApp]');
        new MutationObserver(() => app.dataset.testScriptState === 'notRunning' && done(performance.now()))
            .observe(app, {attributeFilter: ['data-test-script-state']});
        for (const event of ['click', 'keydown']) addEventListener(event, () => window.asked = performance.now(), true);
    })}""")
    act()
    seconds = page.evaluate("async () => await window.drawn - window.asked") / 1000
    page.wait_for_timeout(500)
    return seconds


def open_page(page: Any, url: str) -> None:
    page.goto(url)
    page.wait_for_selector("h1")
    page.wait_for_selector("[data-test-script-state=notRunning]", timeout=600_000)
    page.wait_for_timeout(500)


def filter_seconds(page: Any) -> float:
    page.get_by_role("combobox", name="Add a filter").fill("Age")
    script_seconds(page, page.get_by_role("option", name="Age").first.click)
    times = []
    for age in (50, 55, 60, 65, 58):
        page.get_by_label("From", exact=True).fill(str(age))
        times.append(script_seconds(page, lambda: page.keyboard.press("Enter")))
    return sorted(times)[len(times) // 2]


def visit_twice(page: Any, links: dict[str, Any]) -> dict[str, str]:
    first, warm = ({name: script_seconds(page, link.click) for name, link in links.items()} for _ in range(2))
    return {name: f"{first[name]:.1f} s, then {warm[name]:.1f} s" for name in links}


def download_seconds(page: Any, button: str) -> float:
    started = time.perf_counter()
    with page.expect_download(timeout=600_000):
        page.get_by_role("button", name=button).click()
    return time.perf_counter() - started


def import_seconds(page: Any, folder: Path) -> float:
    """The check of the files and the import together, into a new dataset."""
    script_seconds(page, page.get_by_text("From this computer").click)
    seconds = 0.0
    for label, text in (("Path of a study's folder", str(folder)), ("Dataset name", f"{folder.name} again")):
        page.get_by_role("textbox", name=label).fill(text)
        seconds = script_seconds(page, lambda: page.keyboard.press("Enter"))
    started = time.perf_counter()
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_text("Imported into").wait_for(timeout=600_000)
    return seconds + time.perf_counter() - started
