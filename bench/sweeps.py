"""`list` and `compare` of a sweep of 100 runs, in a store of 10,000."""

from __future__ import annotations

import json
import os
import statistics
import struct
import subprocess
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from rig import PROGRAM, Figure, Rig, rig

STORED = 10_000
IN_SWEEP = 100
SWEEP_RUN_SECONDS = 600
CUT_SHORT = 10
DAY = 86400
REPEATS = 5
FILE_HEADER, FRAME_HEADER, CHECKSUM = 12, 8, 4


def call(machine: Rig, *arguments: str | Path) -> bytes:
    return subprocess.check_output([PROGRAM, *arguments], env=machine.env)


def add_copies(machine: Rig, original: Path, numbers: range, has_end: bool = True) -> list[Path]:
    """Each gets an id of its own, in the first frame."""
    old_id = json.loads(call(machine, "show", "--json", original))["id"].encode()
    data = original.read_bytes()
    size = int.from_bytes(data[FILE_HEADER + 3 : FILE_HEADER + 6], "little")
    end = FILE_HEADER + FRAME_HEADER + size
    rest = data[end + CHECKSUM : len(data) if has_end else data.rindex(b"\xa7\x47\x05")]
    paths = []
    for number in numbers:
        frame = data[FILE_HEADER:end].replace(old_id, b"%08x" % number * 2)
        paths.append(machine.directory / "store" / f"{number}.gputime")
        paths[-1].write_bytes(
            data[:FILE_HEADER] + frame + struct.pack("<I", zlib.crc32(frame)) + rest
        )
    return paths


def made_up(machine: Rig, seconds: int) -> Path:
    path = machine.directory / f"{seconds}.gputime"
    writer = Path(PROGRAM).with_name("made_up_training")
    subprocess.run([writer, path, str(seconds), "1"], check=True)
    return path


def fill_store(machine: Rig) -> None:
    machine.start("gpusim.hold(0, 2**30); time.sleep(1)").communicate()
    short = machine.recording
    in_sweep = add_copies(machine, made_up(machine, SWEEP_RUN_SECONDS), range(IN_SWEEP))
    for number, path in enumerate(in_sweep):
        call(machine, "tag", path, "sweep=lr", f"lr={number + 1}e-4")
    add_copies(machine, made_up(machine, DAY), range(IN_SWEEP, IN_SWEEP + CUT_SHORT), has_end=False)
    add_copies(machine, short, range(IN_SWEEP + CUT_SHORT, STORED - 1))


def seconds_for(machine: Rig, *arguments: str) -> float:
    start = time.perf_counter()
    call(machine, *arguments)
    return time.perf_counter() - start


def sweeps() -> Iterator[Figure]:
    with rig(1) as machine:
        fill_store(machine)
        os.sync()  # or the kernel would write those files out on one of the cores meanwhile
        first = seconds_for(machine, "list")
        stored = json.loads(call(machine, "list", "--json"))
        compared = json.loads(call(machine, "compare", "--tag=sweep=lr", "--json"))["runs"]
        if len({run["id"] for run in stored}) != STORED or len(compared) != IN_SWEEP:
            raise RuntimeError("the store does not hold the runs that were made for it")
        yield Figure(f"A first `list`, with {CUT_SHORT} days cut short", first, "s")
        for name, arguments in {
            f"A later `list` of all {STORED:,} runs": ["list"],
            f"`list` of a sweep of {IN_SWEEP}, sorted": ["list", "--tag=sweep=lr", "--sort=step"],
            f"`list` of the {IN_SWEEP} fastest of all": ["list", "--sort=step", f"-n{IN_SWEEP}"],
            f"`compare` of the sweep, of {SWEEP_RUN_SECONDS} s each": ["compare", "--tag=sweep=lr"],
        }.items():
            times = [seconds_for(machine, *arguments) for _ in range(REPEATS)]
            yield Figure(name, statistics.median(times), "s", 0.3)
