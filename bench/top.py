"""`gputime top` beside nvitop and nvtop, at 1 Hz on the same busy stand-in."""

from __future__ import annotations

import contextlib
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from cost import GPUS
from rig import PROGRAM, Figure, Rig, rig
from terminal import on_terminal
from usage import cpu_seconds, family, mebibytes

WARM_UP_S = 5
WINDOW_S = 60
NVITOP = [sys.executable, "-m", "nvitop"]


def side_by_side(
    machine: Rig, commands: list[list[str]], seconds: float
) -> list[tuple[float, float, float]]:
    """Percent of a core, and PSS and RSS in MiB. All run at once, so they share the noise."""
    with contextlib.ExitStack() as stack:
        monitors = [stack.enter_context(on_terminal(machine, command)) for command in commands]
        time.sleep(WARM_UP_S)
        families = [family(monitor) for monitor in monitors]
        before = [cpu_seconds(pids) for pids in families]
        time.sleep(seconds)
        return [
            (
                100 * (cpu_seconds(pids) - cpu) / seconds,
                mebibytes(pids, "Pss"),
                mebibytes(pids, "Rss"),
            )
            for pids, cpu in zip(families, before)
        ]


def milliseconds_of(machine: Rig, command: list[str]) -> float:
    times = []
    for _ in range(9):
        began = time.perf_counter()
        subprocess.run(command, env=machine.env, stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def top() -> Iterator[Figure]:
    """A busy process on each GPU. The stand-in's own time counts, for each monitor alike."""
    with rig(GPUS, noise=True) as machine:
        code = "from gpusim import *; hold({0}, 2**35); load({0}, 0.85, 0.31); input()"
        jobs = [
            subprocess.Popen(
                [sys.executable, "-c", code.format(gpu)], env=machine.env, stdin=subprocess.PIPE
            )
            for gpu in range(GPUS)
        ]
        yield from top_on(machine, WINDOW_S)
        for job in jobs:
            job.communicate(b"\n")


def top_on(machine: Rig, seconds: float) -> Iterator[Figure]:
    nvtop = shutil.which("nvtop")
    commands = [[PROGRAM, "top"], [*NVITOP, "--interval", "1"], *([[nvtop]] if nvtop else [])]
    ours, nvitops, *others = side_by_side(machine, commands, seconds)
    once = milliseconds_of(machine, [PROGRAM, "top", "--once"])
    their_once = milliseconds_of(machine, [*NVITOP, "-1"])

    for name, (cpu, proportional, resident) in zip(("nvitop", "nvtop"), (nvitops, *others)):
        yield Figure(f"{name}: CPU", cpu, "%")
        yield Figure(f"{name}: memory (PSS)", proportional, "MiB")
        yield Figure(f"{name}: memory (RSS)", resident, "MiB")
    yield Figure("top: CPU of all processes", ours[0], "%")
    yield Figure("top: memory, shared pages once (PSS)", ours[1], "MiB")
    yield Figure("top: the same, shared pages in each process (RSS)", ours[2], "MiB")
    yield Figure("top's CPU to nvitop's", ours[0] / nvitops[0], "times", 0.1)
    for cpu, proportional, _ in others:
        yield Figure("top's CPU to nvtop's", ours[0] / cpu, "times", 0.5)
        yield Figure("top's memory to nvtop's (PSS)", ours[1] / proportional, "times", 1)
    if not nvtop:
        print("nvtop is not on PATH, so it is left out; Debian has it in contrib.")
    yield Figure("nvitop -1, median of 9", their_once, "ms")
    yield Figure("top --once", once, "ms", round(their_once / 20, 1))
