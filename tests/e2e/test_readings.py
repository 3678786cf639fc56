"""Every figure against the stand-in's truth."""

import json
import subprocess
import sys

import pytest
from pytest import approx

from format_reader import Recording
from harness import GIB, MIB, gpu_job, python

WAVES = [
    (0.3, 1.0),
    (0.05, 1.0),
    (0.5, 0.4),
    (0.1, 0.2),
    (0.9, 0.13),
    (0.3, 7.0),
    (1.0, 1.0),
    (0.01, 10),
]


@pytest.mark.parametrize("settings", [{}, {"stamp_epoch": "boot"}, {"init_delay": 1.5}], ids=str)
def test_mean_utilization_and_energy_of_any_wave(machine, settings):
    sim = machine.simulate(len(WAVES), **settings)
    run = machine.run(
        *gpu_job(f"""
        for gpu, (duty, period) in enumerate({WAVES}):
            hold(gpu, GIB)
            load(gpu, duty, period)
        time.sleep(10.1)
    """)
    )
    for index, gpu in enumerate(run.summary["gpus"]):
        energy = sim.true_energy(index, *run.span)
        assert gpu["utilization_mean_percent"] == approx(
            sim.true_utilization(index, *run.span), abs=2
        )
        assert gpu["energy_j"] == approx(energy, rel=0.015)
        assert gpu["power_mean_w"] == approx(energy / run.summary["duration_s"], rel=0.015)
    assert run.summary["energy_j"] == approx(sum(gpu["energy_j"] for gpu in run.summary["gpus"]))
    assert not [path for path in run.summary["estimated"] if ".utilization" in path]


def test_load_from_before_the_run_is_left_out(machine):
    subprocess.run(gpu_job("load(0, 1); time.sleep(1)"), env=machine.env, check=True)
    run = machine.run(*gpu_job("hold(0, GIB); time.sleep(4)"))
    assert run.gpu["utilization_mean_percent"] < 2
    assert run.gpu["energy_j"] == approx(70 * run.summary["duration_s"], rel=0.03)


def test_sensors_activity_and_traffic(machine):
    machine.sim.set_gpu(
        0,
        temperature_c=83,
        fan_percent=55,
        power_limit_w=650,
        throttle_reasons=0x24,
        pcie_tx=2e9,
        pcie_rx=12e9,
        nvlink_tx=100e9,
        nvlink_rx=50e9,
        ecc_corrected=7,
    )
    run = machine.run(
        *gpu_job("""
        hold(0, GIB)
        load(0, 1)
        await_calls("FanSpeed", 2)
        sim.set_gpu(0, ecc_corrected=10, ecc_uncorrected=1)
        time.sleep(3)
    """)
    )
    gpu, busy = run.gpu, run.gpu["utilization_mean_percent"]
    assert (gpu["temperature_max_c"], gpu["fan_mean_percent"]) == (83, 55)
    assert (gpu["power_limit_w"], gpu["power_max_w"]) == (650, 670)
    assert gpu["throttle_reasons"] == ["power-cap", "software-thermal"]
    assert (gpu["ecc_corrected_errors"], gpu["ecc_uncorrected_errors"]) == (3, 1)
    assert "uncorrected memory errors" in run.prose
    assert gpu["memory_clock_mean_mhz"] == 2619
    assert 0 < gpu["sm_clock_mean_mhz"] < 1980
    for key, share in {"memory": 0.4, "sm": 0.8, "tensor": 0.5, "dram": 0.3}.items():
        assert gpu[f"{key}_activity_mean_percent"] == approx(busy * share, abs=2)
    for key, rate in {
        "pcie_tx": 2e9,
        "pcie_rx": 12e9,
        "nvlink_tx": 100e9,
        "nvlink_rx": 50e9,
    }.items():
        assert gpu[f"{key}_mean_bytes_per_s"] == approx(rate, rel=0.01)


@pytest.mark.parametrize("counter", ["64", "32", "none"])
def test_traffic_without_gpm(machine, counter):
    machine.sim.set_gpu(
        0, gpm=False, pcie_counter=counter, pcie_tx=1e9, pcie_rx=20e9, nvlink_tx=9e10, nvlink_rx=0
    )
    run = machine.run("sleep", "6.5")
    assert run.gpu["pcie_tx_mean_bytes_per_s"] == approx(1e9, rel=0.05)
    assert run.gpu["pcie_rx_mean_bytes_per_s"] == approx(20e9, rel=0.05)
    assert run.gpu["nvlink_tx_mean_bytes_per_s"] == approx(9e10, rel=0.02)
    assert run.gpu["sm_activity_mean_percent"] is None
    assert ("gpus[0].pcie_rx_mean_bytes_per_s" in run.summary["estimated"]) == (counter != "64")
    assert ("nvmlDeviceGetPcieThroughput" in machine.sim.calls()) == (counter == "none")


