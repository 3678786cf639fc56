"""Where the job is: its open phases, and the steps that it has made."""

from __future__ import annotations

import threading
from ctypes import c_int64
from typing import Any

from . import library
from .library import STEPS_BACKWARD, STEPS_BATCH, STEPS_MANUAL, STEPS_OPTIMIZER, UNKNOWN

MOST_OPEN_PHASES = 64
NO_SAMPLES = c_int64(0)


class ThreadState:
    def __init__(self) -> None:
        self.thread_id = threading.get_ident()
        self.phases: list[bytes] = []  # manual and automatic, the innermost last
        self.automatic: bytes | None = None
        self.is_stepping = False  # within optimizer.step
        # Other threads are helpers, whose time would be counted on top of the loop's.
        self.runs_loop = self.thread_id == threading.main_thread().ident


class Thread(threading.local):
    """Each attribute of a threading.local costs a look-up, so it has only two."""

    is_busy = False  # within an automatic phase, which owns whatever is called from it

    def __init__(self) -> None:
        self.state = ThreadState()


thread = Thread()
loop = thread.state  # of the thread that last began an automatic phase
has_optimizer = False
steps = dict.fromkeys((STEPS_MANUAL, STEPS_OPTIMIZER, STEPS_BACKWARD, STEPS_BATCH), 0)
best_kind = STEPS_BATCH


def restart() -> None:
    global loop, has_optimizer, best_kind
    thread.is_busy = False
    thread.state = loop = ThreadState()
    has_optimizer = False
    steps.update(dict.fromkeys(steps, 0))
    best_kind = STEPS_BATCH


def open_phase(name: bytes) -> None:
    phases = thread.state.phases
    if len(phases) >= MOST_OPEN_PHASES:
        del phases[0]
    phases.append(name)


def close_phase(state: ThreadState, name: bytes) -> None:
    phases = state.phases
    if phases and phases[-1] == name:
        phases.pop()
    elif name in phases:  # coroutines interleave theirs
        del phases[-1 - phases[::-1].index(name)]


def current_phase() -> bytes:
    """The loop's comes first: CUDA's backward allocates from threads of its own."""
    innermost = loop.phases[-1:] or thread.state.phases[-1:]
    return library.fit(innermost[0], library.NAME_LIMIT) if innermost else b""


def end_step(kind: int, samples: c_int64 = NO_SAMPLES) -> None:
    global best_kind
    if kind < best_kind:
        best_kind = kind
    steps[kind] += 1
    library.step(kind, samples)


def current_step() -> int:
    """The step in progress, counted from 1."""
    # The first step may accumulate many batches before its optimizer shows itself.
    kind = min(best_kind, STEPS_OPTIMIZER) if has_optimizer else best_kind
    if kind == STEPS_BATCH and steps[kind]:
        return steps[kind]  # counted as the batch arrives
    return steps[kind] + 1 if any(steps.values()) or loop.automatic else UNKNOWN


class Round:
    """Several optimizers or loaders may take turns in one step. The first to come counts it."""

    def __init__(self) -> None:
        self.members: set[int] = set()

    def is_begun_by(self, member: Any) -> bool:
        is_first = not self.members or id(member) in self.members
        if is_first:
            self.members.clear()
        self.members.add(id(member))
        return is_first

    def close(self) -> None:
        self.members.clear()
