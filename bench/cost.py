"""What gputime costs the job and the machine."""

from __future__ import annotations

import os
import shutil
import statistics
import time
from collections.abc import Iterator
from typing import NamedTuple

from rig import PROGRAM, Figure, Rig, rig
from usage import cpu_seconds, mebibytes, our_processes

GPUS = 8
WARM_UP_S = 10
WINDOW_S = 60


def added_to_true(machine: Rig, count: int) -> float:
    """In ms. Alternates the two commands, so that drift in the machine's speed cancels."""
    true = shutil.which("true") or "/bin/true"
    quiet = [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    times: dict[str, list[float]] = {true: [], PROGRAM: []}
    for command in [[true], [PROGRAM, true]] * count:
        began = time.perf_counter()
        os.waitpid(os.posix_spawn(command[0], command, machine.env, file_actions=quiet), 0)
        times[command[0]].append(time.perf_counter() - began)
    return 1000 * (statistics.median(times[PROGRAM]) - statistics.median(times[true]))


def start_up() -> Iterator[Figure]:
    for gpus in (1, GPUS):
        with rig(gpus) as machine:
            added = added_to_true(machine, 300)
        yield Figure(f"Added to `true`, median of 300, {gpus} GPU(s)", added, "ms", 5)


class Window(NamedTuple):
    cpu_percent: float
    driver_percent: float
    resident_mib: float
    proportional_mib: float
    mb_a_day: float


def measure_window(machine: Rig, pid: int) -> Window:
    """What a process of ours and its helpers use in WINDOW_S."""
    pids = our_processes(pid)
    machine.sim.reset_calls()
    cpu, size = cpu_seconds(pids), machine.recording.stat().st_size
    time.sleep(WINDOW_S)
    return Window(
        100 * (cpu_seconds(pids) - cpu) / WINDOW_S,
        100 * sum(seconds for _, seconds in machine.sim.calls().values()) / WINDOW_S,
        mebibytes(pids, "Rss"),
        mebibytes(pids, "Pss"),
        (machine.recording.stat().st_size - size) / WINDOW_S * 86400 / 1e6,
    )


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
            used = measure_window(machine, wrapper.pid)
            wrapper.communicate()
        if latencies:
            yield Figure("Time inside the driver, with latencies", used.driver_percent, "%", 1)
            continue
        own_cpu = used.cpu_percent - used.driver_percent
        yield Figure("CPU of all processes, less the stand-in's", own_cpu, "%", 0.7)
        yield Figure("Memory of all, shared pages once (PSS)", used.proportional_mib, "MiB", 8)
        yield Figure("The same, shared pages in each process (RSS)", used.resident_mib, "MiB")
        yield Figure("Recording", used.mb_a_day, "MB/day", 50)
