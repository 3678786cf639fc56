"""Tells from a snapshot of PyTorch's allocator which source lines hold its memory."""

from __future__ import annotations

import linecache
import os
import tokenize  # noqa: F401 (for linecache, which must import nothing at exit: see startup.py)
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import library

ROUNDING = 512  # of a block; the history has the sizes that were asked for

Line = tuple[str, int, str]  # the file, the line and the function
NO_LINE: Line = ("", library.UNKNOWN, "")


class Block(NamedTuple):
    size: int
    frames: Any  # the innermost first


Blocks = dict[int, Block]  # by address


def live_blocks(snapshot: Any, device: int) -> Blocks:
    return {
        block["address"]: Block(block["size"], block.get("frames"))
        for segment in snapshot["segments"]
        if segment["device"] == device
        for block in segment["blocks"]
        if block["state"] == "active_allocated"
    }


def rounded(size: int) -> int:
    return -(-size // ROUNDING) * ROUNDING


def events_after_peak(events: list[Any]) -> list[Any]:
    """The newest first. Of equal peaks the last counts, when the loop is the most settled."""
    changes = [each for each in reversed(events) if each["action"] in ("alloc", "free_requested")]
    level = highest = count = 0
    for undone, event in enumerate(changes, 1):
        level += rounded(event["size"]) * (-1 if event["action"] == "alloc" else 1)
        if level > highest:
            highest, count = level, undone
    return changes[:count]


def blocks_at_peak(now: Blocks, events: list[Any]) -> Blocks:
    """Undoes the events that followed it. A free has the stack of its allocation."""
    blocks = dict(now)
    for event in events_after_peak(events):
        if event["action"] == "alloc":
            blocks.pop(event["addr"], None)
        else:
            blocks[event["addr"]] = Block(rounded(event["size"]), event.get("frames"))
    return blocks


class Lines:
    """Chooses the line that stands for a stack: the innermost that is not PyTorch's or Python's.
    A library of models counts, since the script's own line is then only `trainer.train()`."""

    def __init__(self, torch: Any) -> None:
        self.torch_directory = os.path.dirname(torch.__file__) + os.sep
        self.python_directory = os.path.dirname(os.__file__) + os.sep

    def is_telling(self, file: str) -> bool:
        if file.startswith(self.python_directory):
            return "-packages" in file and not file.startswith(self.torch_directory)
        is_made = file.startswith(("<gputime", "<frozen", "<eval_with")) or "torchinductor_" in file
        return not is_made and not file.startswith(self.torch_directory)

    def of(self, frames: Any) -> Line:
        for frame in frames or ():
            if self.is_telling(frame["filename"]):
                return frame["filename"], frame["line"], frame["name"]
        return NO_LINE

    def add_up(self, blocks: Iterable[Block]) -> Counter[Line]:
        totals: Counter[Line] = Counter()
        for block in blocks:
            totals[self.of(block.frames)] += block.size
        return totals


def send(moment: int, allocated: int, totals: Counter[Line]) -> None:
    """The largest lines, and always what has none."""
    message = library.HoldersMessage(moment=moment, allocated=allocated)
    unlined = totals.pop(NO_LINE, 0)
    entries = totals.most_common(library.MOST_HOLDERS - 1) + [(NO_LINE, unlined)] * (unlined > 0)
    for holder, ((file, line, function), size) in zip(message.holders, entries):
        holder.bytes, holder.line = size, line
        source = linecache.getline(file, line).strip().partition("  # ")[0] if file else ""
        # Whole or not at all, since half a secret has lost its shape.
        fits = len(source.encode(errors="backslashreplace")) < library.Holder.source.size
        library.fill(holder, file=file, function=function, source=source if fits else "")
    message.count = len(entries)
    library.send_holders(message)
