"""Turns PyTorch's memory history on for short windows, to learn which lines hold the memory.

The history doubles the time of an allocation, so it is off nearly always. The first window lasts
from CUDA's start to the end of step 2, when the optimizer has its state. Another covers the first
calls of an evaluation. After that, a single step is recorded only if the peak or the level between
steps has risen, at ever longer intervals. A block keeps its stack after its window, so what is left
of that step a few steps later is what leaks. In a server each request counts as a step.
"""

from __future__ import annotations

import functools
import gc
import importlib
import inspect
import os
import threading
from collections.abc import Callable
from time import monotonic
from typing import Any, TypeVar

from . import faults, holders, library, memory, polling
from .allocators import Allocator
from .holders import Block, Blocks
from .library import AT_OOM, AT_PEAK, GROWING
from .wrapping import Arguments, Hook, Keywords

MOST_EVENTS = 30_000  # in the ring
MOST_ALLOCATIONS = 100_000  # in a window
FIRST_STEPS, LONGEST_INTERVAL = 2, 1024
EVALUATION_CALLS = 2
NOTABLE_RISE = 1.02

# Beyond the first few windows and errors, all of this gets a share of the time.
FREE_WINDOWS, FREE_OOMS, SHARE_OF_TIME = 3, 4, 0.0005
ALLOCATION_COST_S = 5e-6

Method = TypeVar("Method", bound=Callable[..., None])


def guarded(method: Method) -> Method:
    """For the ways in. After a fault the history stays off, and the other hooks go on."""

    @functools.wraps(method)
    def call(self: History, *args: Any) -> None:
        with memory.lock:
            if self.is_given_up or self.is_at_work or (self.next_step and self.pid != os.getpid()):
                return
            began, self.is_at_work = monotonic(), True
            try:
                method(self, *args)
            except Exception as error:
                faults.report("the lines that hold memory", error, "part-failed")
                self.give_up()
            finally:
                self.is_at_work = False
                self.spent += monotonic() - began

    return call  # type: ignore[return-value]


class AbsentCompiler:
    """Stands for torch._inductor: empty to the thread that made it, and the real one to others."""

    def __init__(self) -> None:
        self.__thread = threading.get_ident()

    def __getattr__(self, name: str) -> Any:
        if threading.get_ident() == self.__thread:
            raise AttributeError(name)
        return getattr(importlib.import_module("torch._inductor"), name)


