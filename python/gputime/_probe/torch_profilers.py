"""All that a job has of profiles until one is asked for: whether the script has its own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .wrapping import Arguments, Hook, Keywords

is_scripts_on = False
is_ours_switching = False
are_operators_muted = False  # in a child that was forked during a window
make_way: Callable[[], object] = bool  # set by torch_profile


class StartHook(Hook):
    """A process can have only one profiler, so ours stops before the script's starts."""

    subject = "the script's profiler"
    are_on = True  # also while nobody records, for the sake of a later recording

    def __init__(self, torch: Any) -> None:
        self.torch = torch

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        global is_scripts_on
        if not is_ours_switching:
            is_scripts_on = True
            make_way()
            if are_operators_muted:
                self.torch.autograd._enable_record_function(True)


class EnableHook(StartHook):
    """For emit_nvtx(), which prepares nothing."""


class StopHook(StartHook):
    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        global is_scripts_on
        is_scripts_on = False
