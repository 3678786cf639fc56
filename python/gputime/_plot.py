"""Four panels: host and GPU memory, in bytes and in percent."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import get_backend, pyplot
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, MultipleLocator

from ._tables import Summary, gpu_capacity, gpus_of_interest, memory_columns

Arrays = Mapping[str, Any]

# Key, label and colour. The colours are Okabe and Ito's, which colour-blind readers tell apart.
HOST_LINES = (
    ("machine_memory_bytes", "whole machine", "#999999"),
    ("host_memory_bytes", "job", "#0072B2"),
    ("rss_bytes", "process RSS", "#D55E00"),
)
GPU_LINES = (
    ("device_memory_bytes", "all processes", "#999999"),
    ("gpu_memory_bytes", "job", "#0072B2"),
    ("reserved_bytes", "reserved", "#E69F00"),
    ("allocated_bytes", "allocated", "#009E73"),
)
ALLOCATOR_KEYS = ("reserved_bytes", "allocated_bytes")
MOST_NAMED_MARKS = 24
MOST_POINTS = 10_000
STRETCHES = 2_000  # of a longer line; several to a pixel


class MemoryFigure(Figure):
    """Is drawn once, though a notebook shows a cell's value and then all of pyplot's figures."""

    def _repr_mimebundle_(self, **_: object) -> None:
        if "inline" in get_backend():
            pyplot.close(self)


def visible_places(ys: Any) -> Any:
    """Of each stretch its ends, its lowest and highest point, and a gap if it has one."""
    if len(ys) <= MOST_POINTS:
        return slice(None)
    size = math.ceil(len(ys) / STRETCHES)
    stretches = np.pad(ys, (0, -len(ys) % size), "edge").reshape(-1, size)
    gaps, starts = np.isnan(stretches), np.arange(0, len(ys), size)
    lowest = np.where(gaps, np.inf, stretches).argmin(1)
    highest = np.where(gaps, -np.inf, stretches).argmax(1)
    places = [starts + offset for offset in (0, size - 1, lowest, highest, gaps.argmax(1))]
    return np.unique(np.minimum(places, len(ys) - 1))


def draw_lines(axes: Any, xs: Any, rows: Arrays, lines: Any, scale: float, by_time: bool) -> None:
    for key, label, colour in lines:
        ys = rows[key] * scale
        if not np.isnan(ys).all():
            # A sample holds the highest since the one before it.
            style = "steps-pre" if by_time else "default"
            marker = "." if len(xs) <= (1 if by_time else 200) else ""
            at = visible_places(ys)
            axes.plot(xs[at], ys[at], label=label, color=colour, drawstyle=style, marker=marker)


def label_bytes(axes: Any) -> None:
    """The data stays in bytes, and the ticks fall on round numbers of MiB or GiB."""
    top = max(axes.get_ylim()[1], 2**20)
    unit, name = (2**30, "GiB") if top >= 2**31 else (2**20, "MiB")
    axes.yaxis.set_major_locator(MultipleLocator(2 ** math.ceil(math.log2(top / 8))))
    axes.yaxis.set_major_formatter(lambda value, _: f"{value / unit:g} {name}")


def draw_panel(axes: Any, title: str, capacity: int | None, in_percent: bool) -> None:
    axes.set_title(f"{title} ({'percent' if in_percent else 'bytes'})")
    axes.grid(alpha=0.3)
    if not axes.lines:
        axes.text(0.5, 0.5, "not measured", ha="center", transform=axes.transAxes)
        axes.set_yticks([])
        return
    top = 1.1 * axes.dataLim.y1 or 1
    axes.set_ylim(0, min(top, 105) if in_percent else top)
    if in_percent:
        axes.set_ylabel(f"% of {(capacity or 0) / 2**30:.1f} GiB")
    else:
        label_bytes(axes)
        axes.legend(fontsize="small")


def choose_samples(times: Any, low: float, high: float) -> tuple[Any, Any]:
    """Their places and times. Each covers the time since the one before, the first from 0."""
    places = np.r_[0, 0 : len(times)] if len(times) else np.arange(0)
    times = np.r_[0, times][: len(places)]
    wanted = slice(np.searchsorted(times, low), np.searchsorted(times, high) + 1)
    return places[wanted], np.minimum(times[wanted], high)


def plot(
    job: str, summary: Summary, by_time: bool, start: float | None, end: float | None
) -> Figure:
    low, high = -math.inf if start is None else start, math.inf if end is None else end
    columns = memory_columns("samples" if by_time else "marks", job, summary)
    times = columns.array("elapsed_s")
    if by_time:
        places, xs = choose_samples(times, low, high)
    else:
        numbers = np.arange(len(times))
        places = xs = numbers[(low <= numbers) & (numbers <= high)]
    if not len(xs) or low > high:
        extent = f"{summary['duration_s']:.1f} s" if by_time else f"{len(times)} marks"
        raise ValueError(f"nothing to plot from {start} to {end}: the run has {extent}")
    rows = {key: columns.array(key)[places] for key in columns.kinds}
    return draw(summary, xs, rows, columns.texts, by_time)


def draw(summary: Summary, xs: Any, rows: Arrays, texts: Sequence[str], by_time: bool) -> Figure:
    figure, grid = pyplot.subplots(
        2, 2, figsize=(11, 7), sharex=True, constrained_layout=True, FigureClass=MemoryFigure
    )
    gpu_count = len(gpus_of_interest(summary))
    suffix = ", fullest GPU" if gpu_count > 1 else ""
    gpu_lines = [
        (key, label + suffix * (key in ALLOCATOR_KEYS), colour) for key, label, colour in GPU_LINES
    ]
    kinds: tuple[tuple[str, Sequence[tuple[str, str, str]], int | None], ...] = (
        ("Host memory", HOST_LINES, summary["host"]["machine_memory_total_bytes"]),
        ("GPU memory", gpu_lines, gpu_capacity(summary)),
    )
    for (in_bytes, in_percent), (title, lines, capacity) in zip(grid, kinds):
        draw_lines(in_bytes, xs, rows, lines, 1, by_time)
        if capacity:
            for line in lines:
                # The allocator's figures are those of one GPU, the fullest.
                whole = capacity / (gpu_count if line[0] in ALLOCATOR_KEYS else 1)
                draw_lines(in_percent, xs, rows, [line], 100 / whole, by_time)
        draw_panel(in_bytes, title, capacity, False)
        draw_panel(in_percent, title, capacity, True)

    for axes in grid[1]:
        axes.set_xlabel("seconds" if by_time else "mark")
        if not by_time and len(xs) <= MOST_NAMED_MARKS:
            # Two dollar signs would make a name a formula.
            names = [texts[at][:24].replace("$", r"\$") if at >= 0 else "" for at in rows["name"]]
            axes.set_xticks(xs)
            axes.set_xticklabels([f"{name}  {x}" for x, name in zip(xs, names)], rotation=90)
        elif not by_time:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
