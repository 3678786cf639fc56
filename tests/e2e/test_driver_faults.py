"""Drivers that are old, odd, missing, hung or crashing cost readings, never the job."""

import ctypes.util
import json
from subprocess import PIPE

import pytest
from pytest import approx

from format_reader import Recording
from harness import GIB, PROGRAM, gpu_job, helper_of, is_alive
from scraping import scrape_when
from serving import serve

JOB = ["sh", "-c", "echo out; sleep 0.3; exit 3"]


def assert_unharmed(run, problem, cause):
    assert (run.stdout, run.summary["exit_code"], run.summary["complete"]) == ("out\n", 3, True)
    assert run.problems == [problem]
    assert len([line for line in run.stderr.splitlines() if line.startswith("  ! ")]) == 1
    assert cause in run.prose
    assert run.summary["host"]["peak_memory_bytes"] > 0


@pytest.mark.skipif(
    bool(ctypes.util.find_library("nvidia-ml")), reason="a real driver is installed"
)
@pytest.mark.parametrize("library", ["none", "stub", "broken"])
def test_no_usable_library(machine, library):
    machine.simulate(variant="stub")
    if library != "stub":
        machine.env["LD_LIBRARY_PATH"] = str(machine.directory)
    if library == "broken":
        (machine.directory / "libnvidia-ml.so.1").write_text("not a library")
    run = machine.run(*JOB, status=3)
    assert_unharmed(
        run,
        *{
            "none": ("no-driver", "No NVIDIA driver found"),
            "stub": ("driver-stub", "out of LD_LIBRARY_PATH"),
            "broken": ("driver-failed", "does not load"),
        }[library],
    )
    assert (run.summary["gpus"], run.summary["peak_gpu_memory_bytes"]) == ([], None)
    assert (run.summary["energy_j"], run.summary["attribution"]) == (None, None)


@pytest.mark.parametrize(
    ("action", "problem", "cause"),
    [
        (18, "driver-mismatch", "version mismatch, as after an upgrade. Reboot"),
        (9, "driver-not-loaded", "is not loaded"),
        (4, "driver-no-permission", "No permission"),
        (999, "driver-failed", "did not start"),
        ("crash", "driver-crash", "crashed (SIGSEGV) while starting"),
        ("hang", "driver-slow", "hung"),
    ],
)
def test_driver_that_does_not_start(machine, action, problem, cause):
    machine.sim.fault("nvmlInit", action)
    assert_unharmed(machine.run(*JOB, status=3), problem, cause)


def test_driver_that_becomes_ready_later(machine):
    machine.simulate(init_error=9)
    run = machine.run(
        *gpu_job("time.sleep(0.7); sim.set(init_error=0); hold(0, GIB); await_first_list()")
    )
    assert (run.summary["peak_gpu_memory_bytes"], run.problems) == (GIB, ["driver-late"])


