"""Lets a job import gputime where it is not installed, from the copy beside the hooks."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

is_finding = False


def find_unless_installed() -> ModuleSpec | None:
    global is_finding
    if is_finding:
        return None
    is_finding = True
    try:
        for finder in list(sys.meta_path):
            spec = hasattr(finder, "find_spec") and finder.find_spec("gputime", None)
            # A mere folder of that name, such as one for recordings, has no origin.
            if spec and spec.origin:
                return spec
        return PathFinder.find_spec("gputime", [os.path.dirname(__file__)])
    finally:
        is_finding = False
