"""Turns the probes on and off as recorders come and go, and as the job imports frameworks."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import os
import sys
import threading
from typing import Any

from . import checkin, exceptions, faults, imports, library, memory, progress, stacks
from .wrapping import Hook

attached: list[bytes] = []
done: set[tuple[str, str]] = set()
lock = threading.RLock()


def join() -> bool:
    """Catches up with what the job has imported. False if nobody records."""
    with lock:
        is_recording = bool(library.is_recording())
        Hook.are_on = is_recording and (checkin.is_wrapped or bool(attached))
        if is_recording and checkin.is_wrapped:
            faults.attempt("stacks for a hang", stacks.offer)
        if is_recording:
            for framework in imports.imported():
                start(framework, "observe")
                if Hook.are_on:
                    start(framework, "install")
        return is_recording


def start(framework: str, part: str) -> None:
    """Each framework's module has `observe`, which only reads, and `install`, which adds hooks."""
    if (framework, part) not in done:
        done.add((framework, part))
        try:
            adapter: Any = importlib.import_module(f".{framework}_hooks", __package__)
            getattr(adapter, part)(sys.modules[framework])
        except Exception as error:
            faults.report(framework, error)


def attach(path: bytes) -> bool:
    with lock:
        if path in attached:
            return True
        library.detach(path)  # which it may have found in the environment, meant for children
        if library.is_recording():
            join()
            memory.flush()  # what came before belongs to the other recorders alone
        else:
            progress.restart()  # Ctrl+C within a hook may have left a phase open
        if not library.attach(path):
            return False
        attached.append(path)
        library.note_new_recorder()
        faults.repeat_notices()
        join()
        memory.take_baseline()
        return True


def detach(path: bytes) -> None:
    with lock:
        if path not in attached:
            return
        try:
            memory.flush(is_last=True)
        finally:
            attached.remove(path)
            library.detach(path)
        if join():
            memory.flush()  # for the other recorders that was not the last


def after_fork() -> None:
    global lock
    lock = threading.RLock()
    progress.restart()
    memory.forget_parent()


def report_uncaught_exception() -> None:
    if hasattr(sys, "last_value"):
        faults.attempt("how the process ended", lambda: exceptions.report_uncaught(True))


# This runs before the job's threads are joined and its exit handlers, which may take long or hang.
with contextlib.suppress(RuntimeError):  # the interpreter is ending already
    threading._register_atexit(report_uncaught_exception)  # type: ignore[attr-defined]
atexit.register(memory.finish)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=after_fork)
imports.watch(join)
