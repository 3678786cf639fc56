"""GPU-hours, their idle share, and the price."""

import subprocess
import sys

import pytest
from pytest import approx

from compared import holder, prose
from harness import gpu_job


def test_only_the_jobs_gpus_count_and_a_later_price_overrides(machine, open_page):
    sim = machine.simulate(3)
    job = "hold(0, GIB); hold(2, GIB); load(0, 1); load(2, 0.2, 0.1); time.sleep(2)"
    run = machine.run("--price", "1800", *gpu_job(job))
    summary, seconds = run.summary, run.summary["duration_s"]
    busy = sum(sim.true_utilization(gpu, *run.span) for gpu in (0, 2)) / 2
    assert summary["gpu_hours"] == approx(2 * seconds / 3600, rel=1e-5)
    assert summary["gpu_idle_percent"] == approx(100 - busy, abs=5)
    assert (summary["price_per_gpu_hour"], summary["cost"]) == (1800, approx(seconds, rel=1e-5))
    assert not {"gpu_hours", "cost"} & set(summary["estimated"])
    hours = f"{summary['gpu_hours']:.4f}"
    assert f"GPU time {hours} GPU-hours (2 GPUs for {seconds:.1f} s)" in run.prose
    assert f"cost {seconds:.2f} at 1800 a GPU-hour" in run.prose

    assert machine.json("show", "--price", "3600")["cost"] == approx(2 * seconds, rel=1e-5)
    assert machine.json("show") == summary
    assert machine.call("report", "--price=3600", "-o", "r.html").returncode == 0
    page = open_page((machine.directory / "r.html").as_uri())
    tile = prose(page.locator('.tile[aria-label="GPU energy"]').inner_text())
    assert f"{hours} GPU-hours" in tile
    assert f"% idle Cost {2 * seconds:.2f} at 3600 a GPU-hour" in tile


def test_given_gpus_count_unless_someone_else_used_them(machine):
    sim = machine.simulate(5)
    machine.env["CUDA_VISIBLE_DEVICES"] = "0,1,2,3"
    neighbour = gpu_job("hold(3, GIB); print(flush=True); input()")
    machine.start(*neighbour, stdin=subprocess.PIPE, stdout=subprocess.PIPE).stdout.readline()
    run = machine.run("--price", "3600", *gpu_job("hold(0, GIB); load(0, 1); time.sleep(2)"))
    summary, seconds = run.summary, run.summary["duration_s"]
    assert summary["gpu_hours"] == approx(3 * seconds / 3600, rel=1e-5)
    assert summary["cost"] == approx(3 * seconds, rel=1e-5)
    busy = sim.true_utilization(0, *run.span) / 3
    assert summary["gpu_idle_percent"] == approx(100 - busy, abs=5)
    assert "GPU-hours (3 GPUs for " in run.prose

    run = machine.run(*gpu_job("await_first_list(); time.sleep(0.5)"))
    assert run.summary["gpu_hours"] == approx(3 * run.summary["duration_s"] / 3600, rel=1e-4)
    assert "GPU-hours (3 GPUs for " in run.prose


def test_attach_keeps_the_price(machine):
    job = machine.start(*holder(512, "time.sleep(0.5)"), stdout=subprocess.DEVNULL)
    assert machine.call("attach", "--price", "0.000125", str(job.pid)).returncode == 0
    assert machine.json("show")["price_per_gpu_hour"] == 0.000125


def test_no_price_no_gpu_and_no_driver(machine):
    keys = ["gpu_hours", "gpu_idle_percent", "price_per_gpu_hour", "cost"]
    run = machine.run(*gpu_job("await_first_list(); time.sleep(0.5)"))
    assert [run.summary[key] for key in keys] == [0, None, None, None]
    assert "GPU-hour" not in run.prose
    assert machine.json("show", "--price", "2")["cost"] == 0

    machine.simulate(init_error=9)
    run = machine.run("--price", "2", sys.executable, "-c", "")
    assert [run.summary[key] for key in keys] == [None, None, 2, None]
    assert "cost n/a at 2 a GPU-hour" in run.prose


def test_deduced_use_makes_them_estimates(machine):
    machine.simulate(process_memory="unavailable")
    run = machine.run("--price", "2", *holder(2048))
    assert {"gpu_hours", "gpu_idle_percent", "cost"} <= set(run.summary["estimated"])
    assert "GPU time ~0.0" in run.prose
    assert "cost ~0.0" in run.prose


@pytest.mark.parametrize("price", ["0", "-1", "$2", ".50", "2,50", "nan", "2/h", "2000000000"])
def test_bad_price(machine, price):
    for command, status in (["run", "--", "true"], 125), (["show"], 2):
        result = machine.call(command[0], f"--price={price}", *command[1:])
        assert result.returncode == status
        assert "the price of one GPU-hour" in result.stderr
