"""gputime beside the loops that people log with, all watching one PyTorch job on one GPU."""

from __future__ import annotations

import contextlib
import json
import random
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rig import PROGRAM, Figure, Rig, rig
from terminal import on_terminal
from usage import cpu_seconds, family, mebibytes

HERE = Path(__file__).parent
LOGGERS = {
    "pynvml, 1 s": ["pynvml", "1"],
    "pynvml, 100 ms": ["pynvml", "0.1"],
    "gpustat, 1 s": ["gpustat", "1"],
    "nvitop, 1 s": ["nvitop", "1"],
}
MONITORS = ["gputime", *LOGGERS]
# It keeps no log, so only its costs can be compared.
SCREENS = ["nvtop"] if shutil.which("nvtop") else []
EVERY_MONITOR = MONITORS + SCREENS
WAVES = [(0.3, 1.0), (0.1, 2.0), (0.5, 0.07)]  # duty and period
WAVE_S = 8
SPIKES_S = (0.01, 0.05, 0.2)
SPIKE_COUNT = 15
HALF_A_SPIKE = 2**29
# By the sign test, the median lies among the inner eight of twelve with a confidence of 96 %.
ROUNDS, OUTLIERS = 12, 2
SETTLING_S, TURN_S = 0.4, 1.0
DRIVER_WINDOW_S = 20
STARTS = 5


class Reading(NamedTuple):
    start: float
    end: float
    value: float


