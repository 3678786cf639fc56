"""The report of a day on eight GPUs: making it, its size, and drawing it in Chromium."""

from __future__ import annotations

import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import sync_playwright

from rig import PROGRAM, Figure

RUNS = 5
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
FLAGS.append("--host-resolver-rules=MAP * ~NOTFOUND")

# Milliseconds from the start of navigation to the frame after the one with every chart.
DRAWN_AT = """
window.drawnAt = new Promise((resolve) => {
    const look = () => {
        if (document.querySelectorAll("canvas").length < 12) requestAnimationFrame(look);
        else requestAnimationFrame(() => resolve(performance.now()));
    };
    look();
});
"""


def seconds_to_draw(page: Path) -> Iterator[float]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for _ in range(RUNS):
            tab = browser.new_page(viewport={"width": 1920, "height": 1080})
            tab.add_init_script(DRAWN_AT)
            tab.goto(page.as_uri())
            yield tab.evaluate("window.drawnAt") / 1000
            tab.context.close()


def report() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        recording, page = Path(name, "day.gputime"), Path(name, "day.html")
        writer = Path(PROGRAM).with_name("made_up_training")
        subprocess.run([writer, recording, "86400", "8"], check=True)
        times = []
        for _ in range(RUNS):
            began = time.perf_counter()
            subprocess.run([PROGRAM, "report", recording, "-o", page], check=True)
            times.append(time.perf_counter() - began)
        yield Figure("A made-up recording of 24 h on 8 GPUs", recording.stat().st_size / 1e6, "MB")
        yield Figure(f"Making its report, median of {RUNS}", statistics.median(times), "s", 2)
        yield Figure("Size of the report", page.stat().st_size / 1e6, "MB", 5)
        drawn = statistics.median(seconds_to_draw(page))
        yield Figure(f"Drawing it in Chromium, median of {RUNS}", drawn, "s", 1)
