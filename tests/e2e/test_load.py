"""`gputime load` and `doctor --accuracy`, on a stand-in libcuda that drives the stand-in NVML."""

import json
import shutil
import signal
import subprocess
import sysconfig
import time
from pathlib import Path

import pytest
from pytest import approx

import gpusim
from amd import Tree
from harness import GIB, MIB, PROGRAM, namespaces, require

CONTEXT = 416 * MIB  # the stand-in's
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def with_cuda(machine, gpus=1, **settings):
    sim = machine.simulate(gpus, **settings)
    machine.env["LD_LIBRARY_PATH"] += f":{machine.env['GPUSIM_BUILD']}/cuda"
    return sim


def test_the_chosen_gpus_get_the_duty_and_the_memory(machine):
    sim = with_cuda(machine, 4)
    began = time.time()
    options = f"--gpus 0,{sim.uuid(1)[:9]} --duty 30 --period .25 --memory 10% --duration 1 --json"
    run = machine.run("--", PROGRAM, "load", *options.split())
    told, ended = json.loads(run.stdout), time.time()
    assert [gpu["uuid"] for gpu in told["gpus"]] == [sim.uuid(0), sim.uuid(1)]
    assert (told["duty_percent"], told["period_s"], told["interrupted"]) == (30, 0.25, False)
    for gpu in told["gpus"]:
        start = gpu["started_at"]
        assert (gpu["busy_s"], gpu["memory_bytes"]) == (approx(0.3, abs=0.02), 8 * GIB)
        assert 1 <= gpu["duration_s"] <= ended - start
        # Two bursts at most, however late the host was: the work is spread over the periods.
        assert sim.true_utilization(gpu["index"], start, start + 0.45) < 34
    busy = [sim.true_utilization(i, began, ended) / 100 * (ended - began) for i in range(4)]
    assert busy == approx([*(gpu["busy_s"] for gpu in told["gpus"]), 0, 0], abs=0.002)
    peaks = [gpu["peak_device_memory_bytes"] for gpu in run.summary["gpus"]]
    assert peaks == [8 * GIB + CONTEXT] * 2 + [0] * 2


@pytest.mark.parametrize(
    ("stop", "options"), [(signal.SIGINT, ""), (signal.SIGTERM, "--duty 0.001% --period 3600")]
)
def test_a_signal_ends_it_in_a_burst_or_a_pause(machine, stop, options):
    with_cuda(machine)
    arguments = ["--memory", "1GiB", "--duration", "2h", *options.split()]
    load = machine.start(PROGRAM, "load", *arguments, **PIPES)
    assert load.stdout.readline().endswith("holding 1.0 GiB, for 2 h 0 min.\n")
    second = machine.call("load")
    assert second.returncode == 1 and f"GPU 0 is in use by PID {load.pid};" in second.stderr
    load.send_signal(stop)
    assert (load.wait(20), load.stderr.read()) == (0, "")
    assert "GPU 0: kernels ran for" in load.stdout.read()


def test_it_keeps_off_what_is_not_its_own(machine):
    sim = with_cuda(machine, 3)
    sim.neighbour(1, 2 * GIB, listed=False)
    sim.set_gpu(2, mig=2)
    sim.neighbour(2, GIB, instance=1)

    def loaded(*options):
        gpus = machine.json("load", "--duration", "0.01", *options)["gpus"]
        return [(gpu["index"], gpu["shared"], gpu["mig_uuid"]) for gpu in gpus]

    def refusal(*options):
        began, result = time.time(), machine.call("load", *options)
        assert (result.returncode, result.stdout) == (1, "")
        assert sim.true_utilization(1, began, time.time()) == 0
        return result.stderr

    assert "GPU 1 is in use: 2.0 GiB of its memory is taken" in refusal()
    assert "there is no GPU 7" in refusal("--gpus", "0,7")
    assert "with 77.6 GiB of its 80.0 GiB free" in refusal("--force", "--gpus=1", "--memory=99%")
    assert "put its UUID in CUDA_VISIBLE_DEVICES" in refusal("--gpus", sim.uuid(2, 1))
    assert loaded("--gpus", sim.uuid(2, 0)) == [(2, False, sim.uuid(2, 0))]
    assert loaded("--force") == [(0, False, None), (1, True, None), (2, False, sim.uuid(2, 0))]
    machine.env["CUDA_VISIBLE_DEVICES"] = sim.uuid(0)
    assert loaded() == [(0, False, None)]
    assert "CUDA does not show GPU 1" in refusal("--force", "--gpus", "1")
    assert "put its UUID in CUDA_VISIBLE_DEVICES" in refusal("--gpus", "2")
    machine.env["CUDA_VISIBLE_DEVICES"] = sim.uuid(2, 1)
    assert "GPU 2 is in use by PID" in refusal()
    assert loaded("--force") == [(2, True, sim.uuid(2, 1))]


