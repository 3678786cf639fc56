"""One window of PyTorch's profiler, and the file that it leaves for the recorder.

Nothing here waits for the GPU, which could deadlock a pipeline. The window goes on until the GPU
has finished enough steps, and only those are marked. Steps, phases and lines are added to the file
afterwards, since as annotations they would overlap the script's own.
"""

from __future__ import annotations

import contextlib
import json
import mmap
import os
import re
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import faults, holders, library, torch_profilers
from .torch_device_times import Phase, fullest_device

MOST_STEPS = 3
ENOUGH_NS = 2 * 10**9
OF_A_STEP = (b"data", b"forward", b"backward", b"optimizer")
LOG_LEVEL, SILENT = "KINETO_LOG_LEVEL", "6"
FIRST_TRACK = 2**31 - 4  # a thread id that no thread has
EDGE_SIZE = 2**20
MOST_GROWTH = 384 * 2**20


def peak_memory() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


@contextlib.contextmanager
def without_line(words: bytes, is_expected: bool) -> Iterator[None]:
    """For the profiler's complaints that no log level turns off. All else is passed on."""
    if not is_expected:
        yield
        return
    with tempfile.TemporaryFile() as file, open(os.dup(2), "wb") as original:
        try:
            os.dup2(file.fileno(), 2)
            yield
        finally:
            os.dup2(original.fileno(), 2)
            file.seek(0)
            original.write(b"".join(line for line in file if words not in line))


class Step(NamedTuple):
    number: int
    start: int
    end: int
    is_steady: bool  # without an evaluation, a checkpoint or a compilation
    event: Any  # at its end, or None without a GPU


