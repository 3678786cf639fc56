"""Records this very process, from a recorder on the side."""

from __future__ import annotations

import json
import os
import subprocess
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from . import _manual
from ._current import identity_in
from ._program import PRIVATE, Error, complaint, start
from ._run import Run

# Collecting one would close its pipe, and end the recording of a script that never kept the run.
running: list[Recorder] = []

RUN_ID = "GPUTIME_RUN_ID"
OUTER_RUN_ID = os.environ.get(RUN_ID)


def record(
    output: str | os.PathLike[str] | None = None,
    *,
    tags: Mapping[str, object] | None = None,
    gpus: str | int | Sequence[str | int] | None = None,
    interval: float | None = None,
    price: float | None = None,
) -> Run:
    """Records this process and its children until the `with` block ends, or `stop()`.

    The arguments are the command's -o, --tag, --gpus, --interval and --price.
    """
    options = [f"--tag={key}={value}" for key, value in (tags or {}).items()]
    if output is not None:
        options.append(f"--output={os.path.abspath(output)}")
    if gpus is not None:
        chosen = [gpus] if isinstance(gpus, (str, int)) else gpus
        options.append(f"--gpus={','.join(map(str, chosen))}")
    numbers = {"interval": interval, "price": price}
    options += [f"--{name}={value}" for name, value in numbers.items() if value is not None]
    recorder = Recorder(options)
    return Run(recorder.path, recorder.stop)


def read_text(stream: IO[bytes]) -> str:
    return os.fsdecode(b"".join(iter(lambda: stream.read(1).strip(b"\0"), b"")))


def put_first(variable: str, path: str) -> None:
    os.environ[variable] = ":".join(filter(None, (path, os.environ.get(variable))))


def take_out(variable: str, path: str) -> None:
    paths = os.environ.pop(variable, "").split(":")
    if path in paths:
        paths.remove(path)
    if any(paths):
        os.environ[variable] = ":".join(paths)


def announce_innermost_run() -> None:
    if run_id := running[-1].id if running else OUTER_RUN_ID:
        os.environ[RUN_ID] = run_id
    else:
        os.environ.pop(RUN_ID, None)


class Recorder:
    """The other end is src/session/python_caller.c."""

    def __init__(self, options: list[str]) -> None:
        self.owner = os.getpid()
        self.process = start(PRIVATE, "record", *options, str(self.owner), stdin=subprocess.PIPE)
        assert self.process.stdout
        try:
            self.process.wait()
            self.channel = read_text(self.process.stdout)
            hooks = read_text(self.process.stdout)
            path = read_text(self.process.stdout)
        except BaseException:
            self.finish()
            raise
        if not self.channel:
            raise Error(complaint(self.finish()[1]))
        self.path = Path(path) if path else None
        identity = identity_in(self.channel)
        self.id = identity.id if identity else ""
        running.append(self)
        announce_innermost_run()
        is_attached = _manual.attach(self.channel)
        # So that processes which are spawned meanwhile are seen inside too.
        self.variables = {"GPUTIME_CHANNEL": self.channel, "GPUTIME_HOOKS": "1"}
        if hooks:
            import_module(".children", _manual.__package__).offer(hooks)
        for variable, value in self.variables.items():
            put_first(variable, value)
        if not is_attached:
            warnings.warn(
                "gputime: marks, phases and steps are not recorded, because libgputime could not "
                "reach the recorder. At most 4 recordings can nest.",
                stacklevel=3,
            )

    def finish(self, has_failed: bool = False) -> tuple[bytes, bytes]:
        process = self.process
        assert process.stdin and process.stdout and process.stderr
        # A byte, since forked children keep the pipe from closing.
        with suppress(OSError), process.stdin:
            process.stdin.write(b"!" if has_failed else b"\n")
        with process.stdout, process.stderr:
            return process.stdout.read(), process.stderr.read()

    def stop(self, has_failed: bool = False) -> dict[str, Any] | None:
        """Returns the summary. Trouble is only a warning: the block's work must not be lost."""
        if os.getpid() != self.owner:  # a forked child that leaves the block
            return None
        running.remove(self)
        announce_innermost_run()
        _manual.detach(self.channel)
        for variable, value in self.variables.items():
            take_out(variable, value)
        output, errors = self.finish(has_failed)
        if errors:
            warnings.warn(f"gputime: {complaint(errors)}", stacklevel=4)
        try:
            summary: dict[str, Any] = json.loads(output)
        except ValueError:
            return None
        return summary
