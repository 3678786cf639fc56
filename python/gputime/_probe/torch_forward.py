"""Takes our wrapper out of Module.__call__ while a forward phase is open.

Only the outermost module matters, yet a wrapper would cost time in each of the hundreds below it.
Putting PyTorch's function back on the class for a while would cost more still, since Python then
revisits every subclass. So the class keeps one function of ours, which borrows PyTorch's code.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import CodeType
from typing import Any

from .imports import UNSEEN_FILE, drop_own_frame

wrapper: Callable[..., Any]
is_traced: Callable[[], bool]
plain_code: CodeType | None = None
is_wanted = False


def call(*args: Any, **kwargs: Any) -> Any:
    if is_traced():
        return wrapper(*args, **kwargs)
    try:
        return wrapper(*args, **kwargs)
    except BaseException as error:
        drop_own_frame(error)
        raise


own_code = call.__code__ = call.__code__.replace(co_filename=UNSEEN_FILE)


def removable(wrapped: Any, tracing_test: Callable[[], bool]) -> Any:
    """Returns what goes on the class: the wrapper itself, unless we know the code beneath it."""
    global wrapper, is_traced, plain_code
    original = wrapped.__wrapped__
    code = getattr(original, "__code__", None)
    # It can run in our function because it needs no globals, no closure and no defaults.
    if not code or code.co_names != ("_compiled_call_impl", "_call_impl"):
        return wrapped
    if code.co_freevars or original.__defaults__ or original.__kwdefaults__:
        return wrapped
    wrapper, is_traced, plain_code = wrapped, tracing_test, code
    return functools.update_wrapper(call, original)


def step_aside() -> None:
    """This holds for all threads, so no other may be running a loop of its own."""
    if plain_code:
        call.__code__ = plain_code


def step_back() -> None:
    call.__code__ = own_code if is_wanted or not plain_code else plain_code


def want(wanted: bool) -> None:
    """Between recordings the wrapper stays out, so that they cost nothing once they are over."""
    global is_wanted
    is_wanted = wanted
    step_back()
