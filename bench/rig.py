"""What the benchmarks share: a machine, simulated or real, and a line for each figure."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gpusim

PROGRAM = os.environ["GPUTIME_PROGRAM"]


@dataclass
class Figure:
    name: str
    value: float
    unit: str
    limit: float | None = None

    @property
    def is_missed(self) -> bool:
        return self.limit is not None and self.value > self.limit

    def __str__(self) -> str:
        target = "" if self.limit is None else f"at most {self.limit:g}"
        line = f"{self.name:<58}{self.value:>8.2f} {self.unit:<7}{target}"
        return f"{line}  MISSED" if self.is_missed else line.rstrip()


@dataclass
class Rig:
    scenario: gpusim.Sim | None  # on a real GPU there is none
    directory: Path
    env: dict[str, str]

    @property
    def is_simulated(self) -> bool:
        return self.scenario is not None

    @property
    def sim(self) -> gpusim.Sim:
        assert self.scenario
        return self.scenario

    @property
    def recording(self) -> Path:
        return max((self.directory / "store").iterdir(), key=lambda path: path.stat().st_mtime)

    def start(self, code: str) -> subprocess.Popen[bytes]:
        job = [sys.executable, "-c", "import gpusim, random, time\n" + code]
        return subprocess.Popen([PROGRAM, "-q", *job], env=self.env, stdout=subprocess.PIPE)

    def summary(self) -> Any:
        return json.loads(subprocess.check_output([PROGRAM, "show", "--json"], env=self.env))


@contextmanager
def rig(gpus: int, **settings: Any) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as name:
        sim = gpusim.Sim(name, gpus, **settings)
        yield Rig(sim, Path(name), {**os.environ, **sim.env, "GPUTIME_DIR": f"{name}/store"})


@contextmanager
def real_rig() -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as name:
        yield Rig(None, Path(name), {**os.environ, "GPUTIME_DIR": f"{name}/store"})


def run_benchmarks(heading: str, benchmarks: list[Callable[[], Iterator[Figure]]]) -> None:
    """Runs those that the command line names, or all, and exits with 1 if a target is missed."""
    known = {benchmark.__name__: benchmark for benchmark in benchmarks}
    names = sys.argv[1:] or list(known)
    if not set(names) <= set(known):
        sys.exit(f"The benchmarks are: {', '.join(known)}")
    print(heading)
    missed = 0
    for name in names:
        for figure in known[name]():
            print(figure, flush=True)
            missed += figure.is_missed
    sys.exit(1 if missed else 0)
