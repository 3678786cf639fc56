"""Runs at the start of every Python in the job, so it imports next to nothing."""

import atexit
import sys

from . import checkin, children
from .checkin import FRAMEWORKS


class FirstWatcher:
    """Loads imports.Watcher only once a framework is imported, since that could double our share
    of the start-up time. It also finds gputime itself, in an environment that lacks it."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name != "gputime" and name.partition(".")[0] not in FRAMEWORKS:
            return None
        try:
            if name == "gputime":
                from .own_package import find_unless_installed

                return find_unless_installed()
            from . import imports
        except (ImportError, OSError):  # the job has given up the right to read our files
            return None

        if imports.is_watched():
            return None
        # First, so that an import which is under way is not taken for a finished one.
        spec = imports.watcher.find_spec(name, path, target)
        imports.watch(start_hooks)
        return spec


def start() -> None:
    checkin.is_wrapped = checkin.report(checkin.WAITING)
    if not checkin.is_wrapped:
        return
    checkin.follow_process()
    children.follow_exec()
    atexit.register(report_uncaught_exception)
    sys.meta_path.insert(0, FirstWatcher())  # type: ignore[arg-type]
    if sys.modules.keys() & FRAMEWORKS:  # a .pth file was quicker
        start_hooks()


def report_uncaught_exception() -> None:
    """For a Python that dies before it has imported a framework. Not after Ctrl+C: an import may
    call eval(), which makes Python forget to end with that signal."""
    if not isinstance(getattr(sys, "last_value", None), Exception):
        return
    try:
        from . import exceptions

        exceptions.report_uncaught(False)
    except Exception:
        pass  # Without ctypes or the library there is no way to tell.


def start_hooks() -> None:
    is_joined = False
    try:
        from . import recorders

        is_joined = recorders.join()
    finally:
        # Without ctypes or the library there is no other way to say that the hooks are missing.
        checkin.report(checkin.HOOKED if is_joined else checkin.FAILED)
