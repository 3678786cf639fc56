"""What processes use of the machine."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path


def family(pid: int) -> list[int]:
    """From the parents' PIDs, since not every kernel lists children."""
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(path.parent.name)] = int(path.read_text().rpartition(")")[2].split()[1])
    members = [pid]
    for member in members:
        members.extend(child for child, parent in parents.items() if parent == member)
    return members


def our_processes(pid: int) -> list[int]:
    names = {member: Path(f"/proc/{member}/comm").read_text() for member in family(pid)}
    return [member for member, name in names.items() if name.startswith("gputime")]


def cpu_seconds(pids: list[int]) -> float:
    """From each process's own CPU clock, which is not rounded to ticks."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def mebibytes(pids: list[int], field: str) -> float:
    lines = [
        line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    ]
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) / 1024
