from __future__ import annotations

import os
import platform
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rig import smi
from rig.recording import Recording
from rig.report import Report, new_numbered_directory
from rig.schedule import Schedule
from rig.worker import Worker, is_installed

ROOT = Path(__file__).resolve().parents[2]

sys.path.append(str(ROOT / "tests/trainers"))
pytest.register_assert_rewrite("trainings")


def pytest_addoption(parser):
    add = parser.addoption
    add("--keep", type=Path, default=ROOT / "build/gpu/results", help="the folder for results")
    add("--from", dest="first", metavar="CHECK", help="leave out the checks before this one")
    add("--limit", type=float, default=120, help="the seconds for one check")
    add("--budget", type=float, default=540, help="the seconds for the whole run")
    add("--began", type=float, default=time.time(), help="the Unix time that --budget counts from")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: has twice the time limit")
    config.addinivalue_line("markers", "needs_no_torch: runs where PyTorch is missing")
    options = config.option
    report = Report(new_numbered_directory(options.keep))
    schedule = Schedule(report, options.first, options.limit, options.began + options.budget)
    config.pluginmanager.register(schedule, "schedule")


def pytest_runtest_setup(item):
    if not is_installed("torch") and not item.get_closest_marker("needs_no_torch"):
        pytest.skip("PyTorch is not installed")


@pytest.fixture(scope="session")
def report(pytestconfig):
    return pytestconfig.pluginmanager.get_plugin("schedule").report


def try_pytorch(uuid):
    if not is_installed("torch"):
        return "no PyTorch"
    began = time.monotonic()
    with Worker(uuid) as worker:
        return f"{worker.ask('start')}, first job {time.monotonic() - began:.0f} s"


@pytest.fixture(scope="session", autouse=True)
def gpu(report):
    """The GPU as it is before the checks. Without one the run fails: a skip would look green."""
    try:
        found = smi.chosen()
        if found.used is None:
            raise RuntimeError("nvidia-smi gives no memory for it, as under MIG")
        pytorch = try_pytorch(found.uuid)
    except (OSError, RuntimeError, subprocess.TimeoutExpired) as error:
        report.note("no usable GPU", str(error))
        pytest.exit(f"no usable GPU: {error}", returncode=1)
    report.note(
        "machine",
        f"{found.name}, driver {found.driver}, persistence {found.persistence}, "
        f"{found.used / smi.MIB:.0f} MiB in use; kernel {platform.release()}, uid {os.geteuid()}; "
        f"{pytorch}",
    )
    return found


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    # A shell's background job ignores SIGINT, and so would `gputime attach` after it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUTIME_DIR", str(tmp_path_factory.mktemp("store")))
        yield os.environ.get("GPUTIME_PROGRAM", str(ROOT / "build/gpu/gputime"))


@pytest.fixture(scope="session")
def record(program, gpu, report, tmp_path_factory):
    """Makes a Recording from a name, which is also its name in recordings.tar."""
    report.recordings = tmp_path_factory.mktemp("recordings")
    return lambda name: Recording(program, report.recordings / name, gpu.uuid)


@pytest.fixture(scope="module")
def worker(gpu):
    """A job that is past its start-up, to attach to. It ends with the module."""
    with Worker(gpu.uuid) as started:
        started.ask("start")
        yield started


@pytest.fixture
def two_gpus(gpu):
    """A second GPU may be somebody else's, so it is taken only if it was given."""
    given = [each.strip() for each in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")[1:2]]
    second = [each.uuid for each in smi.gpus() if {str(each.index), each.uuid} & set(given)]
    if not second:
        pytest.skip("name two GPUs in CUDA_VISIBLE_DEVICES")
    return f"{gpu.uuid},{second[0]}"
