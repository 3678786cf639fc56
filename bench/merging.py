"""`show` and `report` on a job of 128 nodes, each with eight GPUs for an hour."""

from __future__ import annotations

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig import PROGRAM, Figure

RUNS = 3
NODES, GPUS, HOUR = 128, 8, 3600


def write_job(directory: Path) -> None:
    def write(node: int) -> None:
        numbers = map(str, [HOUR, GPUS, node, NODES, node % 5])
        writer = Path(PROGRAM).with_name("made_up_training")
        subprocess.run([writer, directory / f"{node}.gputime", *numbers], check=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(NODES)))


def median_seconds(*arguments: str | Path) -> float:
    times = []
    for _ in range(RUNS):
        began = time.perf_counter()
        subprocess.run([PROGRAM, *arguments], check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def mebibytes_to_merge(directory: Path) -> float:
    """Under the wrapper, since a child of this large process would inherit its peak RSS."""
    usage = directory / "usage.json"
    wrapper = [PROGRAM, "run", "-q", "-o", "/dev/null", "--summary", str(usage), "--"]
    job = json.loads(subprocess.check_output([*wrapper, PROGRAM, "show", "--json", directory]))
    if (len(job["gpus"]), job["duration_s"], job["complete"]) != (NODES * GPUS, HOUR, True):
        raise RuntimeError("show did not merge the whole job")
    return float(json.loads(usage.read_text())["host"]["peak_memory_bytes"] / 2**20)


def merging() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        directory, page = Path(name), Path(name, "job.html")
        write_job(directory)
        size = sum(path.stat().st_size for path in directory.iterdir())
        yield Figure(f"Made-up recordings of 1 h on {NODES} nodes of {GPUS} GPUs", size / 1e6, "MB")
        yield Figure(f"`show` on them, median of {RUNS}", median_seconds("show", name), "s", 10)
        yield Figure("Its peak RSS", mebibytes_to_merge(directory), "MiB")
        seconds = median_seconds("report", name, "-o", page)
        yield Figure(f"`report` on them, median of {RUNS}", seconds, "s", 10)
        yield Figure("Size of the report", page.stat().st_size / 1e6, "MB")
