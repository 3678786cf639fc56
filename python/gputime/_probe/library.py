"""The C library beside this file: lib/probe.h, and the messages of src/model/channel.h."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Callable
from ctypes import c_char, c_int, c_int64, py_object
from types import FunctionType
from typing import Any

UNKNOWN = -1
NAME_LIMIT = 200
STACK_LIMIT = 7799
ALLOCATOR_IS_LAST, ALLOCATOR_SPLIT_IS_ESTIMATE, ALLOCATOR_IS_BASELINE = 1, 2, 4
AT_PEAK, AT_OOM, GROWING, MOST_HOLDERS = 1, 2, 3, 16
# As in src/model/phase.h and lib/python/progress.h.
NO_PHASE, DATA, FORWARD, EVALUATION, CONTINUED = 0, 1, 2, 5, 16
PHASE_AUTOMATIC, STEPS_OPTIMIZER = 2, 6
PROFILE_BEGUN, PROFILE_TRACED, PROFILE_ENDED, PROFILE_FAILED = 1, 2, 3, 4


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


class RecompileMessage(ctypes.Structure):
    _fields_ = (
        *numbers("step line is_over_limit"),
        ("file", c_char * 200),
        ("function", c_char * 100),
        ("reason", c_char * 600),
    )


class ExceptionMessage(ctypes.Structure):
    _fields_ = (
        *numbers("rank uses_gputime"),
        ("type", c_char * 100),
        ("message", c_char * 2000),
        ("stack", c_char * 6000),
    )


class Holder(ctypes.Structure):
    _fields_ = (
        *numbers("bytes line"),
        ("file", c_char * 200),
        ("function", c_char * 80),
        ("source", c_char * 160),
    )


class HoldersMessage(ctypes.Structure):
    _fields_ = (
        *numbers("moment allocated count"),
        ("holders", Holder * MOST_HOLDERS),
        ("no_text", c_char * 1),
    )


class ProfileMessage(ctypes.Structure):
    _fields_ = (*numbers("recorder ticket news step_after is_slower"), ("text", c_char * 900))


class DeviceTimeMessage(ctypes.Structure):
    _fields_ = (*numbers("kind count total behind"), ("name", c_char * (NAME_LIMIT + 1)))


def fill(message: ctypes.Structure, /, **texts: str) -> None:
    """Cuts each text to fit its field. A file's name keeps its end."""
    for name, text in texts.items():
        limit = getattr(type(message), name).size - 1
        data = text.replace("\0", " ").encode(errors="backslashreplace")
        if name == "file" and len(data) > limit:
            data = b"..." + data[3 - limit :].decode(errors="ignore").encode()
        setattr(message, name, fit(data, limit))


def fit(text: bytes, limit: int) -> bytes:
    """Cuts UTF-8 between characters."""
    return text if len(text) <= limit else text[:limit].decode(errors="ignore").encode()


# PyDLL keeps the GIL. Winning it back from a busy thread would take a thousand times the call.
_is_cpython = sys.implementation.name == "cpython"  # another gets only as far as a notice
_loader = ctypes.PyDLL if _is_cpython else ctypes.CDLL
_file_name = "libgputime.dll" if sys.platform == "win32" else "libgputime.so"
_library = _loader(os.path.join(os.path.dirname(__file__), _file_name))


def _function(name: str, result: Any = None) -> Any:
    """Declared parameters would double the time of a call, so the types below stand in for them."""
    function = _library["gputime_" + name]
    function.restype = result
    return function


def notice(identifier: str, text: str) -> None:
    _function("probe_notice")(identifier.encode(), text.encode(errors="replace"))


def _export() -> dict[str, Any]:
    """What runs at every step is built in: see lib/python/builtins.c."""
    functions: dict[str, Any] = {}
    outcome = _function("probe_export", c_int)(py_object(functions)) if _is_cpython else 0
    if outcome > 0:
        return functions
    if outcome < 0:
        notice(
            "subinterpreter",
            "Steps, phases and marks in a subinterpreter are not recorded; run that code in the "
            "main interpreter, or in a process of its own.",
        )
    else:
        notice(
            "not-attached",
            "The job's Python does not offer CPython's C functions, so its steps, phases, marks "
            "and allocator memory are missing; use CPython 3.9 or later.",
        )
    raise ImportError("gputime cannot record in this interpreter")


_built_in = _export()

# Allocated, reserved and the peak counter, each the highest of any device.
Levels = tuple[int, int, int]

# These four read the allocators. The phases and steps are the manual ones.
mark: Callable[[bytes], None] = _built_in["mark"]
begin: Callable[[bytes], None] = _built_in["begin"]
end: Callable[[bytes], None] = _built_in["end"]
end_step: Callable[[int], None] = _built_in["end_step"]  # with its samples, or UNKNOWN

# lib/python/progress.h
restart: Callable[[int], None] = _built_in["restart"]  # with the main thread's id
note_new_recorder: Callable[[], None] = _built_in["note_new_recorder"]
current_step: Callable[[], int] = _built_in["current_step"]  # in progress, counted from 1
own_position: Callable[[], tuple[int, bytes | None, bool, bool]] = _built_in["own_position"]
loop_position: Callable[[], tuple[int, bytes | None, bool, bool]] = _built_in["loop_position"]
call_after_steps: Callable[[int, Callable[[], object]], None] = _built_in["call_after_steps"]
count_request: Callable[[], None] = _built_in["count_request"]
trains: Callable[[], bool] = _built_in["trains"]
is_evaluating: Callable[[], bool] = _built_in["is_evaluating"]
begin_compiling, end_compiling = _built_in["begin_compiling"], _built_in["end_compiling"]

