"""How long /metrics takes, from the client's connect to the last byte."""

from __future__ import annotations

import socket
import statistics
import time
from collections.abc import Iterator

from cost import GPUS
from dashboard import TRAINING, running, served
from rig import Figure, rig

SCRAPES = 300
PAUSE_S = 0.02


def fetch(port: int) -> tuple[float, bytes]:
    parts = []
    began = time.perf_counter()
    with socket.socket() as client:
        client.connect(("127.0.0.1", port))
        client.sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
        while part := client.recv(1 << 17):
            parts.append(part)
        return time.perf_counter() - began, b"".join(parts)


def times_ms(port: int, pause_s: float) -> list[float]:
    times = []
    for _ in range(SCRAPES):
        times.append(1000 * fetch(port)[0])
        time.sleep(pause_s)
    return times


def scrape() -> Iterator[Figure]:
    """With a job on all GPUs. A pause lets the processes sleep and the caches go cold."""
    with (
        rig(GPUS, noise=True) as machine,
        served(machine) as (_, port),
        served(machine, "--dcgm-names") as (_, dcgm_port),
        running(machine.start(TRAINING)),
    ):
        time.sleep(10)
        page = fetch(port)[1]
        assert page.count(b"\ngputime_job_gpu_memory_bytes{") == GPUS
        assert page.count(b"\ngputime_gpu_busy_seconds_total{") == GPUS
        series = page.count(b"\ngputime_")
        cold, warm = times_ms(port, PAUSE_S), times_ms(port, 0)
        with_dcgm = times_ms(dcgm_port, PAUSE_S)
    name = f"A scrape of {GPUS} GPUs and a job, {series} series: median"
    yield Figure(name, statistics.median(cold), "ms", 1)
    yield Figure("Its 95th percentile", statistics.quantiles(cold, n=20)[-1], "ms")
    yield Figure("Its median without pauses", statistics.median(warm), "ms")
    yield Figure("Its median with --dcgm-names", statistics.median(with_dcgm), "ms")
