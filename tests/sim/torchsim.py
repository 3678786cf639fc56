"""A stand-in for PyTorch's CUDA allocator, beneath the real torch.cuda. Import it before torch.

It replaces functions of torch._C only, so PyTorch's own Python runs above it: lazy initialisation,
memory_allocated(), reset_peak_memory_stats(). The dictionary has the keys and nesting of
torch/csrc/cuda/Module.cpp, and the counters behave as those of c10/core/Allocator.h.

TORCHSIM_DEVICES gives the number of devices, and TORCHSIM_BACKEND the allocator's name.
TORCHSIM_PROPERTIES is a JSON list of each device's properties, and TORCHSIM_HIP makes it ROCm.
"""

from __future__ import annotations

import itertools
import json
import os
import sys
import weakref
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

MIB = 2**20
BLOCK = 512
SEGMENT = 2 * MIB
CAPACITY = 80 * 2**30
BACKEND = os.environ.get("TORCHSIM_BACKEND", "native")
ARRAYS = (
    *("allocation", "segment", "active", "inactive_split", "allocated_bytes", "reserved_bytes"),
    *("active_bytes", "inactive_split_bytes", "requested_bytes"),
)


@dataclass
class Stat:
    current: int = 0
    peak: int = 0
    allocated: int = 0
    freed: int = 0

    def change(self, amount: int) -> None:
        self.current += amount
        self.peak = max(self.peak, self.current)
        self.allocated += max(amount, 0)
        self.freed += max(-amount, 0)


@dataclass
class Device:
    uuid: str
    allocated: Stat = field(default_factory=Stat)
    reserved: Stat = field(default_factory=Stat)
    retries: int = 0
    ooms: int = 0
    rejections: int = 0
    true_peak: int = 0  # which no reset touches


# The UUIDs are those of the stand-in driver, in PyTorch's spelling.
devices = [
    Device(f"{serial * 0x9E3779B1 % 2**32:08x}-5151-4000-8000-{serial:012x}")
    for serial in range(1, int(os.environ.get("TORCHSIM_DEVICES", "1")) + 1)
]
observers: list[Callable[[int, int, int, int], None]] = []
calls: Counter[str] = Counter()
is_capturing = False
rejects_early = False  # as throw_on_cudamalloc_oom, which is newer than the PyTorch of the tests


class History:
    """The live blocks and the memory history, with the keys of _cuda_memorySnapshot()."""

    is_on = False
    addresses = itertools.count(2**40, 2**40)

    def __init__(self) -> None:
        self.blocks: dict[int, dict[str, Any]] = {}
        self.events: deque[dict[str, Any]] = deque()
        self.allocations = 0

    def add(self, size: int) -> int:
        frames, frame = [], sys._getframe() if History.is_on else None
        while frame:
            code = frame.f_code
            if os.path.basename(code.co_filename) not in ("torchsim.py", "simulated_cuda.py"):
                frames.append(
                    {"filename": code.co_filename, "line": frame.f_lineno, "name": code.co_name}
                )
            frame = frame.f_back
        address = next(History.addresses)
        self.blocks[address] = {
            "address": address,
            "size": size,
            "state": "active_allocated",
            "frames": frames,
        }
        self.allocations += 1
        self.note("alloc", self.blocks[address])
        return address

    def remove(self, address: int) -> None:
        self.note("free_requested", self.blocks.pop(address))

    def note(self, action: str, block: dict[str, Any]) -> None:
        if History.is_on:
            self.events.append({**block, "action": action, "addr": block["address"]})


histories = [History() for _ in devices]


def record_history(enabled: str | None, context: str, stacks: str, most: int, *_: object) -> None:
    History.is_on = enabled is not None
    for history in histories:
        history.events = deque(maxlen=most)


def snapshot(*_: object) -> dict[str, Any]:
    segments = [
        {"device": index, "blocks": [*each.blocks.values()]} for index, each in enumerate(histories)
    ]
    return {"segments": segments, "device_traces": [[*each.events] for each in histories]}


def add_to_history(owner: Any, size: int, index: int) -> None:
    """Until the owner dies. That is a storage, or the `block` of one."""
    owner.address = histories[index].add(size)
    weakref.finalize(owner, histories[index].remove, owner.address).atexit = False


def address_of(tensor: Any) -> int:
    storage = tensor.untyped_storage()
    address: int = getattr(storage, "block", storage).address
    return address


class Block:
    """Memory that is freed with the last reference to it."""

    def __init__(self, size: int, index: int = 0) -> None:
        size = take(size, index)
        weakref.finalize(self, devices[index].allocated.change, -size).atexit = False
        add_to_history(self, size, index)


