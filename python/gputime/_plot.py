"""Four panels: host and GPU memory, in bytes and in percent."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._tables import Summary, gpu_capacity, gpus_of_interest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = Mapping[str, Any]

# Key, label and colour. The colours are Okabe and Ito's, which colour-blind readers tell apart.
HOST_LINES = (
    ("machine_memory_bytes", "everyone", "#999999"),
    ("host_memory_bytes", "job", "#0072B2"),
    ("rss_bytes", "process RSS", "#D55E00"),
)
GPU_LINES = (
    ("device_memory_bytes", "everyone", "#999999"),
    ("gpu_memory_bytes", "job", "#0072B2"),
    ("reserved_bytes", "reserved", "#E69F00"),
    ("allocated_bytes", "allocated", "#009E73"),
)
ALLOCATOR_KEYS = ("reserved_bytes", "allocated_bytes")
MOST_NAMED_MARKS = 24


def draw_lines(
    axes: Any, xs: Sequence[float], rows: Sequence[Row], lines: Any, scale: float, by_time: bool
) -> None:
    for key, label, colour in lines:
        ys = [math.nan if row.get(key) is None else row[key] * scale for row in rows]
        if not all(map(math.isnan, ys)):
            # A sample holds the highest since the one before it.
            style = "steps-pre" if by_time else "default"
            marker = "." if len(xs) <= (1 if by_time else 200) else ""
            axes.plot(xs, ys, label=label, color=colour, drawstyle=style, marker=marker)


def label_bytes(axes: Any) -> None:
    """The data stays in bytes, and the ticks fall on round numbers of MiB or GiB."""
    from matplotlib.ticker import MultipleLocator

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


def plot(summary: Summary, xs: Sequence[float], rows: Sequence[Row], by_time: bool) -> Figure:
    from matplotlib import pyplot
    from matplotlib.ticker import MaxNLocator

    figure, grid = pyplot.subplots(2, 2, figsize=(11, 7), sharex=True, constrained_layout=True)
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
            names = [row["name"][:24].replace("$", r"\$") for row in rows]
            axes.set_xticks(xs)
            axes.set_xticklabels([f"{name}  {x}" for x, name in zip(xs, names)], rotation=90)
        elif not by_time:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
