"""The time that torch.compile takes, and why it compiles a function again."""

from __future__ import annotations

import re
from typing import Any

from . import library
from .wrapping import Arguments, Hook, Keywords

latest: tuple[Any, str] | None = None  # the code that is about to be compiled again, and why


class StartHook(Hook):
    """Not a callback of Dynamo's, since torch.compiler.reset() removes those."""

    subject = "compilation"
    before = library.begin_compiling


class EndHook(Hook):
    subject = "compilation"
    before = library.end_compiling


class ReasonHook(Hook):
    subject = "the reasons for compiling again"

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        return None if kwargs.get("skip_logging") else args[1].f_code

    def after(self, token: Any, error: BaseException | None, result: Any) -> None:
        global latest
        latest = (token, str(result[0]) if result else "") if error is None else None


class LimitHook(Hook):
    """Dynamo asks for the reason first, and then whether it may compile once more."""

    subject = ReasonHook.subject

    def after(self, token: Any, error: BaseException | None, result: Any) -> None:
        global latest
        if latest and error is None:
            code, reason = latest
            reason = re.sub(r"(?<=\S) {3,}", "  ", reason)  # Dynamo aligns its comments
            message = library.RecompileMessage(
                step=library.current_step(),
                line=code.co_firstlineno,
                is_over_limit=bool(result[0] if isinstance(result, tuple) else result),
            )
            library.fill(message, file=code.co_filename, function=code.co_name, reason=reason)
            library.send_recompile(message)
        latest = None
