"""compare --fit, against memory whose growth is known."""

import json
import subprocess
import sys

import pytest

from compared import cut_short, holder, prose, record_all, trainer
from harness import GIB, MIB, gpu_job
from hooked import JOBS, prepare

pytestmark = pytest.mark.xdist_group("fit")

CAPACITY = 80 * 1024
UNIFIED = "hold(0, GIB); await_calls('ComputeRunningProcesses', 2)"


def batch_of(size, *job):
    return ([f"--tag=batch={size}", *job],)


def training(batch, **plan):
    """The optimizer has the peak up to a batch of 40, and the backward pass from then on."""
    top = 4000 + 100 * batch
    phases = {"forward": [top], "backward": [top, 4000], "optimizer": [8000, 4000]}
    return batch_of(batch, *trainer(phases, **plan))


def crowded(sim):
    sim.set_gpu(0, memory_total=40 * GIB)
    sim.neighbour(0, 10 * GIB)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return record_all(
        tmp_path_factory.mktemp("fit"),
        {
            "8": training(8),
            "16": training(16),
            "32": training(32),
            "curved": batch_of(32, *trainer({"forward": [4000 + 100 * 32 + 5 * 24 * 16]})),
            "crowded": (*training(16), crowded),
            "outside": training(16, outside=1600),
            "oom": training(32, oom=True),
            "jax 8": training(8, framework="JAX", pool=60000),
            "jax 16": training(16, framework="JAX", pool=60000),
            "tf 8": training(8, framework="TensorFlow", pool=60000),
            "tf 16": training(16, framework="TensorFlow", pool=60000),
            "driver 10": batch_of(10, *holder(3000)),
            "driver 20": batch_of(20, *holder(5000, "os.kill(os.getpid(), 15)")),
            "flat 20": batch_of(20, *holder(3010)),
            "failed": batch_of(20, *holder(5000, "sys.exit(1)")),
            "pool 1": batch_of(1, *holder(61000)),
            "pool 2": batch_of(2, *holder(61000)),
            "unified": (*batch_of(20, *gpu_job(UNIFIED)), lambda sim: sim.set_gpu(0, unified=True)),
            "two": (*batch_of(20, *holder(5000, "hold(1, GIB); settle()")), None, 2),
            "cpu": batch_of(20, "true"),
            "word": batch_of("large", "true"),
            "bare": (["true"],),
        },
    )


def fit(machine, runs, a, b):
    return machine.json("compare", runs[a], runs[b], "--fit", "batch")["fit"]


def span(result):
    return result["largest_low"], result["largest_high"]