class Trace:
    def __init__(self, torch: Any) -> None:
        self.torch, self.pid = torch, os.getpid()
        self.device = fullest_device(torch)
        self.steps: list[Step] = []
        self.phases: list[tuple[bytes, int, int]] = []
        self.lines: list[tuple[int, Any, int]] = []
        self.files: dict[str, bool] = {}
        self.telling = holders.Lines(torch)
        self.is_on, self.is_steady, self.has_released_kineto = False, True, False
        self.start = self.step_start = self.phase_start = self.end = self.to_unix = 0
        self.memory_at_start = 0
        self.settings: tuple[Any, ...] = ()

    def begin(self, longest_ns: int, on_check: Callable[[bool], None]) -> None:
        is_old = tuple(map(int, self.torch.__version__.split(".")[:2])) < (2, 4)
        on_gpu: dict[str, Any] = {"use_cuda": True} if is_old else {"use_device": "cuda"}
        options = on_gpu if self.device is not None else {}
        profiler = self.torch.autograd.profiler.profile(
            record_shapes=True, use_kineto=True, **options
        )
        self.settings = profiler.config(), profiler.kineto_activities
        is_level_ours = LOG_LEVEL not in os.environ
        try:
            os.environ.setdefault(LOG_LEVEL, SILENT)  # which Kineto reads as it starts
            torch_profilers.is_ours_switching = True
            is_aside = threading.current_thread() is not threading.main_thread()
            with without_line(b"External init callback must run in same thread", is_aside):
                profiler.__enter__()
        finally:
            self.is_on = self.torch.autograd._profiler_enabled()
            torch_profilers.is_ours_switching = False
            if is_level_ours:
                os.environ.pop(LOG_LEVEL, None)
        self.memory_at_start = peak_memory()
        self.start = self.step_start = self.phase_start = library.now()
        self.to_unix = time.time_ns() - library.now()
        library.trace_lines(self.files, self.counts_file, on_check, longest_ns)

    def has_grown(self) -> bool:
        """In PyTorch 2.5, recording shapes fragments the heap by a tensor for each operator."""
        return peak_memory() > self.memory_at_start + MOST_GROWTH

    def counts_file(self, file: str) -> bool:
        is_ours = file.startswith(os.path.dirname(os.path.dirname(__file__)) + os.sep + "_")
        return self.files.setdefault(file, self.telling.is_telling(file) and not is_ours)

    def on_boundary(self, phase: Phase, is_begin: bool) -> None:
        kind, name = phase
        if kind != library.PHASE_AUTOMATIC:
            return
        self.is_steady &= name in OF_A_STEP
        if name == b"compile":  # which lies within another
            return
        if is_begin:
            self.phase_start = library.now()
        else:
            self.phases.append((name, self.phase_start, library.now()))

    def on_step(self, number: int) -> None:
        event = None
        if self.device is not None:
            event = self.torch.cuda.Event()
            event.record(self.torch.cuda.current_stream(self.device))
        now = library.now()
        self.steps.append(Step(number, self.step_start, now, self.is_steady, event))
        self.step_start, self.is_steady = now, True

    def whole_steps(self, steps: list[Step]) -> list[Step]:
        """The first steady ones in a row, as far as the GPU has finished them."""
        found: list[Step] = []
        for step in steps:
            if len(found) == MOST_STEPS or (found and not step.is_steady):
                break
            if step.event is not None and not step.event.query():
                break
            found += [step] * step.is_steady
        return found

    def has_enough(self) -> bool:
        """The first step warms the profiler up."""
        steps = self.whole_steps(self.steps[1:])
        if not steps:
            return False
        is_over = any(not each.is_steady for each in self.steps if each.number > steps[0].number)
        return len(steps) == MOST_STEPS or is_over or library.now() - self.start > ENOUGH_NS

    def stop(self) -> Any:
        """Unlike the profiler's own exit, this does not wait for the GPU."""
        library.end_line_trace(self.lines.append, sys.gettrace() is not None)
        was_on, self.is_on, self.end = self.is_on, False, library.now()
        if not was_on:
            return None
        is_scripts_on = torch_profilers.is_scripts_on
        try:
            if self.has_released_kineto:  # without a session of Kineto's, the stop would crash
                self.torch._C._autograd._prepare_profiler(*self.settings)
            with without_line(b"Failed to recover relationship", self.has_released_kineto):
                return self.torch.autograd.profiler._disable_profiler()
        finally:
            self.torch.autograd.profiler._run_on_profiler_stop()
            torch_profilers.is_scripts_on = is_scripts_on

    def release_kineto(self) -> None:
        """For another thread, while the loop's is blocked. Kineto's session is the process's, but
        PyTorch ends it only for a thread that has joined it."""
        if self.has_released_kineto:
            return
        self.has_released_kineto = True
        self.torch._C._autograd._enable_profiler(*self.settings)
        self.torch._C._autograd._disable_profiler()

    def leave_to_parent(self) -> None:
        """A forked child must not call CUPTI, and would go on collecting operators."""
        library.end_line_trace(None, sys.gettrace() is not None)
        self.torch.autograd._enable_record_function(False)
        torch_profilers.are_operators_muted = True
        self.is_on = False

    def save(self, facts: dict[str, int]) -> str:
        """Stops, and returns a file in a directory of its own, which the recorder removes."""
        steps = self.whole_steps(self.steps[1:]) or self.whole_steps(self.steps)
        result = self.stop()
        directory = tempfile.mkdtemp(prefix="gputime-trace-")
        raw, path = (os.path.join(directory, name) for name in ("raw.json", "trace.json"))
        try:
            result.save(raw)
            with (
                open(raw, "rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
            ):
                self.copy_with_own_events(data, path, steps, facts)
            os.remove(raw)
        except BaseException:
            shutil.rmtree(directory, ignore_errors=True)
            raise
        return os.path.abspath(path)

    def copy_with_own_events(
        self, data: mmap.mmap, path: str, steps: list[Step], facts: dict[str, int]
    ) -> None:
        edges = data[:EDGE_SIZE] + data[-EDGE_SIZE:]
        base = re.search(rb'"baseTimeNanoseconds":\s*(\d+)', edges)
        opening = re.search(rb'"traceEvents":\s*\[', edges)
        if not opening:
            raise ValueError("PyTorch wrote no events; the temporary directory may be full")
        if self.device is not None and data.find(b'"cat": "kernel"') < 0:
            faults.notify(
                "no-kernels",
                "PyTorch's profiler saw no kernels, so the profile is of the host's operators. "
                "CUPTI may be missing or too new for the driver, or another tool may hold it.",
            )
        own = json.dumps({"gputime": facts, "distributedInfo": {"rank": facts["rank"]}})[1:-1]
        events = self.own_events(steps, self.to_unix - int(base[1] if base else 0))
        with open(path, "wb") as file:
            file.write(data[: opening.start()] + f"{own},\n".encode() + opening[0])
            file.writelines(f"\n{event},".encode() for event in events)
            data.seek(opening.end())
            shutil.copyfileobj(data, file)

    def own_events(self, steps: list[Step], shift: int) -> Iterator[str]:
        ends = [start for start, _, _ in self.lines[1:]] + [self.end]
        tracks: dict[tuple[str, str], list[tuple[str, int, int]]] = {
            ("steps", "user_annotation"): [
                (f"ProfilerStep#{step.number}", step.start, step.end) for step in steps
            ],
            ("phases", "gputime_phase"): [
                (name.decode(), start, end) for name, start, end in self.phases
            ],
            ("lines", "gputime_line"): [
                (f"{code.co_filename}({line}): {code.co_name}", start, end)
                for (start, code, line), end in zip(self.lines, ends)
                if code
            ],
        }
        for thread, ((title, category), spans) in enumerate(tracks.items(), FIRST_TRACK):
            track = {"pid": os.getpid(), "tid": thread}
            label = {"name": f"gputime {title}"}
            yield json.dumps({"ph": "M", "name": "thread_name", **track, "args": label})
            for name, start, end in spans:
                event = json.dumps({"ph": "X", "cat": category, "name": name, **track})
                times = f'"ts": {microseconds(start + shift)}, "dur": {microseconds(end - start)}'
                yield f"{event[:-1]}, {times}}}"


def microseconds(nanoseconds: int) -> str:
    """A float would round a Unix time."""
    return "{}.{:03}".format(*divmod(max(nanoseconds, 0), 1000))
