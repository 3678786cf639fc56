"""Steps and phases of unmodified training loops, on real PyTorch."""

import json
import subprocess
import sys

import pytest

from harness import python
from hooked import JOBS, Case, counts, notices, prepare, shared_machine, steps

pytestmark = pytest.mark.xdist_group("hooks-loops")
PHASES = ("data", "forward", "backward", "optimizer")
COMPILING = ("compiled_after_eager_steps", "compiled_model", "compiled_step", "compiled_optimizer")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with shared_machine(tmp_path_factory) as machine:
        return machine.run(sys.executable, JOBS / "loops.py")


@pytest.mark.parametrize(
    ("name", "expected_steps", "expected_counts"),
    [
        ("plain", (4, "optimizer"), (4, 4, 4, 4)),
        ("two_epochs_with_workers", (8, "optimizer"), (7, 8, 8, 8)),
        ("slow_worker_start", (4, "optimizer"), (2, 4, 4, 4)),
        ("two_optimizers", (4, "optimizer"), (4, 8, 8, 8)),
        ("one_training_after_another", (4, "optimizer"), (0, 4, 4, 4)),
        ("many_optimizers", (4, "optimizer"), (0, 4, 4, 12)),
        ("group_by_group", (4, "optimizer"), (4, 4, 4, 16)),
        ("group_by_group_with_accumulation", (4, "optimizer"), (0, 12, 12, 16)),
        ("two_wrappers_in_turn", (4, "optimizer"), (0, 8, 8, 32)),
        ("three_calls_for_one_gradient", (4, "optimizer"), (4, 4, 4, 12)),
        ("gradients_by_hand", (4, "optimizer"), (0, 0, 0, 4)),
        ("gradients_by_hand_after_backward", (4, "optimizer"), (1, 1, 1, 5)),
        ("no_gradients_after_another_training", (4, "optimizer"), (1, 1, 1, 4)),
        ("graph_replays", (4, "optimizer"), (0, 1, 1, 4)),
        ("submodule_called_directly", (4, "optimizer"), (4, 12, 4, 4)),
        ("evaluation_of_a_copy", (4, "optimizer"), (4, 4, 4, 4, 5)),
        ("compiled_after_eager_steps", (4, "optimizer"), (4, 4, 4, 4)),
        ("loop_beside_an_open_forward", (4, "optimizer"), (3, 4, 4, 4)),
        ("accumulation", (4, "optimizer"), (12, 12, 12, 4)),
        ("closure", (4, "optimizer"), (4, 4, 4, 4)),
        ("step_within_a_module", (4, "optimizer"), (4, 4, 4, 4)),
        ("subclass_with_scheduler", (4, "optimizer"), (4, 4, 4, 4)),
        ("overflow", (4, "optimizer"), (4, 4, 4, 4)),
        ("checkpointing", (4, "optimizer"), (4, 4, 4, 4)),
        ("replicas_in_threads", (4, "optimizer"), (4, 4, 4, 4)),
        ("transforms", (4, "optimizer"), (3, 4, 4, 4)),
        ("prefetching_thread", (4, "optimizer"), (0, 4, 4, 4)),
        ("loop_in_a_thread", (4, "optimizer"), (3, 3, 4, 4)),
        ("no_optimizer", (4, "backward"), (4, 4, 4, 0)),
        ("inference", (4, "batch"), (8, 4, 0, 0)),
        ("caught_errors", (4, "optimizer"), (4, 5, 4, 4)),
        ("compiled_model", (4, "optimizer"), (4, 4, 4, 4)),
        ("compiled_step", (4, "optimizer"), (4, 0, 4, 4)),
        ("compiled_optimizer", (4, "optimizer"), (4, 4, 4, 4)),
        ("engine_patched_and_restored", (4, "optimizer"), (4, 4, 4, 4)),
        ("hooks_wrapped_by_the_job", (50, "optimizer"), (50, 50, 50, 50)),
        ("profiled", (4, "optimizer"), (4, 4, 4, 4)),
        ("broken_hook", (4, "optimizer"), (4, 0, 4, 4)),
        ("signal_within_a_hook", (4, "optimizer"), (4, 4, 4, 4)),
    ],
)
def test_counts(run, name, expected_steps, expected_counts):
    case = Case(run, name)
    assert steps(case) == expected_steps
    found = counts(case)
    assert (found.pop("compile", 0) > 0) == (name in COMPILING)
    assert found == {phase: n for phase, n in zip((*PHASES, "evaluation"), expected_counts) if n}


