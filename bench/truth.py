"""How close the figures come to the stand-in's truth."""

from __future__ import annotations

import random
from collections.abc import Iterator

from format_reader import Recording
from rig import Figure, rig

GPUS = 8
GIB = 2**30


def waves() -> Iterator[Figure]:
    """96 random waves of 10 s each, half of them with the driver's latencies."""
    chance = random.Random(1)
    utilization_errors, energy_errors = [], []
    for round_number in range(12):
        shapes = [(chance.random(), 10 ** chance.uniform(-1.5, 1)) for _ in range(GPUS)]
        with rig(GPUS, latencies=round_number % 2 == 1) as machine:
            machine.start(
                f"for gpu, shape in enumerate({shapes}):\n"
                "    gpusim.hold(gpu, 2**30), gpusim.load(gpu, *shape)\n"
                f"time.sleep({10 + chance.random() / 5})"
            ).communicate()
            summary = machine.summary()
            span = summary["started_at"], summary["started_at"] + summary["duration_s"]
            for index, gpu in enumerate(summary["gpus"]):
                busy = machine.sim.true_utilization(index, *span)
                utilization_errors.append(abs(gpu["utilization_mean_percent"] - busy))
                energy_errors.append(
                    abs(gpu["energy_j"] / machine.sim.true_energy(index, *span) - 1)
                )
    yield Figure(
        "Worst error of mean utilization, 96 waves of 10 s", max(utilization_errors), "points", 2
    )
    yield Figure("Worst error of energy, the same waves", 100 * max(energy_errors), "%", 1.5)


def spikes() -> Iterator[Figure]:
    """Each spike has its own height, and counts only if the job's series has that very value."""
    count = 200
    for latencies in (False, True):
        with rig(GPUS, latencies=latencies) as machine:
            machine.start(
                f"for gpu in range({GPUS}): gpusim.hold(gpu, 2**30)\n"
                "time.sleep(1)\n"
                f"for spike in range({count}):\n"
                f"    gpusim.hold(spike % {GPUS}, 2**31 + spike * 2**20)\n"
                "    time.sleep(0.05)\n"
                f"    gpusim.hold(spike % {GPUS}, 2**30)\n"
                "    time.sleep(random.uniform(0.02, 0.1))"
            ).communicate()
            series = Recording(machine.recording).series
            seen = {point.max for gpu in range(GPUS) for point in series["job.gpu.memory", gpu]}
        missed = sum(2 * GIB + spike * 2**20 not in seen for spike in range(count))
        where = "with latencies" if latencies else "no latencies"
        yield Figure(f"Spikes of 50 ms missed, of {count} on {GPUS} GPUs, {where}", missed, "", 0)