# lib/python/step_work.h. Each takes the samples and the tokens.
add_arrived_batch: Callable[[tuple[int, int]], None] = _built_in["add_arrived_batch"]
add_trained_batch: Callable[[tuple[int, int]], None] = _built_in["add_trained_batch"]

# lib/python/readings.h. The second function gets what a delegated reading has raised.
use_reader: Callable[[Callable[[], Levels], Callable[[BaseException], Levels]], None]
use_reader = _built_in["use_reader"]
# A function for the statistics, its device, a function that is true while it must not be called,
# the last reading, the most bytes that are no new peak, and for how many nanoseconds.
delegate: Callable[
    [Callable[[int], object], int, Callable[[], object], tuple[int, ...], int, int], None
]
delegate = _built_in["delegate"]
# Ends that. Gives the least, the most and the last of the bytes allocated, or nothing.
collect: Callable[[], tuple[int, ...]] = _built_in["collect"]

# lib/python/unread.h
allow_unread: Callable[[], None] = _built_in["allow_unread"]
count_unread: Callable[[], int] = _built_in["count_unread"]
bound_unread: Callable[[int, int], None] = _built_in["bound_unread"]  # that count, and the peak

# lib/python/observers.h and line_trace.h. The clock is the channel's, in nanoseconds.
now: Callable[[], int] = _built_in["now"]
await_requests: Callable[[Callable[[Any], object]], None] = _built_in["await_requests"]
observe: Callable[[object, object], None] = _built_in["observe"]
leave_out_steps: Callable[[bool], None] = _built_in["leave_out_steps"]
trace_lines: Callable[[dict[str, bool], Callable[[str], bool], Callable[[bool], None], int], None]
trace_lines = _built_in["trace_lines"]
end_line_trace: Callable[[object, bool], None] = _built_in["end_line_trace"]

# lib/python/automatic.h. Those named before_ and after_ are the methods of a Hook.
use_helpers: Callable[[object], None] = _built_in["use_helpers"]
note_new_optimizer: Callable[[], None] = _built_in["note_new_optimizer"]
abandon = _built_in["abandon"]
before_data, after_data = _built_in["before_data"], _built_in["after_data"]
before_forward, after_call = _built_in["before_forward"], _built_in["after_call"]
before_checkpoint: Callable[[], object] = _built_in["before_checkpoint"]
before_backward, after_backward = _built_in["before_backward"], _built_in["after_backward"]
before_optimizer, after_optimizer = _built_in["before_optimizer"], _built_in["after_optimizer"]
before_scaler, before_replay = _built_in["before_scaler"], _built_in["before_replay"]
enter_inner, leave_inner = _built_in["enter_inner"], _built_in["leave_inner"]

is_recording: Callable[[], int] = _function("is_recording", c_int)
attach: Callable[[bytes], int] = _function("probe_attach", c_int)
detach: Callable[[bytes], None] = _function("probe_detach")
_reset = _function("probe_reset")
_bypass = _function("probe_bypass")
_set_rank = _function("probe_set_rank")
_allocator = _function("probe_allocator")
_oom = _function("probe_oom")
_exception = _function("probe_exception")
_holders = _function("probe_holders")
_recompile = _function("probe_recompile")
_profile = _function("probe_profile")
_device_time = _function("probe_device_time")

if sys.platform == "win32":
    open_stack_box = _function("probe_open_stack_box", result=c_int)
    # Not through PyDLL, since it must let go of the GIL.
    await_stack_request = ctypes.CDLL(_library._name)["gputime_probe_await_stack_request"]
    answer_stack_request = _function("probe_answer_stack_request")
else:
    offer_stack = _function("probe_offer_stack")


def set_rank(rank: int) -> None:
    _set_rank(c_int64(rank))


def bypass_while_busy(wrapper: FunctionType, original: object) -> None:
    """Spares inner modules the wrapper's frame: see lib/python/bypass.c."""
    if isinstance(original, FunctionType):
        _bypass(py_object(wrapper), py_object(original))


def reset(allocated: int, peak: int) -> None:
    _reset(c_int64(allocated), c_int64(peak))


def move_counter(peak: int) -> None:
    """The peak counter now reads this, though no open phase need have reached it."""
    reset(peak, UNKNOWN)


def send_allocator(message: AllocatorMessage) -> None:
    _allocator(ctypes.byref(message))


def send_exception(message: ExceptionMessage) -> None:
    _exception(ctypes.byref(message))


def send_holders(message: HoldersMessage) -> None:
    _holders(ctypes.byref(message))


def send_recompile(message: RecompileMessage) -> None:
    _recompile(ctypes.byref(message))


def send_profile(message: ProfileMessage) -> None:
    _profile(ctypes.byref(message))


def send_device_time(message: DeviceTimeMessage) -> None:
    _device_time(ctypes.byref(message))


def send_oom(message: OomMessage) -> None:
    _oom(ctypes.byref(message))
