"""Python's tables and `export` on long runs of eight GPUs, by the CPU time of all processes."""

from __future__ import annotations

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rig import PROGRAM, Figure
from show import DAY, cpu_seconds_to_show

RUNS = 3
HOUR = 3600

# The clock starts once pandas is imported and the run is open.
TIMED_CALL = """
import gputime, json, os, pandas, re, sys
run = gputime.open(sys.argv[1])
before = sum(os.times()[:4])
rows = len(eval(sys.argv[2]))
seconds = sum(os.times()[:4]) - before
kibibytes = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(json.dumps([seconds, kibibytes * 1024 / 1e6, rows]))
"""


def made_up(path: Path, seconds: int) -> Path:
    writer = Path(PROGRAM).with_name("made_up_training")
    subprocess.run([writer, path, str(seconds), "8"], check=True)
    return path


def cost_of_call(recording: Path, call: str) -> tuple[float, float, int]:
    """CPU seconds, the process's peak RSS in MB, and the length of the result."""
    environment = {**os.environ, "PYTHONPATH": str(Path(PROGRAM).with_name("python"))}
    command = [sys.executable, "-c", TIMED_CALL, str(recording), call]
    seconds, megabytes, rows = json.loads(subprocess.check_output(command, env=environment))
    if rows == 0:
        raise RuntimeError(f"{call} is empty")
    return seconds, megabytes, rows


def cost_of_export(recording: Path, *options: str) -> tuple[float, float]:
    """CPU seconds, with those of writing to a pipe, and MB."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [PROGRAM, "export", str(recording), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        size = 0
        while data := os.read(process.stdout.fileno(), 1 << 16):
            size += len(data)
    if process.returncode != 0:
        raise RuntimeError(f"{command} failed")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, size / 1e6


def tables() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        hour, ten = made_up(Path(name, "hour"), HOUR), made_up(Path(name, "ten"), 10 * HOUR)
        for call, most in (
            ("run.to_pandas()", 3),
            ("run.marks", 3),
            ("run.to_pandas('spans')", None),
            ("str(run)", None),
        ):
            # In turns, so that a slow spell of the machine meets both.
            ratios = [cost_of_call(ten, call)[0] / cpu_seconds_to_show(ten) for _ in range(RUNS)]
            title = f"`{call}` on 10 h of 8 GPUs, against `show`"
            yield Figure(title, statistics.median(ratios), "times", most)
        costs = [cost_of_call(hour, "run.to_pandas('metrics')") for _ in range(RUNS)]
        seconds, megabytes, rows = map(statistics.median, zip(*costs))
        yield Figure(f"`run.to_pandas('metrics')` on 1 h, {rows:,} rows", seconds, "s", 1.8)
        yield Figure("Peak RSS of that Python", megabytes, "MB", 340)


def exporting() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        hour, day = made_up(Path(name, "hour"), HOUR), made_up(Path(name, "day"), DAY)
        for form, most in ("csv", 2), ("jsonl", None):
            costs = [cost_of_export(hour, "--format", form) for _ in range(RUNS)]
            rate = statistics.median(1000 * seconds / size for seconds, size in costs)
            yield Figure(f"CPU time for {form}, of 1 h of 8 GPUs", rate, "s/GB", most)
        seconds, size = cost_of_export(day, "--format", "perfetto")
        yield Figure("The default trace for Perfetto of 24 h", size, "MB", 150)
        yield Figure("Its CPU time", seconds, "s")
        seconds, _ = cost_of_export(day, "--format", "tensorboard", "-o", f"{name}/logs")
        yield Figure("CPU time for TensorBoard, of 24 h", seconds, "s")
