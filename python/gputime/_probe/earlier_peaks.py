"""Lets a recording restart an allocator's peak counters, while the job still reads the old peaks.

A recording that begins after a higher peak could not see its own otherwise. The job's reading is
the higher of the old peak and the counter, until the job resets the counter itself.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import patches
from .frames import drop_own_frame
from .wrapping import Arguments, Hook, Keywords, disguise

Statistics = dict[Any, Any]  # nested, with each counter under "peak"


class EarlierPeaks(Hook):
    """As a hook it sits on the functions that reset the counters."""

    subject = "the job's own view of the peak counters"
    are_on = True  # also after the recording

    def __init__(
        self,
        owner: Any,
        readers: list[str],
        resetters: list[str],
        device_of: Callable[[Arguments, Keywords], int | None],
    ) -> None:
        self.by_device: dict[int | None, Statistics] = {}
        self.device_of = device_of
        self.read_counters = getattr(owner, readers[0])
        self.reset_counters = getattr(owner, resetters[0])
        for name in readers:
            patches.put((owner,), name, self, self.wrap_reader)
        for name in resetters:
            patches.put((owner,), name, self)

    def restart(self, *args: Any) -> None:
        """The arguments are those of the first reader and of the first resetter."""
        device = self.device_of(args, {})
        self.by_device[device] = higher(self.read_counters(*args), self.by_device.get(device))
        self.reset_counters(*args)

    def wrap_reader(self, original: Any, _: Hook) -> Any:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            try:
                statistics = original(*args, **kwargs)
            except BaseException as error:
                drop_own_frame(error)
                raise
            return higher(statistics, self.by_device.get(self.device_of(args, kwargs)))

        return disguise(wrapper, original)

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        return args, kwargs

    def after(self, token: Any, error: BaseException | None, result: Any) -> None:
        if error is None:
            self.by_device.pop(self.device_of(*token), None)


def higher(now: Statistics, earlier: Statistics | None) -> Statistics:
    merged = dict(now)
    for key, value in (earlier or {}).items():
        if key == "peak" and key in now:
            merged[key] = max(now[key], value)
        elif isinstance(value, dict) and key in now:
            merged[key] = higher(now[key], value)
    return merged
