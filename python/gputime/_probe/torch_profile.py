"""Answers requests for a profile. It is imported at the first, and then follows the loop's steps.

A window measures some steps, traces the next, and measures again. Every rank goes through it at the
same steps, since those that are not traced wait for those that are.
"""

from __future__ import annotations

import atexit
import ctypes
import functools
import os
import statistics
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple, TypeVar

from . import faults, library, progress, torch_captures, torch_profilers
from .library import PROFILE_BEGUN, PROFILE_ENDED, PROFILE_FAILED, PROFILE_TRACED
from .torch_device_times import DeviceTimes, Phase
from .torch_trace import MOST_STEPS, Trace

EARLY_TICKET = 1
WARM_UP_STEPS, STEPS_BEFORE, SETTLING_STEPS, STEPS_AFTER = 2, 5, 2, 10
LONGEST_MEASUREMENT_NS = 5 * 10**9
LEAST_WINDOW_NS, LONGEST_WINDOW_NS = 5 * 10**9, 60 * 10**9
LONGEST_WAIT_NS = 10**9
NOTABLE_SLOWING = 1.05

Method = TypeVar("Method", bound=Callable[..., None])


class Request(NamedTuple):
    recorder: int
    ticket: int
    ranks: bytes  # "all", or such as "0,2-3"
    rank: int

    def is_for_us(self) -> bool:
        parts = (each.split(b"-") for each in self.ranks.split(b","))
        return self.ranks == b"all" or any(
            int(each[0]) <= self.rank <= int(each[-1]) for each in parts
        )


class Window:
    def __init__(self, torch: Any, request: Request) -> None:
        self.torch, self.request = torch, request
        self.is_chosen = request.is_for_us()
        self.trace: Trace | None = None
        self.before: list[int] = []
        self.after: list[int] = []
        self.has_traced = self.is_over = False
        self.step_time = self.untraced_step = 0
        self.loading: list[int] = []  # in each step so far
        self.loading_in_step = self.loading_start = 0
        self.course = self.run()

    def tell(self, news: int, text: str = "", after: int = -1, is_slower: int = -1) -> None:
        message = library.ProfileMessage(*self.request[:2], news, after, is_slower)
        library.fill(message, text=text)
        if self.is_chosen:
            library.send_profile(message)

    def run(self) -> Iterator[None]:
        """Each yield waits for the end of a step."""
        yield from [None] * (WARM_UP_STEPS if self.request.ticket == EARLY_TICKET else 0)
        yield from self.measure(self.before, STEPS_BEFORE)
        library.leave_out_steps(True)
        if not self.is_chosen:
            yield from [None] * (1 + MOST_STEPS + 2 * SETTLING_STEPS)
            return
        if reason := self.obstacle():
            self.fail(reason)
            return
        self.untraced_step = self.usual_step()
        self.trace = Trace(self.torch)
        longest = min(max(3 * max(self.before), LEAST_WINDOW_NS), LONGEST_WINDOW_NS)
        self.trace.begin(longest, loop.on_check)
        while self.trace:
            yield
            if self.trace:
                self.trace.on_step(library.current_step() - 1)
                if self.trace.has_enough():
                    self.save()
        yield from [None] * SETTLING_STEPS
        library.leave_out_steps(False)
        yield from self.measure(self.after, STEPS_AFTER)

    def on_step(self, step_time: int) -> bool:
        """False once it is over."""
        self.step_time = step_time
        self.loading.append(self.loading_in_step)
        self.loading_in_step = 0
        return not self.is_over and next(self.course, self) is not self

    def on_boundary(self, phase: Phase, is_begin: bool) -> None:
        if self.trace:
            self.trace.on_boundary(phase, is_begin)
        elif phase == (library.PHASE_AUTOMATIC, b"data"):
            now = library.now()
            self.loading_in_step += 0 if is_begin else now - self.loading_start
            self.loading_start = now

    def usual_step(self) -> int:
        """A median leaves pauses out. But workers deliver in turns, so their waits need a mean."""
        loading = self.loading[-len(self.before) :]
        work = [step - wait for step, wait in zip(self.before, loading)]
        return int(statistics.median(work) + statistics.fmean(loading))

    def measure(self, times: list[int], count: int) -> Generator[None, None, None]:
        while len(times) < count and sum(times) < LONGEST_MEASUREMENT_NS:
            yield
            times.append(self.step_time)

    def obstacle(self) -> str | None:
        if torch_profilers.is_scripts_on or self.torch.autograd._profiler_enabled():
            return "the script's own profiler is running; import its trace with `gputime import`"
        if {"NSYS_PROFILING_SESSION_ID", "CUDA_INJECTION64_PATH"} & os.environ.keys():
            return "Nsight or another tool holds CUPTI; run the job without it"
        if sys.gettrace() is not None:
            return "a debugger or a coverage tool traces the loop; run the job without it"
        if not self.torch.autograd.kineto_available():
            return "this PyTorch was built without its profiler, Kineto"
        return None

    def save(self) -> None:
        if self.trace and self.trace.has_released_kineto:  # yield_if_asked() will stop it
            return
        if self.trace and library.is_recording():
            facts = {
                "rank": self.request.rank,
                "untraced_step_ns": self.untraced_step,
            }
            self.tell(PROFILE_TRACED, self.trace.save(facts))
            self.has_traced = True
        self.stop_trace()

    def stop_trace(self) -> None:
        try:
            if self.trace:
                self.trace.stop()
        finally:
            self.trace = None

    def fail(self, reason: str) -> None:
        self.tell(PROFILE_FAILED, reason)
        self.is_over = True
        self.stop_trace()

    def end(self) -> None:
        library.leave_out_steps(False)
        if self.trace:  # an exception of the job's has ended the course
            self.fail("the job was interrupted while it was traced")
        if self.has_traced and not self.is_over:
            after = int(statistics.median(self.after)) if self.after else -1
            self.tell(PROFILE_ENDED, "", after, is_slower(self.before, self.after))
        self.is_over = True


