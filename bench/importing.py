"""`import` on long logs of eight GPUs, in the forms that cost the most for each byte."""

from __future__ import annotations

import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from rig import PROGRAM, Figure

RUNS = 5
GPUS = 8
ROUNDS = 60_000
LONGEST_PER_MEGABYTE_MS = 20  # 50 MB/s

QUERY_HEADER = (
    "timestamp, index, utilization.gpu [%], utilization.memory [%], memory.used [MiB], "
    "temperature.gpu, power.draw [W]\n"
)
DMON_HEADER = (
    "# gpu    pwr  gtemp  mtemp     sm    mem    enc    dec    jpg    ofa   mclk   pclk \n"
    "# Idx      W      C      C      %      %      %      %      %      %    MHz    MHz \n"
)

Line = Callable[[str, int, random.Random], str]


def query_line(stamp: str, gpu: int, noise: random.Random) -> str:
    return (
        f"{stamp}, {gpu}, {noise.randrange(101)} %, {noise.randrange(60)} %, "
        f"{noise.randrange(60000, 70000)} MiB, {noise.randrange(55, 70)}, "
        f"{noise.uniform(100, 700):.2f} W\n"
    )


def bare_line(stamp: str, gpu: int, noise: random.Random) -> str:
    line = query_line(stamp, gpu, noise)
    return line.replace(" %", "").replace(" MiB", "").replace(" W", "")


def dmon_line(_stamp: str, gpu: int, noise: random.Random) -> str:
    heat, busy = noise.randrange(55, 70), noise.randrange(101)
    values = [noise.randrange(100, 700), heat, heat + 5, busy, busy // 2, 0, 0, 0, 0, 2619, 1980]
    return f"{gpu:5}{''.join(f'{value:7}' for value in values)} \n"


def gpumon_line(_stamp: str, gpu: int, noise: random.Random) -> str:
    busy = noise.randrange(101)
    return f"{gpu},{busy},{busy // 2},{noise.uniform(100, 700):.2f},{noise.randrange(55, 70)}\n"


def write_log(path: Path, header: str, line: Line) -> None:
    noise, start = random.Random(1), datetime(2026, 1, 1)
    with path.open("w") as log:
        log.write(header)
        for second in range(ROUNDS):
            stamp = f"{start + timedelta(seconds=second):%Y/%m/%d %H:%M:%S}.{noise.randrange(9):03}"
            log.writelines(line(stamp, gpu, noise) for gpu in range(GPUS))


def import_command(log: Path, options: list[str]) -> list[str]:
    return [PROGRAM, "import", "-q", str(log), "-o", str(log.with_suffix(".gputime")), *options]


def seconds_to_import(log: Path, options: list[str], env: dict[str, str]) -> float:
    recording = log.with_suffix(".gputime")
    began = time.perf_counter()
    subprocess.run(import_command(log, options), check=True, env=env)
    seconds = time.perf_counter() - began
    shown = json.loads(subprocess.check_output([PROGRAM, "show", "--json", recording]))
    if len(shown["gpus"]) != GPUS or abs(shown["duration_s"] - ROUNDS) > 1:
        raise RuntimeError("import did not take the whole log")
    recording.unlink()
    return seconds


def mebibytes_to_import(log: Path, options: list[str], env: dict[str, str]) -> float:
    """Under the wrapper, since a child of this large process would inherit its peak RSS."""
    usage = log.with_name("usage.json")
    wrapper = [PROGRAM, "run", "-q", "-o", "/dev/null", "--summary", str(usage), "--"]
    subprocess.run([*wrapper, *import_command(log, options)], check=True, env=env)
    return float(json.loads(usage.read_text())["host"]["peak_memory_bytes"] / 2**20)


def importing() -> Iterator[Figure]:
    untimed = ["--row-interval", "1"]
    forms: list[tuple[str, str, Line, list[str]]] = [
        ("nvidia-smi's CSV", QUERY_HEADER, query_line, []),
        ("the same without units", QUERY_HEADER, bare_line, []),
        ("dmon", DMON_HEADER, dmon_line, untimed),
        ("gpumon.py's log", "", gpumon_line, untimed),
    ]
    with tempfile.TemporaryDirectory() as name:
        log, env = Path(name, "gpus.log"), {**os.environ, "GPUTIME_DIR": f"{name}/store"}
        for form, header, line, options in forms:
            write_log(log, header, line)
            seconds = statistics.median(seconds_to_import(log, options, env) for _ in range(RUNS))
            megabytes = log.stat().st_size / 1e6
            label = f"`import` of {form}, {megabytes:.0f} MB, median of {RUNS}"
            yield Figure(label, 1000 * seconds / megabytes, "ms/MB", LONGEST_PER_MEGABYTE_MS)
        once = mebibytes_to_import(log, untimed, env)
        log.write_bytes(10 * log.read_bytes())
        yield Figure("Its peak RSS", once, "MiB")
        growth = mebibytes_to_import(log, untimed, env) / once
        yield Figure("Its peak RSS on ten times the log, against that", growth, "times", 1.1)
