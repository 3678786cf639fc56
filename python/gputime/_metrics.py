"""A summary as the flat dictionary of numbers that trackers take."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Entry = Mapping[str, Any]

# The field that names a list's entries from run to run; None for their position. Other lists, such
# as the processes, are left out.
NAMED_BY = {
    "gpus": "index",
    "mig_instances": "index",
    "ranks": "rank",
    "phases": "name",
    "marks": "name",
    "nodes": None,
    "stages": None,
    "profiles": "rank",
    "categories": "name",
    "idle": "cause",
}

# These numbers identify something, or are times of day. They measure nothing.
NOT_MEASURED = {
    *("schema", "index", "rank", "pid", "line", "gpu_instance_id", "compute_instance_id"),
    *("time", "started_at", "peak_time"),
}

# MLflow takes 250 characters in a key, and its file store 255 bytes between two slashes.
LONGEST_NAME = 60


def valid_name(name: object) -> str:
    """One part of a key, as both MLflow and TensorBoard take it."""
    valid = re.sub(r"[^\w.-]", "_", str(name))[:LONGEST_NAME]
    return valid if valid.strip(".") else "_" * max(len(valid), 1)


def named(kind: str, entries: Sequence[Entry]) -> dict[str, Entry]:
    field = NAMED_BY[kind]
    if field is None:
        return {str(position): entry for position, entry in enumerate(entries)}
    known = [entry for entry in entries if entry.get(field) is not None]
    if field != "name":
        # Of a rank's profiles this leaves the latest.
        return {valid_name(entry[field]): entry for entry in known}
    found: dict[str, Entry] = {}
    # A name that is valid as it stands comes first, so that it keeps its key.
    for entry in sorted(known, key=lambda entry: valid_name(entry[field]) != entry[field]):
        key = name = valid_name(entry[field])
        count = 1
        while key in found:
            count += 1
            key = f"{name}_{count}"
        found[key] = entry
    return found


def numbers(prefix: str, entry: Entry) -> Iterator[tuple[str, float]]:
    for key, value in entry.items():
        if isinstance(value, Mapping):
            yield from numbers(f"{prefix}{key}/", value)
        elif isinstance(value, list) and key in NAMED_BY:
            for name, item in named(key, value).items():
                yield from numbers(f"{prefix}{key}/{name}/", item)
        elif type(value) in (int, float) and key not in NOT_MEASURED:
            yield prefix + key, value


def flat_metrics(summary: Entry) -> dict[str, float]:
    """The summary's numbers under their paths, such as `steps/count` and `gpus/0/energy_j`.

    Each node of a job has a GPU 0, so with several the GPUs stand under `nodes/N/`.
    """
    if len(summary.get("nodes", ())) > 1:
        nodes = [
            {**node, "gpus": [g for g in summary["gpus"] if g["hostname"] == node["hostname"]]}
            for node in summary["nodes"]
        ]
        summary = {**summary, "gpus": [], "nodes": nodes}
    return dict(numbers("", summary))
