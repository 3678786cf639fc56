"""Readings through nvml.dll, under each driver model."""

import os
import shutil

import pytest
from desktop import GIB, Desktop, gpu_job, install, python


def test_under_wddm_the_jobs_memory_is_the_rise(desktop):
    desktop.use_wddm()
    job = "await_first_list(); hold_until_listed(2 * GIB); hold_until_listed(6 * GIB)"
    run = desktop.run(*gpu_job(job + "; hold_until_listed(3 * GIB)"))
    (gpu,) = run.summary["gpus"]
    assert (gpu["attribution"], gpu["used_by_job"], gpu["shared"]) == ("device", True, True)
    assert (gpu["peak_memory_bytes"], gpu["peak_device_memory_bytes"]) == (6 * GIB, 7 * GIB)
    assert "peak_gpu_memory_bytes" in run.summary["estimated"]
    assert "rise" in run.prose and run.summary["problems"] == []


def test_under_wddm_the_desktops_growth_is_not_charged_to_an_unlisted_job(desktop):
    desktop.use_wddm()
    job = f"""
        await_first_list()
        sim.neighbour(0, 3 * GIB, pid={os.getpid()}, kind="graphics")
        sim.reset_calls()
        await_first_list()
    """
    (gpu,) = desktop.run(*gpu_job(job)).summary["gpus"]
    assert not gpu["used_by_job"] and not gpu["peak_memory_bytes"]
    assert gpu["peak_device_memory_bytes"] == 3 * GIB


def test_under_tcc_a_childs_memory_and_load_are_exact(desktop):
    desktop.sim.neighbour(0, GIB, pid=os.getpid())
    child = gpu_job("load(0, 0.5, 0.1); hold_until_listed(4 * GIB); time.sleep(2)")
    summary = desktop.run(*python(f"import subprocess; subprocess.run({child})")).summary
    (gpu,) = summary["gpus"]
    span = summary["started_at"], summary["started_at"] + summary["duration_s"]
    assert (gpu["attribution"], gpu["peak_memory_bytes"]) == ("process", 4 * GIB)
    assert gpu["utilization_mean_percent"] == pytest.approx(
        desktop.sim.true_utilization(0, *span), abs=5
    )
    assert gpu["energy_j"] == pytest.approx(desktop.sim.true_energy(0, *span), rel=0.1)


@pytest.mark.parametrize("fault", ["crash", "hang"])
def test_a_broken_driver_costs_only_readings(desktop, fault):
    job = f"""
        await_first_list()
        sim.fault("nvmlDeviceGetMemoryInfo", "{fault}", times=1)
        await_calls("MemoryInfo", {5 if fault == "crash" else 1})
        exit(3)
    """
    summary = desktop.run(*gpu_job(job), status=3).summary
    assert summary["complete"]
    if fault == "crash":
        assert [problem["id"] for problem in summary["problems"]] == ["driver-crash"]


def test_the_driver_is_found_in_its_old_folder_and_never_in_the_working_directory(tmp_path):
    if os.path.exists(os.path.expandvars(r"%SystemRoot%\System32\nvml.dll")):
        pytest.skip("this machine has a driver")
    desktop = Desktop(tmp_path, install(tmp_path / "bare", with_driver=False))
    library = os.path.join(os.environ["GPUSIM_BUILD"], "nvml.dll")
    shutil.copy(library, tmp_path)
    desktop.env["PROGRAMW6432"] = str(tmp_path / "programs")
    verdict = desktop.call("doctor")
    assert verdict.returncode == 1
    said = " ".join(verdict.stdout.split())
    assert "No NVIDIA driver found (nvml.dll). Install or repair" in said
    assert "note AMD's GPUs are not seen, since" in said
    assert "note Xid errors are not seen, since" in said

    folder = tmp_path / "programs/NVIDIA Corporation/NVSMI"
    folder.mkdir(parents=True)
    shutil.copy(library, folder)
    assert desktop.json("top", "--once")["gpus"][0]["name"] == "Simulated H100 80GB"


def test_load_goes_through_nvcuda(desktop):
    desktop.use_wddm()
    run = desktop.run(desktop.program, "load", "--duration", "1.5", "--memory", "2GiB", "--force")
    (gpu,) = run.summary["gpus"]
    assert gpu["peak_device_memory_bytes"] >= 3 * GIB
    assert gpu["utilization_mean_percent"] > 10
