"""Tells when the job has imported a framework."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .checkin import FRAMEWORKS, note_framework
from .frames import UNSEEN_FILE, drop_own_frame


class Watcher:
    """An import finder that only listens. It is never removed from sys.meta_path, because another
    thread may be walking that list."""

    def __init__(self) -> None:
        self.listener: Callable[[], object] | None = None
        self.finding: set[str] = set()
        self.loading: set[str] = set()
        self.met: set[str] = set()  # those that have begun to load
        self.awaited: dict[str, Callable[[], object]] = {}  # other modules, each with a listener

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        framework, dot, _ = name.partition(".")
        if dot and framework in FRAMEWORKS and framework not in self.met:
            self.follow_running_import(framework)
        if not self.is_followed(name) or name in self.finding:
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

    def is_followed(self, name: str) -> bool:
        return name in FRAMEWORKS or name in self.awaited

    def follow(self, name: str, loader: Any) -> None:
        """Libraries call find_spec only to look, so this waits for the module to run."""
        if not (hasattr(loader, "exec_module") and hasattr(loader, "__dict__")):
            return
        original = loader.exec_module
        if isinstance(loader, type) or getattr(original, "follows", None) == (self, loader):
            return
        # The loaders of wandb and ddtrace keep the method on the instance.
        is_on_instance = "exec_module" in vars(loader)

        def exec_module(module: ModuleType) -> None:
            if not self.is_followed(module.__name__):  # one loader may serve a whole archive
                original(module)
                return
            if is_on_instance:
                vars(loader)["exec_module"] = original
            else:
                vars(loader).pop("exec_module", None)
            self.begin(name)
            try:
                original(module)
            except BaseException as error:
                drop_own_frame(error)
                raise
            finally:
                self.loading.discard(name)
            self.announce(name)

        exec_module.__code__ = exec_module.__code__.replace(co_filename=UNSEEN_FILE)
        vars(exec_module)["follows"] = (self, loader)
        vars(loader)["exec_module"] = exec_module

    def follow_running_import(self, name: str) -> None:
        """For a framework that another finder took first, which shows when it imports its parts.

        The import system clears the spec's `_initializing` at the end, whatever the loader is.
        """
        module = sys.modules.get(name)
        # Without an attribute look-up, which would set off a lazy module.
        spec = module and object.__getattribute__(module, "__dict__").get("__spec__")
        if type(spec) is not ModuleSpec or not getattr(spec, "_initializing", False):
            return

        def set_attribute(spec: ModuleSpec, attribute: str, value: object) -> None:
            object.__setattr__(spec, attribute, value)
            if attribute == "_initializing" and not value:
                spec.__class__ = ModuleSpec
                self.loading.discard(name)
                self.announce()

        self.begin(name)
        spec.__class__ = type("ModuleSpec", (ModuleSpec,), {"__setattr__": set_attribute})

    def begin(self, name: str) -> None:
        self.met.add(name)
        self.loading.add(name)
        if name in FRAMEWORKS:
            note_framework()

    def announce(self, name: str = "") -> None:
        try:
            if listener := self.awaited.get(name, self.listener):
                listener()
        except Exception:
            pass  # The hooks report their own faults; this one left no means to report it.


watcher = Watcher()


def watch(listener: Callable[[], object]) -> None:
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
