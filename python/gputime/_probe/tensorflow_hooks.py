"""TensorFlow's allocator. A reading before the job's first operation would freeze its settings."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from . import memory, polling
from .ledger import Allocator, Reading
from .library import UNKNOWN
from .wrapping import wrap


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
        info = context.get_memory_info(f"GPU:{device}")
        return info["current"], info["peak"], UNKNOWN, UNKNOWN, UNKNOWN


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
    kind._initialize_logical_devices = wrap(
        kind._initialize_logical_devices, DevicesHook(allocator)
    )
    kind.reset_memory_stats = wrap(kind.reset_memory_stats, memory.ResetHook(allocator))
    allocator.sees_resets = True
    if allocator.devices():
        polling.start(allocator)
