"""What mark, phase and step do while somebody records. No argument makes them raise."""

from __future__ import annotations

import sys
from typing import Any

from . import faults, library, memory, progress
from .library import NAME_LIMIT

MOST_SAMPLES = 2**40  # as in lib/api.c
MOST_LINE_NAMES = 4096

# Default names, by file and line.
line_names: dict[tuple[str, int], bytes] = {}


def mark(name: object) -> None:
    if name is not None:
        text = encode(name)
    else:
        try:
            frame = sys._getframe(2)
            line = (frame.f_code.co_filename, frame.f_lineno)
        except ValueError:  # called straight from C, as by atexit
            line = ("unknown", 0)
        text = line_names.get(line) or name_line(line)
    library.mark(text)


def name_line(line: tuple[str, int]) -> bytes:
    if len(line_names) >= MOST_LINE_NAMES:
        line_names.clear()
    text = line_names[line] = encode(f"{line[0].rpartition('/')[2]}:{line[1]}")
    return text


def begin(name: object) -> None:
    text = encode(name)
    library.begin(text)
    progress.open_phase(text)


def end(name: object, error: BaseException | None) -> None:
    text = encode(name)
    if error is not None:
        memory.examine(error)
    library.end(text)
    progress.close_phase(text)


def step(samples: object) -> None:
    library.end_step(library.UNKNOWN if samples is None else count(samples))


def count(samples: Any) -> int:
    try:
        if not is_on_device(samples) and not isinstance(samples, (str, bytes)):
            number = int(samples)
            if 0 <= number <= MOST_SAMPLES:
                return number
    except Exception as error:
        faults.pass_on_interruption(error)
    faults.notify(
        "bad-samples",
        "gputime.step() got samples that are not a count in host memory, so those steps add "
        "nothing to the throughput; pass an int, such as len(batch).",
    )
    return 0


def is_on_device(value: object) -> bool:
    """Reading such a tensor would wait for the GPU."""
    return not getattr(value, "is_cpu", True)


def encode(name: Any) -> bytes:
    if type(name) is not str:
        try:
            if not isinstance(name, str):
                name = type(name).__name__ if is_on_device(name) else str(name)
            name = str.__str__(name)  # without a subclass's methods
        except Exception as error:
            faults.pass_on_interruption(error)
            name = type(name).__name__
    if len(name) > NAME_LIMIT:
        name = name[:NAME_LIMIT]
    # C ends a string at NUL, and UTF-8 has no lone surrogates: both appear as Python's escapes.
    text: bytes = name.replace("\0", "\\x00").encode("utf-8", "backslashreplace")
    return text
