"""Puts the hooks into PyTorch. They stay once they are in, since others may wrap them in turn."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from types import FunctionType
from typing import Any

from . import (
    faults,
    library,
    patches,
    progress,
    torch_cuda,
    torch_libraries,
    torch_loop,
    torch_phases,
    torch_profilers,
    torch_split,
)
from .wrapping import Arguments, Hook, Keywords, wrap, wrap_module_call

OLDEST = (2, 3)


def observe(torch: Any) -> None:
    faults.attempt("inside torch.compile", lambda: keep_own_code_from_dynamo(torch))
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        take_rank(torch.distributed.group.WORLD)
    torch_cuda.observe(torch)


def install(torch: Any) -> None:
    faults.attempt("PyTorch's memory", lambda: torch_cuda.install(torch))
    if tuple(int(part) for part in torch.__version__.split(".")[:2]) < OLDEST:
        faults.notify(
            "pytorch-too-old",
            f"PyTorch {torch.__version__} is too old for automatic steps and phases; use 2.3 or "
            "later, or call gputime.step and gputime.phase.",
        )
        return
    torch_split.knows_all_optimizers = "torch._dynamo" not in sys.modules  # they all import it
    torch_loop.on_request = torch_cuda.allocator.on_request
    torch_loop.on_evaluation = torch_cuda.allocator.on_evaluation
    progress.on_restart.append(torch_loop.restart)
    for hook, attribute in HOOKS.items():
        try:
            put(torch, attribute, hook(torch))
        except Exception as error:
            faults.report(hook.subject, error)
    torch_phases.on_new_model = torch_libraries.install(partial(wrap_for, torch))
    library.await_requests(partial(answer_first_request, torch))


def answer_first_request(torch: Any, request: tuple[int, int, bytes, int]) -> None:
    """A job that is never profiled does not even import that code."""
    try:
        from . import torch_profile

        keep_own_code_from_dynamo(torch)
        torch_profile.start(torch, partial(wrap_for, torch))
        library.await_requests(torch_profile.on_request)
        torch_profile.on_request(request)
    except Exception as error:
        faults.report("profiles", error, "part-failed")


def put(torch: Any, attribute: str, hook: Hook) -> None:
    path, _, name = attribute.rpartition(".")
    if path.startswith("distributed") and not torch.distributed.is_available():
        return
    owners = [attrgetter(path)(torch)]
    if isinstance(hook, torch_phases.BackwardHook):
        # torch.compiler._patch_engine_backward sets both back to what it found in this one.
        owners.append(torch.autograd.graph)
    elif isinstance(hook, torch_phases.SaveHook):
        owners.append(torch)
    patches.put(tuple(owners), name, hook, partial(wrap_for, torch))


def wrap_for(torch: Any, original: Any, hook: Hook) -> Any:
    is_forward = isinstance(hook, torch_phases.ForwardHook)  # which every inner module calls
    make = wrap_module_call if is_forward else wrap
    wrapper = make(original, hook, torch.compiler.is_dynamo_compiling)
    keep_from_dynamo(torch, wrapper, with_callees=False)
    if is_forward:
        library.bypass_while_busy(wrapper, original)
    return wrapper


def keep_from_dynamo(torch: Any, function: FunctionType, with_callees: bool) -> None:
    """Dynamo compiles every frame that starts under torch.compile, unless it is marked."""
    frames = torch._C._dynamo.eval_frame
    if hasattr(frames, "set_code_exec_strategy"):
        action = frames._FrameAction
        below = action.SKIP if with_callees else action.DEFAULT
        strategy = frames._FrameExecStrategy(action.SKIP, below)
        frames.set_code_exec_strategy(function.__code__, strategy)
    else:  # before PyTorch 2.7
        frames.skip_code(function.__code__)


def keep_own_code_from_dynamo(torch: Any) -> None:
    from . import calls  # noqa: F401

    if not hasattr(torch._C, "_dynamo"):
        return
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{__package__}."):
            own = [
                each
                for each in vars(module).values()
                if isinstance(each, (type, FunctionType)) and each.__module__ in (name, "gputime")
            ]
            members = [
                each for kind in own if isinstance(kind, type) for each in vars(kind).values()
            ]
            for function in own + members:
                if isinstance(function, FunctionType):
                    keep_from_dynamo(torch, function, with_callees=True)


class NewOptimizerHook(Hook):
    """PyTorch wraps `step` once for each class, at its first instance. Ours goes inside that.

    There it also serves a scheduler that has kept the old method. PyTorch's own step hooks would
    miss an exception, and fall silent under torch.compile.
    """

    subject = "the optimizer"
    are_on = True  # also while nobody records, or a later recording would miss the class

    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.step_hook = torch_phases.OptimizerHook(torch)
        faults.attempt(self.subject, self.wrap_known_classes)

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        return args[0]

    def after(self, token: Any, error: BaseException | None, result: Any) -> None:
        if error is None:
            self.wrap_step(type(token))
            torch_split.optimizers.add(token)
            library.note_new_optimizer()
            torch_loop.note_new_optimizer()
            torch_cuda.allocator.history.on_new_optimizer()
            torch_phases.on_new_model()

    def wrap_known_classes(self) -> None:
        for kind in descendants(self.torch.optim.Optimizer):
            self.wrap_step(kind)

    def wrap_step(self, kind: Any) -> None:
        function = kind.step
        while function is not None and getattr(function, "hooked", False):
            code = getattr(function, "__code__", None)
            if code and code.co_freevars == ("func",) and code.co_name == "wrapper":
                cell = function.__closure__[0]
                if not getattr(cell.cell_contents, "_is_timed_by_gputime", False):
                    cell.cell_contents = wrap_for(self.torch, cell.cell_contents, self.step_hook)
                    cell.cell_contents._is_timed_by_gputime = True
                return
            function = getattr(function, "__wrapped__", None)


def descendants(kind: type) -> Iterator[type]:
    children: list[type] = type.__subclasses__(kind)
    for child in children:
        yield child
        yield from descendants(child)


class RankHook(Hook):
    subject = "the rank"
    are_on = True  # also while nobody records, for the sake of a later recording

    def __init__(self, torch: Any) -> None:
        pass

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        return args[0] if args else None

    def after(self, token: Any, error: BaseException | None, result: Any) -> None:
        take_rank(token)


def take_rank(group: Any) -> None:
    # Independent tasks may each make a group of one, and the launcher's rank tells them apart.
    if group.size() > 1:
        library.set_rank(group.rank())


HOOKS: dict[Any, str] = {
    torch_phases.DataHook: "utils.data.dataloader._BaseDataLoaderIter.__next__",
    torch_phases.ForwardHook: "nn.Module.__call__",
    # Below both backward() and grad(), which scripts import by name and Dynamo knows by id.
    torch_phases.BackwardHook: "autograd._engine_run_backward",
    # It skips the optimizer after an overflow, yet that iteration is a step like any other.
    torch_phases.ScalerHook: "amp.GradScaler.step",
    torch_phases.ReplayHook: "cuda.CUDAGraph.replay",
    torch_phases.SaveHook: "serialization.save",
    NewOptimizerHook: "optim.Optimizer._patch_step_function",
    torch_profilers.StartHook: "autograd.profiler._prepare_profiler",
    torch_profilers.EnableHook: "autograd.profiler._enable_profiler",
    torch_profilers.StopHook: "autograd.profiler._disable_profiler",
    RankHook: "distributed.distributed_c10d._update_default_pg",
}
