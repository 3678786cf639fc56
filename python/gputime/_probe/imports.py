"""Tells when the job has imported a framework."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .startup import FRAMEWORKS

# The warnings module passes over frames whose file name holds these two words, so a warning's
# stacklevel leads to the same line with our frame as without it.
UNSEEN_FILE = "<gputime, unseen like importlib._bootstrap>"


class Watcher:
    """Finds nothing itself. It stays on sys.meta_path, which another thread may be walking."""

    def __init__(self) -> None:
        self.listener: Callable[[], None] | None = None
        self.finding: set[str] = set()
        self.loading: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in FRAMEWORKS or name in self.finding:
            return None
        # Another finder may ask all the others in turn, as this one does.
        self.finding.add(name)
        try:
            for finder in list(sys.meta_path):
                spec = hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
                if spec:
                    self.follow(name, spec.loader)
                    return spec
            return None
        finally:
            self.finding.discard(name)

    def follow(self, name: str, loader: Any) -> None:
        """Libraries call find_spec only to look, so the news waits for the module to run."""
        if not (hasattr(loader, "exec_module") and hasattr(loader, "__dict__")):
            return
        if isinstance(loader, type) or "exec_module" in vars(loader):
            return
        original = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            if module.__name__ not in FRAMEWORKS:  # one loader may serve a whole archive
                original(module)
                return
            vars(loader).pop("exec_module", None)
            self.loading.add(name)
            try:
                original(module)
            except BaseException as error:
                drop_own_frame(error)
                raise
            finally:
                self.loading.discard(name)
            self.announce()

        exec_module.__code__ = exec_module.__code__.replace(co_filename=UNSEEN_FILE)
        loader.exec_module = exec_module

    def announce(self) -> None:
        try:
            if self.listener:
                self.listener()
        except Exception:
            pass  # The hooks report their own faults; this one left no means to report it.


watcher = Watcher()


def watch(listener: Callable[[], None]) -> None:
    """Calls the listener after each import of a framework, and at once if there has been one."""
    watcher.listener = listener
    if watcher not in sys.meta_path:
        sys.meta_path.insert(0, watcher)
    if imported():
        watcher.announce()


def imported() -> list[str]:
    return [name for name in FRAMEWORKS if sys.modules.get(name) and name not in watcher.loading]


def is_watched() -> bool:
    return watcher.listener is not None


def drop_own_frame(error: BaseException) -> None:
    """For a handler that goes on to a bare `raise`. Before Python 3.11 that restores the frame."""
    if error.__traceback__:
        BaseException.with_traceback(error, error.__traceback__.tb_next)