def test_it_says_that_it_leaves_amds_gpu_out(machine):
    with_cuda(machine)
    tree = Tree(machine, has_nvidia_library=True)
    tree.add()
    result = machine.call("load", "--duration", "0.01", "--json", prefix=namespaces(tree.mounts))
    assert [gpu["index"] for gpu in json.loads(result.stdout)["gpus"]] == [0]
    assert result.stderr == "gputime: GPU 1 is not NVIDIA's, and a load runs only on CUDA\n"


def test_failures_name_cause_and_remedy(machine):
    with_cuda(machine, 2)
    for options, fault, status, text in [
        ("--duty 0.3", "", 2, "write 30, or 0.3%"),
        ("--duty 101", "", 2, "from 0 to 100"),
        ("--memory 8", "", 2, "such as 512MiB"),
        ("--period 0", "", 2, "from 0.01 to 86400"),
        ("--duration soon", "", 2, "such as 90 or 15m"),
        ("", "cuInit:803", 1, "cannot start CUDA: simulated failure (CUDA error 803); reboot"),
        ("", "cuModuleLoadData:221", 1, "install the driver's libnvidia-ptxjitcompiler"),
        ("--duration 1h", "cuEventSynchronize:719:20", 1, "cannot finish a kernel"),
    ]:
        machine.env["GPUSIM_CUDA_FAULT"] = fault
        result = machine.call("load", *options.split())
        assert result.returncode == status and text in result.stderr, result.stderr


def test_ptxas_takes_the_kernel(machine):
    packages = Path(sysconfig.get_path("purelib"))
    ptxas = shutil.which("ptxas") or next(packages.glob("triton/**/bin/ptxas"), None)
    require(ptxas, "ptxas, from the CUDA toolkit or Triton")
    with_cuda(machine)
    machine.env["GPUSIM_CUDA_PTX"] = "kernel.ptx"
    machine.json("load", "--duration", "0.01")
    for card in ("sm_75", "sm_90"):
        command = [ptxas, "--warning-as-error", "-v", "-arch", card, "kernel.ptx"]
        done = subprocess.run(command, cwd=machine.directory, capture_output=True, text=True)
        assert done.returncode == 0 and "'gputime_load'" in done.stderr, done.stderr


def test_accuracy_and_a_driver_that_hangs(machine):
    """These take seconds of waiting, so they run side by side, each on a GPU of its own."""
    sim = with_cuda(machine, 5)
    sim.set_gpu(1, bad_utilization=20, ring_period=0.1)  # a wrong bin in every half second
    sim.set_gpu(2, mig=1, gpm=False)
    sim.neighbour(3, GIB)
    good, wrong, lacking, busy = (
        machine.start(PROGRAM, "doctor", "--accuracy", "--gpus", *options.split(), **PIPES)
        for options in ("0 --json", "1", "2 --json", "3")
    )
    as_under_wsl = gpusim.Sim(machine.directory / "wsl", process_memory="unavailable")
    as_under_wsl.neighbour(0, GIB, listed=False)
    state = f"GPUSIM_STATE={as_under_wsl.env['GPUSIM_STATE']}"
    by_device = machine.start("env", state, PROGRAM, "doctor", "--accuracy", "--force", **PIPES)
    machine.env["GPUSIM_CUDA_FAULT"] = "cuDevicePrimaryCtxRelease_v2:hang"
    hung = machine.start(PROGRAM, "load", "--gpus", "4", **PIPES)
    assert "busy 100 %" in hung.stdout.readline()
    hung.terminate()
    assert hung.wait(30) == 1 and "does not let the load stop" in hung.stderr.read()

    figures = json.loads(good.stdout.read())["accuracy"]
    assert [entry["asked"] for entry in figures] == [0, 30, 100, 512 * MIB, 128 * MIB]
    assert [entry["measured"] for entry in figures[:3]] == approx([0, 30, 100], abs=5)
    assert [entry["measured"] for entry in figures[3:]] == [512 * MIB, 128 * MIB]
    figures = json.loads(lacking.stdout.read())["accuracy"]
    keys = ("index", "uuid", "mig_uuid", "quantity", "tolerance")
    first = [2, sim.uuid(2), sim.uuid(2, 0), "utilization_percent", 5]
    assert [figures[0][key] for key in keys] == first
    assert [entry["agrees"] for entry in figures] == [None, None, None, True, True]
    text = " ".join(wrong.stdout.read().split())
    assert "failed GPU 1 utilization: asked 100.0 %" in text and "do not trust" in text
    assert "ok GPU 1 memory: asked 512 MiB, measured 512 MiB." in text
    assert "ok GPU 0 memory: asked 512 MiB, measured 512 MiB." in " ".join(
        by_device.stdout.read().split()
    )
    assert "not measured: GPU 3 is in use by PID" in " ".join(busy.stdout.read().split())
    assert [process.wait() for process in (good, wrong, lacking, busy)] == [0, 1, 0, 1]
