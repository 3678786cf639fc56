"""Runs a full-screen monitor where it expects to be."""

from __future__ import annotations

import contextlib
import os
import pty
import subprocess
import termios
import threading
from collections.abc import Iterator

from rig import Rig

SIZE = (50, 160)


def drain(terminal: int) -> None:
    with contextlib.suppress(OSError):  # how a terminal tells that its last user has gone
        while os.read(terminal, 65536):
            pass


@contextlib.contextmanager
def on_terminal(machine: Rig, command: list[str]) -> Iterator[int]:
    """Gives the monitor's PID."""
    env = {**machine.env, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
    env["HOME"] = str(machine.directory)
    master, slave = pty.openpty()
    termios.tcsetwinsize(master, SIZE)
    monitor = subprocess.Popen(["setsid", "--ctty", *command], env=env, stdin=slave, stdout=slave)
    os.close(slave)
    reader = threading.Thread(target=drain, args=(master,))
    reader.start()
    try:
        yield monitor.pid
    finally:
        monitor.kill()
        monitor.wait()
        reader.join()
        os.close(master)
