"""`time` for GPUs, from Python.

    with gputime.record() as run:      # or run the script under the gputime command
        with gputime.phase("train"):
            gputime.mark("after forward")
            gputime.step(samples=32)
    print(run)

The `gputime` command is a native program, installed with this package.
"""

from __future__ import annotations

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._current import current as current
    from ._magic import load_ipython_extension as load_ipython_extension
    from ._probe import manual as _manual
    from ._program import Error as Error
    from ._program import gpus as gpus
    from ._recorder import record as record
    from ._run import Run as Run
    from ._run import open as open
    from ._tables import Mark as Mark
else:
    # Under the wrapper the hooks are loaded already, and must know of the script's phases.
    _package = "_gputime_probe" if "_gputime_probe" in sys.modules else f"{__name__}._probe"
    _manual = import_module(f"{_package}.manual")

    # A script that only sets marks should not pay for importing the rest.
    _LOADED_LATER = {
        "current": "_current",
        "load_ipython_extension": "_magic",
        "Error": "_program",
        "gpus": "_program",
        "record": "_recorder",
        "Run": "_run",
        "open": "_run",
        "Mark": "_tables",
    }

    def __getattr__(name: str) -> Any:
        if name not in _LOADED_LATER:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LOADED_LATER[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "open"]


mark = _manual.mark
phase = _manual.phase
step = _manual.step

# Without open, so that `import *` does not hide Python's own.
__all__ = ["Error", "Mark", "Run", "current", "gpus", "mark", "phase", "record", "step"]

if _shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
    import_module(f"{__name__}._magic").load_ipython_extension(_shell)
