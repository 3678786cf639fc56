"""A job's view of its own run."""

import sys

import pytest

from harness import PROGRAM, python
from hooked import HOOKS, bare, oldest_python, prepare, script

PRINT_ID = "import gputime; print(gputime.current().summary['id'])"


@pytest.fixture(autouse=True)
def without_the_package(machine):
    del machine.env["PYTHONPATH"]


@pytest.fixture
def with_the_package(machine, without_the_package):
    machine.env["PYTHONPATH"] = "."
    prepare(machine)


@pytest.mark.parametrize("options", [[], ["--exec"], ["--no-hooks"]])
def test_the_job_learns_its_id(machine, options):
    printed = machine.call(*options, "sh", "-c", "echo $GPUTIME_RUN_ID").stdout
    assert printed == machine.json("show")["id"] + "\n"


def test_current_is_not_the_run_that_started_last(machine):
    run = machine.run(
        *python(f"""
        import gputime, os, subprocess
        subprocess.run([{PROGRAM!r}, "-q", "true"], check=True)
        print(gputime.open().summary["id"])
        os.environ["GPUTIME_DIR"] = os.environ["HOME"] = "/nowhere"
        os.chdir("/")
        print(gputime.current().summary["id"], gputime.current().metrics()["duration_s"] >= 0)
        """)
    )
    latest, current, has_metrics = run.stdout.split()
    assert latest != current == run.summary["id"]
    assert has_metrics == "True"


def test_a_child_has_the_same_run_and_reading_it_is_no_stage(machine):
    job = f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {PRINT_ID!r}])"
    run = machine.run(*python(job))
    assert run.stdout.strip() == run.summary["id"]
    assert "--for-python" not in str(run.summary["stages"])


def test_current_follows_a_recording_that_the_job_deleted(machine):
    job = python("""
        import gputime, os, time
        os.remove(gputime.current().path)
        while not os.path.exists(os.environ["GPUTIME_DIR"]) or not any(
            entry.is_file() for entry in os.scandir(os.environ["GPUTIME_DIR"])
        ):
            time.sleep(0.02)
        time.sleep(0.1)
        print(gputime.current().summary["id"])
        """)
    run = machine.run("-o", "run.gputime", *job)
    assert run.stdout.strip() == run.summary["id"]


def test_there_is_no_current_run_outside_gputime_or_after_it(machine, with_the_package):
    job = python("import gputime; print(gputime.current())")
    assert bare(machine, *job) == ("None\n", "")
    # As in a tmux that was started by a job.
    lines = machine.call("env", "-0").stdout.split("\0")
    machine.env.update(line.split("=", 1) for line in lines if line.startswith("GPUTIME_"))
    assert bare(machine, *job) == ("None\n", "")


def test_a_recorded_block_is_the_current_run_while_it_lasts(machine, with_the_package):
    run = machine.run(
        *python("""
        import gputime, os
        def show():
            print(gputime.current().summary["id"], os.environ["GPUTIME_RUN_ID"])
        with gputime.record() as block:
            show()
        show()
        print(block.summary["id"])
        """)
    )
    *seen, block = run.stdout.split()
    assert seen == [block, block, run.summary["id"], run.summary["id"]]


def test_an_installed_package_wins_and_a_mere_folder_does_not(machine):
    job = [sys.executable, "-c", "import gputime; print(gputime.__file__)"]
    (machine.directory / "gputime").mkdir()
    assert machine.run(*job).stdout.startswith(str(HOOKS.resolve()))
    own = script(machine, "gputime/__init__.py", "")
    assert machine.run(*job).stdout == own + "\n"


def test_the_oldest_python_reads_its_run_without_other_packages(machine):
    job = """
import gputime, time
gputime.mark("here")
while not (marks := gputime.current().marks):
    time.sleep(0.05)
print(marks[0].name, marks[0].rank, marks[0].allocated_bytes, bool(str(gputime.current())))
"""
    assert machine.run(oldest_python(), "-c", job).stdout == "here 0 None True\n"


def test_a_slow_tracker_is_called_less_often_and_misses_nothing_by_a_failure(machine):
    job = python("""
        import gputime, time
        from gputime._tracking import MetricsFeed
        feed, calls = MetricsFeed(0.01), []
        def tracker(metrics):
            calls.append(time.monotonic())
            time.sleep(0.1)
            raise TimeoutError
        summary = gputime.current().summary
        began = time.monotonic()
        while not calls:
            feed.after_step(lambda: [tracker])
            time.sleep(0.01)
        print(feed.due - began >= 10)
        for _ in range(2):
            feed.log(summary, [lambda metrics: print(len(metrics) / len(feed.logged))])
        """)
    assert machine.run(*job).stdout.split() == ["True", "1.0", "0.0"]
