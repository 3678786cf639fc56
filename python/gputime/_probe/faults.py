"""What becomes of an exception in our code: a notice for the summary, and nothing for the job."""

from __future__ import annotations

import signal
import sys
import traceback
from collections.abc import Callable

from . import library

notices: dict[str, str] = {}


def notify(identifier: str, text: str) -> None:
    if text not in notices:
        notices[text] = identifier
        library.notice(identifier, text)


def repeat_notices() -> None:
    """For a recorder that has only just come."""
    for text, identifier in list(notices.items()):
        library.notice(identifier, text)


def report(subject: str, error: Exception, identifier: str = "hook-failed") -> None:
    """Call this first in the handler: it raises the error again if it is the job's own. The
    identifier is part-failed where the steps, phases and peaks stay whole."""
    pass_on_interruption(error)
    cause = traceback.format_exception_only(type(error), error)[-1].strip().splitlines()[0]
    notify(
        identifier,
        f"gputime stopped recording {subject} after an error in its hook ({cause[:200]}); "
        "the job is not affected, and gputime.mark, phase and step can stand in.",
    )


def pass_on_interruption(error: Exception) -> None:
    """A signal handler runs wherever the main thread is, and may raise a timeout, for example."""
    if isinstance(error, getattr(sys.modules.get("bdb"), "BdbQuit", ())):  # `quit` in a debugger
        raise error
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    functions = [getattr(handler, "func", handler) for handler in handlers if callable(handler)]
    codes = {
        getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
        for function in functions
    }
    if any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__)):
        raise error


def attempt(subject: str, action: Callable[[], object]) -> None:
    try:
        action()
    except Exception as error:
        report(subject, error)
