"""What /proc tells of a process. Sandboxes such as gVisor leave parts of it out."""

from __future__ import annotations

import contextlib
import os
import time
from pathlib import Path


def status(path: str | Path) -> dict[str, str]:
    """Read the status file in a process's or a thread's directory."""
    lines = Path(path, "status").read_text(errors="replace").splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def resident_mib(pid: int | str) -> float:
    return int(status(f"/proc/{pid}").get("VmRSS", "0").split()[0]) / 1024


def family(pid: int) -> list[int]:
    """Return a PID and those of its descendants."""
    parents = {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, KeyError):
            parents[int(path.name)] = int(status(path)["PPid"])
    members = [pid]
    for member in members:
        members.extend(child for child, parent in parents.items() if parent == member)
    return members


def cpu_seconds(pid: int) -> float:
    """Read the clock that clock_getcpuclockid(3) names; /proc counts only in ticks of 10 ms."""
    try:
        return time.clock_gettime(~pid << 3 | 2)
    except OSError:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def gpu_files(pid: int | str) -> list[str]:
    """Return the NVIDIA device files that a process has open."""
    targets = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            targets.add(os.readlink(link))
    return sorted(target.removeprefix("/dev/") for target in targets if "/dev/nvidia" in target)