class History:
    def __init__(
        self, torch: Any, allocator: Allocator, addresses: Callable[[int], set[int]]
    ) -> None:
        """addresses gives those of the parameters, gradients and optimizer state on a device."""
        self.torch, self.allocator, self.fixed_addresses = torch, allocator, addresses
        self.lines = holders.Lines(torch)
        self.is_given_up = self.is_at_work = self.is_open = False
        self.reset()

    def reset(self) -> None:
        self.pid = os.getpid()  # a forked child cannot use its parent's devices
        self.began, self.spent = monotonic(), 0.0
        self.windows = self.ooms = self.evaluation_calls = 0
        self.steps, self.next_step = 0, 0
        self.allocations_at_opening = 0
        self.explained = 0  # the highest moment that was sent
        self.peak_at_closing = self.level_at_closing = 0
        self.fixed_before: set[int] = set()  # at the end of the step before
        self.is_single_step = False
        self.left_by_step: Blocks = {}

    @guarded
    def begin(self) -> None:
        try:
            self.allocator.read(0)
        except Exception as error:  # memory.py will say so
            faults.pass_on_interruption(error)
            return
        if Hook.are_on and not self.is_open:
            self.reset()
            self.open()
            self.wake_after(1)

    @guarded
    def on_new_optimizer(self) -> None:
        """What the models did before, such as extracting features, was not the training."""
        if self.next_step and self.may_spend(self.windows < FREE_WINDOWS):
            self.steps = 0
            if not self.is_open:
                self.open()
            self.is_single_step = False
            self.wake_after(1)

    @guarded
    def end(self) -> None:
        library.call_after_steps(0, bool)
        self.next_step = 0
        if self.is_open:
            self.close()

    @guarded
    def on_poll(self) -> None:
        if self.is_open and self.allocations() - self.allocations_at_opening > MOST_ALLOCATIONS:
            self.close()

    @guarded
    def on_step(self) -> None:
        self.steps = self.next_step
        if self.is_open and self.steps < FIRST_STEPS:
            self.fixed_before = self.fixed_addresses(self.device())
        elif self.is_open:
            self.close()
        else:
            if self.left_by_step:
                self.send_growth(holders.live_blocks(self.snapshot(), self.device()))
            if self.has_risen() and self.may_spend(self.windows < FREE_WINDOWS):
                self.open()
                self.is_single_step = True
        self.wake_after(1 if self.is_open else min(self.steps, LONGEST_INTERVAL))

    @guarded
    def on_evaluation_call(self) -> None:
        self.evaluation_calls += 1
        if self.evaluation_calls == 1 and not self.is_open and self.next_step:
            self.open()
            self.wake_after(1)
        elif self.is_open and self.steps >= FIRST_STEPS:
            self.is_single_step = False
            if self.evaluation_calls > EVALUATION_CALLS:
                self.close()

    @guarded
    def on_oom(self, device: int) -> None:
        self.ooms += 1
        if not self.may_spend(self.ooms <= FREE_OOMS):
            return
        blocks = holders.live_blocks(self.snapshot(), device)
        fixed = self.fixed_addresses(device)
        others = (block for address, block in blocks.items() if address not in fixed)
        level = sum(block.size for block in blocks.values())
        holders.send(AT_OOM, level, self.lines.add_up(others))
        if not self.is_open and self.next_step:  # for a job that tries again
            self.open()
            self.wake_after(2)  # the first ends the step that has failed

    @guarded
    def leave_to_script(self) -> None:
        if self.is_open:
            self.close()
        self.is_given_up = True

    def give_up(self) -> None:
        self.is_given_up = True
        if self.is_open:
            faults.attempt("the lines that hold memory", self.switch_off)

    def wants_evaluation_calls(self) -> bool:
        return self.evaluation_calls <= EVALUATION_CALLS

    def wake_after(self, steps: int) -> None:
        self.next_step = self.steps + steps
        library.call_after_steps(steps, self.on_step)

    def may_spend(self, is_free: bool) -> bool:
        return is_free or self.spent < SHARE_OF_TIME * (monotonic() - self.began)

    def device(self) -> int:
        """The one with the highest peak."""
        memory.read(is_thorough=not memory.devices)
        own = [each for each in memory.devices if each.allocator is self.allocator]
        return max(own, key=lambda each: each.peak).device if own else 0

    def levels(self) -> tuple[int, int]:
        found = memory.find(self.allocator, self.device())
        return (found.reading[0], found.peak) if found else (0, 0)

    def allocations(self) -> int:
        read: Any = self.allocator.statistics()
        return sum(
            read(each)["allocation"]["all"]["allocated"] for each in self.allocator.devices()
        )

    def has_risen(self) -> bool:
        level, peak = self.levels()
        is_unexplained = peak > max(self.peak_at_closing, self.explained) * NOTABLE_RISE
        return is_unexplained or level > self.level_at_closing + 2**20

    def open(self) -> None:
        if self.torch._C._cuda_isHistoryEnabled():
            self.is_given_up = True
            return
        record = self.torch.cuda.memory._record_memory_history
        # Without the second, only this thread could turn it off without a warning.
        wanted = {"skip_actions": ["free_completed"], "global_record_annotations": True}
        known = inspect.signature(record).parameters
        options = {name: value for name, value in wanted.items() if name in known}
        self.windows += 1
        self.is_open, self.is_single_step = True, False
        self.allocations_at_opening = self.allocations()
        self.fixed_before = self.fixed_addresses(self.device()) if self.steps else set()
        record("all", context="alloc", stacks="python", max_entries=MOST_EVENTS, **options)
        polling.start()  # which ends the window if no step does

    def switch_off(self) -> None:
        self.is_open = False
        self.torch.cuda.memory._record_memory_history(None)

    def snapshot(self) -> Any:
        """Four fifths of its time would go to collecting garbage. It would also import the
        compiler, which takes seconds, only to see if that has made any of the code."""
        names, thresholds, absent = vars(self.torch), gc.get_threshold(), AbsentCompiler()
        try:
            gc.set_threshold(0)  # not gc.disable(), which another thread may call meanwhile
            names.setdefault("_inductor", absent)
            return self.torch.cuda.memory._snapshot()
        finally:
            if names.get("_inductor") is absent:
                del names["_inductor"]
            if gc.get_threshold()[0] == 0:
                gc.set_threshold(*thresholds)

    def close(self) -> None:
        snapshot, device = self.snapshot(), self.device()
        self.switch_off()
        self.spent += (self.allocations() - self.allocations_at_opening) * ALLOCATION_COST_S
        self.level_at_closing, self.peak_at_closing = self.levels()
        now, fixed = holders.live_blocks(snapshot, device), self.fixed_addresses(device)
        events = snapshot["device_traces"][device]
        self.send_peak(holders.blocks_at_peak(now, events), now, fixed)
        if self.is_single_step:
            made = {each["addr"] for each in events if each["action"] == "alloc"}
            self.left_by_step = {at: now[at] for at in (made & now.keys()) - fixed}

    def send_peak(self, blocks: Blocks, now: Blocks, fixed: set[int]) -> None:
        def is_fixed(address: int, block: Block) -> bool:
            if block is now.get(address):
                return address in fixed
            return address in self.fixed_before and not block.frames  # the last step's gradient

        level = sum(block.size for block in blocks.values())
        if level > self.explained:
            self.explained = level
            others = (block for at, block in blocks.items() if not is_fixed(at, block))
            holders.send(AT_PEAK, level, self.lines.add_up(others))

    def send_growth(self, blocks: Blocks) -> None:
        """A block that has got the same address since then has no stack."""
        left, self.left_by_step = self.left_by_step, {}
        kept = [block for at, block in left.items() if block.frames and blocks.get(at) == block]
        if kept:
            level = sum(block.size for block in blocks.values())
            holders.send(GROWING, level, self.lines.add_up(kept))


class ScriptsHistoryHook(Hook):
    """The setting is the process's, so it is the script's from the moment that it touches it."""

    subject = "the lines that hold memory"
    are_on = True  # also while nobody records, for the sake of a later recording

    def __init__(self, history: History) -> None:
        self.history = history

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        self.history.leave_to_script()  # which does nothing during a call of our own
