"""`export` with a choice of metrics, range and detail, for TensorBoard, and of a run's account."""

import json
import re
import sys

import pandas as pd
import pytest
from pytest import approx

import trace_processor
from exports import PROBLEMS, curves_in, entries_of, exported, lines_of, made_up
from harness import GIB, ROOT
from hooked import prepare
from traces import AILMENTS

pytestmark = pytest.mark.xdist_group("export")


@pytest.fixture
def run(machine):
    return made_up(machine, 130)


def test_metrics_by_name_pattern_and_type(machine, run):
    everything = entries_of(machine, run)
    some = entries_of(machine, run, "--metric", "gpu.power,gpu.clock.*", "--metric", "marks")
    names = ["gpu.power", "gpu.clock.sm", "gpu.clock.memory"]
    expected = everything[everything.metric.isin(names) | (everything.type == "mark")]
    assert set(some.metric.dropna()) == set(names) and "mark" in set(some.type)
    pd.testing.assert_frame_equal(some, expected.reset_index(drop=True), check_dtype=False)


def test_longer_readings_keep_means_peaks_and_totals(machine, run):
    stored, summary = entries_of(machine, run), machine.json("show", run)
    coarse = entries_of(machine, run, "--every", "1m")
    keys = ["metric", "gpu", "rank", "name"]
    for column, extreme in ("max", "max"), ("min", "min"):
        before, after = (
            table[table.metric.str.contains("memory.used|power$|allocated$|step.time$", na=False)]
            .groupby(keys, dropna=False)[column]
            .agg(extreme)
            for table in (stored, coarse)
        )
        assert len(after) >= 8 and list(after) == list(before)
    assert coarse[coarse.metric == "gpu.energy"].value.sum() == approx(summary["energy_j"], abs=0.1)
    steps = coarse[(coarse.metric == "step.count") & (coarse["rank"] == 0)]
    assert steps.value.sum() == approx(summary["steps"]["count"], abs=0.02)

    busy, fine = (t[(t.metric == "gpu.utilization") & (t.gpu == 1)] for t in (coarse, stored))
    assert list(zip(busy.elapsed_s, busy.duration_s)) == [(0, 60), (60, 60), (120, 10)]
    minutes = (fine.elapsed_s + 1e-6) // 60
    means = (fine.value * fine.duration_s).groupby(minutes).sum() / [60, 60, 10]
    assert list(busy.value) == approx(list(means), abs=0.01)


def test_sums_add_up_in_readings_shorter_than_the_stored(machine):
    run, names = made_up(machine, 10, gpus=1), "step.count,phase.count,gpu.energy"
    stored, fine = (
        entries_of(machine, run, "--metric", names, "--every", every).groupby("metric").value.sum()
        for every in ("0", "0.01")
    )
    assert dict(fine) == approx(dict(stored), rel=1e-4)


def test_ranges_are_cut_exactly_and_add_up(machine, run):
    early, late = (entries_of(machine, run, option, "50.05") for option in ("--to", "--from"))
    before, after = (table[table.type == "reading"] for table in (early, late))
    assert (before.elapsed_s + before.duration_s).max() == approx(50.05) == after.elapsed_s.min()
    energy = sum(table[table.metric == "gpu.energy"].value.sum() for table in (early, late))
    assert energy == approx(machine.json("show", run)["energy_j"], abs=0.1)
    marks = [list(t[t.type == "mark"].name) for t in (early, late, entries_of(machine, run))]
    assert marks[0] and marks[1] and marks[0] + marks[1] == marks[2]
    beyond = machine.call("export", run, "--format", "csv", "--from", "1h")
    assert beyond.stdout.count("\n") == 1 and "after the end of the run" in beyond.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("-o a.csv --metric gpu.utilisation", 2, "such as gpu.utilization"),
        ("-o a.csv --metric gpu.power,", 2, 'no metric ""'),
        ("-o a.csv --every often", 2, "--every needs seconds"),
        ("-o a.csv --every 0.001", 2, "at least 0.01 s"),
        ("-o a.csv --from=-1", 2, "--from needs seconds"),
        ("-o a.csv --from 2m --to 90", 2, "--to must be later"),
        ("--format tensorboard", 2, "needs a directory"),
        ("--format tensorboard -o run.gputime", 1, "name a directory"),
        ("--format tensorboard -o logs --metric marks", 1, "only metrics"),
        ("--format tensorboard -o logs --from 1h", 1, "no step ends between"),
    ],
)
def test_a_bad_choice_names_its_remedy_and_writes_nothing(machine, run, arguments, status, words):
    before = set(machine.directory.iterdir())
    result = machine.call("export", run, *arguments.split())
    assert (result.returncode, result.stdout) == (status, "") and words in result.stderr
    assert set(machine.directory.iterdir()) == before


def test_a_long_trace_is_coarser_and_keeps_its_peaks(machine):
    run = made_up(machine, 2000, gpus=8)
    result = machine.call("export", run, "--format", "perfetto")
    assert "with their peaks, for each" in result.stderr and "--every 0" in result.stderr
    assert 100_000 < result.stdout.count('"ph":"C"') <= 500_000
    peaks = {}
    for pid, level in re.findall(r'"job.gpu.memory","pid":(\d+),.*?"B":(\d+)', result.stdout):
        peaks[pid] = max(peaks.get(pid, 0), int(level))
    assert list(peaks.values()) == [
        g["peak_memory_bytes"] for g in machine.json("show", run)["gpus"]
    ]
    exported(machine, run, "--format", "perfetto", "--from", "5m", "--to", "6m")


