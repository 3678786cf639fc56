"""The lines that hold the memory at the peak, at an OOM and in a leak."""

import sys

import pytest

from harness import MIB
from hooked import JOBS, Case, notices, shared_machine

pytestmark = pytest.mark.xdist_group("hooks-holders")
JOB = JOBS / "holders.py"
LINES = JOB.read_text().splitlines()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with shared_machine(tmp_path_factory) as machine:
        machine.env.update(machine.sim.cuda_runtime())
        return machine.run(sys.executable, JOB)


def by_comment(holders):
    """In MiB, by the comment at the end of each line."""
    assert {holder["file"] for holder in holders} <= {str(JOB), None}
    return [
        (holder["line"] and LINES[holder["line"] - 1].rpartition("# ")[2], holder["bytes"] / MIB)
        for holder in holders
    ]


def test_the_lines_and_the_split_add_up_to_the_peak(run):
    case = Case(run, "steady")
    assert by_comment(case["peak_holders"]) == [("spike", 300), ("activations", 100), ("data", 50)]
    assert case["peak_holders"][0]["function"] == "forward"
    assert case["peak_holders"][0]["source"].startswith("torch.empty(sizes.get(")
    fixed = case["parameters_bytes"] + case["gradients_bytes"] + case["optimizer_state_bytes"]
    assert case["peak_allocated_bytes"] == fixed + 450 * MIB
    assert not [key for key in case.estimated if key.startswith("peak_holders")]


def test_a_steady_loop_has_the_history_on_for_two_steps(run):
    assert Case(run, "steady").result == 2


def test_a_peak_in_evaluation_says_so_and_has_its_lines(run):
    case = Case(run, "in_evaluation")
    assert case["peak_phase"] == "evaluation"
    assert by_comment(case["peak_holders"]) == [("spike", 700), ("data", 50)]
    assert case.result <= 3


def test_a_peak_that_no_window_saw_gets_no_lines_of_a_lower_one(run):
    case = Case(run, "late_spike")
    assert (case["peak_step"], case["peak_holders"]) == (51, [])


def test_a_peak_before_the_training_is_not_in_forward(run):
    assert Case(run, "in_a_baseline")["peak_phase"] == "start-up"


def test_the_history_writes_nothing_into_the_jobs_output(run):
    assert "callback" not in run.stderr


def test_the_lines_at_an_oom(run):
    (oom,) = Case(run, "out_of_memory_at_once").ooms
    assert by_comment(oom["holders"]) == [("activations", 100), ("data", 50)]


def test_what_has_no_line_is_said_to_have_none(run):
    (oom,) = Case(run, "out_of_memory_later").ooms
    assert by_comment(oom["holders"]) == [("data", 50), (None, 100)]
    (finding,) = [each for each in run.summary["findings"] if each["id"] == "oom-capacity"]
    assert "Among its tensors: 50 MiB from holders.py:" in finding["message"]
    assert "100 MiB with no line." in finding["message"]


def test_a_leak_names_the_line_that_grows(run):
    (finding,) = [each for each in run.summary["findings"] if each["id"] == "gpu-leak"]
    (line,) = [number for number, text in enumerate(LINES, 1) if text.endswith("# leak")]
    assert finding["rank"] == Case(run, "leak")["rank"]
    assert f"One step left 16 MiB from holders.py:{line} (kept.append(" in finding["message"]
    assert Case(run, "leak").result < 12


def test_the_scripts_own_history_is_left_alone(run):
    case = Case(run, "own_history_first")
    steps_with_history, later_events, earlier_events = case.result
    assert steps_with_history == 20 and earlier_events >= later_events > 50
    assert case["peak_holders"] == []
    assert Case(run, "own_history_within_a_window").result == [0, 21]


def test_a_window_ends_without_any_step(run):
    case = Case(run, "without_steps")
    assert case.result[0] is False
    assert by_comment(case["peak_holders"])[0] == ("alone", 256)


def test_a_fault_turns_the_history_off_and_nothing_else(run):
    case = Case(run, "broken_snapshot")
    assert (case.result, case["steps"]["count"]) == (2, 10)
    assert case["peak_allocated_bytes"] > 150 * MIB
    assert list(notices(run)) == ["part-failed"]
    assert "steps.count" not in run.summary["estimated"]
    assert "the lines that hold memory" in notices(run)["part-failed"]


def test_a_snapshot_does_not_import_the_compiler(run):
    assert Case(run, "nothing_is_imported").result == [[], False]
