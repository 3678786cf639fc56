"""A recording, as Python sees it."""

from __future__ import annotations

import html
import importlib
import json
import math
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from . import _plot, _tables, _text
from ._metrics import flat_metrics
from ._program import PRIVATE, Error, call, complaint, start
from ._series import Levels
from ._tables import Mark, Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


def open(recording: str | os.PathLike[str] | None = None) -> Run:
    """Opens a file, a directory's latest job, a run by its id, or by default the latest job.

    Of a job with several recordings it opens the lowest rank's, with a warning.
    """
    name = [] if recording is None else [os.fspath(recording)]
    with start(PRIVATE, "find", "--", *name) as process:
        path, remark = process.communicate()
    if not path:
        raise Error(complaint(remark))
    if remark:
        warnings.warn(complaint(remark), stacklevel=2)
    run = Run(Path(os.fsdecode(path)).absolute())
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
        """The recording's file; None if none could be written."""
        self._stop = stop
        self._final_summary: Summary | None = None
        self._final_levels: Levels | None = None
        self._final_marks: list[Mark] | None = None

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

    def _file(self) -> Path:
        if not self.path or not self.path.is_file():
            raise Error(f"there is no recording at {self.path}; record to a file that is kept")
        return self.path

    @property
    def summary(self) -> dict[str, Any]:
        """What `gputime show --json` prints."""
        if self._final_summary:
            return self._final_summary
        summary: Summary = json.loads(call("show", "--json", "--", str(self._file())))
        if summary["complete"]:
            self._final_summary = summary
        return summary

    def metrics(self) -> dict[str, float]:
        """The summary's numbers for a tracker, under paths such as `steps/count`."""
        return flat_metrics(self.summary)

    def _read(self) -> tuple[Levels, Summary]:
        summary = self.summary
        levels = self._final_levels or Levels(self._file())
        if self._final_summary:
            self._final_levels = levels
        return levels, summary

    @property
    def marks(self) -> list[Mark]:
        """In order of time."""
        marks = self._final_marks or _tables.marks(*self._read())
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
        frame: Callable[..., DataFrame] = require("pandas", "to_pandas()").DataFrame
        if table == "spans":
            spans = frame(_tables.spans(self._file(), self.summary), columns=_tables.SPAN_COLUMNS)
            return spans.sort_values("start_s", kind="stable", ignore_index=True)
        if table == "metrics":
            return frame(_tables.metrics(self._file()), columns=_tables.METRIC_COLUMNS)
        if table not in ("memory", "marks"):
            raise ValueError(f'table is "memory", "marks", "spans" or "metrics", not {table!r}')

        levels, summary = self._read()
        rows = [mark._asdict() for mark in self.marks]
        if table == "memory":
            rows += _tables.samples(levels, summary)
        data = frame(sorted(rows, key=lambda row: row["elapsed_s"]), columns=Mark._fields)
        data = data.astype({key: float for key in Mark._fields if key.endswith("_bytes")})
        ram, gpu = summary["host"]["machine_memory_total_bytes"], _tables.gpu_capacity(summary)
        for key, capacity in (("host", ram), ("machine", ram), ("gpu", gpu), ("device", gpu)):
            data[f"{key}_memory_percent"] = (
                100 * data[f"{key}_memory_bytes"] / (capacity or math.nan)
            )
        return data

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
        low, high = -math.inf if start is None else start, math.inf if end is None else end
        levels, summary = self._read()
        if x == "time":
            points = [(row["elapsed_s"], row) for row in _tables.samples(levels, summary)]
            # Each sample covers the time since the one before, and the first from the start.
            points = [(0.0, row) for _, row in points[:1]] + points
            beyond = next((at for at, _ in points if at >= high), high)
            points = [(min(at, high), row) for at, row in points if low <= at <= beyond]
        elif x == "mark":
            numbered = enumerate(self.marks)
            points = [(at, mark._asdict()) for at, mark in numbered if low <= at <= high]
        else:
            raise ValueError(f'x is "time" or "mark", not {x!r}')
        if not points or low > high:
            extent = f"{summary['duration_s']:.1f} s" if x == "time" else f"{len(self.marks)} marks"
            raise ValueError(f"nothing to plot from {start} to {end}: the run has {extent}")
        return _plot.plot(
            summary, [at for at, _ in points], [row for _, row in points], x == "time"
        )

    def __str__(self) -> str:
        return _text.memory_ranges(*self._read())

    def __repr__(self) -> str:
        return f"gputime.open({str(self.path)!r})"

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        """The interactive report, in a frame that cannot touch the notebook."""
        page = call("report", "-o", "/dev/stdout", "--", str(self._file())).decode(errors="replace")
        return (
            '<iframe title="gputime report" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: 48rem; border: 0" srcdoc="{html.escape(page)}"></iframe>'
        )
