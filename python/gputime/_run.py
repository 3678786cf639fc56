"""A recording, as Python sees it."""

from __future__ import annotations

import html
import importlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from . import _tables, _text
from ._metrics import flat_metrics
from ._program import PRIVATE, Error, call
from ._tables import Mark, Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


def open(recording: str | os.PathLike[str] | None = None) -> Run:
    """Opens a file, a directory's latest job, a run by its id, or by default the latest job.

    A job with several recordings opens as a whole, unless one of its files is named.
    """
    name = [] if recording is None else [os.fspath(recording)]
    path, job = os.fsdecode(call(PRIVATE, "find", "--", *name)).split("\0")
    run = Run(Path(path).absolute())
    # An id without a directory is one to look up in the store.
    is_in_store = bool(os.path.dirname(path)) and not os.path.dirname(job)
    run._job = job if is_in_store else job and os.path.abspath(job)
    run.summary  # noqa: B018, so that a file which is no recording fails here
    return run


def require(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {module}: pip install {module}") from error


class Run:
    """From `gputime.record()` or `gputime.open()`. While it goes on, it gives the run so far."""

    def __init__(
        self, path: Path | None, stop: Callable[[bool], Summary | None] | None = None
    ) -> None:
        self.path = path
        """The recording's file, or a job's lowest rank's; None if none could be written."""
        self._job = ""  # the name of a job that has several
        self._stop = stop
        self._final_summary: Summary | None = None
        self._final_marks: list[Mark] | None = None
        self._final_text = ""

    def __enter__(self) -> Run:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        # Ctrl+C is how one ends a trial in a notebook, and so no failure.
        is_failed_exit = isinstance(error, SystemExit) and bool(error.code)
        self._end(has_failed=isinstance(error, Exception) or is_failed_exit)

    def stop(self) -> None:
        """Ends a recording that `record()` began. Otherwise it does nothing."""
        self._end(has_failed=False)

    def _end(self, has_failed: bool) -> None:
        stop, self._stop = self._stop, None
        if stop:
            self._final_summary = stop(has_failed)

    def _name(self) -> str:
        if not self.path or not self.path.is_file():
            raise Error(f"there is no recording at {self.path}; record to a file that is kept")
        return self._job or str(self.path)

    @property
    def summary(self) -> dict[str, Any]:
        """What `gputime show --json` prints."""
        if self._final_summary:
            return self._final_summary
        summary: Summary = json.loads(call("show", "--json", "--", self._name()))
        if summary["complete"]:
            self._final_summary = summary
        return summary

    def metrics(self) -> dict[str, float]:
        """The summary's numbers for a tracker, under paths such as `steps/count`."""
        return flat_metrics(self.summary)

    @property
    def marks(self) -> list[Mark]:
        """In order of time."""
        if self._final_marks is not None:
            return self._final_marks
        marks = _tables.marks(self._name(), self.summary)
        if self._final_summary:
            self._final_marks = marks
        return marks

    def to_pandas(
        self, table: Literal["memory", "marks", "spans", "metrics"] = "memory"
    ) -> DataFrame:
        """One of four tables.

        memory: a row for each sample and each mark, with a Mark's fields and their percentages
        marks: the marks alone
        spans: each turn of a phase, and each step
        metrics: every stored row of every metric
        """
        require("pandas", "to_pandas()")
        if table == "spans":
            return _tables.spans(self._name(), self.summary)
        if table == "metrics":
            return _tables.metrics(self._name())
        if table not in ("memory", "marks"):
            raise ValueError(f'table is "memory", "marks", "spans" or "metrics", not {table!r}')
        return _tables.memory(table, self._name(), self.summary)

    def plot(
        self,
        x: Literal["time", "mark"] = "time",
        start: float | None = None,
        end: float | None = None,
    ) -> Figure:
        """Draws host and GPU memory, in bytes and in percent.

        start and end are both included. They are seconds into the run, or mark numbers from 0.
        """
        require("matplotlib", "plot()")
        if x not in ("time", "mark"):
            raise ValueError(f'x is "time" or "mark", not {x!r}')
        from . import _plot

        return _plot.plot(self._name(), self.summary, x == "time", start, end)

    def __str__(self) -> str:
        if self._final_text:
            return self._final_text
        text = _text.memory_ranges(self._name(), self.summary)
        if self._final_summary:
            self._final_text = text
        return text

    def __repr__(self) -> str:
        return f"gputime.open({self._job or str(self.path)!r})"

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        """The interactive report, in a frame that cannot touch the notebook."""
        page = call("report", "-o", "/dev/stdout", "--", self._name()).decode(errors="replace")
        return (
            '<iframe title="gputime report" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: 48rem; border: 0" srcdoc="{html.escape(page)}"></iframe>'
        )
