"""A real file system whose server stops answering, as NFS's does. It is mounted for one trial."""

import os
import shutil
import signal
from pathlib import Path
from subprocess import PIPE

import pytest

from harness import BUILD, GIB, python, require
from trial import Job, assert_true_or_absent, patiently


@pytest.fixture(autouse=True)
def fuse():
    can_mount = os.geteuid() == 0 and Path("/dev/fuse").exists() and shutil.which("bindfs")
    require(can_mount, "root, FUSE and bindfs")


class Mount:
    """Shows `served` as `mounted`, to commands that have the prefix."""

    def __init__(self, machine):
        self.served, self.mounted = machine.directory / "served", machine.directory / "mounted"
        self.served.mkdir()
        self.mounted.mkdir()
        command = ["bindfs", "-f", "--no-allow-other", self.served, self.mounted]
        self.server = machine.start("unshare", "--mount", *command)
        mounts = Path(f"/proc/{self.server.pid}/mounts")
        patiently(lambda: str(self.mounted) in mounts.read_text(), "the mount")
        self.prefix = ["nsenter", f"--target={self.server.pid}", "--mount"]
        self.prefix.append(f"--wd={machine.directory}")

    def stall(self):
        self.server.send_signal(signal.SIGSTOP)

    def resume(self):
        self.server.send_signal(signal.SIGCONT)


def trial(machine, place, is_from_start, lasts):
    """The job ends while the stall lasts, or after it."""
    mount, options = Mount(machine), []
    if place == "store":
        machine.env["GPUTIME_DIR"] = str(mount.mounted)
    else:
        options = ["-o", mount.mounted / "r.gputime"]
    if is_from_start:
        mount.stall()
    job = Job(machine, *options, prefix=mount.prefix).train()
    job.settle()
    mount.stall()
    job.settle()
    job.hold(0, 7)
    job.settle()
    job.hold(0, 2)
    if not lasts:
        mount.resume()
    summary = job.finish()
    assert_true_or_absent(summary, job)
    assert (summary["complete"], summary["peak_gpu_memory_bytes"]) == (True, 7 * GIB)
    assert "its file system may be stalled" in job.prose or not lasts

    mount.resume()
    patiently(lambda: not machine.processes(), "the recorder to finish")
    assert machine.json("show", mount.served) == summary


def test_a_stall_only_delays_the_recording(each):
    places = [("store", True), ("store", False), ("-o", False)]
    each(trial, [(*place, lasts) for place in places for lasts in (False, True)])


def test_a_python_block_learns_the_path_of_a_file_that_is_slow_to_make(machine):
    mount = Mount(machine)
    machine.env.update(GPUTIME_DIR=str(mount.mounted), PYTHONPATH=str(BUILD / "python"))
    mount.stall()
    code = "import gputime\nwith gputime.record() as run: print(run.path.name)"
    caller = machine.start(*mount.prefix, *python(code), stdout=PIPE)
    machine.await_calls("MemoryInfo", 3)
    mount.resume()
    assert caller.communicate(timeout=60)[0].split() == os.listdir(mount.served)


def for_output(machine, option, words):
    mount = Mount(machine)
    job = Job(machine, option, mount.mounted / "out", prefix=mount.prefix).train()
    job.settle()
    mount.stall()
    job.finish()
    assert words in job.prose
    assert machine.json("show")["peak_gpu_memory_bytes"] == 2 * GIB


def test_a_stalled_summary_or_report_does_not_hold_back_the_exit(each):
    each(for_output, [("--summary", "it does not answer"), ("--html", "is not finished yet")])
