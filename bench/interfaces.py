"""Every command, Python call and route that reads a run, on a short run and on a long job."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from rig import PROGRAM, Figure

SHORT_SECONDS, LONG_SECONDS = 170, 31 * 3600
NODES, GPUS = 2, 3

COMMANDS = [
    "show RUN",
    "show RUN --json --markdown out.md",
    "report RUN -o out.html",
    "report RUN --redact -o out.html",
    "compare RUN RUN",
    "compare RUN RUN --html out.html",
    "list",
    "list --json --sort=peak",
    "top RUN --once",
    "export RUN --format csv --every 1m",
    "export RUN --format csv --metric gpu.utilization",
    "export RUN --format jsonl --to 100",
    "export RUN --format perfetto",
    "export RUN --format tensorboard -o logs",
    "tag RUN batch=8",
    "delete RUN",
]
CALLS = [
    "gputime.open()",
    "run.metrics()",
    "str(run)",
    "run.marks",
    "run.to_pandas()",
    "run.to_pandas('spans')",
    "run.plot().savefig('out.png')",
]
ROUTES = [
    "/",
    "/api/status",
    "/metrics",
    "/page/events?window=60",
    "/page/window?window=1800",
    "/page/range?from=20&to=80",
]

TIMED_CALL = """
import gputime, matplotlib.pyplot, pandas, sys, time
run = gputime.open()
began = time.perf_counter()
eval(sys.argv[1])
print(time.perf_counter() - began)
"""


class Store:
    """A directory with one made-up job."""

    def __init__(self, directory: Path, seconds: int, nodes: int, gpus: int) -> None:
        self.directory = directory
        (directory / "store").mkdir(parents=True)
        for node in range(nodes):
            numbers = [seconds, gpus, node, nodes] if nodes > 1 else [seconds, gpus]
            path = directory / f"store/{node}.gputime"
            writer = Path(PROGRAM).with_name("made_up_training")
            subprocess.run([writer, path, *map(str, numbers)], check=True)
        package = str(Path(PROGRAM).with_name("python"))
        self.env = {**os.environ, "GPUTIME_DIR": f"{directory}/store", "PYTHONPATH": package}

    def time_command(self, line: str) -> float:
        command = [PROGRAM, *line.replace("RUN", "latest").split()]
        began = time.perf_counter()
        done = subprocess.run(
            command,
            cwd=self.directory,
            env=self.env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{line}: {done.stderr.decode()}")
        return time.perf_counter() - began

    def time_call(self, call: str) -> float:
        command = [sys.executable, "-c", TIMED_CALL, call]
        return float(subprocess.check_output(command, cwd=self.directory, env=self.env))

    def time_routes(self) -> Iterator[tuple[str, float]]:
        command, began = [PROGRAM, "serve", "--port=0", "latest"], time.perf_counter()
        with subprocess.Popen(command, env=self.env, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                (url,) = re.findall(r"http://[^/\s]+", server.stderr.readline())
                yield "serve RUN, until it listens", time.perf_counter() - began
                for route in ROUTES:
                    began = time.perf_counter()
                    with urllib.request.urlopen(url + route) as answer:
                        if "events" in route:
                            next(line for line in answer if line.startswith(b"data:"))
                        else:
                            answer.read()
                    yield f"GET {route}", time.perf_counter() - began
            finally:
                server.terminate()

    def times(self) -> Iterator[tuple[str, float]]:
        yield from ((call, self.time_call(call)) for call in CALLS)
        yield from self.time_routes()
        yield from ((line, self.time_command(line)) for line in COMMANDS)


def interfaces() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        for size, store in (
            ("short", Store(Path(name, "short"), SHORT_SECONDS, 1, 1)),
            ("long", Store(Path(name, "long"), LONG_SECONDS, NODES, GPUS)),
        ):
            for what, seconds in store.times():
                yield Figure(f"{size}: {what}", 1000 * seconds, "ms")
