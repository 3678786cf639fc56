"""Logs the run's numbers through the Hugging Face Trainer, to the trackers in `report_to`.

trainer = Trainer(..., callbacks=[GputimeCallback()])
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial
from types import FrameType
from typing import Any

from transformers.trainer_callback import CallbackHandler, TrainerCallback

from ._program import Error
from ._tracking import MetricsFeed, Tracker, adapted


def calling_handler() -> Any:
    """The Trainer hands a callback neither itself nor the other callbacks."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if isinstance(handler := frame.f_locals.get("self"), CallbackHandler):
            return handler
        frame = frame.f_back
    raise Error("GputimeCallback was not called by a Trainer")


def integration_of(callback: Any) -> Any:
    """Its class among those of `report_to`, or None.

    Only these get our logs, which come on one rank and at no set step. A script's own on_log may
    count its calls, stop the training at a missing loss, or wait for the other ranks.
    """
    for kind in type(callback).__mro__:
        if kind.__module__.startswith("transformers.integrations.") and "on_log" in vars(kind):
            return kind
    return None


class GputimeCallback(TrainerCallback):  # type: ignore[misc]
    """Logs `gputime.current().metrics()` every so many seconds, and at the end of training.

    trackers are the callbacks of any trackers that `report_to` does not know, such as Aim's.
    """

    def __init__(self, every: float = 30, trackers: Sequence[Any] = ()) -> None:
        self._feed = MetricsFeed(every)
        self._others = list(trackers)

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if state.is_world_process_zero:
            self._feed.after_step(partial(self._trackers, (args, state, control), kwargs))

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        # This is the last log of a training. By on_train_end the trackers have closed.
        if state.is_world_process_zero and "train_runtime" in (logs or ()):
            self._feed.after_training(partial(self._trackers, (args, state, control), kwargs))

    def _trackers(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Tracker]:
        def tracker(kind: Any, callback: Any) -> Tracker:
            return adapted(kind, lambda logs: kind.on_log(callback, *args, logs=logs, **kwargs))

        found = [tracker(type(callback), callback) for callback in self._others]
        for callback in calling_handler().callbacks:
            if callback not in self._others and (kind := integration_of(callback)):
                found.append(tracker(kind, callback))
        if not found:
            raise Error('the Trainer has no tracker; give it one, such as report_to="tensorboard"')
        return found