def test_tensorboard_has_curves_against_the_step_number(machine):
    run = made_up(machine, 20)
    summary, entries = machine.json("show", run), entries_of(machine, run)
    for _ in range(2):
        exported(machine, run, "--format", "tensorboard", "-o", "logs/first")
    ((name, curves),) = curves_in(machine.directory / "logs").items()
    assert name == f"first/gputime-{summary['id'][:8]}"
    counts = entries[(entries.metric == "step.count") & (entries["rank"] == 0)]
    steps = list(counts.value.cumsum())
    assert [step for step, _ in curves["gpu.power/GPU 1"]] == steps
    assert steps[-1] == summary["steps"]["count"]

    step, peak = max(curves["job.gpu.memory/GPU 0"], key=lambda point: point[1])
    assert peak == approx(summary["gpus"][0]["peak_memory_bytes"], rel=1e-7)
    assert abs(step - summary["ranks"][0]["peak_step"]) <= 1
    times = [value for _, value in curves["step.time/rank 0, optimizer"]]
    assert times == approx(
        list(entries[(entries.metric == "step.time") & (entries["rank"] == 0)].value)
    )
    ends = [0, *(counts.elapsed_s + counts.duration_s)]
    rates = [value for _, value in curves["step.samples.per_s/rank 0, optimizer"]]
    samples = sum(rate * (end - start) for rate, start, end in zip(rates, ends, ends[1:]))
    assert samples == approx(summary["ranks"][0]["steps"]["samples"])


def test_tensorboard_gets_no_more_points_than_it_shows(machine):
    run = made_up(machine, 1500, gpus=1)
    summary = machine.json("show", run)
    exported(machine, run, "--format", "tensorboard", "-o", "logs", "--metric", "job.gpu.memory")
    (curves,) = curves_in(machine.directory / "logs").values()
    (points,) = curves.values()
    assert 500 <= len(points) <= 1000 and points[-1][0] == summary["steps"]["count"] > 2000
    assert max(value for _, value in points) == approx(summary["peak_gpu_memory_bytes"], rel=1e-7)


def test_tensorboard_counts_seconds_where_there_are_no_steps(machine):
    rows = "".join(f"2026/01/01 00:00:0{second}.000, 0, 70 W\n" for second in range(5))
    (machine.directory / "log").write_text("timestamp, index, power.draw [W]\n" + rows)
    machine.call("import", "log", check=True)
    result = machine.call("export", "--format", "tensorboard", "-o", "logs")
    assert "against seconds" in result.stderr
    (curves,) = curves_in(machine.directory / "logs").values()
    assert curves["gpu.power/GPU 0"][:4] == [(second, 70) for second in range(1, 5)]


def undocumented(lines):
    documentation = (ROOT / "docs/reference/files.md").read_text()
    return {key for line in lines for key in line if f"`{key}`" not in documentation}


def test_stages_exceptions_peaks_and_holders(machine):
    dies = "import torchsim; held = torchsim.Block(2**30); torchsim.Block(2**40)"
    script = f'"$0" -c "import time; time.sleep(1)"; "$0" -c "{dies}"; exit'
    summary = prepare(machine).run("sh", "-c", script, sys.executable, status=1).summary
    lines, entries = lines_of(machine), entries_of(machine)
    of = lambda kind: [line for line in lines if line["type"] == kind]  # noqa: E731
    keys = "command", "exit_code"
    assert [[each[key] for key in keys] for each in of("stage")] == [
        [each[key] for key in keys] for each in summary["stages"]
    ]
    assert list(entries[entries.type == "stage"].duration_s) == approx(
        [stage["duration_s"] for stage in summary["stages"]], abs=0.002
    )
    (exception,) = (line for line in of("event") if line["name"] == "exception")
    assert exception["exception"] == summary["exception"]["type"]
    assert list(entries[entries.name == "exception"].message) == [exception["message"]]
    assert summary["exception"]["message"] in exception["message"]
    assert of("peak")[-1]["allocated_bytes"] == GIB
    assert ("<string>", 1, GIB) in {(at["file"], at["line"], at["bytes"]) for at in of("holder")}
    assert undocumented(lines) == set()

    problems, slices = trace_processor.ask(
        exported(machine, "--format", "perfetto").encode(),
        PROBLEMS,
        "select category, count(*) from slice where category != 'run' group by 1",
    )
    assert problems == []
    assert dict(slices) == {kind: len(of(kind)) for kind in ("stage", "event", "peak", "holder")}


def test_a_profile_has_the_summarys_figures(machine):
    (machine.directory / "trace.json").write_text(AILMENTS["sync-bound"](False).text())
    machine.call("import", "trace.json", check=True)
    (expected,) = machine.json("show")["profiles"]
    (line,) = (line for line in lines_of(machine) if line["type"] == "profile")
    for key in "steps", "span_s", "busy_s", "kernel_count":
        assert line[key] == approx(expected[key])
    for key in "kernels", "categories", "syncs":
        assert line[key] and line[key] == [
            {name: approx(each[name]) for name in line[key][0]} for each in expected[key]
        ]
    assert undocumented([line]) == set()
    events = json.loads(exported(machine, "--format", "perfetto"))["traceEvents"]
    assert [e["args"]["kernels"] for e in events if e["name"] == "profile"] == [line["kernels"]]