@pytest.mark.parametrize("junk", [False, True])
def test_utilization_of_each_process(machine, junk):
    machine.simulate(junk_process_utilization=junk).neighbour(0, GIB, pid=1)
    run = machine.run(*gpu_job("hold(0, 2 * GIB); load(0, 0.6, 0.1); time.sleep(5)"))
    processes = {process["in_job"]: process for process in run.summary["processes"]}
    assert len(run.summary["processes"]) == 2
    assert processes[True]["utilization_mean_percent"] == approx(60, abs=8)
    assert processes[True]["peak_listed_memory_bytes"] == 2 * GIB
    assert processes[False]["utilization_mean_percent"] == 0
    assert run.gpu["job_utilization_mean_percent"] == approx(60, abs=8)


@pytest.mark.parametrize("interval", ["0.02", "0.2", "2"])
def test_stored_detail_changes_no_figure(machine, interval):
    run = machine.run(
        "-o",
        "r.gputime",
        "--interval",
        interval,
        *gpu_job("""
        hold(0, GIB)
        load(0, 0.5, 0.8)
        time.sleep(2)
        hold(0, 9 * GIB)
        await_calls("MemoryInfo", 3)
        hold(0, GIB)
        time.sleep(4)
    """),
    )
    power = Recording(machine.directory / "r.gputime").series["gpu.power", 0]
    assert run.summary["peak_gpu_memory_bytes"] == 9 * GIB
    assert run.gpu["utilization_mean_percent"] == approx(
        machine.sim.true_utilization(0, *run.span), abs=2
    )
    assert len(power) == approx(run.summary["duration_s"] / float(interval), rel=0.1, abs=1)
    assert (min(point.min for point in power), max(point.max for point in power)) == (70, 670)


def test_job_that_ends_within_the_first_interval(machine):
    machine.sim.neighbour(0, 3 * GIB, pid=1)
    run = machine.run("true")
    assert run.summary["complete"]
    assert (run.gpu["peak_device_memory_bytes"], run.gpu["used_by_job"]) == (3 * GIB, False)
    assert (run.gpu["utilization_mean_percent"], run.gpu["power_mean_w"]) == (0, 70)
    assert run.gpu["temperature_max_c"] == 35
    assert run.summary["host"]["peak_memory_bytes"] > 0


def test_nvitop_and_gpustat_agree(machine):
    sim = machine.simulate(2)
    sim.set_gpu(1, temperature_c=66, fan_percent=40, memory_total=48 * GIB, idle_w=300, busy_w=300)
    sim.neighbour(1, 5 * GIB, pid=1)
    nvitop = python("""
        import json, nvitop
        gpu = nvitop.Device(1)
        processes = {pid: process.gpu_memory() for pid, process in gpu.processes().items()}
        print(json.dumps([gpu.uuid(), gpu.name(), gpu.memory_total(), gpu.memory_used(),
            gpu.temperature(), gpu.fan_speed(), gpu.power_usage() / 1000, gpu.power_limit() / 1000,
            gpu.gpu_utilization(), processes]))
    """)
    gpustat = [sys.executable, "-m", "gpustat", "--json"]
    busy = machine.start(
        *gpu_job("load(1, 1); time.sleep(0.5); print(flush=True); time.sleep(60)"),
        stdout=subprocess.PIPE,
    )
    busy.stdout.readline()
    run = machine.run(
        *gpu_job(f"""
        hold(1, 7 * GIB)
        subprocess.run({nvitop}, check=True)
        subprocess.run({gpustat}, check=True)
    """)
    )
    gpu = run.summary["gpus"][1]
    keys = [
        "uuid",
        "name",
        "memory_total_bytes",
        "peak_device_memory_bytes",
        "temperature_max_c",
        "fan_mean_percent",
        "power_max_w",
        "power_limit_w",
        "utilization_mean_percent",
    ]
    ours = [gpu[key] for key in keys]
    processes = {str(p["pid"]): p["peak_listed_memory_bytes"] for p in run.summary["processes"]}
    from_nvitop, from_gpustat = run.stdout.split("\n", 1)
    assert json.loads(from_nvitop) == [*ours, processes]

    theirs = json.loads(from_gpustat)["gpus"][1]
    assert ours == [
        theirs["uuid"],
        theirs["name"],
        theirs["memory.total"] * MIB,
        theirs["memory.used"] * MIB,
        theirs["temperature.gpu"],
        theirs["fan.speed"],
        theirs["power.draw"],
        theirs["enforced.power.limit"],
        theirs["utilization.gpu"],
    ]
    assert processes == {str(p["pid"]): p["gpu_memory_usage"] * MIB for p in theirs["processes"]}
