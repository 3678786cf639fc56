"""Reads /metrics as Prometheus does, and finds the tools that get-fleet-tools.sh installs."""

import re
import shutil
import subprocess
import time

from harness import BUILD, PROGRAM, ROOT, require, wait_until
from serving import PIPES, waiting_job

TOOLS = f"{ROOT}/build/fleet/bin:{ROOT}/build/fleet/python/bin"
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\[\\"n])*)"')

# What the hooks would tell of a PyTorch job, without the seconds that importing it takes.
TRAINER = """
import ctypes, os, threading
from gputime._probe import library
unread = [ctypes.c_int64(-1)] * 3
probe = ctypes.CDLL(os.path.join(os.path.dirname(library.__file__), "libgputime.so"))
PHASE_AUTOMATIC, STEPS_MANUAL = 2, 5  # src/model/phase.h

def train():
    while True:
        for phase, seconds in ((b"data", 0.03), (b"forward", 0.01)):
            probe.gputime_probe_begin(PHASE_AUTOMATIC, phase, *unread)
            time.sleep(seconds)
            probe.gputime_probe_end(PHASE_AUTOMATIC, phase, *unread)
        probe.gputime_probe_step(STEPS_MANUAL, ctypes.c_int64(8))

def run_out_of_memory():
    library.send_oom(library.OomMessage(100 * GIB, GIB, GIB, 70 * GIB, 80 * GIB, -1))
    sys.exit(1)

library.send_allocator(library.AllocatorMessage(0, 0, *[GIB] * 3, *[2 * GIB] * 3, 0, *[-1] * 4))
threading.Thread(target=train, daemon=True).start()
"""


def start_job(machine, code, *options):
    """Under gputime, with the package on its path. Returns once the code has run."""
    machine.env["PYTHONPATH"] += f":{BUILD}/python"
    job = machine.start(PROGRAM, "-q", *options, *waiting_job(code), **PIPES)
    assert job.stdout.readline()
    return job


def start_hanging_job(machine):
    return start_job(machine, "import gputime; gputime.step()", "--hang-after", "1", "--gpus", "0")


def documented_types():
    manual = (ROOT / "docs/reference/prometheus.md").read_text()
    rows = re.findall(r"^\| (`(?:gputime_|DCGM_).*?) \| (gauge|counter) \|", manual, re.MULTILINE)
    return {name: kind for names, kind in rows for name in re.findall(r"`(\w+)`", names)}


def tool(name):
    path = shutil.which(name, path=TOOLS)
    require(path, f"{name}, which tests/e2e/get-fleet-tools.sh installs")
    return path


def check(*command, **options):
    """Runs a validator, which must be content, and returns all that it said."""
    options = options if "input" in options else {"stdin": subprocess.DEVNULL, **options}
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


class Scrape:
    """One page, made at some time between before and after. Any fault in its form fails."""

    def __init__(self, server, **options):
        self.before = time.time()
        response = server.get("/metrics", **options)
        self.after = time.time()
        assert response.status == 200
        assert response.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
        self.text = response.body.decode()
        self.types, self.samples = {}, {}
        for line in self.text.split("\n")[:-1]:
            if line.startswith("# TYPE "):
                family, kind = line.split()[2:]
                assert family not in self.types
                self.types[family] = kind
            elif not line.startswith("#"):
                name, labels, value = re.fullmatch(r"(\w+)(\{.*\})? (\S+)", line).groups("")
                key = name, frozenset(LABEL.findall(labels))
                assert name == family and key not in self.samples
                self.samples[key] = float(value)

    def find(self, name, **labels):
        wanted = {(label, str(value)) for label, value in labels.items()}
        return [
            (dict(has), value)
            for (its_name, has), value in self.samples.items()
            if its_name == name and wanted <= has
        ]

    def labels(self, name, **labels):
        return [has for has, _ in self.find(name, **labels)]

    def __call__(self, name, **labels):
        """The value of the one such series, or None."""
        ((_, value),) = self.find(name, **labels) or [(None, None)]
        return value

    def names(self, **labels):
        return {name for name in self.types if self.find(name, **labels)}


def scrape_when(server, condition, what, **options):
    def attempt():
        page = Scrape(server, **options)
        return page if condition(page) else time.sleep(0.15)

    return wait_until(attempt, what, patience=60)
