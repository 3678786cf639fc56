"""The driver's energy counter, followed from the side."""

from __future__ import annotations

import bisect
import threading
import time

from rig import nvml

# Long enough for a step of the counter on either side of what is measured.
MARGIN = 0.3


class EnergyLog:
    """Notes each step of the counter while it is entered."""

    def __init__(self, uuid: str, period: float = 0.02) -> None:
        self.steps: list[tuple[float, float]] = []
        self.failure: nvml.NvmlError | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._follow, args=(uuid, period), daemon=True)
        self._started = threading.Event()

    def __enter__(self) -> EnergyLog:
        self._thread.start()
        self._started.wait(30)
        time.sleep(MARGIN)
        return self

    def __exit__(self, *_: object) -> None:
        time.sleep(MARGIN)
        self._stop.set()
        self._thread.join(10)

    def _follow(self, uuid: str, period: float) -> None:
        try:
            with nvml.Device(uuid) as device:
                last, last_time = device.joules(), time.time()
                self._started.set()
                while not self._stop.wait(period):
                    joules, now = device.joules(), time.time()
                    if joules != last:
                        self.steps.append(((last_time + now) / 2, joules))
                    last, last_time = joules, now
        except nvml.NvmlError as error:
            self.failure = error
            self._started.set()

    def at(self, moment: float) -> float:
        """Return the joules at a Unix time, on the line between the two nearest steps."""
        after = min(max(bisect.bisect(self.steps, (moment,)), 1), len(self.steps) - 1)
        (t0, j0), (t1, j1) = self.steps[after - 1 : after + 1]
        return j0 + (j1 - j0) * (moment - t0) / (t1 - t0)

    def largest_step(self) -> float:
        return max(b[1] - a[1] for a, b in zip(self.steps, self.steps[1:]))
