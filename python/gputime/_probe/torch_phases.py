"""The automatic phases, and the steps that they imply. On one thread they never overlap."""

from __future__ import annotations

import weakref
from typing import Any

from . import library, memory, progress, torch_split
from .library import PHASE_AUTOMATIC, STEPS_BACKWARD, STEPS_BATCH, STEPS_OPTIMIZER
from .progress import ThreadState, thread
from .wrapping import Arguments, Hook, Keywords

optimizers = progress.Round()
loaders = progress.Round()


def begin(state: ThreadState, name: bytes) -> memory.Levels:
    if state.automatic:  # an optimizer that calls its closure again
        end(state)
    levels = memory.read()
    library.begin(PHASE_AUTOMATIC, name, *levels)
    state.automatic = name
    state.phases.append(name)
    progress.loop = state
    return levels


def end(state: ThreadState, error: BaseException | None = None) -> None:
    name = state.automatic
    if name:
        if error is not None:
            memory.examine(error)
        library.end(PHASE_AUTOMATIC, name, *memory.read())
        state.automatic = None
        progress.close_phase(state, name)


class PhaseHook(Hook):
    gate = thread

    def __init__(self, torch: Any) -> None:
        self.torch = torch

    def is_aside(self) -> bool:
        """In a loader's worker, or run by the compiler on fake tensors."""
        torch = self.torch
        return bool(
            torch.utils.data._utils.worker._worker_info
            or getattr(torch._guards._TLS, "compile_context", None)
            or torch.compiler.is_compiling()
        )

    def is_in_backward(self) -> bool:
        """With CUDA, autograd has threads of its own, where no phase of ours is open."""
        return bool(self.torch._C._current_graph_task_id() != -1)

    def abandon(self) -> None:
        state = thread.state
        thread.is_busy = state.is_stepping = False
        name, state.automatic = state.automatic, None
        if name:
            library.end(PHASE_AUTOMATIC, name, *memory.UNREAD)
            progress.close_phase(state, name)


class DataHook(PhaseHook):
    subject = "the data phase"

    def __init__(self, torch: Any) -> None:
        super().__init__(torch)
        self.lengths: weakref.WeakKeyDictionary[Any, int | None] = weakref.WeakKeyDictionary()
        self.started: weakref.WeakSet[Any] = weakref.WeakSet()

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        state, iterator = thread.state, args[0]
        if self.is_aside():
            return None
        if state.runs_loop and self.waits_for_batch(iterator):
            begin(state, b"data")
        thread.is_busy = True
        return iterator

    def after(self, token: Any, error: BaseException | None) -> None:
        state = thread.state
        thread.is_busy = False
        end(state, error)
        if error is None and state.runs_loop:
            optimizers.close()
            if progress.best_kind == STEPS_BATCH and loaders.is_begun_by(token):
                progress.end_step(STEPS_BATCH)
        elif error is not None:
            loaders.close()

    def waits_for_batch(self, iterator: Any) -> bool:
        """False while workers start, and for the call that ends an epoch and stops them."""
        if not iterator._num_workers:
            try:
                length = self.lengths[iterator]
            except KeyError:
                length = self.lengths[iterator] = length_if_plain(iterator)
            return bool(iterator._num_yielded != length)
        if iterator._num_yielded >= iterator._num_workers - 1 and iterator not in self.started:
            self.started.add(iterator)
            return False
        return iterator in self.started and iterator._rcvd_idx < iterator._send_idx


def length_if_plain(iterator: Any) -> int | None:
    """The length of the job's own sampler may be slow, or draw random numbers."""
    batches = iterator._index_sampler
    for sampler in (batches, getattr(batches, "sampler", batches)):
        if not type(sampler).__module__.startswith("torch.utils.data."):
            return None
    try:
        return len(batches)
    except TypeError:  # an IterableDataset
        return None


class ForwardHook(PhaseHook):
    subject = "the forward phase"

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        state, module = thread.state, args[0]
        if not state.runs_loop:
            memory.read_if_due()
            return None
        # Losses, metrics and transforms are modules too, but have nothing to train.
        if not has_parameters(module) or self.is_aside():
            return None
        torch_split.remember_model(module)
        begin(state, b"forward")
        thread.is_busy = True
        return state

    def after(self, token: Any, error: BaseException | None) -> None:
        thread.is_busy = False
        end(token, error)


def has_parameters(module: Any) -> bool:
    """Not through parameters(), which is slow, and which a module may override."""
    fields = getattr(module, "__dict__", {})
    if "_modules" not in fields:  # None, or a module that has not called super().__init__()
        return False
    for parameter in fields["_parameters"].values():
        if parameter is not None:
            return True
    return any(map(has_parameters, fields["_modules"].values()))


class BackwardHook(PhaseHook):
    subject = "the backward phase"

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        if self.is_in_backward() or self.is_aside():
            return None
        state = thread.state
        state.runs_loop = True
        allocated = begin(state, b"backward")[0]
        if allocated >= 0:
            torch_split.note_start_of_backward(allocated)
        thread.is_busy = True
        return bool(kwargs.get("accumulate_grad"))  # false for autograd.grad()

    def after(self, token: Any, error: BaseException | None) -> None:
        state = thread.state
        thread.is_busy = False
        end(state, error)
        if token and error is None:
            progress.end_step(STEPS_BACKWARD)
            if state.is_stepping:
                begin(state, b"optimizer")


class OptimizerHook(PhaseHook):
    subject = "the optimizer"
    position = 0  # of the optimizer among the arguments; its closure follows it

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        state = thread.state
        if state.is_stepping or self.is_in_backward() or self.is_aside():
            return None
        optimizer = args[self.position] if len(args) > self.position else kwargs.get("optimizer")
        closure = args[self.position + 1] if len(args) > self.position + 1 else None
        torch_split.remember_optimizer(optimizer)
        progress.has_optimizer = state.runs_loop = state.is_stepping = True
        # A closure runs forward and backward first, and the end of backward begins this phase.
        if not callable(closure or kwargs.get("closure")):
            begin(state, b"optimizer")
            thread.is_busy = True
        return optimizer

    def after(self, token: Any, error: BaseException | None) -> None:
        state = thread.state
        thread.is_busy = state.is_stepping = False
        end(state, error)
        if error is None and optimizers.is_begun_by(token):
            progress.end_step(STEPS_OPTIMIZER)


class ScalerHook(OptimizerHook):
    subject = "steps under GradScaler"
    position = 1
