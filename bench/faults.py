"""The promises about time that hold when things go wrong."""

from __future__ import annotations

import os
import random
import signal
import time
from collections.abc import Iterator

from format_reader import Recording
from rig import Figure, rig
from usage import our_processes


def exit_delay() -> Iterator[Figure]:
    delays = {}
    for fault in ("", "nvmlInit", "*", "nvmlDeviceGetSamples"):
        with rig(8) as machine:
            if fault == "nvmlInit":
                machine.sim.fault(fault, "hang")
            hang = f"gpusim.Sim.connect().fault({fault!r}, 'hang')\n" if fault else ""
            code = f"gpusim.hold(0, 2**30), time.sleep(1)\n{hang}print(time.time())"
            job_ended = float(machine.start(code).communicate()[0])
            delays[fault] = time.time() - job_ended
    yield Figure("Exit after a job that used a GPU", delays.pop(""), "s", 2)
    yield Figure(
        "Exit after the job while the driver hangs, worst of 3", max(delays.values()), "s", 2
    )


def loss_at_kill() -> Iterator[Figure]:
    chance = random.Random(1)
    names = ("gpu.memory.used", "job.gpu.memory", "gpu.utilization", "gpu.power")
    losses = []
    for _ in range(20):
        with rig(8) as machine:
            wrapper = machine.start("gpusim.hold(0, 2**30), gpusim.load(0, 0.5), time.sleep(60)")
            time.sleep(chance.uniform(1.5, 2.5))
            pids = our_processes(wrapper.pid)
            os.kill(pids[1], signal.SIGKILL)
            killed = time.time()
            wrapper.kill()
            wrapper.communicate()
            series = Recording(machine.recording).series
            kept = min(series[name, 0][-1].end for name in names)
            losses.append(killed - machine.summary()["started_at"] - kept)
    yield Figure("Memory, utilization or power lost to kill -9, worst of 20", max(losses), "s", 1)
