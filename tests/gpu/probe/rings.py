"""The driver's sample rings, from which gputime takes utilization and power."""

import functools
import statistics
import time
from types import SimpleNamespace

from probe.question import Unanswerable
from rig.nvml import RING_GPU, RING_MEMORY, RING_POWER, NvmlError
from rig.worker import busy_percent

RINGS = {"GPU": RING_GPU, "memory": RING_MEMORY, "power": RING_POWER}


def unix_time(stamp):
    """Stamps before the year 2001 are taken to count from boot, as gputime takes them."""
    return stamp / 1e6 + (0 if stamp >= 1e15 else time.time() - time.monotonic())


def _period(times):
    return statistics.median(b - a for a, b in zip(times, times[1:]))


def read_ring(device, ring):
    """A missing ring reads as an empty one."""
    try:
        return device.ring(ring)
    except NvmlError:
        return []


@functools.cache
def _watch_wave(device, worker):
    """Follow the rings through a wave that is out of step with bins of 200 and of 167 ms."""
    seen, delays = {name: {} for name in RINGS}, {name: [] for name in RINGS}
    worker.send("wave", duty=0.45, period=0.93, seconds=7)
    while not worker.has_answered(0.02):
        for name, ring in RINGS.items():
            fresh = {s: value for s, value in read_ring(device, ring) if s and s not in seen[name]}
            if fresh and seen[name]:
                delays[name].append(time.time() - unix_time(min(fresh)))
            seen[name].update(fresh)
    return SimpleNamespace(spans=worker.receive()["spans"], seen=seen, delays=delays)


def _fit(wave, name):
    """Find the delay at which the job's busy time best explains a ring's values."""
    first, last = wave.spans[0][0], wave.spans[-1][1]
    stamped = sorted((unix_time(stamp), value) for stamp, value in wave.seen[name].items())
    samples = [(end, value) for end, value in stamped if first + 0.5 < end < last]
    values = [value for _, value in samples]
    if len(set(values)) < 2:
        raise Unanswerable(f"the {name} ring is empty, or does not follow the load")
    period = _period([end for end, _ in samples])
    mean, spread = statistics.fmean(values), statistics.pstdev(values)

    def truth(delay):
        return [busy_percent(wave.spans, end - delay - period, end - delay) for end, _ in samples]

    def correlation(delay):
        busy = truth(delay)
        covariance = statistics.fmean(b * (value - mean) for b, value in zip(busy, values))
        return covariance / (spread * statistics.pstdev(busy) or 1)

    def error(delay):
        return statistics.fmean(abs(b - value) for b, value in zip(truth(delay), values))

    delay = max((ms / 1000 for ms in range(-400, 500, 5)), key=correlation)
    return SimpleNamespace(period=period, delay=delay, match=correlation(delay), error=error)


def depth_and_period(device, worker):
    """How deep is each ring and what is its period? (gputime expects 200 ms for 14 s, and power
    20 ms for 2.4 s)"""
    _watch_wave(device, worker)
    parts, readings = [], {name: read_ring(device, ring) for name, ring in RINGS.items()}
    for name, samples in readings.items():
        times = [stamp / 1e6 for stamp, _ in samples if stamp]
        if len(times) < 2:
            parts.append(f"{name}: {len(samples)} samples")
            continue
        oddities = "" if times == sorted(times) else ", unsorted"
        oddities += "" if len(times) == len(samples) else ", some stamps 0"
        parts.append(
            f"{name}: {len(samples)} x {_period(sorted(times)) * 1000:.1f} ms, "
            f"{max(times) - min(times):.1f} s{oddities}"
        )
    return "; ".join(parts), readings


def epoch(device, worker):
    """Do stamps count from 1970 or from boot, and how old is a sample when it appears?"""
    wave, parts = _watch_wave(device, worker), []
    for name, delays in wave.delays.items():
        if delays:
            parts.append(
                f"{name}: {'1970' if max(wave.seen[name]) >= 1e15 else 'boot'}, "
                f"median {statistics.median(delays) * 1000:.0f} ms, "
                f"worst {max(delays) * 1000:.0f} ms"
            )
    if not parts:
        raise Unanswerable("no ring gained a sample")
    return "; ".join(parts) + " (polled every 20 ms)"


def stamp_ends_bin(device, worker):
    """Does a utilization stamp mark the end of its bin?"""
    wave = _watch_wave(device, worker)
    fit = _fit(wave, "GPU")
    is_end = abs(fit.delay) < fit.period / 4
    return (
        f"{'yes' if is_end else 'no'}: bins end {fit.delay * 1000:.0f} ms before their stamps "
        f"(r = {fit.match:.2f}); a bin is off by {fit.error(0):.1f} points if so, by "
        f"{fit.error(-fit.period):.1f} if the stamp is its start"
    ), vars(wave)


def power_follows_load(device, worker):
    """Does the power ring follow the load at once? (gputime bridges a run's ends with it)"""
    fit = _fit(_watch_wave(device, worker), "power")
    return f"it trails by {fit.delay * 1000:.0f} ms, r = {fit.match:.2f}; a long average has low r"


def shared_stamps(device, worker):
    """Do the GPU and memory rings share their stamps?"""
    seen = _watch_wave(device, worker).seen
    # The rings are read one after the other, so either may have one more at each end.
    inner = sorted(seen["GPU"])[1:-1]
    if not inner or not seen["memory"]:
        raise Unanswerable("one of the two rings is empty")
    worst = max(min(abs(stamp - other) for other in seen["memory"]) for stamp in inner)
    return f"{'no' if worst else 'yes'}: at most {worst} us apart, over {len(inner)} bins"


QUESTIONS = [depth_and_period, epoch, stamp_ends_bin, power_follows_load, shared_stamps]
