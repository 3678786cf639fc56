"""Calls the native program, which does all the measuring and reads the recordings."""

from __future__ import annotations

import functools
import json
import os
import subprocess
from importlib import metadata
from pathlib import Path
from typing import IO, Any

PRIVATE = "--for-python"
NAME = "gputime.exe" if os.name == "nt" else "gputime"


class Error(Exception):
    """gputime could not do what was asked. The message gives the cause and the remedy."""


@functools.cache
def program() -> str:
    """The one that came with this package. PATH may lead to another release's."""
    site = Path(__file__).parent.parent
    listed = [
        Path(str(file.locate()))
        for distribution in metadata.distributions(name="gputime", path=[str(site)])
        for file in distribution.files or []
        if file.name == NAME
    ]
    if site.name == "_gputime_probe":  # the copy for jobs whose environment lacks the package
        others = [site.parents[2] / folder / NAME for folder in ("", "bin", "Scripts")]
    else:  # as `pip install --target` and a build directory have it
        others = [site / "bin" / NAME, site.parent / NAME]
    for path in [*listed, *others]:
        if path.is_file() and os.access(path, os.X_OK):
            return str(path)
    raise Error("the program is missing from this installation; install it again")


def start(
    *arguments: str, stdin: int = subprocess.DEVNULL, output: int | IO[bytes] = subprocess.PIPE
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            [program(), *arguments],
            stdin=stdin,
            stdout=output,
            stderr=output,
            # Under Windows a notebook's kernel may have no console, and we would open one.
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
    except OSError as error:
        raise Error(f"cannot start {program()}: {error.strerror}") from error


def complaint(stderr: bytes) -> str:
    text = stderr.decode(errors="replace").strip().removeprefix("gputime: ")
    return text.partition(f"; see `gputime {PRIVATE}")[0] or "the program was killed"


def call(*arguments: str) -> bytes:
    with start(*arguments) as process:
        output, errors = process.communicate()
    # Where the caller ignores SIGCHLD, every status reads as 0.
    if process.returncode != 0 or (errors and not output):
        raise Error(complaint(errors))
    return output


def gpus() -> list[dict[str, Any]]:
    """The current readings of each GPU, with None for what it does not tell.

    Raises Error, with the reason, if there is no GPU to read.
    """
    readings: list[dict[str, Any]] = json.loads(call(PRIVATE, "gpus"))["gpus"]
    return readings
