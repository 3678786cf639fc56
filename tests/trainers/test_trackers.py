"""The callbacks' numbers, read back from real TensorBoard, MLflow and W&B."""

import sys
from pathlib import Path

import pytest

from hooked import JOBS, Case, shared_machine
from trainings import tracker_settings

pytestmark = pytest.mark.xdist_group("trackers")

STEPS = 12


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with shared_machine(tmp_path_factory) as machine:
        machine.env.update(tracker_settings(machine.directory), MLFLOW_ALLOW_FILE_STORE="true")
        machine.env["PYTHONPATH"] += f":{JOBS}"
        machine.env["TMPDIR"] = str(tmp_path_factory.mktemp("t"))
        yield machine.run(sys.executable, Path(__file__).with_name("tracked.py"))


@pytest.mark.parametrize(
    ("trainer", "tracker"),
    [
        *(
            (trainer, tracker)
            for trainer in ("hugging_face", "with_lightning")
            for tracker in ("tensorboard", "mlflow", "wandb")
        ),
        ("with_lightnings_older_name", "tensorboard"),
    ],
)
def test_the_tracker_has_the_final_count_of_steps(run, trainer, tracker):
    history = Case(run, trainer).result[tracker]
    assert history[-1] == [STEPS, STEPS]
    assert all(count <= step for step, count in history)


@pytest.mark.parametrize("trainer", ["hugging_face", "with_lightning"])
def test_numbers_are_logged_during_the_training_too(run, trainer):
    assert min(Case(run, trainer).result["steps_with_a_duration"]) < STEPS


def test_a_broken_tracker_costs_one_warning(run):
    assert run.stderr.count("the server is down") == run.stderr.count("the disk is full") == 1


def test_the_numbers_stay_off_the_screen(run):
    assert "gputime/" not in run.stdout
