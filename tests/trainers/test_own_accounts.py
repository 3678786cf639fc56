"""Throughput, and the time in evaluation and checkpoints, against the trainers' own accounts."""

import json
import socket
import sys
from pathlib import Path

import pytest
from pytest import approx

from hooked import JOBS, Case, bare, counts, notices, prepare, shared_machine

HERE = Path(__file__).parent


def close_to(expected):
    return approx(expected, rel=0.05)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with shared_machine(tmp_path_factory) as machine:
        machine.env["PYTHONPATH"] += f":{JOBS}"
        run = machine.run(sys.executable, HERE / "own_accounts.py")
    assert notices(run) == {}
    return run


@pytest.mark.xdist_group("own-accounts")
class TestOneProcess:
    def test_the_trainers_throughput(self, run):
        case = Case(run, "trainer_alone")
        steps, own = case["steps"], case.result
        assert (steps["samples"], steps["tokens"], steps["batch_size"]) == (314, own["tokens"], 4)
        assert steps["samples_per_s"] == close_to(own["train_samples_per_second"])
        assert steps["tokens_per_s"] == close_to(own["tokens"] / own["train_runtime"])
        assert not {"evaluation", "checkpoint"} & case.phases.keys()

    def test_the_trainers_evaluations_and_checkpoints(self, run):
        case = Case(run, "trainer_with_pauses")
        own = case.result
        assert case.phases["evaluation"]["total_s"] == close_to(own["evaluating"])
        assert case.phases["checkpoint"]["total_s"] == close_to(own["saving"])
        assert [counts(case)[name] for name in ("data", "forward", "checkpoint")] == [80, 80, 2]
        training = own["train_runtime"] - own["evaluating"] - own["saving"]
        assert case["steps"]["samples_per_s"] == close_to(314 / training)

    def test_lightnings_simple_profiler(self, run):
        case = Case(run, "with_lightning")
        own = case.result
        assert case.phases["evaluation"]["total_s"] == close_to(own["validation_step"])
        assert case.phases["forward"]["total_s"] == close_to(own["training_step"])
        assert case.phases["checkpoint"]["total_s"] == close_to(own["save_checkpoint"])
        assert (case["steps"]["samples"], counts(case)["forward"]) == (240, 60)
        assert case["steps"]["samples_per_s"] == close_to(240 / own["run_training_batch"])

    def test_accelerate(self, run):
        case = Case(run, "with_accelerate")
        training, saving = case.result
        assert (case["steps"]["count"], case["steps"]["samples"]) == (30, 239)
        assert case["steps"]["samples_per_s"] == close_to(239 / training)
        assert case.phases["checkpoint"]["total_s"] == close_to(saving)

    def test_generate(self, run):
        case = Case(run, "generating")
        times = case.result
        assert case["calls"]["count"] == len(times) == 30
        assert case["calls"]["median_s"] == close_to(times[15])
        assert times[-2] * 0.95 <= case["calls"]["p99_s"]


def torchrun(*arguments):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    loopback = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    return [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        *loopback,
        *arguments,
    ]


def test_fsdp2_adds_up_its_ranks(machine):
    run = prepare(machine).run(*torchrun(HERE / "two_ranks.py", "fsdp"))
    own, steps = json.loads(run.stdout), run.summary["steps"]
    assert (steps["count"], steps["samples"], notices(run)) == (40, 320, {})
    assert steps["samples_per_s"] == close_to(own["rate"])
    assert [counts(rank)["checkpoint"] for rank in run.summary["ranks"]] == [1, 1]
    assert run.summary["stages"] == []
    alone = json.loads(bare(machine, *torchrun(HERE / "two_ranks.py", "fsdp"))[0])
    assert own["losses"] == alone["losses"]


def test_ranks_that_share_their_batches_have_no_throughput(machine):
    steps = prepare(machine).run(*torchrun(HERE / "two_ranks.py", "tensor")).summary["steps"]
    assert (steps["count"], steps["samples"], steps["samples_per_s"]) == (4, None, None)
