"""What the trainers' callbacks share: the run's numbers, read without holding up a step."""

from __future__ import annotations

import json
import logging
import subprocess
import tempfile
import time
import zlib
from collections.abc import Callable
from typing import Any

from ._current import own_identity
from ._metrics import flat_metrics
from ._program import Error, complaint, start

Tracker = Callable[[dict[str, float]], object]

PREFIX = "gputime/"

# A long recording is read less often, and a slow tracker is called less often, so that either takes
# this share of the time.
TIME_SHARE = 0.01

# The recording has a step this long after it ended. At the end of training we wait for that.
RECORDING_DELAY = 1.1
LONGEST_FINAL_WAIT = 10

logger = logging.getLogger("gputime")


def in_ascii(name: str) -> str:
    if name.isascii():
        return name
    return f"{name.encode('ascii', 'ignore').decode()}_{zlib.crc32(name.encode()):08x}"


def adapted(kind: type, log: Tracker) -> Tracker:
    """The trainers drop what is not ASCII from MLflow's keys, which leaves them equal or empty."""
    if not any("mlflow" in base.__name__.lower() for base in kind.__mro__):
        return log
    return lambda metrics: log(
        {"/".join(map(in_ascii, key.split("/"))): value for key, value in metrics.items()}
    )


class Reading:
    """One `gputime show`. It writes to a file, since nobody empties a pipe during a step."""

    def __init__(self) -> None:
        identity = own_identity()
        if not identity:
            raise Error("this job does not run under gputime; start it with `gputime python ...`")
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 (it outlives this call)
        self.process = start("show", "--json", "--", identity.name, output=self.file)

    def take(self, patience: float = 0) -> dict[str, Any]:
        try:
            self.process.wait(patience)
            self.file.seek(0)
            text = self.file.read()
        finally:
            self.close()
        for line in text.splitlines():
            if line.startswith(b"{"):  # the others are remarks
                summary: dict[str, Any] = json.loads(line)
                return summary
        raise Error(complaint(text))

    def close(self) -> None:
        self.process.kill()
        self.process.poll()
        self.file.close()


class MetricsFeed:
    """Hands the numbers to trackers every so many seconds. It never raises: it warns, once."""

    def __init__(self, every: float) -> None:
        if not every > 0:
            raise ValueError(f"every is the seconds between two logs, above 0, not {every!r}")
        self.every = every
        self.due: float | None = None
        self.reading: Reading | None = None
        self.started = self.last_step = 0.0
        self.logged: dict[str, float] = {}
        self.warnings: set[str] = set()

    def __reduce__(self) -> tuple[type[MetricsFeed], tuple[float]]:
        """Trainers pickle their callbacks, and a reading belongs to the process that began it."""
        return MetricsFeed, (self.every,)

    def after_step(self, trackers: Callable[[], list[Tracker]]) -> None:
        now, last_step = time.monotonic(), self.last_step
        self.last_step = now
        if self.due is None:
            self.due = now + self.every
        try:
            if self.reading and self.reading.process.poll() is not None:
                # It ended within the last step, whose length says nothing about the reading's.
                took = last_step - self.started
                self.due = self.started + max(self.every, took / TIME_SHARE)
                reading, self.reading = self.reading, None
                waited = self.log(reading.take(), trackers())
                self.due = max(self.due, now + waited / TIME_SHARE)
            elif not self.reading and now >= self.due:
                self.started, self.due = now, now + self.every
                if trackers():
                    self.reading = Reading()
        except Exception as error:
            self.warn("the run's numbers are not logged", error)

    def after_training(self, trackers: Callable[[], list[Tracker]]) -> None:
        wanted, deadline = time.time() + RECORDING_DELAY, time.monotonic() + LONGEST_FINAL_WAIT
        try:
            if self.reading:
                self.reading.close()
            self.reading = self.due = None
            receivers = trackers()
            summary = Reading().take(LONGEST_FINAL_WAIT)
            while summary["started_at"] + summary["duration_s"] < wanted:
                time.sleep(max(wanted - time.time(), 0.1))
                try:
                    summary = Reading().take(max(deadline - time.monotonic(), 0))
                except subprocess.TimeoutExpired:
                    break
            self.logged = {}
            self.log(summary, receivers)
        except Exception as error:
            self.warn("the run's numbers are not logged", error)

    def log(self, summary: dict[str, Any], trackers: list[Tracker]) -> float:
        """Only what has changed, since some trackers pay for each number. Returns the seconds."""
        began = time.monotonic()
        metrics = {PREFIX + key: value for key, value in flat_metrics(summary).items()}
        changed = {key: value for key, value in metrics.items() if self.logged.get(key) != value}
        self.logged = metrics
        for tracker in trackers:
            try:
                tracker(dict(changed))
            except Exception as error:
                self.logged = {}  # so that it gets them all when it is back
                self.warn("a tracker did not take the run's numbers", error)
        return time.monotonic() - began

    def warn(self, what: str, error: Exception) -> None:
        """Through logging, since a job may have turned warnings into errors."""
        if what not in self.warnings:
            self.warnings.add(what)
            logger.warning("gputime: %s: %s", what, error if type(error) is Error else repr(error))
