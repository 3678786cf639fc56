"""The automatic phases, and the steps that they imply. On one thread they never overlap."""

from __future__ import annotations

from typing import Any

from . import faults, library, memory, progress, torch_split
from .known import Known
from .library import PHASE_AUTOMATIC, STEPS_BACKWARD, STEPS_BATCH, STEPS_OPTIMIZER
from .memory import UNREAD
from .progress import ThreadState, thread
from .wrapping import Arguments, Hook, Keywords

# Any other means within backward. With CUDA that is on autograd's threads, where no phase is open.
NO_GRAPH_TASK = -1

optimizers = progress.Round()
loaders = progress.Round()


def begin(state: ThreadState, name: bytes) -> memory.Levels:
    if state.automatic:  # an optimizer that calls its closure again
        end(state)
    levels = memory.read() if memory.allocators else UNREAD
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
        library.end(PHASE_AUTOMATIC, name, *(memory.read() if memory.allocators else UNREAD))
        state.automatic = None
        progress.close_phase(state, name)


class PhaseHook(Hook):
    gate = thread

    def __init__(self, torch: Any) -> None:
        self.current_graph_task = torch._C._current_graph_task_id
        self.worker = torch.utils.data._utils.worker
        self.compiler_state = torch._guards._TLS
        self.compiler_flags = vars(torch.compiler)

    def is_aside(self) -> bool:
        """In a loader's worker, or run by the compiler on fake tensors."""
        return bool(
            self.worker._worker_info
            or self.compiler_state.__dict__.get("compile_context")
            or self.compiler_flags.get("_is_compiling_flag")  # set by torch.export too
        )

    def abandon(self) -> None:
        state = thread.state
        thread.is_busy = state.is_stepping = False
        name, state.automatic = state.automatic, None
        if name:
            library.end(PHASE_AUTOMATIC, name, *UNREAD)
            progress.close_phase(state, name)


class DataHook(PhaseHook):
    subject = "the data phase"

    def __init__(self, torch: Any) -> None:
        super().__init__(torch)
        self.lengths = Known()  # of iterators without workers
        self.started = Known()  # iterators whose workers have each sent a batch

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
        workers, key = iterator._num_workers, id(iterator)
        if not workers:
            if key not in self.lengths:
                self.lengths.add(iterator, length_if_plain(iterator))
            return bool(iterator._num_yielded != self.lengths[key])
        if key in self.started:
            return bool(iterator._rcvd_idx < iterator._send_idx)
        if iterator._num_yielded >= workers - 1:
            self.started.add(iterator)
        return False


def length_if_plain(iterator: Any) -> int | None:
    """The length of the job's own sampler may be slow, or draw random numbers."""
    batches = iterator._index_sampler
    for sampler in (batches, getattr(batches, "sampler", batches)):
        measure = getattr(type(sampler), "__len__", None)
        if not getattr(measure, "__module__", "").startswith("torch.utils.data."):
            return None
    try:
        return len(batches)
    except Exception as error:  # the dataset has no length; the job will find out if it matters
        faults.pass_on_interruption(error)
        return None


class ForwardHook(PhaseHook):
    subject = "the forward phase"

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        state, module = thread.state, args[0]
        if not state.runs_loop:
            memory.read_if_due()
            return None
        if self.is_aside():
            return None
        if id(module) not in torch_split.models:
            # Losses, metrics and transforms are modules too, but have nothing to train.
            if not has_parameters(module):
                return None
            torch_split.models.add(module)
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


class UpdateHook(PhaseHook):
    """May end a forward phase: under DDP, Lightning runs a whole step within a module's call."""

    gate = Hook.gate

    def is_aside(self) -> bool:
        return (
            (thread.is_busy and thread.state.automatic != b"forward")
            or self.current_graph_task() != NO_GRAPH_TASK
            or super().is_aside()
        )


class BackwardHook(UpdateHook):
    subject = "the backward phase"

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        accumulates = bool(kwargs.get("accumulate_grad"))  # false for autograd.grad()
        if self.is_aside() or (thread.is_busy and not accumulates):
            return None
        state = thread.state
        state.runs_loop = True
        allocated = begin(state, b"backward")[0].value
        if allocated >= 0:
            torch_split.note_start_of_backward(allocated)
        thread.is_busy = True
        return accumulates

    def after(self, token: Any, error: BaseException | None) -> None:
        state = thread.state
        thread.is_busy = False
        end(state, error)
        if token and error is None:
            if progress.best_kind >= STEPS_BACKWARD:
                progress.end_step(STEPS_BACKWARD)
            if state.is_stepping:
                begin(state, b"optimizer")


class OptimizerHook(UpdateHook):
    subject = "the optimizer"
    position = 0  # of the optimizer among the arguments; its closure follows it

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        state = thread.state
        if state.is_stepping or self.is_aside():
            return None
        optimizer = args[self.position] if len(args) > self.position else kwargs.get("optimizer")
        if optimizer is None:  # a mistake, which PyTorch will point out
            return None
        closure = args[self.position + 1] if len(args) > self.position + 1 else None
        if id(optimizer) not in torch_split.optimizers:
            torch_split.optimizers.add(optimizer)
        state.runs_loop = True
        progress.has_optimizer = state.is_stepping = True
        # A closure runs forward and backward first, and the end of backward begins this phase.
        thread.is_busy = not callable(closure or kwargs.get("closure"))
        if thread.is_busy:
            begin(state, b"optimizer")
        else:
            end(state)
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
