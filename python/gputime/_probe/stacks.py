"""Lets the recorder ask for the main thread's stack when the job hangs. See lib/stack.c."""

from __future__ import annotations

import ctypes
import faulthandler
import os
import signal
import threading
from contextlib import suppress
from types import FrameType

from . import library

MOST_FRAMES = 100  # as faulthandler

is_offered = False
file = -1


def write_stack(number: int, frame: FrameType | None) -> None:
    """In faulthandler's form. It runs in the middle of the job's code, so it must not raise."""
    library.stack_written()
    lines = ["Stack (most recent call first):\n"]
    while frame and len(lines) <= MOST_FRAMES:
        code = frame.f_code
        lines.append(f'  File "{code.co_filename}", line {frame.f_lineno} in {code.co_name}\n')
        frame = frame.f_back
    with suppress(OSError):
        # It may run long after the signal, when the job has reused the descriptor.
        if os.readlink(f"/proc/self/fd/{file}").startswith("/memfd:gputime-stack"):
            os.write(file, "".join(lines).encode(errors="backslashreplace"))


def offer() -> None:
    global is_offered, file
    if is_offered or threading.current_thread() is not threading.main_thread():
        return
    is_offered = True
    number = library.stack_signal()
    if signal.getsignal(number) != signal.SIG_DFL:
        return
    signal.signal(number, write_stack)
    file = library.open_stack_file()
    if file >= 0:
        # Other threads run on meanwhile, and reading their frames could crash the job.
        faulthandler.register(number, file, all_threads=False)
        library.guard_stack(ctypes.pythonapi.PyGILState_Check)