def test_a_phase_below_the_peak_decides(machine, runs):
    comparison = machine.json("compare", runs["8"], runs["16"], "--fit=batch")
    assert {run["ranks"][0]["peak_allocated_bytes"] for run in comparison["runs"]} == {8000 * MIB}
    result = comparison["fit"]
    low, high = ((CAPACITY * share - 800 - 4000) // 100 for share in (0.9, 1))
    assert span(result) == (low, high) == span(fit(machine, runs, "16", "8"))
    line = [result[f"{key}_bytes"] / MIB for key in ("fixed", "per_unit", "non_allocator", "spare")]
    assert (result["basis"], result["phase"], line) == (
        "allocator",
        "forward",
        [4000, 100, 800, 8192],
    )
    text = prose(machine.call("compare", runs["8"], runs["16"], "--fit=batch").stdout)
    assert f"The largest batch that fits 80.0 GiB is ~{low:.0f} to {high}." in text
    assert "Raising batch by one adds 100 MiB to the allocated peak in forward" in text
    assert "fit again with a run nearer" in text


def fit_all(machine, runs, *names):
    return machine.json("compare", *(runs[name] for name in names), "--fit=batch")["fit"]


def test_many_runs_in_any_order_and_without_those_that_failed(machine, runs):
    result = fit_all(machine, runs, "32", "failed", "8", "16")
    assert (span(result), result["used_runs"]) == (span(fit(machine, runs, "8", "16")), [2, 3, 0])
    assert "Run B ran out of memory, failed or is incomplete" in result["notes"][0]


def test_the_low_end_follows_a_curve(machine, runs):
    """The three peaks of the forward pass lie on a parabola, as with attention."""
    room = CAPACITY * 0.9 - 800
    fits = [size for size in range(999) if 4000 + 100 * size + 5 * (size - 8) * (size - 16) <= room]
    assert fit_all(machine, runs, "8", "16", "curved")["largest_low"] == max(fits)


def test_a_run_that_ran_out_of_memory_ends_the_range(machine, runs):
    assert span(fit_all(machine, runs, "8", "oom", "16")) == (16, 31)


def test_the_room_is_on_the_second_runs_gpu_beside_its_neighbours(machine, runs):
    low = (40960 * 0.9 - 10240 - 800 - 4000) // 100
    assert span(fit(machine, runs, "8", "crowded")) == (low, (40960 - 800 - 4000) // 100)


def test_growth_outside_the_allocator_lowers_the_low_end(machine, runs):
    low = (CAPACITY * 0.9 - 4000) // 200
    assert fit(machine, runs, "8", "outside")["largest_low"] == low


def test_a_preallocated_pool_is_the_room(machine, runs):
    jax, tensorflow = fit(machine, runs, "jax 8", "jax 16"), fit(machine, runs, "tf 8", "tf 16")
    assert span(jax) == (500, 560)
    assert "XLA_PYTHON_CLIENT_MEM_FRACTION" in " ".join(jax["notes"])
    assert span(tensorflow) == ((60800 * 0.9 - 1024 - 4000) // 100, 568)


def test_from_the_drivers_peaks_and_a_stopped_run(machine, runs):
    result = fit(machine, runs, "driver 10", "driver 20")
    assert result["basis"] == "driver"
    assert span(result) == ((CAPACITY * 0.9 - 1000) // 200, (CAPACITY - 1000) // 200)
    assert "Run B was stopped early" in result["notes"][0]


@pytest.mark.parametrize(
    ("a", "b", "refusal", "remedy"),
    [
        ("bare", "8", "tag-missing", "gputime tag RUN batch=32"),
        ("8", "word", "tag-not-a-number", "run B has batch=large"),
        ("16", "crowded", "tags-equal", "another value"),
        ("8", "oom", "out-of-memory", "two values of batch that both fit"),
        ("driver 10", "failed", "run-failed", "run B failed (exit 1)"),
        ("driver 10", "flat 20", "no-growth", "values further apart"),
        ("pool 1", "driver 10", "no-growth", "59.6 GiB at 1 and 2.9 GiB at 10"),
        ("pool 1", "pool 2", "preallocated", "XLA_PYTHON_CLIENT_PREALLOCATE=false"),
        ("driver 10", "unified", "no-capacity", "unified memory"),
        ("driver 10", "two", "gpu-counts-differ", "the same number"),
        ("driver 10", "cpu", "no-memory", "gputime show"),
        ("cpu", "driver 10", "no-memory", "gputime show"),
        ("cut", "16", "incomplete", "record it again"),
    ],
)
def test_refusals(machine, runs, a, b, refusal, remedy):
    first = cut_short(runs["8"]) if a == "cut" else runs[a]
    result = machine.call("compare", first, runs[b], "--fit=batch", "--json")
    answer = json.loads(result.stdout)["fit"]
    assert (result.returncode, answer["refusal"], span(answer)) == (1, refusal, (None, None))
    assert remedy in answer["message"]
    assert result.stderr == f"gputime: cannot fit: {answer['message']}\n"


def test_real_pytorch_fits_at_the_low_end_and_not_beyond_the_high(machine):
    """At these sizes Adam's step has the peak, so the overall peaks alone promise far too much."""
    context, room = 890 * MIB, 134 * MIB
    machine.sim.set_gpu(0, memory_total=context + room)
    job = [sys.executable, JOBS / "sized.py"]
    prepare(machine)
    for size in ("64", "128"):
        machine.run("-o", f"{size}.gputime", f"--tag=batch={size}", *job, str(context), size)
    comparison = machine.json("compare", "64.gputime", "128.gputime", "--fit=batch")
    assert {run["ranks"][0]["peak_phase"] for run in comparison["runs"]} == {"optimizer"}

    low, high = span(comparison["fit"])
    truth = subprocess.check_output([*job, "0", str(low), str(high + 1)], env=machine.env)
    at_low, beyond = map(int, truth.split())
    assert at_low == pytest.approx(room - 0.1 * GIB, rel=0.15)
    assert room < beyond < 1.15 * room
