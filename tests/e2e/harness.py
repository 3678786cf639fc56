"""Runs the real program against the stand-in driver, as a user would."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

import gpusim

MIB = 2**20
GIB = 2**30
ROOT = Path(__file__).resolve().parents[2]
RARE_GC = ROOT / "tests/e2e/rare_gc"
PROGRAM = os.environ.get("GPUTIME_PROGRAM", str(ROOT / "build/release/gputime"))
BUILD = Path(PROGRAM).parent
LIBRARY = BUILD / "lib/libgputime.so"

# Jobs wait for the monitor's calls, not for the clock, so that a busy machine changes no result.
JOB_PRELUDE = """
import os, subprocess, sys, time
import gpusim
from gpusim import hold, load, release
MIB, GIB = 2**20, 2**30
sim = gpusim.Sim.connect()

def calls(function):
    return sim.calls().get("nvmlDeviceGet" + function, (0, 0))[0]

def await_calls(function, count):
    wanted, deadline = calls(function) + count, time.time() + 30
    while calls(function) < wanted:
        assert time.time() < deadline, function + " is not being called"
        time.sleep(0.002)

def await_first_list():
    while not calls("ComputeRunningProcesses"):
        time.sleep(0.002)
    settle()

def settle():
    await_calls("MemoryInfo", 8 * int(os.environ["GPU_COUNT"]))
    time.sleep(0.05)

def child(code):
    return subprocess.Popen([sys.executable, "-c", os.environ["JOB_PRELUDE"] + code])
"""


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def wait_until(condition, what, patience=20):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.01)
    return result


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def helper_of(pid, name):
    def find():
        try:
            family = psutil.Process(pid).children(recursive=True)
            return next((process for process in family if process.name() == name), None)
        except psutil.NoSuchProcess:
            return None

    return wait_until(find, name)


def namespaces(setup, *flags):
    """A prefix that runs a command in new namespaces, after some shell set-up there."""
    unshare = ["unshare", "--mount", *flags, *([] if os.geteuid() == 0 else ["--map-root-user"])]
    works = shutil.which("unshare") and subprocess.run([*unshare, "true"]).returncode == 0
    require(works, "unshare and the right to make namespaces")
    # Not exec: the first process of a container is normally a shell or an init.
    return [*unshare, "sh", "-ec", f'{setup}\n"$@"; exit', "sh"]


def python(code):
    return [sys.executable, "-c", textwrap.dedent(code)]


def gpu_job(code):
    return python(JOB_PRELUDE + textwrap.dedent(code))


C_PRELUDE = """
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}
"""


def c_program(machine, body, before="", flags=None):
    """Compiles the body of a main function; with libgputime unless there are other flags."""
    if flags is None:
        before = "#include <gputime.h>\n" + before
        flags = [f"-I{ROOT}/include", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}"]
    source, program = machine.directory / "job.c", machine.directory / "job"
    source.write_text(f"{C_PRELUDE}{before}\nint main(void) {{{body}}}\n")
    subprocess.run(["cc", "-w", source, "-o", program, "-pthread", *flags], check=True)
    return program


def phases_of(summary):
    return {phase["name"]: phase for phase in summary["phases"]}


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    summary: dict

    @property
    def gpu(self):
        return self.summary["gpus"][0]

    @property
    def problems(self):
        return [problem["id"] for problem in self.summary["problems"]]

    @property
    def prose(self):
        """The text with its line breaks undone."""
        return " ".join(self.stderr.split())

    @property
    def span(self):
        return self.summary["started_at"], self.summary["started_at"] + self.summary["duration_s"]


class Machine:
    """A home for recordings, and simulated GPUs."""

    def __init__(self, directory):
        self.directory = directory
        self.store = directory / "store"
        self.started = []
        (directory / "tmp").mkdir()
        self.env = {
            **{
                name: value
                for name, value in os.environ.items()
                if not name.startswith(("CUDA_", "AWS_", "OTEL_"))
            },
            # No test may find a real account, or ask a real metadata service.
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(directory / "aws_config"),
            "AWS_SHARED_CREDENTIALS_FILE": str(directory / "aws_credentials"),
            "GPUTIME_DIR": str(self.store),
            "TMPDIR": str(directory / "tmp"),
            "LC_ALL": "C.UTF-8",
            "JOB_PRELUDE": JOB_PRELUDE,
        }
        self.simulate()

    def simulate(self, gpus=1, **settings):
        self.sim = gpusim.Sim(self.directory / f"sim{time.monotonic_ns()}", gpus, **settings)
        self.env.update(self.sim.env, GPU_COUNT=str(gpus))
        return self.sim

    def collect_garbage_rarely(self):
        self.env["PYTHONPATH"] = f"{self.env['PYTHONPATH']}:{RARE_GC}"

    def shorten_tmpdir(self):
        """Keeps the place. A loader hangs if the path of its worker's socket passes 107 bytes."""
        self.env["TMPDIR"] = "/proc/self/cwd/tmp"

    def call(self, *arguments, prefix=(), **options):
        options = {"capture_output": True, "text": True, "timeout": 120, **options}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        command = [*prefix, PROGRAM, *arguments]
        return subprocess.run(command, env=self.env, cwd=self.directory, **options)

    def start(self, *command, **options):
        process = subprocess.Popen(command, env=self.env, cwd=self.directory, text=True, **options)
        self.started.append(process)
        return process

    def run(self, *arguments, prefix=(), status=0):
        path = self.directory / "summary.json"
        path.unlink(missing_ok=True)
        result = self.call("run", "--summary", path, *arguments, prefix=prefix)
        assert result.returncode == status, result.stderr
        return Run(result.returncode, result.stdout, result.stderr, json.loads(path.read_text()))

    def json(self, *arguments):
        result = self.call(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def latest_when(self, condition, what):
        def attempt():
            result = self.call("show", "--json")
            summary = result.returncode == 0 and json.loads(result.stdout)
            return summary and condition(summary) and summary

        return wait_until(attempt, what)

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
            for stream in (process.stdin, process.stdout, process.stderr):
                if stream:
                    stream.close()
