"""Reads the allocators that the job has started, and finds the devices that they use.

lib/python/readings.h tells which readings the library takes by itself, and lib/python/unread.h
which steps go unread.
"""

from __future__ import annotations

import re
import sys
import threading
from collections.abc import Callable
from importlib.machinery import EXTENSION_SUFFIXES
from time import monotonic
from typing import Any

from . import faults, library, patches
from .allocators import Allocator, DeviceMemory
from .library import UNKNOWN, Levels
from .wrapping import Arguments, Hook, Keywords

MESSAGE_PERIOD_S = 0.25

UNREAD = (UNKNOWN, UNKNOWN, UNKNOWN)
# A free-threaded build's tag is like cpython-313t or cp313t. Windows has no sys.abiflags.
HAS_GIL = not any(re.search(r"\.(cpython-|cp)\d+t", each) for each in EXTENSION_SUFFIXES)

allocators: list[Allocator] = []
devices: list[DeviceMemory] = []  # those in use
lock = threading.RLock()  # a signal handler or a finalizer may make a mark while we hold it
due = 0.0  # the time of the next messages, and of the next search for devices
was_searched = True  # at the reading before
is_starting = False  # what is found now was there before the recording


def add(allocator: Allocator) -> None:
    with lock:
        if allocator not in allocators:
            allocators.append(allocator)
        library.use_reader(read, take_error)
        if HAS_GIL:
            library.allow_unread()
    # A forked child of multiprocessing runs these, but no atexit handlers.
    if "multiprocessing.util" in sys.modules and sys.modules["multiprocessing"].parent_process():
        sys.modules["multiprocessing.util"].Finalize(None, finish, exitpriority=-100)


def read(is_thorough: bool = False) -> Levels:
    """Call this before the set of open phases changes: a new peak goes to the innermost."""
    global due, was_searched
    if not allocators:
        return UNREAD
    with lock:
        collect()
        now = monotonic()
        is_due = now >= due
        is_searching = is_thorough or is_due or not devices
        allocated = reserved = peak = UNKNOWN
        found_before, unread = len(devices), library.count_unread()
        if is_searching:
            search()
        for at, memory in enumerate(devices):
            try:
                reading = memory.allocator.read(memory.device)
                if reading is None:
                    continue
                if is_starting:
                    memory.start_from(reading)
                elif reading[1] < memory.reading[1]:
                    distrust(memory.allocator, memory.device)
                knows_when = not is_starting and (at < found_before or was_searched)
                memory.note(reading, knows_when, follows_gap=unread > 0)
                if is_due and not memory.is_sent:
                    memory.send()
            except Exception as error:
                drop(memory.allocator, error)
                return UNREAD
            if reading[0] > allocated:
                allocated = reading[0]
            if reading[2] > reserved:
                reserved = reading[2]
            if reading[1] > peak:
                peak = reading[1]
        library.bound_unread(unread, peak)
        found_late = () if was_searched else devices[found_before:]
        if found_late and peak in [each.reading[1] for each in found_late]:
            library.move_counter(peak)
        was_searched = is_searching
        if is_due:
            due = now + MESSAGE_PERIOD_S
        if is_searching:
            tell_allocators(lambda allocator: allocator.report_counted_errors(is_starting))
        if len(devices) == 1 and HAS_GIL:
            delegate(devices[0])
        return allocated, reserved, peak


def delegate(memory: DeviceMemory) -> None:
    """Until the next messages are due, the library takes the readings that move no peak."""
    if statistics := memory.allocator.statistics():
        is_forbidden = memory.allocator.forbids_reading()
        left_ns = int((due - monotonic()) * 1e9)
        library.delegate(
            statistics, memory.device, is_forbidden, memory.reading, memory.peak, left_ns
        )


def collect() -> None:
    global was_searched
    for allocated in library.collect():
        was_searched = False
        for memory in devices[:1]:
            memory.note((allocated, *memory.reading[1:]))


def take_error(error: BaseException) -> Levels:
    if not isinstance(error, Exception):
        raise error
    with lock:
        for memory in devices[:1]:
            drop(memory.allocator, error)
    return UNREAD


def read_if_due() -> None:
    if allocators and monotonic() >= due:
        read()


