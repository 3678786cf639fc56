"""Starts the programs of examples/gallery, on the CPU or on the stand-ins, and reads verdicts."""

import json
import re
import shutil
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from harness import BUILD, GIB, MIB, PROGRAM, ROOT, Machine, Run, wait_until

EXAMPLES = ROOT / "examples/gallery"
HERE = Path(__file__).parent
CAPACITY = 8 * GIB
PATIENCE = 300
UNITS = {"KiB": 2**10, "MiB": MIB, "GiB": GIB, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1}


class Gallery(Machine):
    def __init__(self, directory):
        super().__init__(directory)
        self.shorten_tmpdir()
        self.env.pop("KUBERNETES_SERVICE_HOST", None)
        self.env.update(GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
        self.python = [sys.executable]
        self.env["CUDA_VISIBLE_DEVICES"] = ""
        self.library = directory / "site-packages"
        self.library.mkdir()
        self.extend_path()

    def extend_path(self):
        self.collect_garbage_rarely()
        directories = self.library, BUILD / "python", EXAMPLES
        self.env["PYTHONPATH"] = ":".join([*map(str, directories), self.env["PYTHONPATH"]])

    def with_gpus(self, count=1):
        self.simulate(count)
        for index in range(count):
            self.sim.set_gpu(index, memory_total=CAPACITY, name="Simulated 8GB")
        # There its frames count as a library's, as those of the real allocator's callers do.
        shutil.copy(HERE / "simulated_cuda.py", self.library)
        self.extend_path()
        del self.env["CUDA_VISIBLE_DEVICES"]
        self.env["TORCHSIM_DEVICES"] = str(count)
        self.python = [sys.executable, "-m", "simulated_cuda"]
        return self

    def with_two_ranks(self):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            port = unused.getsockname()[1]
        self.python = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
        self.python += [
            "--master-addr=127.0.0.1",
            f"--master-port={port}",
            "--local-addr=127.0.0.1",
        ]
        return self

    def command(self, program, *arguments):
        return [*self.python, EXAMPLES / program, *arguments]

    def call(self, *arguments, **options):
        return super().call(*arguments, **{"timeout": PATIENCE, **options})

    def play(self, program, *arguments, options=(), **expectations):
        run = self.run(*options, *self.command(program, *arguments), **expectations)
        print(run.stderr)
        assert run.summary["hooks"] == {"status": "attached", "notices": []}, run.summary["hooks"]
        return run

    def begin(self, *arguments, **streams):
        """Starts a run, whose standard error `said` gives so far."""
        with open(self.directory / "stderr", "w") as file:
            streams = {
                "stdin": subprocess.PIPE,
                "stdout": subprocess.PIPE,
                "stderr": file,
                **streams,
            }
            return self.start(PROGRAM, "run", "--summary", "summary.json", *arguments, **streams)

    def said(self):
        return (self.directory / "stderr").read_text()

    def await_summary(self, condition, what):
        def attempt():
            time.sleep(0.1)
            result = self.call("show", "--json")
            summary = result.returncode == 0 and json.loads(result.stdout)
            return summary and condition(summary) and summary

        return wait_until(attempt, what, PATIENCE)

    def await_steps(self, count):
        self.await_summary(lambda summary: (summary["steps"]["count"] or 0) >= count, "steps")

    def outcome(self, job, status=0):
        output, _ = job.communicate(timeout=PATIENCE)
        assert job.returncode == status, self.said()
        path = self.directory / "summary.json"
        wait_until(path.exists, "the summary")  # with --exec it comes after the job's end
        print(self.said())
        return Run(status, output, self.said(), json.loads(path.read_text()))


def alarms(run):
    return [each for each in run.summary["findings"] if each["severity"] != "note"]


def notes(run):
    return {each["id"]: each for each in run.summary["findings"] if each["severity"] == "note"}


def verdict(run, identifier, severity="warning"):
    """The one finding above a note, which the text must have too."""
    assert [(each["id"], each["severity"]) for each in alarms(run)] == [(identifier, severity)]
    (finding,) = alarms(run)
    assert f"{finding['message']} {finding['advice']} [{identifier}]" in run.prose
    return finding


def figures(finding, pattern):
    """The numbers that stand for each # in the pattern, in bytes or seconds if they have a unit."""
    number = rf"([\d,]*\.?\d+)(?: ({'|'.join(UNITS)})\b)?"
    found = re.search(number.join(map(re.escape, pattern.split("#"))), finding["message"])
    assert found, f"{pattern!r} is not in {finding['message']!r}"
    pairs = zip(found.groups()[::2], found.groups()[1::2], strict=True)
    values = [float(digits.replace(",", "")) * UNITS.get(unit, 1) for digits, unit in pairs]
    return values if len(values) > 1 else values[0]


def line_of(program, code):
    lines = (EXAMPLES / program).read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if code in line)
    return f"{Path(program).name}:{number}"


def written(gallery, code):
    """A program that is too contrived for the examples."""
    path = gallery.directory / "job.py"
    path.write_text(textwrap.dedent(code))
    return path
