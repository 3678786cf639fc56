"""Training told from evaluation and checkpoints, its samples and tokens, and a server's calls."""

import json
import re
import sys

import pytest
from pytest import approx

from harness import python
from hooked import JOBS, Case, counts, prepare, shared_machine, steps

pytestmark = pytest.mark.xdist_group("hooks-activities")
ACTIVITIES = (
    "startup_s",
    "duration_s",
    "evaluation_s",
    "checkpoints_s",
    "compilation_s",
    "other_s",
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with shared_machine(tmp_path_factory) as machine:
        run = machine.run(sys.executable, JOBS / "activities.py")
    assert run.summary["hooks"] == {"status": "attached", "notices": []}
    return run


@pytest.mark.parametrize(
    ("name", "phase"),
    [
        ("no_grad_around_the_loader", "evaluation"),
        ("no_grad_around_the_model", "evaluation"),
        ("no_grad_forgotten", "evaluation"),
        ("without_a_loader", "evaluation"),
        ("at_the_top_of_a_step", "evaluation"),
        ("sampling_from_a_copy", "evaluation"),
        ("saving", "checkpoint"),
    ],
)
def test_a_pause_is_a_phase_of_its_own_and_no_part_of_the_steps(run, name, phase):
    case = Case(run, name)
    found = counts(case)
    assert found.pop(phase) >= 3
    assert found == dict.fromkeys(("data", "forward", "backward", "optimizer"), 30)
    assert case.phases[phase]["total_s"] == approx(case.result, rel=0.05)
    assert case.phases[phase]["loop_percent"] is None
    assert case.phases["data"]["loop_percent"] < 20 < 50 < case.phases["forward"]["loop_percent"]
    assert case["steps"]["samples"] == 90
    forward = case.phases["forward"]
    training = forward["total_s"] / forward["loop_percent"] * 100
    assert case["steps"]["samples_per_s"] == approx(90 / training, rel=0.2)


def test_another_model_is_evaluated_from_its_second_batch(run):
    case = Case(run, "an_average_of_the_model")
    assert counts(case)["forward"] == 30 + 3
    assert case.phases["evaluation"]["total_s"] == approx(case.result, rel=0.1)
    assert case["steps"]["samples"] == 90


def test_a_shard_that_begins_in_eval_mode_with_a_frozen_encoder_is_trained_on(run):
    assert Case(run, "shards_with_a_frozen_encoder")["steps"]["samples"] == 90


def test_a_scripted_model_between_the_steps_breaks_no_hook(run):
    assert Case(run, "scripted_between_steps")["steps"]["samples"] == 90


def test_a_script_that_only_evaluates_has_batches_for_steps(run):
    case = Case(run, "only_evaluation")
    assert (steps(case), list(counts(case))) == ((20, "batch"), ["evaluation"])
    assert case["steps"]["samples"] == 60
    evaluation = case.phases["evaluation"]["total_s"]
    assert case["steps"]["samples_per_s"] == approx(60 / evaluation, rel=0.2)


@pytest.mark.parametrize(
    ("name", "forwards"),
    [
        ("teacher_in_each_step", 16),
        ("teacher_without_a_loader", 16),
        ("targets_from_the_model_itself", 16),
        ("trained_in_eval_mode", 8),
    ],
)
def test_a_forward_within_a_step_is_no_evaluation(run, name, forwards):
    case = Case(run, name)
    assert "evaluation" not in counts(case)
    assert (counts(case)["forward"], case["steps"]["samples"]) == (forwards, 24)


@pytest.mark.parametrize(
    ("name", "samples", "tokens", "batch_size"),
    [
        ("tensors", 11, None, 3),
        ("tuples", 11, None, 3),
        ("with_workers", 11, None, 3),
        ("dictionaries", 11, 77, 3),
        ("tokenizers_output", 11, 77, 3),
        ("objects", 11, None, 3),
        ("own_sampler", 11, 77, 4),
        ("time_first", 11, None, 3),
        ("packed", 11, None, 3),
        ("batched_beforehand", 11, 77, 4),
        ("no_loader", 11, None, 4),
        ("fetched_ahead", 24, None, 3),
        ("two_passes_for_a_batch", 12, None, 3),
        ("own_steps", 12, None, 3),
        ("own_samples", 400, None, 3),
        ("shapes_are_read_unseen", 12, 84, 3),
    ],
)
def test_samples_and_tokens(run, name, samples, tokens, batch_size):
    found = Case(run, name)["steps"]
    assert (found["samples"], found["tokens"], found["batch_size"]) == (samples, tokens, batch_size)
    assert found["samples_per_s"] > 0
    if tokens:
        assert found["tokens_per_s"] == approx(7 * found["samples_per_s"], rel=0.001)


@pytest.mark.parametrize(
    "name",
    [
        "graphs",
        "single_images",
        "batches_for_samples",
        "zipped",
        "rows_without_a_loader",
        "time_first_without_a_loader",
        "two_batches_for_a_pass",
        "kept_batches",
        "losses_that_are_summed",
        "two_passes_without_a_loader",
    ],
)
def test_an_unclear_batch_size_is_null(run, name):
    found = Case(run, name)["steps"]
    assert found["count"] >= 4
    assert [found[key] for key in ("samples", "samples_per_s", "batch_size")] == [None] * 3


def test_one_unclear_rank_leaves_the_jobs_samples_unknown(run):
    assert run.summary["steps"]["samples"] is None


def test_a_subclass_does_not_see_its_shape_read(run):
    assert Case(run, "shapes_are_read_unseen").result == []


def test_calls_on_any_thread_have_their_latency(run):
    case = Case(run, "a_thread_for_each_request")
    assert case["calls"] == {
        "count": 50,
        "median_s": approx(case.result[25], rel=0.1),
        "p99_s": approx(case.result[-1], rel=0.2),
    }
    assert Case(run, "tensors")["calls"] == dict.fromkeys(("count", "median_s", "p99_s"))


WHOLE_RUN = """
    import json, time, torch, gpusim
    from gpusim import hold, load

    class Model(torch.nn.Linear):
        def forward(self, x):
            time.sleep(0.05)
            return super().forward(x)

    class SlowToSave:
        def __reduce__(self):
            time.sleep(1)
            return int, ()

    model, spent = Model(4, 4), dict(training=0, evaluation=0, saving=0)
    optimizer = torch.optim.SGD(model.parameters())
    hold(0, 2**30)
    model(torch.ones(4))  # a trial is no start of the training
    time.sleep(1)
    first_step = time.time()
    for epoch in range(2):
        load(0, 0.9, 0.01)
        began = time.monotonic()
        for x in torch.utils.data.DataLoader(torch.ones(640, 4), 8):
            model.train()(x).sum().backward()
            optimizer.step()
        load(0, 0)
        trained = time.monotonic()
        with torch.no_grad():
            for x in torch.utils.data.DataLoader(torch.ones(30, 4)):
                model.eval()(x)
        evaluated = time.monotonic()
        torch.save(SlowToSave(), "model.pt")
        spent["training"] += trained - began
        spent["evaluation"] += evaluated - trained
        spent["saving"] += time.monotonic() - evaluated
        time.sleep(0.5)
    print(json.dumps({**spent, "first_step": first_step}))
"""


def test_the_activities_add_up_to_the_run_and_training_has_its_own_utilization(machine):
    run = prepare(machine).run(*python(WHOLE_RUN))
    own, summary, loop = json.loads(run.stdout), run.summary, run.summary["loop"]
    assert sum(loop[key] for key in ACTIVITIES) == approx(summary["duration_s"], abs=0.001)
    assert loop["startup_s"] == approx(own["first_step"] - summary["started_at"], abs=0.2)
    assert loop["duration_s"] == approx(own["training"], rel=0.05)
    assert loop["evaluation_s"] == approx(own["evaluation"], rel=0.05)
    assert loop["checkpoints_s"] == approx(own["saving"], rel=0.05)
    assert loop["compilation_s"] == 0 and loop["other_s"] >= 1
    assert summary["steps"]["samples_per_s"] == approx(1280 / own["training"], rel=0.05)
    assert loop["utilization_mean_percent"] == approx(90, abs=4)
    assert run.gpu["utilization_mean_percent"] < 55
    assert re.search(r"time start-up \S+ s, training \S+ s \(\d+ % busy\), evaluation", run.prose)
    lines = run.stderr.splitlines()
    assert len(lines) <= 30 and max(map(len, lines)) <= 80
    assert machine.call("show", "--fail-if", "loop.evaluation_s>1s").returncode == 3
    assert machine.call("show", "--fail-if", "loop.utilization_mean_percent<80").returncode == 0
