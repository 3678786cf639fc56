"""A Windows machine for a test: the program as installed, simulated GPUs, and a home for runs."""

import _winapi
import ctypes
import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import gpusim

MIB = 2**20
GIB = 2**30
NOT_SUPPORTED = 3
SNAPSHOT_OF_PROCESSES = 2
ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ["GPUTIME_WINDOWS_BUILD"]).resolve()
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

# Jobs wait for the monitor's calls, not for the clock, so that a busy machine changes no result.
JOB_PRELUDE = """
import os, subprocess, sys, time
import gpusim
from gpusim import hold, load, release
MIB, GIB = 2**20, 2**30
sim = gpusim.Sim.connect()

def await_calls(function, count):
    calls = lambda: sim.calls().get("nvmlDeviceGet" + function, (0, 0))[0]
    wanted, deadline = calls() + count, time.time() + 60
    while calls() < wanted:
        assert time.time() < deadline, function + " is not being called"
        time.sleep(0.005)

def await_first_list():
    while "nvmlDeviceGetComputeRunningProcesses" not in sim.calls():
        time.sleep(0.005)
    await_calls("MemoryInfo", 4)

def hold_until_listed(nbytes):
    sim.reset_calls()
    hold(0, nbytes)
    await_calls("MemoryInfo", 4)
    await_first_list()
"""


def install(prefix, with_driver=True):
    """Windows takes a driver's library from System32 or from beside the program."""
    (prefix / "bin").mkdir(parents=True)
    shutil.copytree(BUILD / "lib/gputime", prefix / "lib/gputime")
    shutil.copytree(BUILD / "python/gputime", prefix / "gputime")
    for library in Path(os.environ["GPUSIM_BUILD"]).glob("*.dll") if with_driver else ():
        shutil.copy(library, prefix / "bin")
    return shutil.copy(BUILD / "gputime.exe", prefix / "bin")


def python(code):
    return [sys.executable, "-c", textwrap.dedent(code)]


def gpu_job(code):
    return python(JOB_PRELUDE + textwrap.dedent(code))


def wait_until(condition, what, patience=60):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.05)
    return result


class Watched:
    """Holds on to a process, so that its PID cannot pass to another."""

    def __init__(self, pid):
        self.handle = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, int(pid))

    def ends_within(self, seconds):
        return _winapi.WaitForSingleObject(self.handle, int(seconds * 1000)) == 0

    def kill(self):
        _winapi.TerminateProcess(self.handle, 1)


class ProcessEntry(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_uint32) for name in ("size", "usage", "pid")),
        ("heap", ctypes.c_void_p),
        *((name, ctypes.c_uint32) for name in ("module", "threads", "parent", "priority", "flags")),
        ("program", ctypes.c_char * 260),
    )


def recorder_of(wrapper):
    kernel, entry = ctypes.windll.kernel32, ProcessEntry(ctypes.sizeof(ProcessEntry))
    processes = kernel.CreateToolhelp32Snapshot(SNAPSHOT_OF_PROCESSES, 0)
    step = kernel.Process32First
    while step(processes, ctypes.byref(entry)):
        if (entry.parent, entry.program) == (wrapper.pid, b"gputime.exe"):
            return Watched(entry.pid)
        step = kernel.Process32Next
    raise AssertionError("there is no recorder")


class Desktop:
    def __init__(self, directory, program):
        self.directory, self.program, self.started = directory, program, []
        self.sim = gpusim.Sim(directory / "sim")
        for only_on_linux in ("MinorNumber", "SupportedEventTypes"):
            self.sim.fault(f"nvmlDeviceGet{only_on_linux}", NOT_SUPPORTED)
        self.sim.fault("nvmlDeviceRegisterEvents", NOT_SUPPORTED)
        self.env = {
            **{
                name: value
                for name, value in os.environ.items()
                if not name.startswith(("CUDA_", "AWS_", "OTEL_", "GPUTIME_", "XDG_"))
            },
            **self.sim.env,
            "AWS_EC2_METADATA_DISABLED": "true",
            "LOCALAPPDATA": str(directory / "local"),
            "PYTHONUTF8": "1",
        }

    def use_wddm(self):
        """As on any desktop: the window manager is listed, and nobody's memory is told."""
        self.sim.set(process_memory="unavailable")
        self.sim.neighbour(0, GIB, pid=os.getpid(), kind="graphics")

    def add_package(self):
        self.env["PYTHONPATH"] += f";{Path(self.program).parents[1]}"

    def execute(self, command, **options):
        options = {"capture_output": True, "encoding": "utf-8", "timeout": 120, **options}
        options.setdefault("creationflags", subprocess.CREATE_NO_WINDOW)
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.run(command, env=self.env, cwd=self.directory, **options)

    def call(self, *arguments, **options):
        return self.execute([self.program, *arguments], **options)

    def start(self, *arguments, program=None, flags=subprocess.CREATE_NO_WINDOW):
        command = [program or self.program, *arguments]
        options = {"env": self.env, "cwd": self.directory, "encoding": "utf-8", **PIPES}
        self.started.append(subprocess.Popen(command, creationflags=flags, **options))
        return self.started[-1]

    def run(self, *arguments, status=0):
        """Returns the result, with the summary in it."""
        path = self.directory / "summary.json"
        path.unlink(missing_ok=True)
        result = self.call("run", "--summary", path, *arguments)
        assert result.returncode == status, result.stderr
        result.summary = json.loads(path.read_bytes())
        result.prose = " ".join(result.stderr.split())
        return result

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
