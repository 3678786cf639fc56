"""Reports the exception that ends this Python. It looks only once the traceback has been printed,
so that and sys.excepthook stay as they are."""

from __future__ import annotations

import os
import re
import sys
from types import TracebackType

from . import checkin, faults, library, tracebacks

# torchrun raises these for a rank that has ended, which has the news if there is any.
OF_LAUNCHERS = ("ChildFailedError", "SignalException")
# A loader's worker and torch.multiprocessing.spawn pass their traceback on within a message.
INNER_TRACEBACK = re.compile(
    r".*Traceback \(most recent call last\):\n((?: [^\n]*\n)+)([\w.]+)(?:: (.*))?", re.DOTALL
)
LONGEST_MESSAGE = 1500

is_reported = False


def report_uncaught(uses_gputime: bool) -> None:
    """The flag says that the process has imported a framework or called gputime."""
    global is_reported
    trace = getattr(sys, "last_traceback", None)
    error = getattr(sys, "last_value", None)
    if is_reported or not (checkin.is_wrapped and error) or not has_ended_process(error, trace):
        return
    is_reported = True
    # Scripts try `python -c "import torch, flash_attn"`, and go on.
    uses_gputime &= not (isinstance(error, ImportError) and sys.argv[:1] == ["-c"])
    if uses_gputime:
        send_notice(error)
    if isinstance(error, Exception) and type(error).__name__ not in OF_LAUNCHERS:
        send_exception(error, uses_gputime)


def has_ended_process(error: BaseException, trace: TracebackType | None) -> bool:
    if hasattr(sys, "ps1") or sys.flags.inspect:
        return False
    if trace is None:  # the script itself could not be compiled
        return isinstance(error, SyntaxError)
    # pytest and IPython also leave their last error there, but it never reached the first frame.
    frame = trace.tb_frame
    return not frame.f_back and frame.f_globals.get("__name__") in ("__main__", "runpy")


def send_notice(error: BaseException) -> None:
    """For gates, since a pipe or a script may hide the exit status."""
    module = getattr(getattr(sys.modules.get("__main__"), "__spec__", None), "name", "")
    name = f"-m {module.removesuffix('.__main__')}" if module else "".join(sys.argv[:1])
    library.notice(
        "uncaught-exception",
        f"python {os.path.basename(name)} (PID {checkin.own_pid()}) ended with an uncaught "
        f"{type(error).__name__}.",
    )


def send_exception(error: BaseException, uses_gputime: bool) -> None:
    name, text = type(error).__name__, text_of(error)
    entries = tracebacks.entries_of(tracebacks.frames_of(error))
    if isinstance(error, SyntaxError) and error.filename:
        text = str(error.msg)
        entries.append(f'  File "{error.filename}", line {error.lineno}, in <module>\n')
    message = library.ExceptionMessage(rank=library.UNKNOWN, uses_gputime=uses_gputime)
    if inner := INNER_TRACEBACK.fullmatch(text.rstrip()):
        lines = re.sub(r"(?m)^ +[~^]+\n", "", inner[1])
        entries += re.split(r"(?m)^(?=  File )", lines)
        if name == "ProcessRaisedException":
            message.rank = getattr(error, "error_index", library.UNKNOWN)
        name, text = inner[2].rpartition(".")[2], inner[3] or ""
    if len(text) > LONGEST_MESSAGE:  # between words, since half a secret has lost its shape
        text = re.sub(r"\S*\Z", "", text[:LONGEST_MESSAGE]) + "..."
    library.fill(message, type=name, message=text.strip())
    message.stack = tracebacks.join_entries(entries, library.ExceptionMessage.stack.size - 1)
    library.send_exception(message)


def text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception as fault:
        faults.pass_on_interruption(fault)
        return ""
