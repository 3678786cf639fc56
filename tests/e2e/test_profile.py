"""--profile and `gputime profile`, with PyTorch's own profiler on a CPU."""

import getpass
import gzip
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from pytest import approx

import trace_processor
from harness import PROGRAM
from hooked import JOBS, Case, by_name, notices, prepare, script, shared_machine

in_cases = pytest.mark.xdist_group("profile")
JOB = JOBS / "profiled.py"
ENDLESS = """
    import os, time, torch
    from torch import distributed
    model = torch.nn.Linear(64, 64)
    if "RANK" in os.environ:
        distributed.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters())
    while not os.path.exists("stop"):
        time.sleep(0.01 + 0.05 * int(os.environ.get("RANK", 0)))
        model(torch.ones(8, 64)).sum().backward()
        optimizer.step()
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with shared_machine(tmp_path_factory) as machine:
        run = machine.run("--profile", "--ranks=all", sys.executable, JOB)
        run.machine = machine
        yield run


def outcome(run, name):
    """The case, its profile or None, and why it has none."""
    case = Case(run, name)
    own = [
        [each for each in run.summary[key] if each["rank"] == case["rank"]]
        for key in ("profiles", "profile_failures")
    ]
    assert len(own[0] + own[1]) == 1, own
    return case, own[0][0] if own[0] else None, own[1][0]["reason"] if own[1] else None


@in_cases
def test_losses_and_output_are_as_without(run):
    without = run.machine.call("-q", sys.executable, JOB)
    assert run.stdout == without.stdout and run.stdout.count("\n") == 13
    own = run.stderr.partition("gputime: ")[0]
    assert len(own.splitlines()) <= len(without.stderr.splitlines()), own
    assert notices(run) == {} and os.listdir(run.machine.directory / "tmp") in (
        [],
        ["torchinductor_" + getpass.getuser()],
    )


@in_cases
def test_operators_phases_and_lines(run):
    case, profile, _ = outcome(run, "plain")
    assert (profile["device"], profile["first_step"], profile["steps"]) == ("cpu", 10, 3)
    assert case["steps"]["count"] == 30 and case["steps"]["samples"] == 120
    assert by_name(profile["kernels"])["aten::addmm"]["count"] == 3
    assert set(by_name(profile["phases"])) == {"data", "forward", "backward", "optimizer", "other"}
    assert 0 < profile["busy_s"] < profile["span_s"]
    assert sum(each["total_s"] for each in profile["kernels"]) == approx(profile["busy_s"])
    line = next(each for each in profile["lines"] if each["source"] == "output = model(batch)")
    assert JOB.read_text().splitlines()[line["line"] - 1].endswith("# the model")
    assert line["total_s"] == approx(by_name(profile["phases"])["forward"]["total_s"], rel=0.05)
    # The convolution needs no gradient for its input, and the linear layer both.
    for name, flops in [("convolution", 2 * 2 * 4 * 16 * 8 * 27), ("matmul", 3 * 2 * 4 * 128 * 16)]:
        category = by_name(profile["categories"])[name]
        assert category["tflops"] * 1e12 * category["per_step_s"] == approx(flops, rel=0.2)


@in_cases
def test_the_kept_trace_opens_in_perfetto_and_imports_alike(run):
    _, profile, _ = outcome(run, "plain")
    path = Path(profile["trace"])
    assert (path.parent, path.stat().st_mode & 0o777) == (run.machine.store, 0o600)
    text = gzip.decompress(path.read_bytes())
    assert json.loads(text)["traceEvents"] and b"model(batch)" not in text
    (steps,) = trace_processor.ask(text, "select name from slice where name like 'ProfilerStep%'")
    assert [name for (name,) in steps] == [f"ProfilerStep#{each}" for each in (10, 11, 12)]
    run.machine.call("import", path, "-o", "again.gputime")
    (again,) = run.machine.json("show", "again.gputime")["profiles"]
    assert all(again[key] == profile[key] for key in ("rank", "steps", "busy_s", "kernels", "idle"))


@in_cases
def test_traced_steps_stay_out_of_the_statistics(run):
    case, profile, _ = outcome(run, "slow_while_traced")
    steps = case["steps"]
    assert profile["span_s"] > 0.8 and (steps["count"], steps["samples"]) == (40, 160)
    assert steps["samples_per_s"] == approx(4 / steps["median_s"], rel=0.3)  # or it would be half
    assert not case.estimated


@in_cases
def test_a_job_that_is_slower_afterwards_is_told_so(run):
    _, profile, _ = outcome(run, "slower_afterwards")
    assert profile["is_slower_after"] and profile["step_before_s"] < 0.1 < profile["step_after_s"]


@in_cases
@pytest.mark.parametrize(
    ("name", "steps"),
    [("compiled", 3), ("on_a_thread", 3), ("forks_in_the_window", 3), ("ends_in_the_window", 1)],
)
def test_the_window_ends_whatever_the_job_does(run, name, steps):
    case, profile, _ = outcome(run, name)
    assert (profile["steps"], case.result[-2:]) == (steps, [True, False])


@in_cases
@pytest.mark.parametrize(
    ("name", "words", "last"),
    [
        ("own_profiler_first", "own profiler is running", 12),
        ("own_profiler_in_the_window", "started its own profiler", 5),
        ("own_profiler_on_another_thread", "started its own profiler", 1),
        ("own_profiler_while_the_loop_waits", "started its own profiler", 1),
        ("under_a_debugger", "a debugger", False),
        ("broken_export", "OSError: no room", False),
    ],
)
def test_a_job_that_cannot_be_profiled_gets_the_reason(run, name, words, last):
    case, _, reason = outcome(run, name)
    assert words in reason and words in run.prose
    assert (case.result[-1], case["steps"]["count"]) == (last, 20)


@in_cases
def test_the_views_and_deleting(run):
    machine, name = run.machine, run.summary["id"]
    assert " a step " in run.prose and f"gputime show {name[:8]} --profile" in run.prose
    text = " ".join(machine.call("show", name, "--profile").stdout.split())
    assert "3 steps of rank 10 on the CPU" in text and "before the profile" in text
    assert "it is not running" in machine.call("profile", name).stderr
    time.sleep(1)
    machine.call("list", "--delete-older-than", "1s")
    assert list(machine.store.glob("*trace*")) == []


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("pass", "only PyTorch can be profiled"),
        (
            "import torch; m = torch.nn.Linear(1, 1); [m(torch.ones(1)) for _ in range(3)]",
            "ended before",
        ),
    ],
)
def test_a_job_without_enough_steps(machine, code, words):
    run = prepare(machine).run("--profile", sys.executable, "-c", code)
    assert run.summary["profiles"] == [] and words in run.summary["profile_failures"][0]["reason"]
    assert "No profile: " in run.prose


@pytest.mark.parametrize(
    "options",
    ["--ranks=1", "--profile --no-hooks", "--profile --ranks=2-1", "--profile --ranks=1,,2"],
)
def test_usage(machine, options):
    assert machine.call("run", *options.split(), "true").returncode == 125


def begin(machine, *command):
    job = machine.start(
        PROGRAM, "-q", *command, script(machine, "job.py", ENDLESS), stderr=subprocess.PIPE
    )
    deadline = time.monotonic() + 200
    while "steps" not in machine.call("show").stdout:
        assert job.poll() is None and time.monotonic() < deadline
        time.sleep(0.3)
    return job


def test_a_running_job_is_profiled_only_when_asked_and_again(machine):
    job = begin(prepare(machine), sys.executable)
    assert machine.json("show")["profiles"] == []
    result = machine.call("profile")
    assert result.returncode == 0 and "aten::addmm" in result.stdout
    first, second = machine.json("profile")["profiles"]
    assert first["first_step"] < second["first_step"] and first["trace"] != second["trace"]
    assert second["step_after_s"] > 0.01
    (machine.directory / "stop").touch()
    assert (job.communicate()[1], job.returncode) == ("", 0)


def test_ranks_are_chosen_and_compared(machine):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    loopback = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *loopback]
    job = begin(prepare(machine), *torchrun)
    assert [each["rank"] for each in machine.json("profile")["profiles"]] == [0]
    for _ in range(3):  # a request may reach the two ranks a step apart
        summary = machine.json("profile", "--ranks=all")
        waiting, late = summary["profiles"][-2:]
        if waiting["first_step"] == late["first_step"]:
            break
    assert (waiting["rank"], late["rank"], waiting["waits_for_rank"]) == (0, 1, 1)
    assert waiting["waiting_for_ranks_s"] == approx(3 * 0.05, rel=0.5)
    (finding,) = [each for each in summary["findings"] if each["id"] == "straggler"]
    assert finding["rank"] == 1 and "comes last to the collectives" in finding["message"]
    job.terminate()
    job.communicate(timeout=100)  # torchrun must live to end its ranks


def test_device_times_come_late_and_never_in_a_capture(machine):
    prepare(machine).env.update(machine.sim.cuda_runtime())
    run = machine.run("--profile", "--ranks=all", sys.executable, JOBS / "device_times.py")
    for name in ("queued", "captured"):
        case = Case(run, name)
        assert (case.result["synchronizations"], case.result["calls_in_capture"]) == (0, 0)
        assert case.result["traced"][0] == (8 if name == "queued" else 24)
        for phase, seconds in {
            "forward": 0.02,
            "backward": 0.04,
            "optimizer": 0.01,
            "own": 0.005,
        }.items():
            assert case.phases[phase]["device_s"] == approx(36 * seconds, rel=0.02)
        assert 0.1 < case.phases["optimizer"]["device_behind_s"] <= 0.17
    assert "on stream forward ~20 ms, backward ~40 ms, optimizer ~10 ms; up to" in run.prose
    assert list(notices(run)) == ["no-kernels"]
