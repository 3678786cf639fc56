"""What the tests of the Python hooks share."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import venv
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness import PROGRAM, ROOT, Machine, require

JOBS = Path(__file__).parent / "jobs"
BUILD = Path(PROGRAM).parent
HOOKS = BUILD / "lib/gputime"


def prepare(machine, with_package=True, with_usual_gc=False):
    # On a busy machine the first import of a framework can take minutes.
    machine.call = partial(machine.call, timeout=500)
    machine.env["CUDA_VISIBLE_DEVICES"] = ""  # or PyTorch believes in the stand-in driver's GPU
    machine.env.update(HF_HUB_OFFLINE="1", GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    machine.shorten_tmpdir()
    if not with_usual_gc:
        machine.collect_garbage_rarely()
    if with_package:
        machine.env["PYTHONPATH"] = f"{BUILD / 'python'}:{machine.env['PYTHONPATH']}"
    return machine


@contextmanager
def shared_machine(tmp_path_factory, gpus=1):
    machine = Machine(tmp_path_factory.mktemp("hooks"))
    machine.simulate(gpus)
    try:
        yield prepare(machine)
    finally:
        machine.close()


def oldest_python():
    """Python 3.9 with PyTorch 2.5, from the Makefile."""
    path = ROOT / "build/python3.9/bin/python"
    require(os.access(path, os.X_OK), "micromamba, from which `make test` gets Python 3.9")
    return str(path)


def by_name(entries):
    return {entry["name"]: entry for entry in entries}


def counts(holder):
    return {phase["name"]: phase["count"] for phase in holder["phases"]}


def steps(holder):
    return holder["steps"]["count"], holder["steps"]["source"]


def notices(run):
    return {notice["id"]: notice["message"] for notice in run.summary["hooks"]["notices"]}


class Case:
    """One case of a job that uses jobs/cases.py: its result, and its rank's part of the summary."""

    def __init__(self, run, name):
        reports = (line for line in run.stdout.splitlines() if line.startswith('{"case"'))
        lines = {line["case"]: line for line in map(json.loads, reports)}
        assert name in lines, run.stderr
        summary, number = run.summary, lines[name]["rank"]
        self.result = lines[name]["result"]
        self.ooms = [oom for oom in summary["ooms"] if oom["rank"] == number]
        self.rank, self.estimated = None, set()
        for index, rank in enumerate(summary["ranks"]):
            if rank["rank"] == number:
                prefix = f"ranks[{index}]."
                self.rank, self.phases = rank, by_name(rank["phases"])
                ours = (key for key in summary["estimated"] if key.startswith(prefix))
                self.estimated = {key.removeprefix(prefix) for key in ours}

    def __getitem__(self, key):
        return self.rank[key]


def bare(machine, *command):
    """The output of a command without gputime."""
    process = machine.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return process.communicate()


def script(machine, name, text):
    path = machine.directory / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip())
    path.chmod(0o755)
    return str(path)


def environment_with_gputime(directory):
    """A Python with the tests' packages and what the wheel adds. tests/wheels has the real one."""
    venv.create(directory, symlinks=True)
    site = next(directory.glob("lib/*/site-packages"))
    shutil.copytree(BUILD / "python/gputime", site / "gputime")
    for name in ("gputime.pth", "_gputime_probe.py"):
        shutil.copy(ROOT / "python" / name, site)
    (site / "tests.pth").write_text("\n".join(path for path in sys.path if "-packages" in path))
    return str(directory / "bin/python")
