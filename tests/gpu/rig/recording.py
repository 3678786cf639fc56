"""One recording by gputime, with its summary."""

from __future__ import annotations

import contextlib
import json
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path


class Recording:
    def __init__(self, program: str, stem: Path, uuid: str) -> None:
        self.program, self.uuid = program, uuid
        self.path, self._summary = f"{stem}.gputime", Path(f"{stem}.json")
        self._outputs = ["-o", self.path, "--summary", str(self._summary)]
        self.prefix = [program, "run", *self._outputs, "--"]

    @property
    def summary(self) -> dict:
        return json.loads(self._summary.read_text())

    @property
    def gpu(self) -> dict:
        summary = self.summary
        found = [gpu for gpu in summary["gpus"] if gpu["uuid"] == self.uuid]
        assert found, f"gputime did not see {self.uuid}: {summary['problems']}"
        return found[0]

    @property
    def span(self) -> tuple[float, float]:
        summary = self.summary
        return summary["started_at"], summary["started_at"] + summary["duration_s"]

    def _has_read_memory(self) -> bool:
        command = [self.program, "show", "--json", self.path]
        shown = subprocess.run(command, capture_output=True, timeout=30).stdout
        gpus = json.loads(shown)["gpus"] if shown else []
        return any(g["uuid"] == self.uuid and g["peak_device_memory_bytes"] for g in gpus)

    @contextlib.contextmanager
    def attached(self, pid: int) -> Iterator[int]:
        """Record a job that holds memory, and yield gputime's PID once it has reached the GPU."""
        process = subprocess.Popen([self.program, "attach", "-q", *self._outputs, str(pid)])
        try:
            deadline = time.monotonic() + 10
            while not self._has_read_memory():
                assert process.poll() is None, f"gputime attach exited with {process.returncode}"
                assert time.monotonic() < deadline, "gputime read no GPU memory in 10 s"
                time.sleep(0.1)
            yield process.pid
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(10)
            finally:
                process.kill()
        assert process.returncode == 0
