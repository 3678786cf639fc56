"""What printing a run gives: the least and the most memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ._tables import Summary, gpus_of_interest, memory_columns, node_of, total


class Range(NamedTuple):
    metric: str
    node: int
    gpu: int | None
    least: int | None
    most: int | None


class Line(NamedTuple):
    label: str
    least: float | None
    most: float | None
    capacity: int | None
    mark: str = ""


# In ASCII, since a script's output may have any encoding.
MEANINGS = {"~": "an estimate", ">=": "a lower bound"}


def mark_of(summary: Summary, *keys: str) -> str:
    if any(key in summary["lower_bounds"] for key in keys):
        return ">="
    return "~" if any(key in summary["estimated"] for key in keys) else ""


def extremes(ranges: Sequence[Range], metric: str) -> tuple[int | None, int | None]:
    ends = [end for each in ranges if each.metric == metric for end in (each.least, each.most)]
    known = [end for end in ends if end is not None]
    return min(known, default=None), max(known, default=None)


def host_lines(ranges: Sequence[Range], summary: Summary) -> Iterator[Line]:
    host = summary["host"]
    ram = host["machine_memory_total_bytes"]
    mark = mark_of(summary, "host.peak_memory_bytes")
    least, _ = extremes(ranges, "job.host.memory")
    yield Line("host, job", least, host["peak_memory_bytes"], ram, mark)
    mark = mark_of(summary, "host.machine_peak_memory_bytes")
    yield Line("host, whole machine", *extremes(ranges, "host.memory.used"), ram, mark)


def room_on(gpu: Summary) -> int | None:
    """What the job had to fit into: the MIG instances that it used, or else the GPU."""
    used = [each for each in gpu["mig_instances"] or [] if each["used_by_job"]]
    sizes = {each["gpu_instance_id"]: each["memory_total_bytes"] for each in used}
    return total(list(sizes.values()) or [gpu["memory_total_bytes"]])


def gpu_lines(ranges: Sequence[Range], summary: Summary) -> Iterator[Line]:
    for gpu in gpus_of_interest(summary):
        place = (node_of(gpu, summary), gpu["index"])
        own = [each for each in ranges if (each.node, each.gpu) == place]
        name = f"{gpu['hostname']} " * (len(summary["nodes"]) > 1) + f"GPU {gpu['index']}"
        for who, metric, key, capacity in (
            ("job", "job.gpu.memory", "peak_memory_bytes", room_on(gpu)),
            (
                "all processes",
                "gpu.memory.used",
                "peak_device_memory_bytes",
                gpu["memory_total_bytes"],
            ),
        ):
            least = None if gpu[key] is None else extremes(own, metric)[0]
            mark = mark_of(summary, f"gpus[{summary['gpus'].index(gpu)}].{key}")
            yield Line(f"{name}, {who}", least, gpu[key], capacity, mark)


def allocator_lines(ranges: Sequence[Range], summary: Summary) -> Iterator[Line]:
    capacities = {gpu["uuid"]: room_on(gpu) for gpu in summary["gpus"] if gpu["uuid"]}
    allocators = [allocator for rank in summary["ranks"] for allocator in rank["allocators"]]
    for label in ("allocated", "reserved"):
        key, (least, most) = f"peak_{label}_bytes", extremes(ranges, f"allocator.{label}")
        if most is not None and allocators:
            fullest = max(allocators, key=lambda allocator: allocator[key] or 0)
            mark = mark_of(summary, *(f"ranks[{at}].{key}" for at in range(len(summary["ranks"]))))
            capacity = capacities.get(fullest["gpu_uuid"])
            yield Line(label, least, most, capacity, mark)


def readable(size: float) -> str:
    if size < 2**30:
        return f"{size / 2**20:.0f} MiB"
    return f"{size / 2**30:.1f} GiB"


def leftover_notes(summary: Summary) -> Iterator[str]:
    sizes = [rank["leftover_cache_bytes"] or 0 for rank in summary["ranks"]]
    if any(sizes):
        yield (
            f"{readable(max(sizes))} of the reserved and the job's GPU memory is cache left over "
            "from before the recording."
        )


def cells(size: float | None, capacity: int | None, mark: str = "") -> list[str]:
    if size is None:
        return ["n/a"] * 3
    percent = f"{100 * size / capacity:.1f} %" if capacity else "n/a"
    return [f"{mark}{size:,.0f}", readable(size), percent]


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for label, *figures in rows:
        padded = [figure.rjust(width) for figure, width in zip(figures, widths[1:])]
        yield "  ".join([label.ljust(widths[0]), *padded]).rstrip()


def memory_ranges(job: str, summary: Summary) -> str:
    columns = memory_columns("ranges", job, summary)
    ranges = list(map(Range._make, zip(*(columns.values(key, True) for key in Range._fields))))
    lines = [
        line for part in (host_lines, gpu_lines, allocator_lines) for line in part(ranges, summary)
    ]
    rows = [["memory", "min bytes", "", "", "max bytes", "", ""]]
    for label, least, most, capacity, mark in lines:
        rows.append([label, *cells(least, capacity), *cells(most, capacity, mark)])
    if not gpus_of_interest(summary):
        rows.append(["GPU", *cells(None, None) * 2])
    notes = [entry["message"] for entry in (*summary["problems"], *summary["hooks"]["notices"])]
    notes += leftover_notes(summary)
    if dropped := summary["probes"]["marks_dropped"]:
        notes.append(f"{dropped:,} marks were only counted, being too many to keep.")
    shown = {line.mark for line in lines if line.most is not None}
    notes += [f"{mark} marks {meaning}." for mark, meaning in MEANINGS.items() if mark in shown]
    title = f"gputime run {(summary['id'] or '')[:8]}: {summary['duration_s']:.1f} s"
    if steps := summary["steps"]["count"]:
        title += f", {steps:,} step{'s' * (steps != 1)}"
    # A message may quote the job's own text, and a label a host's name.
    texts = (title, *aligned(rows), *notes)
    return "\n".join("".join(c if c.isprintable() else "?" for c in text or "") for text in texts)