def is_slower(before: list[int], after: list[int]) -> int:
    """Steps vary, so nearly all of the later ones must be longer than the usual earlier one."""
    if min(len(before), len(after)) < 3:
        return library.UNKNOWN
    return sorted(after)[len(after) // 4] > NOTABLE_SLOWING * sorted(before)[-2]


def guarded(method: Method) -> Method:
    """For the ways in, which only the loop's thread takes. A fault ends the window and no more."""

    @functools.wraps(method)
    def call(self: Loop, *args: Any) -> None:
        if self.thread != threading.get_ident() or self.is_at_work:
            return
        self.is_at_work = True
        try:
            self.yield_if_asked()
            method(self, *args)
        except Exception as error:
            faults.pass_on_interruption(error)
            self.give_up(error)
        finally:
            self.is_at_work = False
            wants_boundaries = self.window or (self.times and self.times.is_sampling)
            wants_steps = self.window or self.requests or self.times or self.early
            library.observe(
                self.on_step if wants_steps else None,
                self.on_boundary if wants_boundaries else None,
            )

    return call  # type: ignore[return-value]


class Loop:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.thread, self.is_at_work = 0, False
        self.requests: deque[Request] = deque()
        self.early: Request | None = None  # while a better kind of steps may want it again
        self.window: Window | None = None
        self.times: DeviceTimes | None = None
        self.kind = self.steps = self.last_step_end = 0
        # PyTorch aborts if a CUDA event is destroyed in a forked child, so this is never freed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    def is_tracing(self) -> bool:
        return bool(self.window and self.window.trace)

    def on_request(self, fields: tuple[int, int, bytes, int]) -> None:
        self.thread = self.thread if self.is_tracing() else threading.get_ident()
        self.take(Request(*fields))

    @guarded
    def take(self, request: Request) -> None:
        self.requests.append(request)
        if request.ticket == EARLY_TICKET:
            self.early, self.times = request, DeviceTimes(self.torch)

    @guarded
    def on_step(self, kind: int) -> None:
        now = library.now()
        step_time, self.last_step_end = now - self.last_step_end, now
        if kind != self.kind:
            self.change_kind(kind)
        self.steps += 1
        if torch_captures.is_capturing(self.torch):
            if self.window and self.window.trace:
                self.window.trace.is_steady = False
            return
        if not self.window and self.requests:
            self.window = Window(self.torch, self.requests.popleft())
            self.window.tell(PROFILE_BEGUN)
        if self.window and not self.window.on_step(step_time):
            self.end_window()
        if self.times:
            self.times.on_step(self.steps > WARM_UP_STEPS and not self.is_tracing())

    def change_kind(self, kind: int) -> None:
        """What went before was not the training, but a pass over the data or the like."""
        window, is_first = self.window, self.kind == 0
        if window and not window.has_traced:
            window.stop_trace()
            self.requests.appendleft(window.request)
            self.end_window()
        elif self.early and not is_first and self.early not in self.requests:
            self.requests.append(self.early)
        self.kind, self.steps = kind, 0
        self.early = self.early if kind > library.STEPS_OPTIMIZER else None

    def end_window(self) -> None:
        window, self.window = self.window, None
        if window:
            window.end()

    @guarded
    def on_boundary(self, boundary: tuple[int, bytes, bool]) -> None:
        if self.window:
            self.window.on_boundary(boundary[:2], boundary[2])
        if self.times and self.times.is_sampling:
            self.times.on_boundary(boundary[:2], boundary[2])

    @guarded
    def on_check(self, is_over: bool) -> None:
        """Within backward, PyTorch would put the thread's profiler back as that returns."""
        is_in_backward = self.torch._C._current_graph_task_id() != -1
        if not (self.window and self.window.trace and (is_over or self.window.trace.has_grown())):
            return
        if not is_in_backward and not torch_captures.is_capturing(self.torch):
            self.window.save()

    @guarded
    def take_turn(self) -> None:
        pass

    def yield_if_asked(self) -> None:
        trace = self.window and self.window.trace
        # Once Kineto is the script's, stopping our part would end the script's session.
        if self.window and trace and torch_profilers.is_scripts_on != trace.has_released_kineto:
            self.window.fail(
                "the script started its own profiler; import its trace with `gputime import`"
            )

    def give_up(self, error: Exception) -> None:
        window, self.times = self.window, None
        if not window or window.has_traced:
            faults.report("the GPU's time in each phase", error, "part-failed")
        else:
            cause = f"{type(error).__name__}: {error}".splitlines()[0][:300]
            faults.attempt("the profile", lambda: window.fail(f"tracing failed ({cause})"))
        self.end_window()

    def finish(self) -> None:
        self.end_window()
        if self.times:
            self.times.report()


loop: Loop


def start(torch: Any, make_wrapper: Callable[[Any, Any], Any]) -> None:
    global loop
    loop = Loop(torch)
    torch_captures.watch(torch, make_wrapper)
    torch_profilers.make_way = make_way
    progress.on_restart.append(restart)
    atexit.register(lambda: loop.finish())


def on_request(fields: tuple[int, int, bytes, int]) -> None:
    loop.on_request(fields)


def make_way() -> None:
    """Only the loop's thread can stop the trace, so another waits for that."""
    loop.take_turn()
    deadline = library.now() + LONGEST_WAIT_NS
    while loop.is_tracing() and loop.thread != threading.get_ident() and library.now() < deadline:
        time.sleep(0.01)
    trace = loop.window and loop.window.trace
    if trace and loop.thread != threading.get_ident():
        trace.release_kineto()


def restart() -> None:
    """After a fork, or for a new recording."""
    global loop
    trace = loop.window and loop.window.trace
    if trace and trace.pid != os.getpid():
        trace.leave_to_parent()
    elif trace:
        trace.stop()
    loop = Loop(loop.torch)
