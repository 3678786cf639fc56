"""Wrappers that leave no trace in results, warnings, tracebacks or compiled graphs."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from . import faults
from .frames import UNSEEN_FILE

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]


class Hook:
    """What happens around a call. After its first exception it does nothing more."""

    are_on = False  # set on this class; a subclass or a failed hook may have its own
    subject: str  # completes "gputime stopped recording ..."

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        """Returns a token for after(), or None to be spared that call."""
        return True

    def after(self, token: Any, error: BaseException | None, result: Any) -> None:
        pass

    def abandon(self) -> None:
        """Puts right what an exception in before() or after() has left half done."""

    def note_gap(self) -> None:
        """Some calls have passed the hook by."""

    def fail(self, error: BaseException) -> None:
        self.abandon()
        if not isinstance(error, Exception):
            raise error
        faults.report(self.subject, error)
        self.are_on = False

    def __reduce__(self) -> tuple[Any, ...]:
        """cloudpickle sends a script's optimizer class by value, maybe to where we are not."""
        return SimpleNamespace, (), {"are_on": False, "enter_inner": bool, "leave_inner": bool}


def wrap(original: Any, hook: Hook, is_traced: Callable[[], bool] = bool) -> Any:
    """is_traced is true only for a compiler that reads this code instead of running it."""

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if is_traced():
            return original(*args, **kwargs)
        token, is_ending = None, False
        try:
            if hook.are_on:
                try:
                    token = hook.before(args, kwargs)
                except BaseException as fault:
                    hook.fail(fault)
            result = original(*args, **kwargs)
            # Within the try: Ctrl+C just before after() would leave the thread busy for good.
            if token is not None:
                is_ending = True
                hook.after(token, None, result)
        except BaseException as error:
            if is_ending:
                hook.fail(error)
                return result
            if token is not None:
                try:
                    hook.after(token, error, None)
                except BaseException as fault:
                    hook.fail(fault)
            # Not drop_own_frame(): cloudpickle would name our module, which the receiver lacks.
            BaseException.with_traceback(error, getattr(error.__traceback__, "tb_next", None))
            raise
        return result

    return disguise(wrapper, original)


def wrap_module_call(original: Any, hook: Any, is_traced: Callable[[], bool]) -> Any:
    """The same, with a short path for a model's inner modules, and with `self`. torch.profiler
    reads that argument from each frame of whatever Module.__call__ is, and crashes without it."""

    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        if is_traced():
            return original(self, *args, **kwargs)
        enter, leave = hook.enter_inner, hook.leave_inner
        if enter():
            try:
                if len(args) == 1 and not kwargs:  # the usual call, and much faster than unpacking
                    return original(self, args[0])
                return original(self, *args, **kwargs)
            except BaseException as error:
                BaseException.with_traceback(error, getattr(error.__traceback__, "tb_next", None))
                raise
            finally:
                leave()
        token, is_ending = None, False
        try:
            if hook.are_on:
                try:
                    token = hook.before((self, *args), kwargs)
                except BaseException as fault:
                    hook.fail(fault)
            result = original(self, *args, **kwargs)
            if token is not None:
                is_ending = True
                hook.after(token, None, result)
        except BaseException as error:
            if is_ending:
                hook.fail(error)
                return result
            if token is not None:
                try:
                    hook.after(token, error, None)
                except BaseException as fault:
                    hook.fail(fault)
            BaseException.with_traceback(error, getattr(error.__traceback__, "tb_next", None))
            raise
        return result

    return disguise(wrapper, original)


def disguise(wrapper: Any, original: Any) -> Any:
    wrapper.__code__ = wrapper.__code__.replace(co_filename=UNSEEN_FILE)
    return functools.update_wrapper(wrapper, original)
