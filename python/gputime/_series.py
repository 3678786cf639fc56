"""The memory levels in a recording, and its marks."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from pathlib import Path
from typing import Any

from ._program import records

NANOSECOND = 1e-9

HOST = "job.host.memory"
MACHINE = "host.memory.used"
JOB_TOTAL = "job.gpus.memory"
JOB = "job.gpu.memory"
DEVICE = "gpu.memory.used"
ALLOCATED = "allocator.allocated"
RESERVED = "allocator.reserved"

# Readings start a moment after the run, and the machine's come once a second. A sample that is
# further away than this lies across a gap, and says nothing.
NEAR_S = 1.5


class Series:
    """One level's rows, in order, in seconds and bytes."""

    def __init__(self) -> None:
        self.starts, self.ends, self.lows, self.highs = (array("d") for _ in range(4))

    def nearest(self, time: float) -> int | None:
        after = bisect_left(self.ends, time)
        rows = [row for row in (after, after - 1) if 0 <= row < len(self.ends)]
        distances = [(max(self.starts[row] - time, time - self.ends[row], 0), row) for row in rows]
        distance, row = min(distances, default=(NEAR_S, 0))
        return int(self.highs[row]) if distance < NEAR_S else None

    def highest(self, start: float, end: float) -> int | None:
        """Of every row that touches the time, so that no peak falls between two calls."""
        rows = self.highs[bisect_left(self.ends, start) : bisect_right(self.starts, end)]
        return int(max(rows)) if rows else None


class Levels:
    """`of[metric]` has a series for each GPU's index or each allocator; the host's is at None."""

    def __init__(self, path: Path) -> None:
        self.of: dict[str, dict[int | None, Series]] = defaultdict(lambda: defaultdict(Series))
        self.marks: list[list[Any]] = []
        indices: dict[int, int] = {}
        metrics = (HOST, MACHINE, JOB_TOTAL, JOB, DEVICE, ALLOCATED, RESERVED)
        for kind, *fields in records(path, "gpu", "mark", *metrics):
            if kind == "gpu":
                indices[fields[0]] = fields[1]
            elif kind == "mark":
                self.marks.append(fields)
            else:
                gpu, allocator, start, end, _, low, high, _ = fields
                series = self.of[kind][allocator if allocator >= 0 else indices.get(gpu)]
                series.starts.append(start * NANOSECOND)
                series.ends.append(end * NANOSECOND)
                series.lows.append(low)
                series.highs.append(high)
        self.marks.sort(key=lambda fields: fields[0])
