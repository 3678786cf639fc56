"""Runs once a second, for the frameworks that offer no boundaries and the times without any."""

from __future__ import annotations

import _thread
import atexit
import os
import time
from typing import Any

from . import memory
from .allocators import Allocator
from .wrapping import Hook

PERIOD_S = 1.0

polling_pid = 0


def start() -> None:
    """Only for a job that has an accelerator: a thread makes Python warn at each fork()."""
    global polling_pid
    with memory.lock:
        if polling_pid != os.getpid():
            polling_pid = os.getpid()
            # Not through threading, where a job that joins all its threads would find it.
            _thread.start_new_thread(poll, ())


def poll() -> None:
    global polling_pid
    while True:
        time.sleep(PERIOD_S)
        with memory.lock:
            allocators = [each for each in memory.allocators if each.wants_polling()]
            if not allocators:
                polling_pid = 0
                return
            if Hook.are_on and sum(each.poll() for each in allocators):
                memory.read(is_thorough=True)


def follow(allocator: Allocator) -> None:
    memory.add(allocator)
    # Handlers run newest first, and the framework's own may take its allocator down.
    atexit.register(memory.finish)
    start()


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
            follow(self.allocator)

    def has_accelerator(self, args: Any) -> bool:
        raise NotImplementedError