class Job:
    def __init__(self, machine: Rig) -> None:
        command, pipe = [sys.executable, str(HERE / "peers_job.py")], subprocess.PIPE
        self.process = subprocess.Popen(command, env=machine.env, stdin=pipe, stdout=pipe)
        self.ask("train", 0.1)

    def ask(self, order: str, *arguments: float) -> Any:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(json.dumps([order, arguments]).encode() + b"\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def close(self) -> None:
        self.process.communicate()


class Monitor:
    def __init__(self, machine: Rig, name: str, job: Job) -> None:
        self.name, self.env = name, machine.env
        self.path = machine.directory / f"{time.time_ns()}.gputime"
        if name in LOGGERS:
            command = [sys.executable, str(HERE / "peers_logger.py"), *LOGGERS[name]]
            with self.path.open("w") as log:
                self.process = subprocess.Popen(command, env=self.env, stdout=log)
        else:
            command = [PROGRAM, "attach", "-q", "-o", str(self.path), str(job.process.pid)]
            self.process = subprocess.Popen(command, env=self.env)

    def await_reading(self) -> None:
        began = time.perf_counter()
        while not (self.path.exists() and self.readings()[1]):
            if self.process.poll() is not None or time.perf_counter() > began + 30:
                sys.exit(f"{self.name} gave no reading.")
            time.sleep(0.02)

    def close(self) -> None:
        self.process.send_signal(signal.SIGTERM)
        self.process.wait()

    def readings(self) -> tuple[list[Reading], list[Reading]]:
        """Utilization, and the bytes in use."""
        if self.name in LOGGERS:
            # With PYTHONUNBUFFERED, the last line may be only partly written.
            *whole, _ = self.path.read_text().split("\n")
            lines = [list(map(float, line.split())) for line in whole]
            busy, used = (
                [Reading(line[0], line[1], line[column]) for line in lines] for column in (2, 3)
            )
            return busy, used
        command = [PROGRAM, "export", "--format", "jsonl", str(self.path)]
        output = subprocess.run(command, env=self.env, capture_output=True).stdout
        entries = [json.loads(line) for line in output.splitlines()]

        def series(metric: str, key: str) -> list[Reading]:
            chosen = (each for each in entries if each.get("metric") == metric and not each["gpu"])
            return [Reading(e["time"], e["time"] + e["duration_s"], e[key]) for e in chosen]

        return series("gpu.utilization", "value"), series("gpu.memory.used", "max")


@contextlib.contextmanager
def running(machine: Rig, name: str, job: Job, *, awaited: bool = True) -> Iterator[int]:
    """Gives the monitor's PID."""
    if name in SCREENS:
        with on_terminal(machine, [name]) as pid:
            yield pid
    else:
        with contextlib.closing(Monitor(machine, name, job)) as monitor:
            if awaited:
                monitor.await_reading()
            yield monitor.process.pid


def overlap(reading: Reading, start: float, end: float) -> float:
    return min(reading.end, end) - max(reading.start, start)


def mean_within(monitor: Monitor, readings: list[Reading], start: float, end: float) -> float:
    inside = [each for each in readings if overlap(each, start, end) > 0]
    weights = [1 if monitor.name in LOGGERS else overlap(each, start, end) for each in inside]
    return statistics.fmean([each.value for each in inside], weights)


def all_at_once(machine: Rig, job: Job) -> Iterator[Figure]:
    with contextlib.ExitStack() as stack:
        monitors = [
            stack.enter_context(contextlib.closing(Monitor(machine, name, job)))
            for name in MONITORS
        ]
        others = [stack.enter_context(running(machine, name, job)) for name in SCREENS]
        for monitor in monitors:
            monitor.await_reading()
        time.sleep(1)
        families = [family(pid) for pid in [each.process.pid for each in monitors] + others]
        began, before = time.monotonic(), [cpu_seconds(pids) for pids in families]
        waves = [job.ask("wave", *shape, WAVE_S) for shape in WAVES]
        for name, pids, cpu in zip(EVERY_MONITOR, families, before):
            share = (cpu_seconds(pids) - cpu) / (time.monotonic() - began)
            yield Figure(f"{name}: CPU", 100 * share, "%")
            yield Figure(f"{name}: memory (PSS)", mebibytes(pids, "Pss"), "MiB")
        spikes = {seconds: job.ask("spikes", seconds, SPIKE_COUNT) for seconds in SPIKES_S}
        time.sleep(0.5)

    for monitor in monitors:
        busy, used = monitor.readings()
        errors = []
        for spans in waves:
            start, end = spans[0][0], spans[0][0] + WAVE_S
            truth = 100 * sum(b - a for a, b in spans) / WAVE_S
            errors.append(abs(mean_within(monitor, busy, start, end) - truth))
        is_ours = monitor.name not in LOGGERS
        label = f"{monitor.name}: worst error of utilization, {len(WAVES)} waves"
        yield Figure(label, max(errors), "points", 2 if is_ours else None)
        high = [each for each in used if each.value > used[0].value + HALF_A_SPIKE]
        for seconds, spans in spikes.items():
            missed = sum(not any(overlap(each, *span) > 0 for each in high) for span in spans)
            label = f"{monitor.name}: spikes of {seconds * 1000:.0f} ms missed, of {len(spans)}"
            yield Figure(label, missed, "", 0 if is_ours and seconds >= 0.05 else None)


def slowdown(machine: Rig, job: Job) -> Iterator[Figure]:
    """Each turn is held against the unwatched ones on both sides, so that drift cancels."""
    chance = random.Random(1)
    losses: dict[str, list[float]] = {name: [] for name in EVERY_MONITOR}
    before = job.ask("train", TURN_S)
    for _ in range(ROUNDS):
        for name in chance.sample(EVERY_MONITOR, len(EVERY_MONITOR)):
            with running(machine, name, job):
                job.ask("train", SETTLING_S)
                watched = job.ask("train", TURN_S)
            after = job.ask("train", TURN_S)
            losses[name].append(100 * (1 - 2 * watched / (before + after)))
            before = after
    for name, percents in losses.items():
        inner = sorted(percents)[OUTLIERS:-OUTLIERS]
        label = f"{name}: slowdown, 95 % in {inner[0]:.1f} to {inner[-1]:.1f}"
        yield Figure(label, statistics.median(percents), "%")


def milliseconds_to_start(machine: Rig, name: str, job: Job) -> float:
    """Until the stand-in is first asked for the memory in use."""
    machine.sim.reset_calls()
    began = time.perf_counter()
    with running(machine, name, job, awaited=False):
        while not any("GetMemoryInfo" in call for call in machine.sim.calls()):
            if time.perf_counter() > began + 30:
                sys.exit(f"{name} never read the memory.")
            time.sleep(0.0005)
        return 1000 * (time.perf_counter() - began)


def driver_use(machine: Rig, job: Job) -> Iterator[Figure]:
    """One at a time, since the stand-in counts the calls of all processes together."""
    for name in EVERY_MONITOR:
        starts = [milliseconds_to_start(machine, name, job) for _ in range(STARTS)]
        yield Figure(f"{name}: start-up, median of {STARTS}", statistics.median(starts), "ms")
        with running(machine, name, job):
            job.ask("wave", *WAVES[0], 2)
            machine.sim.reset_calls()
            job.ask("wave", *WAVES[0], DRIVER_WINDOW_S)
            calls, seconds = map(sum, zip(*machine.sim.calls().values()))
        yield Figure(f"{name}: driver calls", calls / DRIVER_WINDOW_S, "a s")
        yield Figure(f"{name}: time inside the driver", 100 * seconds / DRIVER_WINDOW_S, "%")


def peers_on(machine: Rig) -> Iterator[Figure]:
    with contextlib.closing(Job(machine)) as job:
        yield from all_at_once(machine, job)
        yield from slowdown(machine, job)
        if machine.is_simulated:
            yield from driver_use(machine, job)


def peers() -> Iterator[Figure]:
    for latencies in (False, True):
        print("With the driver's latencies:" if latencies else "Without latencies:")
        with rig(1, latencies=latencies) as machine:
            yield from peers_on(machine)
