"""The cost must follow the job, not the machine."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cost import added_to_true
from rig import PROGRAM, Figure, Rig, rig
from usage import cpu_seconds, mebibytes, our_processes

GPUS = 16
STRANGERS = 5000
RANKS_AND_WORKERS = 500
WARM_UP_S = 10

# Long enough for a full scan of /proc on a quiet machine, and for the routine lists.
WINDOW_S = 60

# Each ends with its input. Others start and end 50 times a second, as on a login node.
CROWD = f"""
import os, select, sys
for _ in range({STRANGERS}):
    os.posix_spawnp("cat", ["cat"], os.environ)
print(flush=True)
while not select.select([0], [], [], 0.02)[0]:
    os.waitpid(os.posix_spawnp("true", ["true"], os.environ), 0)
for _ in range({STRANGERS}):
    os.wait()
"""

# A rank on each GPU, and forked workers that share its memory.
JOB = """
import gpusim, os, sys
count, gpus = int(sys.argv[1]), int(sys.argv[2])
ranks = min(count, gpus)
rank = next((rank for rank in range(1, ranks) if os.fork() == 0), 0)
is_worker = any(os.fork() == 0 for _ in range(rank + ranks, count, ranks))
for gpu in () if is_worker else range(rank, gpus, ranks):
    gpusim.hold(gpu, 2**35), gpusim.load(gpu, 0.85, 0.31)
os.read(0, 1)
os._exit(0)
"""


@contextmanager
def crowd() -> Iterator[None]:
    command = [sys.executable, "-c", CROWD]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as strangers:
        assert strangers.stdin and strangers.stdout
        strangers.stdout.readline()
        yield
        strangers.stdin.close()


def own_cpu_percent(machine: Rig, pids: list[int]) -> float:
    """Less the time inside the stand-in."""
    machine.sim.reset_calls()
    before = cpu_seconds(pids)
    time.sleep(WINDOW_S)
    in_driver = sum(seconds for _, seconds in machine.sim.calls().values())
    return 100 * (cpu_seconds(pids) - before - in_driver) / WINDOW_S


def cost_of_job(name: str, processes: int, most_cpu: float | None) -> Iterator[Figure]:
    with rig(GPUS, noise=True) as machine:
        command = [PROGRAM, "-q", sys.executable, "-c", JOB, str(processes), str(GPUS)]
        wrapper = subprocess.Popen(command, env=machine.env, stdin=subprocess.PIPE)
        time.sleep(WARM_UP_S)
        pids = our_processes(wrapper.pid)
        cpu, memory = own_cpu_percent(machine, pids), mebibytes(pids, "Pss")
        ending = time.monotonic()
        wrapper.communicate()
        delay, summary = time.monotonic() - ending, machine.summary()
    assert summary["host"]["peak_processes"] == processes
    assert summary["peak_gpu_memory_bytes"] == GPUS * 2**35
    yield Figure(f"{name}: CPU", cpu, "%", most_cpu)
    yield Figure(f"{name}: memory (PSS)", memory, "MiB", 8)
    yield Figure(f"{name}: from its end to ours", delay, "s", 2)


def cost_of_agent(name: str) -> Figure:
    with rig(GPUS, noise=True) as machine:
        agent = subprocess.Popen([PROGRAM, "agent"], env=machine.env, stderr=subprocess.DEVNULL)
        time.sleep(WARM_UP_S)
        cpu = own_cpu_percent(machine, our_processes(agent.pid))
        agent.terminate()
        agent.wait()
    return Figure(f"{name}: the agent's CPU", cpu, "%")


def cost_of_machine(name: str, most_cpu: float | None) -> Iterator[Figure]:
    yield from cost_of_job(f"{name}, a job of 1", 1, most_cpu)
    yield cost_of_agent(name)
    with rig(GPUS) as machine:
        yield Figure(f"{name}: added to `true`", added_to_true(machine, 100), "ms")


def scale() -> Iterator[Figure]:
    quiet = list(cost_of_machine(f"{GPUS} GPUs", None))
    yield from quiet
    # The first scan of /proc falls in the window; the later ones take 0.03 % of a core over time.
    # The looks at a job's tree may take 0.2 %.
    most_cpu = 1.2 * quiet[0].value + 0.1
    with crowd():
        name = f"Among {STRANGERS} others"
        yield from cost_of_machine(name, most_cpu)
        yield from cost_of_job(
            f"{name}, a job of {RANKS_AND_WORKERS}", RANKS_AND_WORKERS, most_cpu + 0.2
        )
