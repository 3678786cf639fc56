"""Whose memory it is, and how jobs end."""

import os
import signal
import time
from pathlib import Path

from rig import smi
from rig.smi import DRIVER_OVERHEAD, GIB
from rig.worker import PATIENCE, Worker

# Starts the job in the background with the shell's own input, and leaves it behind on SIGUSR1.
CARELESS_LAUNCHER = ["sh", "-c", 'trap "exit 0" USR1; exec 3<&0; "$@" <&3 & wait', "sh"]


def settled_use(gpu):
    """Give gputime time for a process list, so that no two moves fall between the same two."""
    time.sleep(1)
    return smi.read(gpu.uuid).used


def test_a_neighbour_is_not_the_job(gpu, record, report):
    recording = record("neighbour")
    with Worker(gpu.uuid) as neighbour:
        neighbour.ask("start")
        neighbour.ask("hold", size=GIB)
        without_job = smi.read(gpu.uuid).used
        with Worker(gpu.uuid, recording.prefix) as job:
            job.ask("start")
            job.ask("hold", size=GIB)
            truth = settled_use(gpu) - without_job
            # The rise since the start would take this growth for the job's.
            neighbour.ask("hold", size=3 * GIB)
            everyone = settled_use(gpu)
            assert job.finish() == 0
    seen = recording.gpu
    agreements = [
        report.compare(label, seen[key], expected, DRIVER_OVERHEAD, "MiB")
        for label, key, expected in [
            ("job memory beside a neighbour", "peak_memory_bytes", truth),
            ("device memory with a neighbour", "peak_device_memory_bytes", everyone),
        ]
    ]
    assert all(agreements), f"attribution {seen['attribution']}"
    assert seen["shared"] is True


def test_a_killed_job_keeps_its_signal_and_its_peak(gpu, record, report):
    recording = record("killed")
    with Worker(gpu.uuid, recording.prefix) as job:
        job.ask("start")
        job.ask("hold", size=GIB)
        truth = settled_use(gpu) - gpu.used
        os.kill(job.pid, signal.SIGKILL)
        assert job.process.wait(PATIENCE) == -signal.SIGKILL
    summary = recording.summary
    peak = summary["peak_gpu_memory_bytes"]
    assert report.compare("job memory, killed", peak, truth, DRIVER_OVERHEAD, "MiB")
    assert (summary["signal"], summary["complete"]) == (signal.SIGKILL, True)
    assert summary["survivors"] == []


def test_a_survivor_is_named(gpu, record, report):
    recording = record("survivor")
    with Worker(gpu.uuid, [*recording.prefix, *CARELESS_LAUNCHER]) as job:
        job.ask("start")
        job.ask("hold", size=GIB)
        truth = settled_use(gpu) - gpu.used
        is_listed = job.pid in smi.processes(gpu.uuid)
        name = Path(f"/proc/{job.pid}/comm").read_text().strip()
        os.kill(job.parent_pid, signal.SIGUSR1)
        status = job.process.wait(PATIENCE)
    # The survivor ends with its input. It is no child of ours, so wait for its memory to go.
    deadline = time.monotonic() + 10
    while smi.read(gpu.uuid).used > gpu.used + DRIVER_OVERHEAD and time.monotonic() < deadline:
        time.sleep(0.1)
    assert status == 0
    survivors = recording.summary["survivors"]
    assert len(survivors) == 1, f"attribution {recording.gpu['attribution']}"
    held = survivors[0]["memory_bytes"]
    assert report.compare("survivor's memory", held, truth, DRIVER_OVERHEAD, "MiB")
    # Where the driver lists another namespace's PIDs, a name would be a guess.
    expected = (job.pid, name) if is_listed else (None, None)
    assert (survivors[0]["pid"], survivors[0]["name"]) == expected
