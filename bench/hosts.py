"""What it costs to watch a lab: 32 hosts of 8 GPUs, through a real sshd or their dashboards."""

from __future__ import annotations

import contextlib
import json
import re
import subprocess
import time
from collections.abc import Iterator

from lab import Lab
from rig import PROGRAM, Figure, Rig, rig
from terminal import on_terminal
from usage import cpu_seconds, family, mebibytes

HOSTS = 32
GPUS = 8
WARM_UP_S = 12
WINDOW_S = 30


def watching(machine: Rig, way: str, entries: list[str], processes: int) -> Iterator[Figure]:
    """ssh counts, and the other side does not."""
    command = [PROGRAM, "top", "--hosts", ",".join(entries)]
    began = time.perf_counter()
    lines = subprocess.check_output([*command, "--once", "--json"], env=machine.env).splitlines()
    yield Figure(f"top --hosts --once, {HOSTS} {way}", time.perf_counter() - began, "s")
    assert [json.loads(line)["free_gpus"] for line in lines] == [2] * HOSTS
    with on_terminal(machine, command) as top:
        time.sleep(WARM_UP_S)
        pids = family(top)
        before = cpu_seconds(pids)
        time.sleep(WINDOW_S)
        share = 100 * (cpu_seconds(pids) - before) / WINDOW_S
        assert sorted(family(top)) == sorted(pids) and len(pids) == 1 + processes * HOSTS
        yield Figure(f"top --hosts, {HOSTS} {way}: CPU of all processes", share, "%", 2)
        yield Figure(f"top --hosts, {HOSTS} {way}: memory (PSS)", mebibytes(pids, "Pss"), "MiB")


def hosts() -> Iterator[Figure]:
    with rig(1) as machine, contextlib.ExitStack() as stack:
        lab = stack.enter_context(contextlib.closing(Lab(machine.directory, PROGRAM)))
        machine.env["PATH"] = lab.path
        names = [f"gpu{number}" for number in range(HOSTS)]
        for name in names:
            sim = lab.add(name, GPUS)
            sim.set(noise=True)
            for gpu in range(GPUS - 2):
                sim.neighbour(gpu, 2**35)
        yield from watching(machine, "by ssh", names, 2)

        # One server under 32 names is as much work for top.
        env = {**machine.env, **lab.sims[names[0]].env}
        serve = [PROGRAM, "serve", "--port", "0"]
        server = stack.enter_context(subprocess.Popen(serve, env=env, stderr=subprocess.PIPE))
        stack.callback(server.terminate)
        assert server.stderr
        port = re.findall(r":(\d+)/", server.stderr.readline().decode())[0]
        time.sleep(2)
        yield from watching(machine, "by URL", [f"http://{n}.localhost:{port}" for n in names], 1)
