"""Logs the run's numbers through Lightning's Trainer, to its loggers.

trainer = Trainer(..., callbacks=[GputimeCallback()])
"""

from __future__ import annotations

from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ._tracking import MetricsFeed, Tracker

# Lightning is published under two names, and each Trainer takes only callbacks of its own.
BASES: list[Any] = [
    import_module(package).Callback
    for package in ("lightning.pytorch", "pytorch_lightning")
    if find_spec(package.partition(".")[0])
]
if not BASES:
    raise ImportError("gputime.lightning needs Lightning: pip install lightning")


class GputimeCallback(*BASES):  # type: ignore[misc]
    """Logs `gputime.current().metrics()` every so many seconds, and at the end of training."""

    def __init__(self, every: float = 30) -> None:
        self._feed = MetricsFeed(every)

    def on_train_batch_end(self, trainer: Any, *args: Any, **kwargs: Any) -> None:
        if trainer.is_global_zero and trainer.loggers:
            self._feed.after_step(partial(trackers, trainer))

    def on_train_end(self, trainer: Any, pl_module: Any) -> None:
        if trainer.is_global_zero and trainer.loggers:
            self._feed.after_training(partial(trackers, trainer))


def trackers(trainer: Any) -> list[Tracker]:
    return [partial(logger.log_metrics, step=trainer.global_step) for logger in trainer.loggers]
