"""The energy counter."""

import statistics

from probe.question import Unanswerable
from probe.rings import read_ring, unix_time
from rig.energy import EnergyLog
from rig.nvml import RING_POWER


def step_period(device, worker):
    """How often does the energy counter step (gputime expects 100 ms), and does it agree with
    the power ring?"""
    with EnergyLog(device.uuid, period=0.002) as log:
        worker.ask("wave", duty=1, period=0.1, seconds=2.5)
        ring = [(unix_time(stamp), value / 1000) for stamp, value in read_ring(device, RING_POWER)]
    if log.failure or len(log.steps) < 3:
        raise Unanswerable(log.failure or "the counter hardly moves")
    gaps = [(b[0] - a[0]) * 1000 for a, b in zip(log.steps, log.steps[1:])]
    answer = f"every {statistics.median(gaps):.0f} ms ({min(gaps):.0f} to {max(gaps):.0f})"
    end = max((moment for moment, _ in ring), default=0)
    if end:
        watts = statistics.fmean(value for moment, value in ring if moment > end - 1)
        counted = log.at(end) - log.at(end - 1)
        answer += f"; a second at full load is {counted:.0f} J, and {watts:.0f} J by the ring"
    return answer, log.steps


QUESTIONS = [step_period]
