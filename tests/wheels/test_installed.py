"""The x86-64 wheel in a fresh environment, around a real PyTorch run."""

import json
import resource
import socket
import subprocess
import sys
import tarfile
import time
from contextlib import suppress

import psutil
import pytest
from pytest import approx

from harness import GIB, MIB, ROOT
from linking import check_that_c_and_cpp_find_the_library
from wheels import RELEASE, check_linux_wheel

VAE = str(ROOT / "examples/vae.py")


def test_the_sdist_has_uplot_and_nothing_else_that_was_fetched_or_built():
    with tarfile.open(ROOT / f"dist/{RELEASE}.tar.gz") as sdist:
        names = [name.removeprefix(f"{RELEASE}/") for name in sdist.getnames()]
    made = ("build/", "dist/", "web/node_modules/", "web/vendor/")
    assert sorted(name for name in names if name.startswith(made)) == [
        "web/vendor/uplot/LICENSE",
        "web/vendor/uplot/dist/uPlot.iife.min.js",
    ]


def test_the_wheel_is_whole_and_needs_only_glibc_2_17():
    check_linux_wheel("x86_64")


def test_the_command_is_the_native_program(installed):
    assert (installed / "gputime").read_bytes()[:4] == b"\x7fELF"
    wheel = next(installed.parent.glob("lib/*/site-packages/gputime-*.dist-info/WHEEL"))
    assert "Tag: py3-none-" in wheel.read_text()
    version = subprocess.check_output(
        [installed / "python", "-m", "gputime", "--version"], text=True
    )
    assert wheel.parent.name == f"gputime-{version.split()[1]}.dist-info"


def watch_independently(machine, command):
    """Runs the command, and measures its processes with psutil and the kernel's totals."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.time()
    wrapper = machine.start(*command, stdout=subprocess.PIPE)
    peak_memory = 0
    while wrapper.poll() is None:
        with suppress(psutil.Error):
            family = psutil.Process(wrapper.pid).children(recursive=True)
            memory = sum(process.memory_full_info().pss for process in family)
            if family == psutil.Process(wrapper.pid).children(recursive=True):
                peak_memory = max(peak_memory, memory)
        time.sleep(0.2)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    assert wrapper.returncode == 0
    return wrapper.stdout.read(), time.time() - started, cpu, peak_memory


@pytest.mark.parametrize("ranks", [0, 2], ids=["alone", "torchrun"])
def test_vae(machine, installed, ranks):
    """The model trains on the CPU; each rank also holds 3 GiB of a simulated GPU of its own."""
    machine.simulate(2).neighbour(0, 10 * GIB, pid=1)
    machine.env.update(OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo", CUDA_VISIBLE_DEVICES="")
    (machine.directory / "train.py").write_text(
        "import gpusim, os, runpy\n"
        "gpusim.hold(int(os.environ.get('RANK', 0)), 3 << 30)\n"
        f"runpy.run_path({VAE!r}, run_name='__main__')\n"
    )
    launcher = [sys.executable]
    if ranks:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        launcher += ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
        launcher += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    job = [*launcher, "train.py", "--epochs=2"]
    output, seconds, cpu, memory = watch_independently(
        machine, [installed / "gputime", "--summary", "s.json", *job]
    )

    summary = json.loads((machine.directory / "s.json").read_text())
    first, last = (float(line.split()[-1]) for line in output.splitlines())
    assert last < first
    assert (summary["command"], summary["exit_code"], summary["complete"]) == (job, 0, True)
    assert summary["duration_s"] == approx(seconds, abs=2.5)
    assert summary["peak_gpu_memory_bytes"] == max(ranks, 1) * 3 * GIB
    assert (summary["attribution"], summary["survivors"], summary["problems"]) == (
        "process",
        [],
        [],
    )
    assert summary["host"]["cpu_s"] == approx(cpu, rel=0.1)
    assert summary["host"]["peak_memory_bytes"] == approx(memory, rel=0.15, abs=50 * MIB)
    assert summary["host"]["peak_processes"] >= (7 if ranks else 3)
    assert [rank["rank"] for rank in summary["ranks"]] == list(range(max(ranks, 1)))
    assert summary["steps"]["count"] == 2 * 8192 // 128 // max(ranks, 1)
    assert summary["hooks"] == {"status": "attached", "notices": []}


def test_the_package_records_without_any_other(machine, installed):
    code = (
        "import gputime\n"
        "with gputime.record() as run: gputime.mark()\n"
        "print(run.marks[0].name, len(gputime.gpus()))"
    )
    output = subprocess.check_output([installed / "python", "-c", code], env=machine.env, text=True)
    assert output == "<string>:2 1\n"
    assert list(installed.parent.glob("lib/*/site-packages/gputime/py.typed"))


def test_c_and_cpp_programs_find_the_library(machine, installed):
    check_that_c_and_cpp_find_the_library(machine, installed.parent)
