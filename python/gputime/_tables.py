"""A recording's data as tables."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from ._columns import Columns

if TYPE_CHECKING:
    from pandas import DataFrame

Summary = dict[str, Any]


class Mark(NamedTuple):
    """One call of `gputime.mark`. None is unknown."""

    name: str
    time: float  # Unix seconds
    elapsed_s: float
    rank: int
    pid: int
    # Read at the mark itself:
    rss_bytes: int | None
    allocated_bytes: int | None
    reserved_bytes: int | None
    # From the nearest sample:
    host_memory_bytes: int | None  # the RAM of the whole job
    machine_memory_bytes: int | None  # everyone's
    gpu_memory_bytes: int | None  # the job's, on all GPUs
    device_memory_bytes: int | None  # everyone's, on the job's GPUs


def gpus_of_interest(summary: Summary) -> list[dict[str, Any]]:
    """The job's GPUs, or all if it is on none."""
    readable = [gpu for gpu in summary["gpus"] if gpu["uuid"]]
    return [gpu for gpu in readable if gpu["used_by_job"]] or readable


def gpu_capacity(summary: Summary) -> int | None:
    return total([gpu["memory_total_bytes"] for gpu in gpus_of_interest(summary)])


def total(parts: list[int | None]) -> int | None:
    known = [part for part in parts if part is not None]
    return sum(known) if parts and len(known) == len(parts) else None


def node_of(gpu: dict[str, Any], summary: Summary) -> int:
    hostnames = [node["hostname"] for node in summary["nodes"]]
    return hostnames.index(gpu["hostname"]) if gpu["hostname"] in hostnames else 0


def memory_columns(table: str, job: str, summary: Summary) -> Columns:
    devices = [f"{node_of(gpu, summary)}:{gpu['index']}" for gpu in gpus_of_interest(summary)]
    columns = Columns(table, job, devices)
    # The summary knows when the job's share cannot be told, though its rows say 0.
    if summary["peak_gpu_memory_bytes"] is None and table != "ranges":
        columns.make_unknown("gpu_memory_bytes")
    return columns


def marks(job: str, summary: Summary) -> list[Mark]:
    columns = memory_columns("marks", job, summary)
    rows = zip(*(columns.values(key, key not in ("time", "elapsed_s")) for key in Mark._fields))
    return list(map(partial(tuple.__new__, Mark), rows))  # Mark._make, without a call in Python


def frame_of(columns: Columns, integers: tuple[str, ...] = ()) -> DataFrame:
    """As pandas would make it from rows: integers stay floats where some are unknown."""
    import numpy as np
    import pandas as pd

    texts = pd.Series([*columns.texts, None]).array
    data: dict[str, Any] = {}
    for name, kind in columns.kinds.items():
        values = columns.array(name)
        if name == "hostname":  # a byte a row
            places = pd.unique(values)
            values = pd.Categorical(texts.take(places)).take(pd.Index(places).get_indexer(values))
        elif kind == "i":
            values = texts.take(values)
        elif name in integers and not np.isnan(values).any():
            values = values.astype(np.int64)
        data[name] = values
        del columns.data[name]  # so that a column that was converted is not held twice
    return pd.DataFrame(data, copy=False)


def memory(table: str, job: str, summary: Summary) -> DataFrame:
    data = frame_of(memory_columns(table, job, summary), ("rank", "pid"))
    data = data.sort_values("elapsed_s", kind="stable", ignore_index=True)
    ram, gpu = summary["host"]["machine_memory_total_bytes"], gpu_capacity(summary)
    for key, capacity in (("host", ram), ("machine", ram), ("gpu", gpu), ("device", gpu)):
        data[f"{key}_memory_percent"] = 100 * data[f"{key}_memory_bytes"] / (capacity or math.nan)
    return data


def spans(job: str, summary: Summary) -> DataFrame:
    columns = Columns("spans", job)
    data = frame_of(columns, tuple(key for key in columns.kinds if not key.endswith("_s")))
    data["is_step"] = data["is_step"].astype(bool)
    # A rank may count its steps in several ways at once, and the summary has chosen one.
    counted_by = {rank["rank"]: rank["steps"]["source"] for rank in summary["ranks"]}
    chosen = data["rank"].map(counted_by).astype(object)
    data = data[~data["is_step"] | (data["source"].astype(object) == chosen)]
    return data.sort_values("start_s", kind="stable", ignore_index=True)


def metrics(job: str) -> DataFrame:
    return frame_of(Columns("metrics", job))