def take(size: int, index: int) -> int:
    torch.cuda.init()
    device, size = devices[index], -(-size // BLOCK) * BLOCK
    shortfall = device.allocated.current + size - device.reserved.current
    if shortfall > 0:
        segment = -(-shortfall // SEGMENT) * SEGMENT
        if device.reserved.current + segment > CAPACITY:
            run_out(index, size)
        device.reserved.change(segment)
    device.allocated.change(size)
    device.true_peak = max(device.true_peak, device.allocated.current)
    return size


def run_out(index: int, size: int) -> None:
    device = devices[index]
    free = CAPACITY - device.reserved.current
    if rejects_early:
        device.rejections += 1
        raise torch.cuda.OutOfMemoryError(f"CUDA out of memory. Requested size: {in_gib(size)}")
    if BACKEND == "native":
        device.retries += 1
        device.ooms += 1
        for observer in observers:
            observer(index, size, CAPACITY, free)
        raise torch.cuda.OutOfMemoryError(f"CUDA out of memory. Tried to allocate {in_gib(size)}.")
    figures = {
        "Currently allocated": device.allocated.current,
        "Requested": size,
        "Device limit": CAPACITY,
        "Free (according to CUDA)": free,
    }
    lines = "".join(f"\n{name:<24}: {in_gib(value)}" for name, value in figures.items())
    raise torch.cuda.OutOfMemoryError(f"Allocation on device {index} failed.{lines}")


def in_gib(size: int) -> str:
    return f"{size / 2**30:.2f} GiB"


def track_tensors() -> None:
    """Each new CPU tensor will take memory of device 0, and its storage will say it is there."""
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_leaves

    class Tracker(TorchDispatchMode):  # type: ignore[no-untyped-call]
        def __torch_dispatch__(self, call: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            result = call(*args, **(kwargs or {}))
            for tensor in tree_leaves(result):
                storage = tensor.untyped_storage() if isinstance(tensor, torch.Tensor) else None
                if storage is not None and not hasattr(storage, "block"):
                    storage.block = Block(storage.nbytes())
            return result

    place = property(lambda storage: torch.device("cuda:0" if hasattr(storage, "block") else "cpu"))
    torch.UntypedStorage.device = place
    Tracker().__enter__()  # type: ignore[no-untyped-call]


UNUSED = Stat()


def memory_stats(index: int) -> dict[str, Any]:
    device = devices[index]
    used, held = device.allocated, device.reserved
    filled = {"allocated_bytes": used, "active_bytes": used, "reserved_bytes": held}
    filled["allocation"] = Stat(allocated=histories[index].allocations)
    stats: dict[str, Any] = {
        "num_alloc_retries": device.retries,
        "num_ooms": device.ooms,
        "num_oom_rejections": device.rejections,
        "max_split_size": -1,
        "num_sync_all_streams": 0,
        "num_device_alloc": 0,
        "num_device_free": 0,
    }
    nothing = vars(UNUSED)
    for name in ARRAYS:
        stat = vars(filled.get(name, UNUSED))
        stats[name] = {"all": {**stat}, "small_pool": {**nothing}, "large_pool": {**stat}}
    stats["oversize_allocations"], stats["oversize_segments"] = {**nothing}, {**nothing}
    return stats


def reset_peaks(index: int) -> None:
    for stat in (devices[index].allocated, devices[index].reserved):
        stat.peak = stat.current


def attach_observer(observer: Callable[[int, int, int, int], None]) -> None:
    assert calls["init"], "attaching an observer initialises CUDA"
    if BACKEND != "native":
        raise RuntimeError(f"{BACKEND} takes no observer")
    observers.append(observer)


def initialise() -> None:
    calls["init"] += 1
    # PyTorch's own deferred calls seed and check real devices.
    torch.cuda._lazy_seed_tracker.call_order = []
    torch.cuda._queued_calls[:] = [
        entry for entry in torch.cuda._queued_calls if not entry[0].__module__.startswith("torch.")
    ]


class Installer:
    """Acts while torch is half imported: after torch._C, and before anyone can have wrapped it."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name == "torch.cuda":
            vars(sys.modules["torch._C"]).update(
                _cuda_init=initialise,
                _cuda_getDevice=lambda: 0,
                _cuda_getDeviceCount=lambda: len(devices) if calls["init"] else 0,
                _cuda_getAllocatorBackend=lambda: BACKEND,
                _cuda_isCurrentStreamCapturing=lambda: is_capturing,
                _cuda_getMemoryFraction=lambda index: 1.0,
                _cuda_memoryStats=memory_stats,
                _cuda_resetPeakMemoryStats=reset_peaks,
                _accelerator_resetPeakStats=reset_peaks,
                _cuda_attach_out_of_memory_observer=attach_observer,
                _cuda_record_memory_history=record_history,
                _cuda_isHistoryEnabled=lambda: History.is_on,
                _cuda_memorySnapshot=snapshot,
                _data_address=address_of,
                _cuda_synchronize=lambda: calls.update(["synchronize"]),
            )


def properties_of(index: int) -> SimpleNamespace:
    given = os.environ.get("TORCHSIM_PROPERTIES")
    names = json.loads(given)[index] if given else {"uuid": devices[index].uuid}
    return SimpleNamespace(total_memory=CAPACITY, **names)


assert "torch" not in sys.modules, "import torchsim before torch"
sys.meta_path.insert(0, Installer())
torch: Any = __import__("torch")
vars(torch.cuda).update(
    is_available=lambda: False,  # so that libraries keep their tensors on the CPU
    device_count=lambda: len(devices),
    _get_device_properties=properties_of,
)
torch.version.hip = os.environ.get("TORCHSIM_HIP")