def search() -> None:
    """Reading all eight devices at every boundary would take longer than the rest of the hooks."""
    for allocator in list(allocators):
        try:
            for device in allocator.devices():
                if not find(allocator, device):
                    reading = allocator.read(device)
                    if reading and max(reading[:4]) > 0:
                        devices.append(DeviceMemory(allocator, device))
        except Exception as error:
            drop(allocator, error)


def find(allocator: Allocator, device: int) -> DeviceMemory | None:
    matches = (each for each in devices if each.allocator is allocator and each.device == device)
    return next(matches, None)


def drop(allocator: Allocator, error: Exception) -> None:
    faults.report(f"{allocator.framework}'s memory", error)
    library.collect()
    allocators[:] = [each for each in allocators if each is not allocator]
    devices[:] = [each for each in devices if each.allocator is not allocator]


def distrust(allocator: Allocator, device: int) -> None:
    if allocator.sees_resets:
        allocator.sees_resets = False
        if allocator.earlier_peaks:
            allocator.earlier_peaks.by_device.pop(device, None)
        faults.notify(
            "peak-reset-unseen",
            f"Something reset {allocator.framework}'s peak counter without passing through its "
            "Python functions, so the true peak may be higher; remove that reset to be sure.",
        )


def examine(error: BaseException) -> None:
    tell_allocators(lambda allocator: allocator.examine(error))


def tell_allocators(look_for_errors: Callable[[Allocator], None]) -> None:
    for allocator in list(allocators):
        try:
            look_for_errors(allocator)
        except Exception as fault:
            faults.report("out-of-memory errors", fault)


def flush(is_last: bool = False) -> None:
    with lock:
        if is_last:
            patches.restore(is_patient=False)
            for allocator in allocators:
                allocator.end_recording()
        read(is_thorough=True)
        for memory in devices:
            is_whole = is_last and memory.allocator.sees_resets
            memory.send(library.ALLOCATOR_IS_LAST if is_whole else 0)


def take_baseline() -> None:
    global is_starting
    with lock:
        patches.restore(is_patient=False, has_recorded=False)
        is_starting = True
        try:
            old_peak = restart_peaks()
            allocated, _, peak = read(is_thorough=True)
            note_reset(allocated, old_peak, peak)
        finally:
            is_starting = False
        for allocator in allocators:
            allocator.begin_recording()


def restart_peaks() -> int:
    """A counter that stands above its level would hide a lower peak. Returns the highest."""
    highest = UNKNOWN
    for allocator in [each for each in allocators if each.sees_resets]:
        try:
            for device in allocator.devices():
                if reading := allocator.read(device):
                    allocated, peak, reserved, reserved_peak, _ = reading
                    highest = max(highest, peak)
                    if peak > allocated or reserved_peak > reserved:
                        allocator.restart_peaks(device)
        except Exception as error:
            faults.report("peaks below an earlier one", error)
    return highest


def note_reset(allocated: int, old_peak: int, peak: int) -> None:
    """For the phases that are open."""
    if 0 <= peak < old_peak:
        library.reset(allocated, old_peak)
        library.move_counter(peak)  # another device's may still be higher


def finish() -> None:
    """Also stops the readings: one that is under way as the interpreter ends could crash it."""
    with lock:
        if library.is_recording():
            if uncaught := getattr(sys, "last_value", None):
                examine(uncaught)
            faults.attempt("the last of the memory", lambda: flush(is_last=True))
        forget_allocators()


def forget_parent() -> None:
    """A forked child cannot use its parent's devices."""
    global lock, was_searched
    lock = threading.RLock()
    was_searched = True
    forget_allocators()


def forget_allocators() -> None:
    library.collect()
    allocators.clear()
    devices.clear()


class ResetHook(Hook):
    """Saves what the counters hold just before the job resets them."""

    subject = "resets of the peak counters"

    def __init__(self, allocator: Allocator) -> None:
        self.allocator = allocator

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        with lock:
            if is_starting:  # the reset is our own
                return None
            levels = read(is_thorough=True)
            # Until after(), a thread that sees the counter fall must not report an unseen reset.
            saw_resets, self.allocator.sees_resets = self.allocator.sees_resets, False
        return levels, saw_resets

    def after(self, token: Any, error: BaseException | None, result: Any) -> None:
        (allocated, _, peak), saw_resets = token
        with lock:
            new_peak = read()[2]
            self.allocator.sees_resets |= saw_resets
        note_reset(allocated, peak, new_peak)

    def abandon(self) -> None:
        self.allocator.sees_resets = False

    note_gap = abandon
