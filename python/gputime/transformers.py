"""Logs the run's numbers through the Hugging Face Trainer, to the trackers in `report_to`.

trainer = Trainer(..., callbacks=[GputimeCallback()])
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from transformers.trainer_callback import CallbackHandler, TrainerCallback

from ._program import Error
from ._tracking import MetricsFeed, Tracker

# Hundreds of numbers would bury the loss on the screen.
PRINTERS = {"PrinterCallback", "ProgressCallback", "NotebookProgressCallback"}


def calling_handler() -> Any:
    """The Trainer hands a callback neither itself nor the other callbacks."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if isinstance(handler := frame.f_locals.get("self"), CallbackHandler):
            return handler
        frame = frame.f_back
    raise Error("GputimeCallback was not called by a Trainer")


class GputimeCallback(TrainerCallback):  # type: ignore[misc]
    """Logs `gputime.current().metrics()` every so many seconds, and at the end of training."""

    def __init__(self, every: float = 30) -> None:
        self._feed = MetricsFeed(every)

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if state.is_world_process_zero:
            self._feed.after_step(lambda: trackers(args, state, control, kwargs))

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        # This is the last log of a training. By on_train_end the trackers have closed.
        if state.is_world_process_zero and "train_runtime" in (logs or ()):
            self._feed.after_training(lambda: trackers(args, state, control, kwargs))


def trackers(args: Any, state: Any, control: Any, kwargs: dict[str, Any]) -> Iterator[Tracker]:
    for callback in calling_handler().callbacks:
        if not PRINTERS & {kind.__name__ for kind in type(callback).__mro__}:

            def log(metrics: dict[str, float], callback: Any = callback) -> None:
                callback.on_log(args, state, control, logs=metrics, **kwargs)

            yield log
