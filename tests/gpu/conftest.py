from __future__ import annotations

import os
import platform
import signal
import subprocess
import time
from pathlib import Path

import pytest

from rig import smi
from rig.recording import Recording
from rig.report import Report
from rig.worker import Worker

ROOT = Path(__file__).resolve().parents[2]
REPORT = Report()


def pytest_addoption(parser):
    parser.addoption(
        "--keep",
        metavar="DIR",
        type=Path,
        help="leave recordings.tar, report.txt and report.json here",
    )


def pytest_runtest_logreport(report):
    if report.when != "call" and report.passed:
        return
    if report.skipped:
        reason = report.longrepr[2]
    else:
        reason = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
    REPORT.outcomes.append(
        {
            "test": report.nodeid.split("::")[-1],
            "outcome": report.outcome,
            "reason": reason.partition("\n")[0][:200],
            "details": report.longreprtext,
            "seconds": report.duration,
        }
    )


def pytest_sessionfinish(session):
    if session.config.getoption("keep"):
        REPORT.keep(session.config.getoption("keep"))


def pytest_terminal_summary(terminalreporter):
    if REPORT.text():
        terminalreporter.section("report")
        terminalreporter.write(REPORT.text())


@pytest.fixture(scope="session")
def report():
    return REPORT


@pytest.fixture(scope="session", autouse=True)
def gpu():
    """The GPU as it is before the checks. Without one the run fails: a skip would look green."""
    try:
        found = smi.chosen()
        if found.used is None:
            raise RuntimeError("nvidia-smi gives no memory for it, as under MIG")
        began = time.monotonic()
        with Worker(found.uuid) as worker:
            torch_version = worker.ask("start")
    except (OSError, RuntimeError, subprocess.TimeoutExpired) as error:
        pytest.exit(f"no usable GPU: {error}", returncode=1)
    REPORT.note(
        "machine",
        f"{found.name}, driver {found.driver}, persistence {found.persistence}, "
        f"{found.used / smi.MIB:.0f} MiB in use; kernel {platform.release()}, uid {os.geteuid()}; "
        f"{torch_version}, first job {time.monotonic() - began:.0f} s",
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
def record(program, gpu, tmp_path_factory):
    """Makes a Recording from a name, which is also its name in recordings.tar."""
    REPORT.recordings = tmp_path_factory.mktemp("recordings")
    return lambda name: Recording(program, REPORT.recordings / name, gpu.uuid)


@pytest.fixture(scope="module")
def worker(gpu):
    """A job that is past its start-up, to attach to. It ends with the module."""
    with Worker(gpu.uuid) as started:
        started.ask("start")
        yield started
