"""What the dashboard's server costs, and how soon it knows."""

from __future__ import annotations

import json
import re
import selectors
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.request import ProxyHandler, build_opener

from cost import GPUS
from rig import PROGRAM, Figure, Rig, rig
from usage import cpu_seconds, mebibytes, our_processes

CLIENTS = 200
WINDOWS_S = (60, 300, 900, 3600, 21600, 86400)
MEASURED_S = 30
TRAINING = f"""
for gpu in range({GPUS}): gpusim.load(gpu, 0.85, 0.31)
while True:
    for gpu in range({GPUS}): gpusim.hold(gpu, random.randrange(20, 60) * 2**30)
    time.sleep(0.5)
"""


@contextmanager
def running(process: subprocess.Popen[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    with process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def served(machine: Rig, *options: str) -> Iterator[tuple[int, int]]:
    """The server's PID and port."""
    command = [PROGRAM, "serve", "--port", "0", "--no-token", *options]
    with running(subprocess.Popen(command, env=machine.env, stderr=subprocess.PIPE)) as server:
        assert server.stderr
        port = re.search(rb":(\d+)/", server.stderr.readline())
        assert port
        yield server.pid, int(port[1])


def count_events(clients: selectors.BaseSelector, seconds: float) -> list[int]:
    counts = dict.fromkeys(clients.get_map(), 0)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for key, _ in clients.select(0.1):
            counts[key.fd] += key.data.recv(1 << 20).count(b"}\n")
    return list(counts.values())


def live_clients() -> Iterator[Figure]:
    """Clients on every window, while a job under gputime keeps all GPUs' memory moving."""
    with rig(GPUS, noise=True) as machine, served(machine) as (pid, port), ExitStack() as stack:
        stack.enter_context(running(machine.start(TRAINING)))
        clients = stack.enter_context(selectors.DefaultSelector())
        for number in range(CLIENTS):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            window = WINDOWS_S[number % len(WINDOWS_S)]
            client.sendall(b"GET /page/events?window=%d HTTP/1.1\nHost: localhost\n\n" % window)
            clients.register(client, selectors.EVENT_READ, client)
        count_events(clients, 5)
        pids = our_processes(pid)
        cpu = cpu_seconds(pids)
        fewest = min(count_events(clients, MEASURED_S))
        cpu = cpu_seconds(pids) - cpu
        memory = mebibytes(pids, "Pss")
    yield Figure(f"CPU of `serve` with {CLIENTS} live clients", 100 * cpu / MEASURED_S, "%", 5)
    yield Figure("Updates that the worst-served client lacks", MEASURED_S - fewest, "", 1)
    yield Figure("Memory of its processes (PSS)", memory, "MiB")


def live_processes() -> Iterator[Figure]:
    """With the driver's latencies, and moving memory that calls for more lists than are allowed."""
    fetch = build_opener(ProxyHandler({})).open
    with rig(GPUS, latencies=True) as machine, served(machine) as (_, port):
        job = [sys.executable, "-c", "import gpusim, random, time" + TRAINING]
        with running(subprocess.Popen(job, env=machine.env)):
            time.sleep(MEASURED_S)
            machine.sim.reset_calls()
            began = time.monotonic()
            waits = []
            for pid in range(4_200_000, 4_200_003):
                machine.sim.neighbour(pid % GPUS, 2**30, pid=pid)
                arrived = time.monotonic()
                while not any(
                    process["pid"] == pid
                    for gpu in json.load(fetch(f"http://127.0.0.1:{port}/api/status"))["gpus"]
                    for process in gpu["processes"]
                ):
                    time.sleep(0.1)
                waits.append(time.monotonic() - arrived)
            time.sleep(max(began + MEASURED_S - time.monotonic(), 0))
            in_driver = sum(seconds for _, seconds in machine.sim.calls().values())
            share = in_driver / (time.monotonic() - began)
    yield Figure("Time of `serve` inside the driver, with latencies", 100 * share, "%", 1)
    yield Figure("Longest wait until it lists a new process then", max(waits), "s")
