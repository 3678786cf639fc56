"""Turns the probes on and off as recorders come and go, and as the job imports frameworks."""

from __future__ import annotations

import atexit
import importlib
import os
import sys
import threading
from typing import Any

from . import faults, imports, library, memory, progress, stacks, startup
from .wrapping import Hook

# Each has the functions `observe`, which only reads, and `install`, which adds the hooks.
ADAPTERS = {"torch": "torch_hooks", "jax": "jax_hooks", "tensorflow": "tensorflow_hooks"}

is_wrapped = startup.is_wrapped
attached: list[bytes] = []
done: set[tuple[str, str]] = set()
lock = threading.RLock()


def join() -> bool:
    """Catches up with what the job has imported. False if nobody records."""
    with lock:
        is_recording = bool(library.is_recording())
        Hook.are_on = is_recording and (is_wrapped or bool(attached))
        if is_recording and is_wrapped:
            faults.attempt("stacks for a hang", stacks.offer)
        if is_recording:
            for framework in imports.imported():
                start(framework, "observe")
                if Hook.are_on:
                    start(framework, "install")
        return is_recording


def start(framework: str, part: str) -> None:
    if (framework, part) not in done:
        done.add((framework, part))
        try:
            adapter: Any = importlib.import_module("." + ADAPTERS[framework], __package__)
            getattr(adapter, part)(sys.modules[framework])
        except Exception as error:
            faults.report(framework, error)


def follow_imports() -> None:
    def listener() -> None:
        join()

    imports.watch(listener)


def attach(path: bytes) -> bool:
    with lock:
        if path in attached:
            return True
        library.detach(path)  # which it may have found in the environment, meant for children
        if library.is_recording():
            join()
            memory.flush()  # what came before belongs to the other recorders alone
        else:
            restart()
        if not library.attach(path):
            return False
        attached.append(path)
        library.count_all_kinds()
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


def restart() -> None:
    """A fork, or Ctrl+C within a hook, may have left a phase open."""
    progress.restart()


def after_fork() -> None:
    global lock
    lock = threading.RLock()
    restart()
    memory.forget_parent()


atexit.register(memory.finish)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=after_fork)
follow_imports()
