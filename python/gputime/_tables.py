"""A recording's data as rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ._program import records
from ._series import (
    ALLOCATED,
    DEVICE,
    HOST,
    JOB_TOTAL,
    MACHINE,
    NANOSECOND,
    RESERVED,
    Levels,
    Series,
)

Summary = dict[str, Any]

# By enum phase_kind, in src/model/phase.h.
SOURCES = (None, "manual", "automatic", "nvtx", "other", "manual", "optimizer", "backward", "batch")


class Mark(NamedTuple):
    """One call of `gputime.mark`. None is unknown."""

    name: str
    time: float  # Unix seconds
    elapsed_s: float
    rank: int
    pid: int
    # Read at the mark itself:
    rss_bytes: int | None
    allocated_bytes: int | None
    reserved_bytes: int | None
    # From the nearest sample:
    host_memory_bytes: int | None  # the RAM of the whole job
    machine_memory_bytes: int | None  # everyone's
    gpu_memory_bytes: int | None  # the job's, on all GPUs
    device_memory_bytes: int | None  # everyone's, on the job's GPUs


def gpus_of_interest(summary: Summary) -> list[dict[str, Any]]:
    """The job's GPUs, or all if it is on none."""
    readable = [gpu for gpu in summary["gpus"] if gpu["uuid"]]
    return [gpu for gpu in readable if gpu["used_by_job"]] or readable


def gpu_capacity(summary: Summary) -> int | None:
    return total([gpu["memory_total_bytes"] for gpu in gpus_of_interest(summary)])


def total(parts: list[int | None]) -> int | None:
    known = [part for part in parts if part is not None]
    return sum(known) if parts and len(known) == len(parts) else None


def sampler(
    levels: Levels, summary: Summary, read: Callable[..., int | None]
) -> Callable[..., tuple[int | None, int | None, int | None, int | None]]:
    """Gives the last four fields of a Mark, by applying read to each series and the times."""
    host, machine = levels.of[HOST][None], levels.of[MACHINE][None]
    # The summary knows when the job's share cannot be told, though its rows say 0.
    job = levels.of[JOB_TOTAL][None] if summary["peak_gpu_memory_bytes"] is not None else Series()
    devices = [levels.of[DEVICE][gpu["index"]] for gpu in gpus_of_interest(summary)]
    return lambda *times: (
        read(host, *times),
        read(machine, *times),
        read(job, *times),
        total([read(device, *times) for device in devices]),
    )


def marks(levels: Levels, summary: Summary) -> list[Mark]:
    sample = sampler(levels, summary, Series.nearest)
    started_at = summary["started_at"] or 0
    found = []
    for time, rank, pid, rss, allocated, reserved, name in levels.marks:
        elapsed = time * NANOSECOND
        own = (rank, pid, rss, allocated, reserved)
        found.append(Mark(name, started_at + elapsed, elapsed, *own, *sample(elapsed)))
    return found


def samples(levels: Levels, summary: Summary) -> Iterator[dict[str, Any]]:
    """A Mark's fields for each sample of the host: the highest since the one before."""
    sample = sampler(levels, summary, Series.highest)
    host = levels.of[HOST][None]
    for start, end in zip([0.0, *host.ends], host.ends):
        row: dict[str, Any] = dict(zip(Mark._fields[-4:], sample(start, end)))
        row.update(time=(summary["started_at"] or 0) + end, elapsed_s=end)
        for key, metric in (("allocated_bytes", ALLOCATED), ("reserved_bytes", RESERVED)):
            highs = [series.highest(start, end) for series in levels.of[metric].values()]
            row[key] = max((high for high in highs if high is not None), default=None)
        yield row


SPAN_COLUMNS = (
    *("name", "source", "is_step", "rank", "thread", "start_s", "duration_s"),
    *("allocated_before_bytes", "reserved_before_bytes"),
    *("allocated_after_bytes", "reserved_after_bytes"),
)


def spans(path: Path, summary: Summary) -> Iterator[tuple[Any, ...]]:
    counted_by = {rank["rank"]: rank["steps"]["source"] for rank in summary["ranks"]}
    phases = {}
    for kind, number, *fields in records(path, "phase", "span"):
        if kind == "phase":
            rank, source, name = fields
            source = SOURCES[source] if 0 <= source < len(SOURCES) else None
            if name is not None:
                phases[number] = (name, source, False, rank)
            elif source == counted_by.get(rank):
                phases[number] = ("step", source, True, rank)
        elif number in phases:
            thread, start, end, *memory, _ = fields
            yield (*phases[number], thread, start * NANOSECOND, (end - start) * NANOSECOND, *memory)


METRIC_COLUMNS = (
    *("metric", "gpu", "rank", "pid", "phase"),
    *("start_s", "end_s", "value", "min", "max", "unit", "mig"),
)


def metrics(path: Path) -> Iterator[tuple[Any, ...]]:
    facts: dict[tuple[str, int], list[Any]] = {}
    indices: dict[int | str, int] = {}  # by number, and by UUID
    for kind, *fields in records(path, "gpu", "process", "phase", "allocator", "mig", "rows"):
        if kind == "gpu":
            indices[fields[0]] = indices[fields[2] or ""] = fields[1]
        elif "." not in kind:
            facts[kind, fields[0]] = fields[1:]
        else:
            gpu, subject, start, end, *values = fields
            family = kind.removeprefix("job.").partition(".")[0].replace("step", "phase")
            rank = pid = phase = mig = None
            if known := facts.get((family, subject)):
                if family == "process":
                    pid = known[0]
                elif family == "mig":
                    mig = known[0]
                elif family == "phase":
                    rank, _, phase = known
                else:
                    rank, pid, gpu = known
            times = (start * NANOSECOND, end * NANOSECOND)
            yield (kind, indices.get(gpu), rank, pid, phase, *times, *values, mig)
