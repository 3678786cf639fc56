"""PyTorch's CUDA allocator. Nothing here touches it until the job has initialised CUDA."""

from __future__ import annotations

import re
import sys
import weakref
from collections.abc import Iterable
from typing import Any

from . import faults, library, memory, patches, polling, progress
from .allocators import Allocator, Reading, Split
from .earlier_peaks import EarlierPeaks
from .library import UNKNOWN
from .torch_history import History, ScriptsHistoryHook
from .torch_split import Splitter
from .tracebacks import Frames, entries_of, frames_from, frames_of, join_entries
from .wrapping import Hook

UNITS = {"bytes": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}

# In torch._C: the functions beneath torch.cuda, and those beneath torch.accelerator.
READERS = ("_cuda_memoryStats", "_accelerator_getDeviceStats")
RESETTERS = ("_cuda_resetPeakMemoryStats", "_accelerator_resetPeakStats")
COUNT_RESETTERS = ("_cuda_resetAccumulatedMemoryStats", "_accelerator_resetAccumulatedStats")
HISTORY_SETTERS = ("_cuda_record_memory_history", "_cuda_record_memory_history_legacy")


class CudaAllocator(Allocator):
    framework = "PyTorch"

    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.version = str(torch.__version__)
        self.splitter: Splitter | None = Splitter(torch)
        self.history = History(torch, self, Splitter(torch).addresses)
        self.has_observer = self.has_requests = False
        # Under throw_on_cudamalloc_oom, by device: PyTorch's count, and the part that we have sent.
        self.rejections: dict[int, int] = {}
        self.sent_rejections: dict[int, int] = {}
        self.last_error: weakref.ref[BaseException] | None = None

    def start(self) -> None:
        self.backend = self.torch._C._cuda_getAllocatorBackend()
        memory.add(self)

    def devices(self) -> Iterable[int]:
        return range(self.torch._C._cuda_getDeviceCount())

    def read(self, device: int) -> Reading | None:
        if self.forbids_reading()():
            return None
        # memory_allocated() would flatten and sort all of this, which takes six times as long.
        stats = self.statistics()(device)
        self.rejections[device] = stats.get("num_oom_rejections", 0)
        used, held = stats["allocated_bytes"]["all"], stats["reserved_bytes"]["all"]
        retries = stats["num_alloc_retries"]
        return used["current"], used["peak"], held["current"], held["peak"], retries

    def statistics(self) -> Any:
        earlier = self.earlier_peaks
        return earlier.read_counters if earlier else self.torch._C._cuda_memoryStats

    def forbids_reading(self) -> Any:
        """The other backends ask the driver, and a call during capture can spoil a CUDA graph."""
        return bool if self.backend == "native" else self.torch._C._cuda_isCurrentStreamCapturing

    def restart_peaks(self, device: int) -> None:
        self.earlier_peaks = self.earlier_peaks or EarlierPeaks(
            self.torch._C,
            self.those_present(READERS),
            self.those_present(RESETTERS),
            lambda args, kwargs: next(iter((*args, *kwargs.values())), None),
        )
        self.earlier_peaks.restart(device)

    def those_present(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if hasattr(self.torch._C, name)]

    def uuid(self, device: int) -> str:
        properties = self.torch.cuda.get_device_properties(device)
        if self.torch.version.hip:
            return name_of_amd_gpu(properties)
        uuid = getattr(properties, "uuid", None)  # since 2.5
        return f"GPU-{uuid}" if uuid else ""

    def split(self, device: int, peak: int, allocated: int) -> Split:
        try:
            return self.splitter.split(device, peak, allocated) if self.splitter else Split()
        except Exception as error:
            faults.report("the split of the peak", error)
            self.splitter = None
            return Split()

    def begin_recording(self) -> None:
        # Only the native allocator has both an observer and a history.
        if self.has_observer and hasattr(self.torch._C, "_cuda_isHistoryEnabled"):
            self.history.begin()

    def end_recording(self) -> None:
        self.history.end()

    def serves(self) -> bool:
        return self.has_requests and not library.trains()

    def wants_polling(self) -> bool:
        return self.history.is_open or self.serves()

    def poll(self) -> bool:
        self.history.on_poll()
        return self.serves()

    def on_request(self) -> None:
        """Between two requests no hook runs, and the last level would stay unsent. Only the native
        allocator may be read from another thread while one captures a graph."""
        library.count_request()
        if self.has_observer and not self.has_requests:
            self.has_requests = True
            polling.start()

    def on_evaluation(self) -> None:
        if self.has_observer and self.history.wants_evaluation_calls():
            self.history.on_evaluation_call()

    def attach_observer(self) -> None:
        if self.backend == "native":
            self.torch._C._cuda_attach_out_of_memory_observer(self.on_out_of_memory)
            self.has_observer = True
            self.begin_recording()

    def on_out_of_memory(self, device: int, request: int, limit: int, free: int) -> None:
        """Called just before PyTorch raises. An exception from here would replace that one."""
        try:
            if Hook.are_on:
                frames = frames_from(sys._getframe().f_back)
                # On autograd's own thread there is no Python caller, and the loop's says more.
                loop = progress.loop()
                if not progress.own().runs_loop and loop.automatic == b"backward":
                    frames[:0] = frames_from(sys._current_frames().get(loop.thread_id))
                self.send_oom(device, request, limit, free, frames)
        except Exception as error:
            faults.report("out-of-memory errors", error)

    def examine(self, error: BaseException) -> None:
        """For the errors that reach no observer, which leaves the exception's text."""
        if not isinstance(error, self.torch.cuda.OutOfMemoryError):
            return
        if self.last_error and self.last_error() is error:  # on its way out through the phases
            return
        if not self.has_observer:
            self.last_error = weakref.ref(error)
            self.send_async_oom(error)
        elif "Requested size" in str(error):
            self.last_error = weakref.ref(error)
            for device in self.devices():
                self.read(device)
            self.send_rejections(error)

    def send_async_oom(self, error: BaseException) -> None:
        text = str(error)
        device = re.search(r"on device (\d+)", text)
        # Some releases cut the text short before the device's number.
        in_use = [each.device for each in memory.devices if each.allocator is self]
        limits = [size_after(each, text) for each in ("Device limit", r"memory fraction\)")]
        self.send_oom(
            int(device[1]) if device else in_use[0] if len(in_use) == 1 else UNKNOWN,
            size_after("Requested", text),
            min((each for each in limits if each != UNKNOWN), default=UNKNOWN),
            size_after(r"Free \(according to CUDA\)", text),
            frames_of(error),
        )

    def report_counted_errors(self, are_old: bool) -> None:
        if are_old:
            self.sent_rejections = dict(self.rejections)
        elif self.rejections != self.sent_rejections:
            if handled := sys.exc_info()[1]:  # this may be a mark in the job's handler
                self.examine(handled)
            self.send_rejections(None)

    def send_rejections(self, error: BaseException | None) -> None:
        """throw_on_cudamalloc_oom raises without calling the observer, but counts its errors.

        The error, if it is at hand, is the last of them. Of the others only the device is known.
        """
        sent, self.sent_rejections = self.sent_rejections, dict(self.rejections)
        for device, count in self.sent_rejections.items():
            before = sent.get(device, 0)
            news = count - before if count >= before else count  # the job may reset the count
            if news == 0:
                continue
            size = self.torch.cuda.get_device_properties(device).total_memory
            limit = int(size * self.torch._C._cuda_getMemoryFraction(device))
            bare = library.OomMessage(*[UNKNOWN] * 6, gpu_uuid=self.uuid(device).encode()[:47])
            bare.limit = limit
            for _ in range(news - (error is not None)):
                library.send_oom(bare)
            if error is not None:
                request = size_after("Requested size", str(error))
                self.send_oom(device, request, limit, UNKNOWN, frames_of(error))
                error = None

    def send_oom(self, device: int, request: int, limit: int, free: int, frames: Frames) -> None:
        memory.flush()
        reading = self.read(device) if device >= 0 else None
        message = library.OomMessage(
            request=request,
            allocated=reading[0] if reading else UNKNOWN,
            reserved=reading[2] if reading else UNKNOWN,
            free=free,
            limit=limit,
            step=library.current_step(),
            gpu_uuid=self.uuid(device).encode()[:47] if device >= 0 else b"",
            phase=progress.current_phase(),
            stack=join_entries(entries_of(frames), library.STACK_LIMIT),
        )
        library.send_oom(message)
        if self.has_observer and self.history.next_step and device >= 0:
            self.history.on_oom(device)


