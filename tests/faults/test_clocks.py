"""The time of day is set, the machine sleeps, or a scheduler suspends the job."""

import json
import signal
import time

from pytest import approx

from clocks import SECOND, shifted_clocks
from format_reader import Recording
from harness import GIB
from serving import serve
from trial import DUTY, Job, assert_true_or_absent, patiently

HOUR, YEAR = 3600, 365 * 86400


def series(machine):
    (path,) = machine.store.glob("*.gputime")
    return Recording(path).series


def set_the_clock(machine, step, epoch, resets_counter):
    """GPU 0 falls idle at the step, and GPU 1 goes on."""
    sim = machine.simulate(2, stamp_epoch=epoch)
    clocks, began = shifted_clocks(machine), time.time()
    job = Job(machine).train((0, 1))
    machine.await_calls("ProcessUtilization", 4)
    job.tell("load 0 0")
    idle_since = time.time()
    clocks.step = step * SECOND
    if resets_counter:
        sim.reset_energy(1)
    time.sleep(3)
    job.hold(1, 7)
    job.settle()
    summary = job.finish()

    assert_true_or_absent(summary, job)
    assert began <= summary["started_at"] < summary["started_at"] + summary["duration_s"]
    assert summary["started_at"] + summary["duration_s"] <= time.time()
    assert summary["peak_single_gpu_memory_bytes"] == 7 * GIB
    recorded, settled = series(machine), idle_since - summary["started_at"] + 0.5
    assert {p.value for p in recorded["gpu.utilization", 0] if p.start > settled} == {0}
    for point in recorded["job.gpu.utilization", 1][1:-1]:
        assert point.value == approx(100 * DUTY, abs=3)
    assert [run["running"] for run in machine.json("list")] == [False]


def test_the_time_of_day_is_set(each):
    steps = [(step, "unix", False) for step in (-YEAR, -HOUR, -3, -1, 1, 3, HOUR, YEAR)]
    # In a machine's sleep the monotonic clock stands still, and the GPU loses its power.
    sleeps = [(8 * HOUR, epoch, True) for epoch in ("unix", "boot")]
    each(set_the_clock, [*steps, (-3, "boot", False), *sleeps])


def test_after_a_sleep_no_gpu_of_another_host_is_free(machine):
    other = serve(machine)
    clocks = shifted_clocks(machine)
    laptop = serve(machine, "--hosts", other.url)

    def host():
        return json.loads(laptop.get("/api/hosts").body)["hosts"][0]

    patiently(lambda: host()["free_gpus"] == 1, "the first status")
    other.process.send_signal(signal.SIGSTOP)
    clocks.step = 8 * HOUR * SECOND
    woken = host()
    assert (woken["stale"], woken["free_gpus"]) == (True, None) and woken["age_s"] >= 8 * HOUR
    other.process.send_signal(signal.SIGCONT)
    patiently(lambda: host()["free_gpus"] == 1, "a new status")


def suspend(machine, seconds, mode):
    """Everything stops at once, as in a frozen cgroup, and all clocks go on."""
    clocks = shifted_clocks(machine)
    job = Job(machine, *mode).train()
    machine.await_calls("ProcessUtilization", 2)
    job.tell("load 0 0")
    pids = machine.freeze()
    clocks.leap = seconds * SECOND
    machine.signal(reversed(pids), signal.SIGCONT)
    job.hold(0, 7)
    machine.await_calls("ProcessUtilization")
    summary = job.finish()

    assert (summary["complete"], summary["problems"]) == (True, [])
    assert "hang" not in job.prose.replace("change", "")
    assert seconds < summary["duration_s"] < seconds + 60
    assert summary["peak_gpu_memory_bytes"] == 7 * GIB
    # The counter has kept count, but the rings have forgotten most of that time.
    assert summary["energy_j"] == approx(70 * seconds, abs=450 * 60)
    assert "gpus[0].utilization_mean_percent" in summary["estimated"]
    patiently(lambda: not machine.processes(), "all processes to end")


def test_the_job_is_suspended(each):
    each(suspend, [(seconds, mode) for seconds in (60, 8 * HOUR) for mode in ((), ("--exec",))])
