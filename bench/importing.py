"""`import` on short and long logs of eight GPUs, in the forms that cost the most for each byte."""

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
FEW_ROUNDS = 60
LONGEST_PER_MEGABYTE_MS = 20  # 50 MB/s
LONGEST_SHORT_MS = 100

QUERY_HEADER = (
    "timestamp, index, utilization.gpu [%], utilization.memory [%], memory.used [MiB], "
    "temperature.gpu, power.draw [W]\n"
)
PROCESS_HEADER = "timestamp, gpu_bus_id, pid, process_name, used_gpu_memory [MiB]\n"
OWN_HEADER = "time,gpu_id,gpu_util_pct,mem_util_pct,mem_used_mb,temp_c,power_w\n"
DMON_HEADER = (
    "# gpu    pwr  gtemp  mtemp     sm    mem    enc    dec    jpg    ofa   mclk   pclk \n"
    "# Idx      W      C      C      %      %      %      %      %      %    MHz    MHz \n"
)

TABLE_BORDER = f"+{'-' * 89}+\n"
TABLE_RULE = f"|{'=' * 89}|\n"

Round = Callable[[datetime, random.Random], str]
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


def process_line(stamp: str, gpu: int, noise: random.Random) -> str:
    memory = noise.randrange(60000, 70000)
    return f"{stamp}, 00000000:1{gpu}:00.0, {4000 + gpu}, python, {memory} MiB\n"


def own_line(stamp: str, gpu: int, noise: random.Random) -> str:
    return bare_line(stamp.replace("/", "-"), gpu, noise).replace(", ", ",")


def rows_of(line: Line) -> Round:
    def rows(moment: datetime, noise: random.Random) -> str:
        stamp = f"{moment:%Y/%m/%d %H:%M:%S}.{noise.randrange(9):03}"
        return "".join(line(stamp, gpu, noise) for gpu in range(GPUS))

    return rows


def dated_round(moment: datetime, noise: random.Random) -> str:
    lines = [QUERY_HEADER, *(query_line("", gpu, noise) for gpu in range(GPUS))]
    return f"{moment:%a %b %e %H:%M:%S UTC %Y}\n" + "".join(x.split(", ", 1)[1] for x in lines)


def table_round(moment: datetime, noise: random.Random) -> str:
    def boxes(left: str, middle: str, right: str) -> str:
        return f"| {left:39} | {middle:>22} | {right:>20} |\n"

    lines = [f"{moment.ctime()}\n{TABLE_BORDER}"]
    lines += [f"| {'NVIDIA-SMI 550.54.15   Driver Version: 550.54.15':87} |\n{TABLE_RULE}"]
    for gpu in range(GPUS):
        sensors = f"N/A   {noise.randrange(55, 70)}C    P0   {noise.randrange(100, 700)}W /  700W"
        memory = f"{noise.randrange(60000, 70000)}MiB /  81559MiB"
        lines += [
            boxes(f"  {gpu}  NVIDIA H100 80GB HBM3    On", f"00000000:1{gpu}:00.0 Off", "0"),
            boxes(sensors, memory, f"{noise.randrange(101)}%      Default"),
            boxes("", "", "Disabled") + TABLE_BORDER,
        ]
    lines += [f"{TABLE_BORDER}| {'Processes:':87} |\n{TABLE_RULE}"]
    lines += [
        f"|    {n}   N/A  N/A   {4000 + n}   C   {'python':50} 59990MiB |\n" for n in range(GPUS)
    ]
    return "".join(lines) + TABLE_BORDER


def write_log(path: Path, header: str, one_round: Round, rounds: int) -> None:
    noise, start = random.Random(1), datetime(2026, 1, 1)
    with path.open("w") as log:
        log.write(header)
        log.writelines(one_round(start + timedelta(seconds=n), noise) for n in range(rounds))


def import_command(log: Path, options: list[str]) -> list[str]:
    return [PROGRAM, "import", "-q", str(log), "-o", str(log.with_suffix(".gputime")), *options]


def seconds_to_import(log: Path, options: list[str], env: dict[str, str], rounds: int) -> float:
    recording = log.with_suffix(".gputime")
    began = time.perf_counter()
    subprocess.run(import_command(log, options), check=True, env=env)
    seconds = time.perf_counter() - began
    shown = json.loads(subprocess.check_output([PROGRAM, "show", "--json", recording]))
    if len(shown["gpus"]) != GPUS or abs(shown["duration_s"] - rounds) > 1:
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
    forms: list[tuple[str, str, Round, int, list[str]]] = [
        ("nvidia-smi's table", "", table_round, ROUNDS // 6, []),
        ("nvidia-smi's CSV", QUERY_HEADER, rows_of(query_line), ROUNDS, []),
        ("the same without units", QUERY_HEADER, rows_of(bare_line), ROUNDS, []),
        ("rounds after `date`", "", dated_round, ROUNDS, []),
        ("a list of processes", PROCESS_HEADER, rows_of(process_line), ROUNDS, []),
        ("a CSV with an own header", OWN_HEADER, rows_of(own_line), ROUNDS, []),
        ("dmon", DMON_HEADER, rows_of(dmon_line), ROUNDS, untimed),
        ("gpumon.py's log", "", rows_of(gpumon_line), ROUNDS, untimed),
    ]
    with tempfile.TemporaryDirectory() as name:
        log, env = Path(name, "gpus.log"), {**os.environ, "GPUTIME_DIR": f"{name}/store"}

        def median_seconds(options: list[str], rounds: int) -> float:
            runs = (seconds_to_import(log, options, env, rounds) for _ in range(RUNS))
            return statistics.median(runs)

        for form, header, one_round, rounds, options in forms:
            write_log(log, header, one_round, FEW_ROUNDS)
            label = f"`import` of {form}, {FEW_ROUNDS} rounds, median of {RUNS}"
            yield Figure(label, 1000 * median_seconds(options, FEW_ROUNDS), "ms", LONGEST_SHORT_MS)
            write_log(log, header, one_round, rounds)
            seconds = median_seconds(options, rounds)
            megabytes = log.stat().st_size / 1e6
            label = f"`import` of {form}, {megabytes:.0f} MB, median of {RUNS}"
            yield Figure(label, 1000 * seconds / megabytes, "ms/MB", LONGEST_PER_MEGABYTE_MS)
        once = mebibytes_to_import(log, untimed, env)
        log.write_bytes(10 * log.read_bytes())
        yield Figure("Its peak RSS", once, "MiB")
        growth = mebibytes_to_import(log, untimed, env) / once
        yield Figure("Its peak RSS on ten times the log, against that", growth, "times", 1.1)