def test_phases_are_balanced_and_say_that_they_are_host_time(run):
    assert run.summary["probes"]["phases_unbalanced"] == 0
    assert {phase["clock"] for phase in run.summary["phases"]} == {"host"}
    assert run.summary["hooks"]["status"] == "attached"


def test_ranks_that_only_torch_distributed_knows(run):
    found = [(rank["rank"], steps(rank), counts(rank)) for rank in run.summary["ranks"][:2]]
    # The job's first process, which is rank 0 too, has started the compiler.
    each = dict.fromkeys(PHASES, 4)
    assert found == [(0, (4, "optimizer"), {**each, "compile": 1}), (1, (4, "optimizer"), each)]


def test_inner_modules_bypass_the_wrapper_from_python_3_12(run):
    frames = 1 if sys.version_info >= (3, 12) else 3
    assert Case(run, "frames_around_an_inner_module").result == frames


def test_pytorchs_profiler_names_every_module(run):
    modules = ["Sequential_0", "Linear_0", "ReLU_0", "Linear_1"] * 2
    assert sorted(Case(run, "profiled").result) == sorted(f"nn.Module: {each}" for each in modules)


def test_time_in_a_closure_is_counted_once(run):
    case = Case(run, "closure")
    assert case.phases["forward"]["total_s"] >= 4 * 0.05
    assert sum(phase["total_s"] for phase in case.phases.values()) <= case.result


def test_a_closure_that_runs_many_times_makes_one_step(run):
    case = Case(run, "repeated_closure")
    assert steps(case) == (4, "optimizer")
    assert counts(case)["forward"] == counts(case)["backward"] == case.result > 4


def test_the_overflow_really_skipped_an_update(run):
    assert Case(run, "overflow").result == 2**15


def test_a_broken_hook_leaves_a_notice_and_nothing_else(run):
    assert Case(run, "broken_hook").result == "finished"
    assert list(notices(run)) == ["hook-failed"]
    assert "the forward phase" in notices(run)["hook-failed"]
    assert "Traceback" not in run.stderr


def test_an_exception_from_the_jobs_signal_handler_is_not_swallowed(run):
    assert Case(run, "signal_within_a_hook").result == "the job got its exception"


def test_quitting_a_debugger_within_the_wrapper_quits_and_leaves_no_phase_open(run):
    case = Case(run, "debugger_that_quits")
    assert len(case.result) > 5
    assert case.result == [[True, True]] * len(case.result)
    assert (steps(case), counts(case)["data"]) == ((4, "optimizer"), 4)


def test_a_hook_that_the_job_removes_is_put_back_with_a_notice(machine):
    job = """
        import gputime, json, torch
        model = torch.nn.Linear(1, 1)

        def train(steps):
            for _ in range(steps):
                model(torch.ones(1)).backward()

        def remove():
            torch.autograd._engine_run_backward = torch.autograd._engine_run_backward.__wrapped__

        with gputime.record() as short:
            train(1), remove(), train(1)
        with gputime.record() as long:
            remove(), train(200)
        remove()
        with gputime.record() as after:
            train(2)
        print(json.dumps([run.summary for run in (short, long, after)]))
    """
    process = prepare(machine).start(*python(job), stdout=subprocess.PIPE)
    short, long, after = json.loads(process.communicate()[0])
    for summary in (short, long):
        (notice,) = summary["hooks"]["notices"]
        assert notice["id"] == "hook-failed"
        assert "replaced torch.autograd._engine_run_backward" in notice["message"]
    assert counts(short) == {"forward": 2, "backward": 1}
    assert 200 - 128 <= counts(long)["backward"] < 200
    assert (counts(after), after["hooks"]["notices"]) == ({"forward": 2, "backward": 2}, [])
