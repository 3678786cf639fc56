"""A job whose truth is known, and what must hold for it whatever goes wrong."""

import contextlib
import json
import os
import select
import shutil
import signal
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE

import psutil
import pytest
from pytest import approx

from harness import BUILD, GIB, MIB, PROGRAM, Machine, wait_until

TOOLS = BUILD / "faults"
TRAINER = str(TOOLS / "trainer")
STATUS = 3
DUTY = 0.6
RESERVE = 479 * MIB


class Site(Machine):
    """A machine that knows its processes, orphans too, by their working directory."""

    def processes(self):
        """The name of each live one, by PID."""
        found = {}
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{pid}/cwd") == str(self.directory):
                    found[int(pid)] = Path(f"/proc/{pid}/comm").read_text().strip()
        return found

    def signal(self, pids, number):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def freeze(self):
        """Stops all its processes, parents first so that none sees a child stop."""
        pids = sorted(self.processes())
        for pid in pids:
            self.signal([pid], signal.SIGSTOP)
            patiently(lambda pid=pid: psutil.Process(pid).status() == "stopped", "a stop")
        return pids

    def await_calls(self, function, count=1):
        def calls():
            return self.sim.calls().get("nvmlDeviceGet" + function, (0, 0))[0]

        wanted = calls() + count
        patiently(lambda: calls() >= wanted, f"calls of {function}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.signal(self.processes(), signal.SIGKILL)
        self.close()


def slurm_task(job, rank):
    """Assignments that make a run one of two ranks. A job's number must be the trial's own."""
    return (
        f"SLURM_JOB_ID={job} SLURM_STEP_ID=0 SLURM_NTASKS=2 SLURM_STEP_NUM_TASKS=2 "
        f"SLURM_PROCID={rank}"
    )


def patiently(condition, what, patience=30):
    """For conditions that cost too much to try every 10 ms in many trials at once."""
    return wait_until(lambda: condition() or time.sleep(0.1), what, patience)


def side_by_side(directory, trial, cases, at_once):
    def attempt(numbered):
        number, case = numbered
        place = directory / str(number)
        place.mkdir()
        try:
            with Site(place) as site:
                result = trial(site, *case)
        except Exception:
            failures.append(f"{case} in {place}:\n{traceback.format_exc(-2)}")
            return None
        shutil.rmtree(place)
        return result

    failures = []
    with ThreadPoolExecutor(at_once) as pool:
        results = list(pool.map(attempt, enumerate(cases)))
    if failures:
        pytest.fail(f"{len(failures)} of {len(results)} failed\n" + "\n".join(failures), False)
    return results


class Job:
    """The trainer under gputime. The summary goes to a pipe, which no fault touches."""

    def __init__(self, machine, *options, prefix=()):
        self.machine, self.peaks = machine, {}
        reading, writing = os.pipe()
        self.summary_pipe = reading
        command = [*prefix, PROGRAM, "--summary", f"/dev/fd/{writing}", *options, TRAINER]
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "pass_fds": [writing]}
        self.process = machine.start(*command, **pipes)
        os.close(writing)

    def tell(self, line):
        print(line, file=self.process.stdin, flush=True)
        wait_for_output(self.process.stdout)
        assert self.process.stdout.readline() == line + "\n"

    def hold(self, gpu, gigabytes):
        self.tell(f"hold {gpu} {gigabytes}")
        self.peaks[gpu] = max(self.peaks.get(gpu, 0), gigabytes * GIB)

    def settle(self):
        """Waits until gputime has had time to see what the job holds."""
        self.machine.await_calls("Samples", 8 * int(self.machine.env["GPU_COUNT"]))

    def train(self, gpus=(0,)):
        for gpu in gpus:
            self.hold(gpu, 2 + gpu)
            self.tell(f"load {gpu} {DUTY}")
        return self

    def finish(self):
        """Checks the job's output and status, and gives the summary, if there is one."""
        stdout, self.stderr = self.process.communicate(timeout=60)
        assert (self.process.returncode, stdout) == (STATUS, "done\n")
        with open(self.summary_pipe) as pipe:
            text = pipe.read()
        return json.loads(text) if text else None

    @property
    def prose(self):
        return " ".join(self.stderr.split())


def wait_for_output(stream):
    poll = select.poll()
    poll.register(stream)
    assert poll.poll(30_000), "the job does not answer"


def assert_true_or_absent(summary, job):
    """Every figure is null, right, or called an estimate; and an estimate is still possible."""
    sim, estimated = job.machine.sim, summary["estimated"]
    assert summary["exit_code"] in (None, STATUS)

    def check(key, value, truth, lowest, highest):
        if value is not None and key in estimated:
            assert lowest <= value <= highest, key
        elif value is not None and truth is not None:
            assert value == truth, key

    total, most = sum(job.peaks.values()), max(job.peaks.values())
    check("peak_gpu_memory_bytes", summary["peak_gpu_memory_bytes"], total, 1, total)
    check("peak_single_gpu_memory_bytes", summary["peak_single_gpu_memory_bytes"], most, 1, most)
    if not summary["gpus"]:
        return
    seconds = summary["duration_s"]
    span = summary["started_at"], summary["started_at"] + seconds
    all_joules = 0
    for place, gpu in enumerate(summary["gpus"]):
        index, peak = gpu["index"], job.peaks.get(gpu["index"], 0)
        busy, joules = sim.true_utilization(index, *span), sim.true_energy(index, *span)
        all_joules += joules if peak else 0
        assert gpu["used_by_job"] in (None, peak > 0)
        assert gpu["memory_total_bytes"] in (None, 80 * GIB)
        assert not gpu["shared"]
        # The bins at the ends straddle the load's start and stop.
        slack = 0.03 + 0.3 / seconds
        for key, truth, lowest, highest in [
            ("peak_memory_bytes", peak, min(peak, 1), peak),
            # Drivers before 510 count their own reserve as used.
            ("peak_device_memory_bytes", approx(peak, abs=RESERVE), 0, peak + RESERVE),
            ("utilization_mean_percent", approx(busy, abs=100 * DUTY * slack), 0, 100 * DUTY + 5),
            ("energy_j", approx(joules, rel=slack), 0, 700 * seconds),
            ("power_mean_w", approx(joules / seconds, rel=slack), 60, 700),
        ]:
            check(f"gpus[{place}].{key}", gpu[key], truth, lowest, highest)
        assert gpu["temperature_max_c"] is None or 35 <= gpu["temperature_max_c"] <= 70
    check("energy_j", summary["energy_j"], approx(all_joules, rel=slack), 0, 2 * all_joules)
