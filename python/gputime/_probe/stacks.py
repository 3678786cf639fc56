"""Lets the recorder ask for the main thread's stack when the job hangs. See lib/stack.c."""

from __future__ import annotations

import _thread
import ctypes
import faulthandler
import os
import signal
import sys
import threading
from contextlib import suppress
from types import FrameType

from . import library

MOST_FRAMES = 100  # as faulthandler

is_offered = False
file = -1


def describe(frame: FrameType | None) -> bytes:
    """In faulthandler's form, with the slashes that the recorder looks for."""
    lines = ["Stack (most recent call first):\n"]
    while frame and len(lines) <= MOST_FRAMES:
        path = frame.f_code.co_filename.replace(os.sep, "/")
        lines.append(f'  File "{path}", line {frame.f_lineno} in {frame.f_code.co_name}\n')
        frame = frame.f_back
    return "".join(lines).encode(errors="backslashreplace")


if sys.platform == "win32":

    def answer_requests(main_thread: int) -> None:
        while library.await_stack_request():
            library.answer_stack_request(describe(sys._current_frames().get(main_thread)))

    def listen() -> None:
        """There are no signals, so a thread waits. The threading module does not list it."""
        if library.open_stack_box():
            _thread.start_new_thread(answer_requests, (threading.get_ident(),))

else:

    def write_stack(number: int, frame: FrameType | None) -> None:
        """It runs in the middle of the job's code, so it must not raise."""
        library.stack_written()
        with suppress(OSError):
            # It may run long after the signal, when the job has reused the descriptor.
            if os.readlink(f"/proc/self/fd/{file}").startswith("/memfd:gputime-stack"):
                os.write(file, describe(frame))

    def listen() -> None:
        global file
        number = library.stack_signal()
        if signal.getsignal(number) != signal.SIG_DFL:
            return
        signal.signal(number, write_stack)
        file = library.open_stack_file()
        if file >= 0:
            # Other threads run on meanwhile, and reading their frames could crash the job.
            faulthandler.register(number, file, all_threads=False)
            library.guard_stack(ctypes.pythonapi.PyGILState_Check)


def offer() -> None:
    global is_offered
    if not is_offered and threading.current_thread() is threading.main_thread():
        is_offered = True
        listen()
