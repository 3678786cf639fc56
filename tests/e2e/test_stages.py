"""The programs of a script, each with its own figures."""

import os
import sys

import pytest
from pytest import approx

from harness import GIB, JOB_PRELUDE, ROOT, python
from hooked import prepare, script

PROGRAM = """
import gputime
memory, steps, step_time, status = map(float, sys.argv[1:5])
if memory:
    hold(0, memory * GIB)
    await_first_list()
for _ in range(int(steps)):
    time.sleep(step_time)
    gputime.step()
time.sleep(0.7)
gputime.mark()
if status < 0:
    os.kill(os.getpid(), 9)
sys.exit(int(status))
"""


@pytest.fixture
def machine(machine):
    prepare(machine).env["PATH"] = f"{sys.executable.rpartition('/')[0]}:{machine.env['PATH']}"
    for name in ("prepare", "train", "test"):
        script(machine, f"{name}.py", JOB_PRELUDE + PROGRAM)
    return machine


def column(run, key):
    return [stage[key] for stage in run.summary["stages"]]


def names(run):
    return [command[1] for command in column(run, "command")]


def test_each_program_has_its_command_time_status_peak_and_steps(machine):
    script(
        machine,
        "run.sh",
        """
        #!/bin/sh
        python prepare.py 0 0 0 0
        python train.py 6 20 0.05 0 --token hunter2 | tee log
        sleep 0.3
        (python test.py 2 50 0.01 3)
        exit 0
        """,
    )
    run = machine.run("./run.sh")
    assert names(run) == ["prepare.py", "train.py", "test.py"]
    assert run.summary["stages"][1]["command"][-2:] == ["--token", "***"]
    assert column(run, "exit_code") == [0, 0, 3]
    assert column(run, "steps") == [None, 20, 50]
    assert column(run, "median_step_s") == [None, approx(0.05, abs=0.02), approx(0.01, abs=0.01)]
    assert column(run, "peak_gpu_memory_bytes") == [0, 6 * GIB, 2 * GIB]
    assert column(run, "set_peak") == [False, True, False]
    starts, durations = column(run, "started_at"), column(run, "duration_s")
    assert starts == sorted(starts) and durations[1] >= 1.7
    assert starts[1] == approx(starts[0] + durations[0], abs=0.5)
    assert sum(durations) == approx(run.summary["duration_s"] - 0.3, abs=0.7)
    assert "2 python train.py 6 20" in run.prose and "Stage 2 set the peak." in run.prose
    assert "steps 70" not in run.prose
    gate = machine.call("show", "--fail-if", "stages.exit_code>0")
    assert gate.returncode == 3 and "stages[2].exit_code" in gate.stderr


def test_a_shell_that_becomes_its_last_program(machine):
    line = "python prepare.py 1 0 0 -1; exec python train.py 2 5 0.01 4"
    run = machine.run("sh", "-c", line, status=4)
    assert names(run) == ["prepare.py", "train.py"]
    assert column(run, "exit_code") == [None, 4]
    assert column(run, "steps") == [None, 5]
    assert column(run, "peak_gpu_memory_bytes") == [GIB, 2 * GIB]
    if tuple(map(int, os.uname().release.split(".")[:2])) >= (6, 15):
        assert column(run, "signal") == [9, None]


def test_a_python_that_runs_programs_in_turn(machine):
    code = """
        import subprocess
        for name in ("prepare.py", "train.py"):
            subprocess.run(["python", name, "0", "3", "0.01", "0"])
    """
    run = machine.run(*python(code))
    assert (names(run), column(run, "steps")) == (["prepare.py", "train.py"], [3, 3])


def test_programs_side_by_side_get_no_figures_of_each_other(machine):
    line = (
        "python prepare.py 1 0 0 0; python train.py 2 20 0.05 0 & python test.py 3 20 0.05 0; wait"
    )
    run = machine.run("sh", "-c", line)
    assert column(run, "peak_gpu_memory_bytes") == [GIB, None, None]
    assert column(run, "steps") == [None] * 3
    assert column(run, "set_peak") == [False] * 3
    assert run.summary["loop"]["duration_s"] in (None, approx(2, abs=1))


def test_a_helper_in_the_background_takes_no_figures_away(machine):
    helper = "python -c 'import time; time.sleep(60)' & sleep 0.5"
    line = f"{helper}; python train.py 2 10 0.05 0; python test.py 3 20 0.05 0; kill $!"
    run = machine.run("sh", "-c", line)
    assert column(run, "peak_gpu_memory_bytes") == [None, 2 * GIB, 3 * GIB]
    assert column(run, "steps") == [None, 10, 20]
    assert column(run, "set_peak") == [False, False, True]


@pytest.mark.parametrize(
    "line",
    [
        "python train.py 1 3 0.01 0 | cat; true",
        "python train.py 0 0 0 0 & python test.py 0 0 0 0; wait",
    ],
)
def test_without_turns_there_are_no_stages(machine, line):
    run = machine.run("sh", "-c", line)
    assert run.summary["stages"] == [] and "stage" not in run.stderr


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the filter is for x86-64")
def test_on_an_old_kernel_a_program_with_the_library_tells_its_status(machine):
    old_kernel = [sys.executable, ROOT / "tests/wheels/old_kernel.py", "rhel"]
    line = "python prepare.py 0 0 0 0; python train.py 0 0 0 7; "
    line += "python -c 'import time; time.sleep(1)'; exit"
    run = machine.run("sh", "-c", line, prefix=old_kernel)
    assert column(run, "exit_code")[:2] == [0, 7]
    assert column(run, "exit_code")[2] in (None, 0)
