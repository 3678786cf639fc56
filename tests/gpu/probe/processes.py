"""What the driver and /proc tell of a CUDA process, on which attribution rests."""

import contextlib
import re
import statistics
import time
from types import SimpleNamespace

from probe.question import Unanswerable
from probe.rings import unix_time
from rig import proc
from rig.nvml import NvmlError
from rig.smi import GIB, MIB
from rig.worker import busy_percent

UNAVAILABLE = 2**64 - 1


def _look(device, worker):
    look = SimpleNamespace(pid=worker.pid, files=proc.gpu_files(worker.pid), listed=None, used=None)
    with contextlib.suppress(NvmlError):
        look.listed = [(entry.pid, entry.memory) for entry in device.processes()]
        look.used = device.memory().used
    return look


def start_in_stages(device, worker):
    """Start the job, and return what was to be seen after each stage."""
    stages = {"import": _look(device, worker)}
    worker.ask("is_available")
    stages["is_available"] = _look(device, worker)
    worker.ask("start")
    stages["context"] = _look(device, worker)
    worker.ask("hold", size=2 * GIB)
    stages["2 GiB more"] = _look(device, worker)
    worker.ask("hold", size=0)
    return stages


def _holds_gpu(look):
    holds = any(re.fullmatch(r"nvidia\d+", name) for name in look.files)
    return f"{'yes' if holds else 'no'} ({' '.join(look.files) or 'no device file'})"


def _new_pids(stages, stage):
    if stages[stage].listed is None:
        raise Unanswerable("the driver gives no process list")
    return sorted(dict(stages[stage].listed).keys() - dict(stages["import"].listed or []).keys())


def context_holds_file(stages):
    """Does a process with a CUDA context hold /dev/nvidiaN open?"""
    return _holds_gpu(stages["context"])


def is_available_holds_file(stages):
    """Does merely calling torch.cuda.is_available() open /dev/nvidiaN, or list the process?"""
    listed = "listed" if _new_pids(stages, "is_available") else "not listed"
    before = _holds_gpu(stages["import"])
    return f"{_holds_gpu(stages['is_available'])}, {listed}; after the import alone, {before}"


def pids_are_local(stages):
    """Are the listed PIDs this namespace's?"""
    pid, fresh = stages["context"].pid, _new_pids(stages, "context")
    return f"{'yes' if pid in fresh else 'no'}: the job is {pid}, and the list gained {fresh}"


def unlisted_memory(stages):
    """What is device memory less the listed processes'? (gputime allows 64 MiB, and 16 for each
    process, before it suspects a hidden neighbour)"""
    parts = []
    for stage, look in stages.items():
        if look.used is None or any(size == UNAVAILABLE for _, size in look.listed):
            raise Unanswerable("the driver does not give both figures")
        unlisted = look.used - sum(size for _, size in look.listed)
        parts.append(f"{stage}: {unlisted / MIB:.1f} of {look.used / MIB:.0f} MiB")
    return "; ".join(parts)


def process_utilization(device, worker):
    """With a lastSeen 2 s ago, is GetProcessUtilization's value the mean of those 2 s?"""
    patterns = {"busy first": (0, 0.25, 2, 2), "busy last": (1.5, 1, 0.5, 0.5)}
    patterns["even"] = (0, 0.5, 0.05, 2)
    parts, readings, is_mean = [], {}, True
    for label, (pause, duty, period, seconds) in patterns.items():
        # Keeps the last load out of the first bin.
        time.sleep(0.4)
        since = time.time()
        time.sleep(pause)
        spans = worker.ask("wave", duty=duty, period=period, seconds=seconds)["spans"]
        now, entries = time.time(), device.process_samples(int(since * 1e6))
        readings[label] = [(e.pid, now - unix_time(e.stamp), e.sm) for e in entries if e.pid]
        # Under another namespace's PIDs, any entry on an otherwise idle GPU is the job's.
        ours = [entry for entry in readings[label] if entry[0] == worker.pid] or readings[label]
        mean = statistics.fmean(sm for _, _, sm in ours) if ours else 0
        truth = busy_percent(spans, since, now)
        # The newest bin, a tenth of the time, may be unfinished.
        is_mean &= abs(mean - truth) <= 12
        parts.append(f"{label}: {mean:.0f} % from {len(ours)} entries, truly {truth:.0f} %")
    is_local = any(entry[0] == worker.pid for entries in readings.values() for entry in entries)
    parts.append("under the job's PID" if is_local else "never under the job's PID")
    return f"{'yes' if is_mean else 'no'}: {'; '.join(parts)}", readings


START_QUESTIONS = [context_holds_file, is_available_holds_file, pids_are_local, unlisted_memory]
QUESTIONS = [process_utilization]
