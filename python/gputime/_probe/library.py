"""The C library beside this file: lib/probe.h, and the messages of src/model/channel.h."""

from __future__ import annotations

import ctypes
import os
from ctypes import c_char, c_char_p, c_int, c_int64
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


def _function(name: str, *parameters: Any, result: Any = None) -> Any:
    function = _library["gputime_" + name]
    function.restype = result
    # Without a declaration ctypes passes bytes and C ints as they are, and does so faster.
    if c_int64 in parameters:
        function.argtypes = parameters
    return function


is_recording = _function("is_recording", result=c_int)
mark = _function("mark", c_char_p)
mark_memory = _function("mark_memory", c_char_p, c_int64, c_int64)
attach = _function("probe_attach", c_char_p, result=c_int)
detach = _function("probe_detach", c_char_p)
set_rank = _function("probe_set_rank", c_int64)
begin = _function("probe_begin", c_int, c_char_p, c_int64, c_int64, c_int64)
end = _function("probe_end", c_int, c_char_p, c_int64, c_int64, c_int64)
reset = _function("probe_reset", c_int64, c_int64)
step = _function("probe_step", c_int, c_int64)
_allocator = _function("probe_allocator")
_oom = _function("probe_oom")
_notice = _function("probe_notice", c_char_p, c_char_p)


def move_counter(peak: int) -> None:
    """The peak counter now reads this, though no open phase need have reached it."""
    reset(peak, UNKNOWN)


def send_allocator(message: AllocatorMessage) -> None:
    _allocator(ctypes.byref(message))


def send_oom(message: OomMessage) -> None:
    _oom(ctypes.byref(message))


def notice(identifier: str, text: str) -> None:
    _notice(identifier.encode(), text.encode(errors="replace"))
