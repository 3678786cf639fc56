"""Whether a CUDA graph is being captured. A call from any thread may spoil that."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import patches
from .wrapping import Arguments, Hook, Keywords

graphs: set[int] = set()


class BeginHook(Hook):
    subject = "the capture of CUDA graphs"
    are_on = True

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        graphs.add(id(args[0]))
        return id(args[0])

    def after(self, token: Any, error: BaseException | None, result: Any) -> None:
        if error is not None:
            graphs.discard(token)


class EndHook(BeginHook):
    def after(self, token: Any, error: BaseException | None, result: Any) -> None:
        graphs.discard(token)


def watch(torch: Any, make_wrapper: Callable[[Any, Hook], Any]) -> None:
    patches.put((torch.cuda.CUDAGraph,), "capture_begin", BeginHook(), make_wrapper)
    patches.put((torch.cuda.CUDAGraph,), "capture_end", EndHook(), make_wrapper)


def is_capturing(torch: Any) -> bool:
    return bool(graphs) or (
        torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
    )
