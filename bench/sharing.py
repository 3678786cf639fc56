"""What eight ranks of one node, each under its own gputime, ask of the driver."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator

from rig import Figure, rig
from usage import cpu_seconds, our_processes

GPUS = 8
WARM_UP_S, WINDOW_S = 5, 15


def calls_and_cpu(ranks: int) -> tuple[float, float]:
    """Calls a second, and percent of a core. The ranks use all the GPUs between them."""
    with rig(GPUS) as machine:
        step = {"JOB_ID": os.getpid(), "STEP_ID": 0, "STEP_NUM_TASKS": ranks, "STEP_NUM_NODES": 1}
        machine.env.update({f"SLURM_{name}": str(value) for name, value in step.items()})
        wrappers = []
        for rank in range(ranks):
            machine.env["SLURM_PROCID"] = str(rank)
            job = f"for gpu in range({rank}, {GPUS}, {ranks}): gpusim.hold(gpu, 2**35)\n"
            wrappers.append(machine.start(f"{job}time.sleep(600)"))
        time.sleep(WARM_UP_S)
        pids = [pid for wrapper in wrappers for pid in our_processes(wrapper.pid)]
        machine.sim.reset_calls()
        cpu = cpu_seconds(pids)
        time.sleep(WINDOW_S)
        calls = sum(count for count, _ in machine.sim.calls().values())
        cpu = cpu_seconds(pids) - cpu
        for wrapper in wrappers:
            wrapper.terminate()
            wrapper.communicate()
    return calls / WINDOW_S, 100 * cpu / WINDOW_S


def sharing() -> Iterator[Figure]:
    (calls_of_one, _), (calls, cpu) = calls_and_cpu(1), calls_and_cpu(GPUS)
    yield Figure(f"Driver calls of {GPUS} ranks, against one's", calls / calls_of_one, "times", 1.2)
    yield Figure(f"CPU of all {GPUS} ranks' gputimes", cpu, "%")