@pytest.mark.parametrize("action", ["hang", "crash", 15, 999])
def test_one_bad_gpu_leaves_the_others(machine, action):
    machine.simulate(3)
    run = machine.run(
        *gpu_job(f"""
        for gpu in range(3):
            hold(gpu, 2 * GIB)
            load(gpu, 0.5)
        time.sleep(1.2)
        sim.fault("*", {action!r}, gpu=1)
        time.sleep(8)
        hold(0, 7 * GIB), hold(2, 9 * GIB)
        settle()
    """)
    )
    gpus = run.summary["gpus"]
    assert [(gpu["index"], gpu["peak_memory_bytes"] // GIB) for gpu in gpus] == [
        (0, 7),
        (1, 2),
        (2, 9),
    ]
    assert run.problems == [
        {"hang": "driver-hang", "crash": "driver-crash"}.get(action, "gpu-lost")
    ]
    assert "GPU 1" in run.summary["problems"][0]["message"]
    for index in (0, 2):
        truth = machine.sim.true_utilization(index, *run.span)
        assert gpus[index]["utilization_mean_percent"] == approx(truth, abs=2)
        assert gpus[index]["energy_j"] == approx(
            machine.sim.true_energy(index, *run.span), rel=0.02
        )
    for key in ("peak_memory_bytes", "utilization_mean_percent", "energy_j"):
        assert f"gpus[1].{key}" in run.summary["estimated"]
    assert "peak_gpu_memory_bytes" in run.summary["estimated"]


@pytest.mark.parametrize(
    ("setting", "problem"), [("lost", "gpu-lost"), ("no_permission", "gpu-no-permission")]
)
def test_gpu_that_is_unusable_from_the_start(machine, setting, problem):
    machine.simulate(2).set_gpu(0, **{setting: True})
    run = machine.run(*gpu_job("hold(1, 3 * GIB); settle()"))
    lost, working = run.summary["gpus"]
    assert run.problems == [problem]
    assert {key for key, value in lost.items() if value is not None} == {
        "hostname",
        "index",
        "driver_version",
    }
    assert (working["index"], working["peak_memory_bytes"]) == (1, 3 * GIB)
    assert "peak_gpu_memory_bytes" not in run.summary["estimated"]


@pytest.mark.parametrize(
    "function", ["nvmlGpmSampleGet", "nvmlDeviceGetFanSpeed", "nvmlDeviceGetSamples"]
)
def test_call_that_crashes_on_every_gpu_is_avoided(machine, function):
    machine.simulate(8).fault(function, "crash")
    run = machine.run(*gpu_job("time.sleep(4); hold(7, 5 * GIB); settle()"))
    assert (run.summary["peak_gpu_memory_bytes"], run.problems) == (5 * GIB, ["driver-crash"])


def test_driver_that_hangs_for_good_is_left_behind(machine):
    job = gpu_job("hold(0, GIB); settle(); sim.fault('*', 'hang'); input(); sys.exit(3)")
    wrapper = machine.start(PROGRAM, *job, stdin=PIPE, stderr=PIPE)
    driver = helper_of(wrapper.pid, "gputime-driver")
    _, stderr = wrapper.communicate("\n", timeout=30)
    assert (wrapper.returncode, is_alive(driver)) == (3, False)
    assert "hung" in stderr
    assert machine.json("show")["peak_gpu_memory_bytes"] == GIB


def test_killed_driver_process_is_replaced(machine):
    job = gpu_job("input(); hold(0, 4 * GIB); settle()")
    wrapper = machine.start(PROGRAM, "-q", *job, stdin=PIPE)
    helper_of(wrapper.pid, "gputime-driver").kill()
    wrapper.communicate("\n", timeout=30)
    assert machine.json("show")["peak_gpu_memory_bytes"] == 4 * GIB


@pytest.mark.parametrize("variant", ["current", "r535", "r470", "r418"])
def test_each_generation_of_structures(machine, variant):
    sim = machine.simulate(variant=variant)
    for pid in range(3_000_000, 3_000_020):
        sim.neighbour(0, GIB + pid, pid=pid)
    sim.neighbour(0, GIB, pid=1)
    run = machine.run(
        *gpu_job(
            "await_first_list(); hold(0, 3 * GIB); print(os.getpid()); settle(); sim.xid(0, 31)"
        )
    )
    listed = {p["pid"]: p["peak_listed_memory_bytes"] for p in run.summary["processes"]}
    assert listed == {1: GIB, int(run.stdout): 3 * GIB} | {
        pid: GIB + pid for pid in range(3_000_000, 3_000_020)
    }
    assert run.summary["peak_gpu_memory_bytes"] == 3 * GIB
    assert None not in (run.gpu["temperature_max_c"], run.gpu["throttle_reasons"])
    assert [xid["xid"] for xid in run.summary["xids"]] == [31]


def test_idle_gpu_shows_no_reserve(machine):
    gpu = machine.run("sleep", "0.3").gpu
    assert (gpu["peak_device_memory_bytes"], gpu["shared"]) == (0, False)


def test_unsupported_sensors_have_no_series(machine):
    machine.sim.set_gpu(0, power_limit_w=None, ecc=False)
    run = machine.run("-o", "r.gputime", "sleep", "1.2")
    names = {name for name, _ in Recording(machine.directory / "r.gputime").series}
    assert not names & {"gpu.fan", "gpu.power.limit", "gpu.ecc.corrected"}
    assert [
        run.gpu[key] for key in ("fan_mean_percent", "power_limit_w", "ecc_corrected_errors")
    ] == [None] * 3
    assert (run.gpu["power_mean_w"], run.gpu["temperature_max_c"], run.problems) == (
        approx(70, abs=2),
        35,
        [],
    )


def test_name_that_is_not_text(machine):
    machine.sim.set_gpu(0, name=b'Simulated \xff\xfe"\x1b[2J')
    run = machine.run(*gpu_job("hold(0, GIB); settle()"))
    assert run.gpu["name"] == 'Simulated \ufffd\ufffd"\x1b[2J'
    doctor = machine.call("doctor", "--json").stdout
    assert "Simulated \ufffd" in json.loads(doctor)["checks"][1]["message"]
    assert "\x1b" not in run.stderr + doctor


def test_listed_processes_that_are_gone_or_nameless(machine):
    machine.sim.neighbour(0, GIB, pid=1)
    run = machine.run(
        *gpu_job("""
        hold(0, 2 * GIB)
        settle()
        sim.neighbour(0, 9 * GIB, pid=3_999_999)
        settle()
    """)
    )
    assert run.summary["peak_gpu_memory_bytes"] == 2 * GIB
    assert (3_999_999, None) in [(p["pid"], p["name"]) for p in run.summary["processes"]]


@pytest.mark.parametrize("value", [2619, 4294967295])
def test_impossible_utilization_is_dropped_and_counted(machine, value):
    machine.sim.set_gpu(0, bad_utilization=value)
    run = machine.run(*gpu_job("hold(0, GIB); load(0, 0.4, 0.02); time.sleep(4)"))
    assert run.gpu["utilization_mean_percent"] == approx(40, abs=4)  # clamping would give 52
    assert run.gpu["rejected_readings"] >= 3


@pytest.mark.parametrize("ring", ["empty", "unsupported", "empty_when_idle"])
def test_point_readings_stand_in_for_the_ring(machine, ring):
    machine.sim.set_gpu(0, ring=ring)
    run = machine.run(
        "-o",
        "r.gputime",
        *gpu_job(
            "hold(0, GIB); time.sleep(2); load(0, 1); time.sleep(2); load(0, 0); time.sleep(2)"
        ),
    )
    points = Recording(machine.directory / "r.gputime").series["gpu.utilization", 0]
    assert sum(point.end - point.start for point in points) == approx(
        run.summary["duration_s"], abs=0.5
    )
    assert run.gpu["utilization_mean_percent"] == approx(
        machine.sim.true_utilization(0, *run.span), abs=6
    )
    assert "gpus[0].utilization_mean_percent" in run.summary["estimated"]


@pytest.mark.parametrize("fault", ["sim.reset_energy(0)", "sim.set_gpu(0, energy_counter=False)"])
def test_energy_counter_that_drops_or_goes(machine, fault):
    run = machine.run(
        "-o",
        "r.gputime",
        *gpu_job(f"hold(0, GIB); load(0, 0.3); time.sleep(2.4); {fault}; time.sleep(3)"),
    )
    points = Recording(machine.directory / "r.gputime").series["gpu.energy", 0]
    assert min(point.value for point in points) >= 0
    assert run.summary["energy_j"] == approx(machine.sim.true_energy(0, *run.span), rel=0.05)
    assert "energy_j" in run.summary["estimated"]


def test_xids_that_cannot_be_seen_are_not_none(machine):
    machine.simulate(2).fault("nvmlDeviceRegisterEvents", 3, gpu=1)
    run = machine.run(*gpu_job("await_first_list()"))
    assert [gpu["xids_watched"] for gpu in run.summary["gpus"]] == [True, False]
    gates = machine.call("show", "--fail-if=xids", "--fail-if=gpu-fault")
    assert (gates.returncode, gates.stderr.count("was not measured")) == (3, 2)

    heat = "gputime_gpu_temperature_celsius"
    page = scrape_when(serve(machine, "--dcgm-names"), lambda page: len(page.find(heat)) == 2, heat)
    for name in ("gputime_gpu_xids_total", "DCGM_FI_DEV_XID_ERRORS"):
        assert [labels["gpu"] for labels in page.labels(name)] == ["0"]


def test_same_xid_twice_is_two_events(machine):
    machine.simulate(3)
    job = """
        await_first_list()
        sim.set_gpu(2, lost=True)
        sim.xid(0, 48), sim.xid(1, 13), sim.xid(1, 13)
    """
    run = machine.run("-o", "r.gputime", *gpu_job(job))
    assert sorted((xid["gpu"], xid["xid"], xid["count"]) for xid in run.summary["xids"]) == [
        (0, 48, 1),
        (1, 13, 2),
    ]
    events = Recording(machine.directory / "r.gputime").records[4]
    assert sorted(event[6] for event in events if event[1] == [2]) == [[13], [13], [48]]
    assert "Xid 13 on GPU 1" in run.prose


def test_slow_memory_calls_are_spaced_out_and_admitted(machine):
    machine.sim.fault("nvmlDeviceGetMemoryInfo", 0.002)
    run = machine.run(*gpu_job("hold(0, GIB); time.sleep(4)"))
    assert machine.sim.calls()["nvmlDeviceGetMemoryInfo"][0] < 70  # of 200 at the usual period
    assert "peak_gpu_memory_bytes" in run.summary["estimated"]
    assert "short spikes may be missing" in run.prose


def test_ring_that_skips_idle_bins_does_not_inflate_the_mean(machine):
    machine.sim.set_gpu(0, ring="empty_when_idle")
    run = machine.run(*gpu_job("hold(0, GIB); load(0, 0.3); time.sleep(12)"))
    truth = machine.sim.true_utilization(0, *run.span)
    assert run.gpu["utilization_mean_percent"] == approx(truth, abs=4)


def test_one_stall_costs_only_its_own_time(machine):
    run = machine.run(
        *gpu_job("""
        hold(0, GIB)
        settle()
        sim.fault("nvmlDeviceGetMemoryInfo", "hang", times=1)
        time.sleep(5)
        hold(0, 40 * GIB)
        time.sleep(1)
    """)
    )
    assert (run.gpu["peak_device_memory_bytes"], run.problems) == (40 * GIB, ["driver-hang"])
    assert machine.sim.calls()["nvmlDeviceGetMemoryInfo"][0] > 50


def test_blocking_pcie_calls_do_not_starve_the_other_readings(machine):
    sim = machine.simulate(4, variant="r470", latencies=True)
    for gpu in range(4):
        sim.set_gpu(gpu, energy_counter=False)
    run = machine.run(*gpu_job("for gpu in range(4): hold(gpu, GIB), load(gpu, 1)\ntime.sleep(15)"))
    assert run.gpu["energy_j"] == approx(sim.true_energy(0, *run.span), rel=0.02)
    assert sim.calls()["nvmlDeviceGetPcieThroughput"][0] == 8
