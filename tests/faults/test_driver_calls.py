"""Each NVML function that gputime calls fails, hangs or crashes in turn."""

import time

from pytest import approx

from clocks import SECOND, shifted_clocks
from harness import GIB
from trial import Job, assert_true_or_absent, patiently

UNKNOWN_ERROR, NOT_SUPPORTED, NO_PERMISSION, TIMEOUT, GPU_LOST = 999, 3, 4, 10, 15

# The plain calls are only made where the better ones are missing.
DRIVERS = {
    "current": {},
    "r470": {"ring": "unsupported", "energy_counter": False},
}


def simulate(machine, driver):
    sim = machine.simulate(2, variant=driver)
    for gpu in range(2):
        sim.set_gpu(gpu, **DRIVERS[driver])
    return sim


def run_job(machine, midway=lambda: None):
    """Long enough for the slowest readings, and for a hang to be given up on."""
    job = Job(machine).train((0, 1))
    time.sleep(1)
    midway()
    job.hold(1, 7)
    time.sleep(3)
    return job, job.finish()


def functions_called(machine, driver):
    """Gives all of them, and those that are called again after the start."""
    sim, early = simulate(machine, driver), {}
    job, summary = run_job(machine, lambda: early.update(sim.calls()))
    assert_true_or_absent(summary, job)
    assert (summary["peak_single_gpu_memory_bytes"], summary["problems"]) == (job.peaks[1], [])
    calls = sim.calls()
    return set(calls), {name for name in calls if calls[name][0] > early.get(name, [0])[0]}


def trial(machine, driver, function, action, is_midway):
    sim = simulate(machine, driver)
    if not is_midway:
        sim.fault(function, action)
    job, summary = run_job(machine, lambda: is_midway and sim.fault(function, action))
    assert (summary["exit_code"], summary["complete"]) == (3, True)
    assert_true_or_absent(summary, job)
    assert {finding["id"] for finding in summary["findings"]} <= {"gpu-fault"}
    if action in ("hang", "crash") and not is_midway:
        assert summary["problems"], "nothing tells of the fault"
    if function == "nvmlDeviceGetSamples" and not is_midway and not summary["problems"]:
        for place, gpu in enumerate(summary["gpus"]):
            if gpu["energy_j"] and f"gpus[{place}].power_mean_w" not in summary["estimated"]:
                joules = gpu["power_mean_w"] * summary["duration_s"]
                assert joules == approx(gpu["energy_j"], rel=0.02), "power lags behind the counter"
    assert machine.json("show") == summary


def test_every_function_in_turn(each, is_soak):
    actions = [UNKNOWN_ERROR, "hang", "crash"]
    actions += [NOT_SUPPORTED, NO_PERMISSION, TIMEOUT, GPU_LOST] if is_soak else []
    cases = [("current", "nvmlDeviceGetComputeRunningProcesses", NOT_SUPPORTED, False)]
    known = set()
    seen = each(functions_called, [(driver,) for driver in DRIVERS])
    for driver, (called, repeated) in zip(DRIVERS, seen, strict=True):
        for function in sorted(called if is_soak else called - known):
            for action in actions:
                cases.append((driver, function, action, False))
                if function in repeated and (is_soak or action == UNKNOWN_ERROR):
                    cases.append((driver, function, action, True))
        known |= called
    assert {"nvmlInit", "nvmlDeviceGetSamples", "nvmlDeviceGetPowerUsage"} <= known
    each(trial, cases, at_once=40)
    print(f"{len(cases)} trials of {len(known)} functions")


def keeps_hanging(machine, function):
    """The clocks leap over the waits between attempts."""

    def pids(name):
        return {pid for pid, other in machine.processes().items() if other == name}

    def leap(seconds):
        clocks.leap += seconds * SECOND

    def attempt():
        leap(600)
        scouts = patiently(lambda: pids("gputime-scout"), "a scout")
        time.sleep(1)
        leap(60)
        patiently(lambda: not scouts & pids("gputime-scout"), "it to be given up")

    def until_peak(gigabytes):
        def is_seen():
            return machine.json("show")["peak_single_gpu_memory_bytes"] == gigabytes * GIB

        patiently(is_seen, f"{gigabytes} GiB to be seen", 60)

    sim, clocks = machine.simulate(2), shifted_clocks(machine)
    job = Job(machine).train((0, 1))
    job.settle()
    drivers = pids("gputime-driver")
    sim.fault(function, "hang", gpu=1)
    patiently(lambda: drivers.update(pids("gputime-driver")) or len(drivers) == 3, "two hangs")
    job.hold(0, 5)
    until_peak(5)
    driver = pids("gputime-driver")
    attempt()
    assert pids("gputime-driver") == driver, "the other GPU's readings were interrupted"

    sim.clear_faults()
    job.hold(1, 9)
    patiently(lambda: leap(600) or pids("gputime-driver") - driver, "the GPU's return")
    until_peak(9)
    assert [problem["id"] for problem in job.finish()["problems"]] == ["driver-hang"]


def test_a_call_that_hung_on_every_gpu_is_tried_only_on_those_that_exist(machine):
    def count_drivers():
        clocks.leap += SECOND
        drivers.update(pid for pid, name in machine.processes().items() if name == "gputime-driver")
        return len(drivers)

    sim, clocks, drivers = machine.simulate(2), shifted_clocks(machine), set()
    sim.fault("nvmlDeviceGetFanSpeed", "hang")
    job = Job(machine).train((0, 1))
    patiently(lambda: count_drivers() >= 4, "two hangs on one GPU and one on the other")
    sim.clear_faults()
    clocks.leap += 600 * SECOND
    patiently(lambda: count_drivers() >= 5, "a scout's return")
    job.settle()
    count_drivers()
    job.settle()
    assert count_drivers() <= 6, "more than one restart for each GPU"
    job.finish()


def test_a_gpu_that_keeps_hanging_is_tried_on_the_side_until_it_works(each):
    each(keeps_hanging, [("*",), ("nvmlDeviceGetFanSpeed",)])
