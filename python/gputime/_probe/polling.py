"""Reads once a second, for frameworks that offer no boundaries, and for servers."""

from __future__ import annotations

import _thread
import atexit
import os
import time
from collections.abc import Callable
from typing import Any

from . import memory
from .allocators import Allocator
from .wrapping import Hook

PERIOD_S = 1.0

polling_pid = 0


def is_running() -> bool:
    return polling_pid == os.getpid()


def start(allocator: Allocator, until: Callable[[], bool] = bool) -> None:
    """Only for a job that has an accelerator: a thread makes Python warn at each fork()."""
    global polling_pid
    memory.add(allocator)
    # Handlers run newest first, and the framework's own may take its allocator down.
    atexit.register(memory.finish)
    if not is_running():
        polling_pid = os.getpid()
        # Not through threading, where a job that joins all its threads would find it.
        _thread.start_new_thread(poll, (until,))


def poll(until: Callable[[], bool]) -> None:
    global polling_pid
    while memory.allocators:
        time.sleep(PERIOD_S)
        if until() and len(memory.allocators) == 1:
            break
        if Hook.are_on:
            memory.read(is_thorough=True)
    polling_pid = 0


class StartHook(Hook):
    """Around the call in which a framework starts its devices."""

    are_on = True  # also while nobody records, or a later recording would go without

    def __init__(self, allocator: Allocator) -> None:
        self.allocator = allocator
        self.subject = f"{allocator.framework}'s memory"

    def before(self, args: Any, kwargs: Any) -> Any:
        return args

    def after(self, token: Any, error: BaseException | None, result: Any) -> None:
        if error is None and self.has_accelerator(token):
            start(self.allocator)

    def has_accelerator(self, args: Any) -> bool:
        raise NotImplementedError
