"""Python stacks as text for the recorder."""

from __future__ import annotations

import traceback
from types import FrameType

from .frames import UNSEEN_FILE

Frames = list[tuple[FrameType, int]]  # the outermost first, each with its line


def frames_from(frame: FrameType | None) -> Frames:
    return list(traceback.walk_stack(frame))[::-1] if frame else []


def frames_of(error: BaseException) -> Frames:
    inner = list(traceback.walk_tb(error.__traceback__))
    return frames_from(inner[0][0].f_back if inner else None) + inner


def entries_of(frames: Frames) -> list[str]:
    """As in a traceback."""
    shown = (each for each in frames if each[0].f_code.co_filename != UNSEEN_FILE)
    return traceback.StackSummary.extract(shown).format()


def join_entries(texts: list[str], limit: int) -> bytes:
    """A stack that is too long loses its middle: both ends say the most."""
    entries = [each.replace("\0", " ").encode(errors="backslashreplace") for each in texts]
    gap = b"  ...\n"
    size, middle = sum(map(len, entries)), len(entries)
    while size > limit - len(gap):
        middle = (len(entries) - 1) // 2
        size -= len(entries.pop(middle))
    if middle < len(entries):
        entries.insert(middle, gap)
    return b"".join(entries)