def name_of_amd_gpu(properties: Any) -> str:
    """By its PCI address, which the recorder knows too, or else by its serial number."""
    if hasattr(properties, "pci_bus_id"):  # since 2.8
        address = properties.pci_domain_id, properties.pci_bus_id, properties.pci_device_id
        return "GPU-{:04x}:{:02x}:{:02x}.0".format(*address)
    # The bytes of HIP's UUID are the serial's 16 digits, and "XX" where a card has none.
    serial = bytes.fromhex(str(getattr(properties, "uuid", "")).replace("-", ""))
    return f"GPU-{serial.decode()}" if re.fullmatch(rb"[0-9a-f]{16}", serial) else ""


def size_after(label: str, text: str) -> int:
    found = re.search(rf"{label}\s*: ([\d.]+) ({'|'.join(UNITS)})", text)
    return round(float(found[1]) * UNITS[found[2]]) if found else UNKNOWN


allocator: CudaAllocator


def observe(torch: Any) -> None:
    global allocator
    allocator = CudaAllocator(torch)
    # It runs the function once CUDA is initialised, and fails the initialisation if that raises.
    torch.cuda._lazy_call(lambda: faults.attempt("PyTorch's memory", allocator.start))


def install(torch: Any) -> None:
    hook = memory.ResetHook(allocator)
    for name in allocator.those_present(RESETTERS + COUNT_RESETTERS):
        patches.put((torch._C,), name, hook)
    allocator.sees_resets = True
    for name in allocator.those_present(HISTORY_SETTERS):
        patches.put((torch._C,), name, ScriptsHistoryHook(allocator.history))
    torch.cuda._lazy_call(lambda: faults.attempt("out-of-memory errors", allocator.attach_observer))
