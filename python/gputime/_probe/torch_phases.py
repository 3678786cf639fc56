"""The hooks of the automatic phases: lib/python/automatic.c, and what it leaves to Python."""

from __future__ import annotations

import io
import sys
import weakref
from collections.abc import Callable
from typing import Any

from . import library, memory, patches, torch_batches, torch_loop, torch_split
from .by_id import WeakById
from .wrapping import Arguments, Hook, Keywords

gradients = WeakById()  # by parameter: the step, the gradient and its version at the last repeat
on_new_model: Callable[[], object] = bool  # set by torch_hooks


class Helpers:
    """The library takes each attribute by its name."""

    are_in_use = False

    def __init__(self, torch: Any) -> None:
        self.worker_globals = vars(torch.utils.data._utils.worker)
        self.compiler_globals = vars(torch.compiler)
        self.compiler_local = torch._guards._TLS
        self.current_graph_task = torch._C._current_graph_task_id
        self.profiler = sys.getprofile
        self.models, self.meet_model = torch_split.models, meet_model
        self.optimizers, self.meet_optimizer = torch_split.optimizers, torch_split.optimizers.add
        self.before_batch, self.after_batch = torch_loop.before_batch, torch_loop.after_batch
        self.before_model = torch_loop.before_model
        self.before_backward = torch_loop.before_backward
        self.has_new_gradient = has_new_gradient
        self.note_start_of_backward = torch_split.note_start_of_backward
        self.read_if_due = memory.read_if_due
        self.restore_hooks = patches.restore
        self.examine = memory.examine


class PhaseHook(Hook):
    abandon = library.abandon

    def __init__(self, torch: Any) -> None:
        if not Helpers.are_in_use:
            torch_loop.use(torch)
            library.use_helpers(Helpers(torch))
            Helpers.are_in_use = True


class DataHook(PhaseHook):
    subject = "the data phase"
    before, after = library.before_data, library.after_data


class ForwardHook(PhaseHook):
    subject = "the forward phase"
    before, after = library.before_forward, library.after_call

    def __init__(self, torch: Any) -> None:
        super().__init__(torch)
        # Every inner module needs these, and Python finds them faster here than on the class.
        self.enter_inner, self.leave_inner = library.enter_inner, library.leave_inner


class BackwardHook(PhaseHook):
    subject = "the backward phase"
    before, after = library.before_backward, library.after_backward


class OptimizerHook(PhaseHook):
    subject = "the optimizer"
    before, after = library.before_optimizer, library.after_optimizer


class ScalerHook(PhaseHook):
    subject = "steps under GradScaler"
    before, after = library.before_scaler, library.after_optimizer


class ReplayHook(PhaseHook):
    """A CUDA graph may hold the forward and backward that separate two updates."""

    subject = "steps around CUDA graphs"
    before = library.before_replay


class CheckpointHook(Hook):
    subject = "checkpoints"
    after, abandon = library.after_call, library.abandon

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        return library.before_checkpoint()


class SaveHook(CheckpointHook):
    """Pickling a tensor, as for a worker or a broadcast, calls torch.save with a buffer."""

    def __init__(self, torch: Any) -> None:
        pass

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        target = args[1] if len(args) > 1 else kwargs.get("f")
        return None if issubclass(type(target), io.BytesIO) else library.before_checkpoint()


def has_new_gradient(optimizer: Any) -> bool:
    """For an optimizer that has run again with nothing seen in between.

    True if it has updated a parameter for the second time in this step, with another gradient.
    The job then makes its gradients where no hook sees it, so each call is an update.
    """
    groups = getattr(optimizer, "param_groups", ())
    weights = (each for group in groups for each in group["params"] if each.is_leaf)
    weight = next((each for each in weights if each.grad is not None), None)
    if weight is None:
        return False
    step, gradient = library.current_step(), weight.grad
    version = None if gradient.is_inference() else gradient._version
    last_step, last_gradient, last_version = gradients.get(id(weight), (None, None, None))
    gradients.add(weight, (step, weakref.ref(gradient), version))
    return last_step == step and (last_gradient() is not gradient or last_version != version)


def meet_model(module: Any) -> bool:
    """Losses, metrics and transforms are modules too, but have nothing to train."""
    modules = torch_batches.modules_of(module)
    weights = [each for part in modules for each in part._parameters.values() if each is not None]
    if weights:
        with torch_loop.torch._C.DisableTorchFunction():
            first = next((id(each) for each in weights if each.requires_grad), None)
        torch_split.models.add(module, first)
        torch_batches.note_model(module)
        on_new_model()
    return bool(weights)
