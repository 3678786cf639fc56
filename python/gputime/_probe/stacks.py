"""Lets the recorder ask for the main thread's stack when the job hangs, even holding the GIL."""

from __future__ import annotations

import faulthandler
import signal

from . import library

is_offered = False


def offer() -> None:
    global is_offered
    if is_offered:
        return
    is_offered = True
    number = library.stack_signal()
    if signal.getsignal(number) == signal.SIG_DFL and (file := library.open_stack_file()) >= 0:
        # Other threads run on meanwhile, and reading their frames could crash the job.
        faulthandler.register(number, file, all_threads=False)
