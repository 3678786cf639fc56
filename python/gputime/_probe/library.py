"""The C library beside this file: lib/probe.h, and the messages of src/model/channel.h."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from ctypes import c_char, c_int, c_int64
from typing import Any

UNKNOWN = -1
NAME_LIMIT = 200
STACK_LIMIT = 7799
PHASE_MANUAL, PHASE_AUTOMATIC = 1, 2
STEPS_MANUAL, STEPS_OPTIMIZER, STEPS_BACKWARD, STEPS_BATCH = 5, 6, 7, 8
ALLOCATOR_IS_LAST, ALLOCATOR_SPLIT_IS_ESTIMATE = 1, 2


def numbers(names: str) -> list[tuple[str, Any]]:
    return [(name, c_int64) for name in names.split()]


class AllocatorMessage(ctypes.Structure):
    _fields_ = (
        *numbers("device flags allocated_low allocated_high allocated_at_most"),
        *numbers("reserved_low reserved_high reserved_at_most retries"),
        *numbers("step parameters gradients optimizer_state"),
        ("framework", c_char * 48),
        ("backend", c_char * 24),
        ("gpu_uuid", c_char * 48),
        ("phase", c_char * (NAME_LIMIT + 1)),
    )


class OomMessage(ctypes.Structure):
    _fields_ = (
        *numbers("request allocated reserved free limit step"),
        ("gpu_uuid", c_char * 48),
        ("phase", c_char * (NAME_LIMIT + 1)),
        ("stack", c_char * (STACK_LIMIT + 1)),
    )


def fit(text: bytes, limit: int) -> bytes:
    """Cuts UTF-8 between characters."""
    return text if len(text) <= limit else text[:limit].decode(errors="ignore").encode()


# PyDLL keeps the GIL. Winning it back from a busy thread would take a thousand times the call.
_library = ctypes.PyDLL(os.path.join(os.path.dirname(__file__), "libgputime.so"))


def _function(name: str, result: Any = None) -> Any:
    """Declared parameters would double the cost of a call, so the types below stand in for them."""
    function = _library["gputime_" + name]
    function.restype = result
    return function


Boundary = Callable[[int, bytes, c_int64, c_int64, c_int64], None]

is_recording: Callable[[], int] = _function("is_recording", c_int)
mark: Callable[[bytes], None] = _function("mark")
mark_memory: Callable[[bytes, c_int64, c_int64], None] = _function("mark_memory")
attach: Callable[[bytes], int] = _function("probe_attach", c_int)
detach: Callable[[bytes], None] = _function("probe_detach")
begin: Boundary = _function("probe_begin")
end: Boundary = _function("probe_end")
reset: Callable[[c_int64, c_int64], None] = _function("probe_reset")
step: Callable[[int, c_int64], None] = _function("probe_step")
_set_rank = _function("probe_set_rank")
stack_signal = _function("probe_stack_signal", result=c_int)
open_stack_file = _function("probe_open_stack_file", result=c_int)
guard_stack = _function("probe_guard_stack")
stack_written = _function("probe_stack_written")
_allocator = _function("probe_allocator")
_oom = _function("probe_oom")
_notice = _function("probe_notice")


def set_rank(rank: int) -> None:
    _set_rank(c_int64(rank))


def move_counter(peak: int) -> None:
    """The peak counter now reads this, though no open phase need have reached it."""
    reset(c_int64(peak), c_int64(UNKNOWN))


def send_allocator(message: AllocatorMessage) -> None:
    _allocator(ctypes.byref(message))


def send_oom(message: OomMessage) -> None:
    _oom(ctypes.byref(message))


def notice(identifier: str, text: str) -> None:
    _notice(identifier.encode(), text.encode(errors="replace"))
