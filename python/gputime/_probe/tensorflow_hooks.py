"""TensorFlow's allocator. A reading before the job's first operation would freeze its settings."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from typing import Any

from . import memory, patches, polling
from .allocators import Allocator, Reading
from .earlier_peaks import EarlierPeaks
from .library import UNKNOWN
from .wrapping import Arguments, Keywords


class TensorFlowAllocator(Allocator):
    framework = "TensorFlow"

    def __init__(self, tensorflow: Any) -> None:
        self.version = tensorflow.__version__
        self.eager = sys.modules["tensorflow.python.eager.context"]

    def started_context(self) -> Any:
        context = self.eager.context_safe()
        return context if context is not None and context._initialized else None

    def devices(self) -> Iterable[int]:
        context = self.started_context()
        return range(context._num_gpus if context else 0)

    def read(self, device: int) -> Reading | None:
        context = self.started_context()
        if not context or device >= context._num_gpus:
            return None
        earlier = self.earlier_peaks
        read = earlier.read_counters if earlier else self.eager.Context.get_memory_info
        info = read(context, f"GPU:{device}")
        return info["current"], info["peak"], UNKNOWN, UNKNOWN, UNKNOWN

    def restart_peaks(self, device: int) -> None:
        self.earlier_peaks = self.earlier_peaks or EarlierPeaks(
            self.eager.Context, ["get_memory_info"], ["reset_memory_stats"], gpu_in_call
        )
        self.earlier_peaks.restart(self.started_context(), f"GPU:{device}")


def gpu_in_call(args: Arguments, kwargs: Keywords) -> int | None:
    name = [*args, *kwargs.values()][-1]
    found = re.search(r"GPU(?::(\d+))?$", str(name), re.IGNORECASE)
    return int(found[1] or 0) if found else None


class DevicesHook(polling.StartHook):
    def has_accelerator(self, args: Any) -> bool:
        return bool(args[0]._num_gpus)


allocator: TensorFlowAllocator


def observe(tensorflow: Any) -> None:
    global allocator
    allocator = TensorFlowAllocator(tensorflow)
    memory.add(allocator)


def install(tensorflow: Any) -> None:
    kind = allocator.eager.Context
    patches.put((kind,), "_initialize_logical_devices", DevicesHook(allocator))
    patches.put((kind,), "reset_memory_stats", memory.ResetHook(allocator))
    allocator.sees_resets = True
    if allocator.devices():
        polling.follow(allocator)
