"""peers_logger.py LIBRARY PERIOD logs GPU 0 as people do: time, utilization and bytes in use."""

from __future__ import annotations

import importlib
import sys
import time
from collections.abc import Callable
from typing import Any

Reader = Callable[[], tuple[float, float]]


def pynvml(library: Any) -> Reader:
    library.nvmlInit()
    device = library.nvmlDeviceGetHandleByIndex(0)

    def read() -> tuple[float, float]:
        library.nvmlDeviceGetPowerUsage(device)
        library.nvmlDeviceGetTemperature(device, 0)
        busy = library.nvmlDeviceGetUtilizationRates(device).gpu
        return busy, library.nvmlDeviceGetMemoryInfo(device).used

    return read


def gpustat(library: Any) -> Reader:
    def read() -> tuple[float, float]:
        gpu = library.new_query()[0]
        return gpu.utilization, gpu.memory_used * 2**20

    return read


def nvitop(library: Any) -> Reader:
    def read() -> tuple[float, float]:
        gpu = library.take_snapshots().devices[0]
        return gpu.gpu_utilization, gpu.memory_used

    return read


if __name__ == "__main__":
    name, period = sys.argv[1:]
    readers = {reader.__name__: reader for reader in (pynvml, gpustat, nvitop)}
    read = readers[name](importlib.import_module(name))
    while True:
        began, (busy, used) = time.time(), read()
        print(began, time.time(), busy, used, flush=True)
        time.sleep(float(period))
