"""JAX's allocator. Its public calls would start the backends, so this waits for the job to."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from . import memory, patches, polling
from .allocators import Allocator, Reading
from .library import UNKNOWN


class JaxAllocator(Allocator):
    framework = "JAX"
    sees_resets = True  # it has none

    def __init__(self, jax: Any) -> None:
        self.version = jax.__version__
        self.bridge: Any = sys.modules["jax._src.xla_bridge"]

    def accelerators(self) -> list[Any]:
        # Not under the bridge's lock, which is held for as long as a cluster takes to start.
        backends = [each for name, each in list(self.bridge._backends.items()) if name != "cpu"]
        return [device for backend in backends for device in backend.local_devices()]

    def devices(self) -> Iterable[int]:
        return range(len(self.accelerators()))

    def read(self, device: int) -> Reading | None:
        accelerators = self.accelerators()
        stats = accelerators[device].memory_stats() if device < len(accelerators) else None
        if not stats or "peak_bytes_in_use" not in stats:
            return None
        pool, peak_pool = stats.get("pool_bytes", UNKNOWN), stats.get("peak_pool_bytes", UNKNOWN)
        return stats["bytes_in_use"], stats["peak_bytes_in_use"], pool, peak_pool, UNKNOWN


class BackendHook(polling.StartHook):
    def has_accelerator(self, args: Any) -> bool:
        return bool(args != ("cpu",))


allocator: JaxAllocator


def observe(jax: Any) -> None:
    global allocator
    allocator = JaxAllocator(jax)
    memory.add(allocator)


def install(jax: Any) -> None:
    patches.put((allocator.bridge,), "_init_backend", BackendHook(allocator))
    if allocator.accelerators():
        polling.follow(allocator)
