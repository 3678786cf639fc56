"""Where the job is. The manual phases are here, and the rest in lib/python/progress.c."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakValueDictionary

from . import library

MOST_OPEN_PHASES = 64

on_restart: list[Callable[[], None]] = []


class Position(NamedTuple):
    thread_id: int
    automatic: bytes | None
    has_manual_within: bool
    runs_loop: bool  # other threads are helpers


def own() -> Position:
    return Position(*library.own_position())


def loop() -> Position:
    """Of the thread that last began an automatic phase."""
    return Position(*library.loop_position())


class OpenPhases(list[bytes]):
    """One thread's manual phases, the innermost last. A plain list takes no weak reference."""


phases_by_thread: WeakValueDictionary[int, OpenPhases] = WeakValueDictionary()


class Thread(threading.local):
    def __init__(self) -> None:
        self.phases = phases_by_thread[own().thread_id] = OpenPhases()


thread = Thread()


def restart() -> None:
    thread.phases.clear()
    for listener in on_restart:
        listener()
    main = threading.main_thread().ident or 0
    # Under gevent, threading has the ids of greenlets.
    library.restart(own().thread_id if main == threading.get_ident() else main)


def open_phase(name: bytes) -> None:
    phases = thread.phases
    if len(phases) >= MOST_OPEN_PHASES:
        del phases[0]
    phases.append(name)


def close_phase(name: bytes) -> None:
    phases = thread.phases
    if phases and phases[-1] == name:
        phases.pop()
    elif name in phases:  # coroutines interleave theirs
        del phases[-1 - phases[::-1].index(name)]


def current_phase() -> bytes:
    """The loop's comes first: CUDA's backward allocates from threads of its own."""
    for thread_id, automatic, has_manual_within, _ in (loop(), own()):
        manual = (phases_by_thread.get(thread_id) or [])[-1:]
        if automatic and not (manual and has_manual_within):
            return automatic
        if manual:
            return library.fit(manual[0], library.NAME_LIMIT)
    return b""


restart()
