"""`import` of real traces beside HolisticTraceAnalysis (HTA): their costs, and their answers."""

from __future__ import annotations

import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rig import PROGRAM, Figure

RUNS = 3
LARGEST = "v100-large"
COMPUTE_STREAM = 7
ON_THE_GPU = ("kernel", "gpu_memcpy", "gpu_memset")
HTA_PYTHON = Path(__file__).parents[1] / "build/hta/bin/python"
HTA = """
import json, sys
from hta.trace_analysis import TraceAnalysis
path, rank, question = sys.argv[1], int(sys.argv[2]), sys.argv[3]
trace = TraceAnalysis(trace_files={rank: path}, trace_dir="/", include_last_profiler_step=True)
if question == "busy":
    answer = trace.get_temporal_breakdown(visualize=False)["idle_time(us)"][0]
elif question == "overlap":
    answer = trace.get_comm_comp_overlap(visualize=False)["comp_comm_overlap_pctg"][0]
else:
    idle = trace.get_idle_time_breakdown(ranks=[rank], visualize=False)[0]
    answer = idle[idle["idle_category"] == "host_wait"]["idle_time"].sum()
print(json.dumps(float(answer)))
"""


def cost_of(directory: Path, command: list[str]) -> tuple[float, float]:
    """CPU seconds and MiB. Under the wrapper, since a child would inherit our own peak RSS."""
    usage, costs = directory / "usage.json", []
    for _ in range(RUNS):
        wrapper = [PROGRAM, "run", "-q", "--no-hooks", "-o", "/dev/null", "--summary", str(usage)]
        subprocess.run([*wrapper, "--", *command], check=True, capture_output=True)
        host = json.loads(usage.read_text())["host"]
        costs.append((host["cpu_s"], host["peak_memory_bytes"] / 2**20))
    seconds, mebibytes = map(statistics.median, zip(*costs, strict=True))
    return seconds, mebibytes


def import_command(directory: Path, trace: Path) -> list[str]:
    return [PROGRAM, "import", "-q", str(trace), "-o", str(directory / "run.gputime")]


def hta_command(trace: Path, rank: int, question: str) -> list[str]:
    return [str(HTA_PYTHON), "-c", HTA, str(trace), str(rank), question]


def profile_of(directory: Path, trace: Path) -> Any:
    subprocess.run(import_command(directory, trace), check=True)
    shown = subprocess.check_output([PROGRAM, "show", "--json", directory / "run.gputime"])
    return json.loads(shown)["profiles"][0]


def ask_hta(trace: Path, rank: int, question: str) -> float:
    done = subprocess.run(hta_command(trace, rank, question), check=True, capture_output=True)
    return float(done.stdout.splitlines()[-1])


def repeated(trace: Path, times: int, path: Path) -> Path:
    """The same events again and again, each time later and with other correlations."""
    document = json.loads(gzip.decompress(trace.read_bytes()))
    events = [each for each in document["traceEvents"] if "dur" in each or each["ph"] != "M"]
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.write('{"traceEvents": [{}')
        for _ in range(times):
            file.write("," + json.dumps(events)[1:-1])
            for event in events:
                event["ts"] += 2_000_000
                if "correlation" in event.get("args", {}):
                    event["args"]["correlation"] += 10**7
        file.write("]}")
    return path


def costs(directory: Path, trace: Path) -> Iterator[Figure]:
    seconds, mebibytes = cost_of(directory, import_command(directory, trace))
    their_seconds, their_mebibytes = cost_of(directory, hta_command(trace, 1, "busy"))
    yield Figure(f"HTA's CPU time for {LARGEST}", their_seconds, "s")
    yield Figure("Ours", seconds, "s", their_seconds / 10)
    yield Figure("HTA's peak RSS", their_mebibytes, "MiB")
    yield Figure("Ours", mebibytes, "MiB", their_mebibytes / 8)
    once, tenfold = (
        cost_of(directory, import_command(directory, repeated(trace, times, directory / "x.gz")))
        for times in (1, 10)
    )
    yield Figure("CPU time at ten times the size, against once", tenfold[0] / once[0], "times", 12)
    yield Figure("Peak RSS at ten times the size", tenfold[1] / once[1], "times", 12)


def answers(directory: Path, trace: Path) -> Iterator[Figure]:
    name, profile = trace.name.partition(".")[0], profile_of(directory, trace)
    for category in profile["categories"]:
        if category["name"] == "communication":
            hidden = 100 - 100 * profile["exposed_communication_s"] / category["total_s"]
            theirs = ask_hta(trace, profile["rank"], "overlap")
            yield Figure(f"{name}: communication that is hidden", hidden, "%")
            yield Figure("    HTA differs by", abs(theirs - hidden), "points", 1.5)
    # HTA explains each stream's gaps apart, so both get a trace with only one.
    document = json.loads(gzip.decompress(trace.read_bytes()))
    document["traceEvents"] = [
        each
        for each in document["traceEvents"]
        if each.get("cat") not in ON_THE_GPU or each["tid"] == COMPUTE_STREAM
    ]
    single = directory / "single.json"
    single.write_text(json.dumps(document))
    profile = profile_of(directory, single)
    ours = 100 * profile["idle_for_host_s"] / profile["span_s"]
    theirs = 100 * ask_hta(single, profile["rank"], "host") / 1e6 / profile["span_s"]
    yield Figure(f"{name}: one stream waits for the host", ours, "%")
    yield Figure("    HTA differs by", abs(theirs - ours), "points", 1.5)


def traces() -> Iterator[Figure]:
    if not os.environ.get("GPUTIME_TRACES"):
        print("traces: skipped, since GPUTIME_TRACES names no folder of them", file=sys.stderr)
        return
    folder = Path(os.environ["GPUTIME_TRACES"]).resolve()
    with tempfile.TemporaryDirectory() as name:
        os.environ["GPUTIME_DIR"] = f"{name}/store"
        yield from costs(Path(name), folder / f"{LARGEST}.json.gz")
        for each in ("v100-busy", "a100-allreduce", "two-ranks-0", LARGEST):
            yield from answers(Path(name), folder / f"{each}.json.gz")
        del os.environ["GPUTIME_DIR"]
