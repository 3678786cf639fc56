"""A question is a function: its docstring asks, and it returns the answer in words."""

from __future__ import annotations

import traceback
from collections.abc import Callable

from rig.nvml import NvmlError


class Unanswerable(Exception):
    """Says what this machine lacks."""


def ask(question: Callable[..., str | tuple[str, object]], *arguments: object) -> dict:
    """An answer may come with its readings, which go into the JSON report only."""
    readings = None
    try:
        status, answer = "observed", question(*arguments)
        if isinstance(answer, tuple):
            answer, readings = answer
    except (Unanswerable, NvmlError) as reason:
        status, answer = "unanswerable", f"cannot be answered on this machine: {reason}"
    except Exception as error:  # one broken question must not cost the others
        status, answer = "failed", f"the probe failed: {error!r:.300}"
        readings = traceback.format_exc()
    text = " ".join(question.__doc__.split())
    return {"question": text, "status": status, "answer": answer, "readings": readings}
