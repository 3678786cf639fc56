"""Logs the run's numbers through Lightning's Trainer, to its loggers.

trainer = Trainer(..., callbacks=[GputimeCallback()])
"""

from __future__ import annotations

from functools import partial
from importlib import import_module
from typing import Any

from ._tracking import MetricsFeed, Tracker, adapted


def base_classes() -> list[Any]:
    """Lightning is published under two names, and each Trainer takes only callbacks of its own."""
    found, failures = [], []
    for package in ("lightning.pytorch", "pytorch_lightning"):
        try:
            found.append(import_module(package).Callback)
        except Exception as error:  # The one that the script does not use may be broken.
            failures.append(error)
    if not found:
        needs = "gputime.lightning needs Lightning: pip install lightning"
        raise ImportError(needs) from failures[0]
    return found


class GputimeCallback(*base_classes()):  # type: ignore[misc]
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
    # The step of Lightning's own logs. With two optimizers, global_step is twice that.
    step = getattr(trainer.fit_loop.epoch_loop, "_batches_that_stepped", trainer.global_step)
    return [adapted(type(each), partial(each.log_metrics, step=step)) for each in trainer.loggers]
