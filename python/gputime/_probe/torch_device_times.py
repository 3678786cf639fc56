"""Times the phases of some steps on the GPU's stream, with CUDA events that are read late."""

from __future__ import annotations

import os
from time import monotonic
from typing import Any, NamedTuple

from . import library, memory, torch_captures

SAMPLE_PERIOD_S = 0.25
MOST_TURNS = 256  # in one sample
FIRST_REPORT_S, LONGEST_REPORT_S = 1.0, 60.0

Phase = tuple[int, bytes]  # its kind and name


class Turn(NamedTuple):
    phase: Phase
    begin: Any
    end: Any
    host_end: Any  # on a stream that has no work, so the GPU passes it at once


def fullest_device(torch: Any) -> int | None:
    """An event on a GPU that the job does not use would make a context there."""
    if not torch.cuda.is_initialized():
        return None
    memory.read(is_thorough=not memory.devices)
    used = [each for each in memory.devices if each.allocator.framework == "PyTorch" and each.peak]
    return max(used, key=lambda each: each.peak).device if used else None


class DeviceTimes:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.device: int | None = None
        self.idle_stream: Any = None
        self.spare_events: list[Any] = []
        self.is_sampling = False
        self.open: list[tuple[Phase, Any]] = []
        self.turns: list[Turn] = []
        self.totals: dict[Phase, library.DeviceTimeMessage] = {}
        self.next_sample, self.report_period = monotonic(), FIRST_REPORT_S
        self.next_report = self.next_sample

    def on_step(self, may_sample: bool) -> None:
        """Never during a capture."""
        now = monotonic()
        if self.is_sampling:
            self.is_sampling = False
            self.open.clear()
        if self.turns:
            self.read_if_done()
        if may_sample and now >= self.next_sample and not self.turns:
            self.next_sample = now + SAMPLE_PERIOD_S
            if self.device is None:
                self.device = fullest_device(self.torch)
            self.is_sampling = self.device is not None
        if now >= self.next_report and self.totals:
            self.next_report = now + self.report_period
            self.report_period = min(2 * self.report_period, LONGEST_REPORT_S)
            self.report()

    def on_boundary(self, phase: Phase, is_begin: bool) -> None:
        if torch_captures.is_capturing(self.torch):
            self.open.clear()
        elif is_begin and len(self.turns) + len(self.open) < MOST_TURNS:
            self.open.append((phase, self.record(self.torch.cuda.current_stream(self.device))))
        elif not is_begin and self.open and self.open[-1][0] == phase:
            if self.idle_stream is None:
                self.idle_stream = self.torch.cuda.Stream(self.device, priority=-1)
            host_end = self.record(self.idle_stream)
            end = self.record(self.torch.cuda.current_stream(self.device))
            self.turns.append(Turn(*self.open.pop(), end, host_end))

    def record(self, stream: Any) -> Any:
        spare = self.spare_events
        event = spare.pop() if spare else self.torch.cuda.Event(enable_timing=True)
        event.record(stream)
        return event

    def read_if_done(self) -> None:
        if not all(event.query() for turn in reversed(self.turns) for event in turn[1:]):
            return
        for phase, begin, end, host_end in self.turns:
            total = self.totals.setdefault(phase, library.DeviceTimeMessage(kind=phase[0]))
            total.count += 1
            total.total += round(max(begin.elapsed_time(end), 0) * 1e6)
            total.behind += round(max(host_end.elapsed_time(end), 0) * 1e6)
            self.spare_events += begin, end, host_end
        self.turns.clear()

    def report(self) -> None:
        for (_, name), message in self.totals.items():
            message.name = library.fit(name, library.NAME_LIMIT)
            if os.environ.get("CUDA_DEVICE_MAX_CONNECTIONS") == "1":  # no stream is then idle
                message.behind = library.UNKNOWN
            library.send_device_time(message)
        self.totals.clear()
