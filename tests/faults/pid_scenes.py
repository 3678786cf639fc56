"""What test_pid_reuse.py runs inside its namespace. The argument names the scene."""

import json
import subprocess
import sys
import time
from pathlib import Path
from subprocess import DEVNULL, PIPE

import psutil

import gpusim
from harness import GIB, PROGRAM, helper_of, wait_until
from trial import TRAINER

PIPES = {"stdin": PIPE, "stdout": PIPE, "text": True}
sim = gpusim.Sim.connect()


def hold(process, gigabytes):
    print(f"hold 0 {gigabytes}", file=process.stdin, flush=True)
    process.stdout.readline()


def ask(*command):
    return json.loads(subprocess.check_output([PROGRAM, *command, "--json"]))


def await_peak(gigabytes):
    def has_it():
        shown = subprocess.run([PROGRAM, "show", "--json"], capture_output=True)
        return shown.stdout and json.loads(shown.stdout)["peak_gpu_memory_bytes"] == gigabytes * GIB

    wait_until(lambda: has_it() or time.sleep(0.1), "the job's memory")


def await_list():
    def lists():
        return sim.calls()["nvmlDeviceGetComputeRunningProcesses"][0]

    wanted = lists() + 1
    wait_until(lambda: lists() >= wanted, "a process list")
    time.sleep(0.5)


def stop(*processes):
    for process in processes:
        process.suspend()
        wait_until(lambda process=process: process.status() == "stopped", "a stop")


def stranger_with(pid):
    """Holds more than any job here."""
    wait_until(lambda: not psutil.pid_exists(pid), "the PID to be free")
    Path("/proc/sys/kernel/ns_last_pid").write_text(str(pid - 1))
    stranger = subprocess.Popen([TRAINER], **PIPES)
    assert stranger.pid == pid
    hold(stranger, 40)
    return stranger


def after_a_worker():
    """The change falls between two looks, since gputime is stopped meanwhile."""
    wrapper = subprocess.Popen([PROGRAM, "-q", "sh", "-c", f"{TRAINER}; read x"], **PIPES)
    hold(wrapper, 2)
    await_peak(2)
    worker = helper_of(wrapper.pid, "trainer")
    ours = [helper_of(wrapper.pid, name) for name in ("gputime-record", "gputime-driver")]
    stop(*ours)
    worker.kill()
    stranger = stranger_with(worker.pid)
    for process in ours:
        process.resume()
    await_list()
    wrapper.communicate("\n")
    summary = ask("show")
    assert summary["peak_gpu_memory_bytes"] == 2 * GIB, summary["processes"]
    assert summary["gpus"][0]["peak_device_memory_bytes"] == 40 * GIB, summary
    assert (summary["survivors"], stranger.poll()) == ([], None), summary


def after_the_recorder():
    wrapper = subprocess.Popen([PROGRAM, "-q", TRAINER], stderr=DEVNULL, **PIPES)
    hold(wrapper, 2)
    await_peak(2)
    recorder = helper_of(wrapper.pid, "gputime-record")
    recorder.kill()
    stranger = stranger_with(recorder.pid)
    assert [run["running"] for run in ask("list")] == [False]
    wrapper.communicate()
    assert (wrapper.returncode, stranger.poll()) == (3, None)


def after_an_attached_job():
    job = subprocess.Popen([TRAINER], **PIPES)
    hold(job, 2)
    front = subprocess.Popen([PROGRAM, "attach", str(job.pid)], stdout=DEVNULL, stderr=DEVNULL)
    await_peak(2)
    ours = [helper_of(front.pid, name) for name in ("gputime-record", "gputime-driver")]
    stop(*ours)
    job.communicate()
    stranger = stranger_with(job.pid)
    for process in ours:
        process.resume()
    assert (front.wait(30), stranger.poll()) == (0, None)
    summary = ask("show")
    assert (summary["complete"], summary["peak_gpu_memory_bytes"]) == (True, 2 * GIB), summary


if __name__ == "__main__":
    globals()[sys.argv[1]]()
