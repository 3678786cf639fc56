"""What gputime costs the job and the machine."""

from __future__ import annotations

import os
import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from rig import PROGRAM, Figure, rig

GPUS = 8
WARM_UP_S = 10
WINDOW_S = 60


def start_up() -> Iterator[Figure]:
    """Alternates the two commands, so that drift in the machine's speed cancels."""
    true = shutil.which("true") or "/bin/true"
    quiet = [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    for gpus in (1, GPUS):
        times: dict[str, list[float]] = {true: [], PROGRAM: []}
        with rig(gpus) as machine:
            for command in [[true], [PROGRAM, true]] * 300:
                began = time.perf_counter()
                os.waitpid(os.posix_spawn(command[0], command, machine.env, file_actions=quiet), 0)
                times[command[0]].append(time.perf_counter() - began)
        added = statistics.median(times[PROGRAM]) - statistics.median(times[true])
        yield Figure(f"Added to `true`, median of 300, {gpus} GPU(s)", 1000 * added, "ms", 5)


def our_processes(pid: int) -> list[int]:
    if not Path(f"/proc/{pid}/comm").read_text().startswith("gputime"):
        return []
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(found for child in children for found in our_processes(int(child)))]


def cpu_seconds(pids: list[int]) -> float:
    """From each process's own CPU clock, which is not rounded to ticks."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def mebibytes(pids: list[int], field: str) -> float:
    lines = [
        line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    ]
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) / 1024


def steady_state() -> Iterator[Figure]:
    """A minute of a noisy training run on every GPU."""
    for latencies in (False, True):
        with rig(GPUS, latencies=latencies, noise=True) as machine:
            for gpu in range(GPUS):
                machine.sim.set_gpu(gpu, pcie_tx=2e9, pcie_rx=8e9, nvlink_tx=9e10, nvlink_rx=9e10)
            wrapper = machine.start(
                f"for gpu in range({GPUS}): gpusim.hold(gpu, 2**35), gpusim.load(gpu, 0.85, 0.31)\n"
                f"time.sleep({WARM_UP_S + WINDOW_S + 2})"
            )
            time.sleep(WARM_UP_S)
            pids = our_processes(wrapper.pid)
            machine.sim.reset_calls()
            cpu, size = cpu_seconds(pids), machine.recording.stat().st_size
            time.sleep(WINDOW_S)
            cpu, size = cpu_seconds(pids) - cpu, machine.recording.stat().st_size - size
            in_driver = sum(seconds for _, seconds in machine.sim.calls().values())
            resident, proportional = mebibytes(pids, "Rss"), mebibytes(pids, "Pss")
            wrapper.communicate()
        if latencies:
            yield Figure(
                "Time inside the driver, with latencies", 100 * in_driver / WINDOW_S, "%", 1
            )
            continue
        yield Figure(
            "CPU of all processes, less the stand-in's",
            100 * (cpu - in_driver) / WINDOW_S,
            "%",
            0.7,
        )
        yield Figure("Memory of all processes, shared pages once (PSS)", proportional, "MiB", 8)
        yield Figure("The same, shared pages in each process (RSS)", resident, "MiB")
        yield Figure("Recording", size / WINDOW_S * 86400 / 1e6, "MB/day", 50)
