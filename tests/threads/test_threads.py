"""Everything that starts a thread, or is called from many, under ThreadSanitizer."""

import json
import subprocess
from pathlib import Path

import pytest

from harness import LIBRARY, PROGRAM, ROOT, Machine, c_program, phases_of
from ranks import run_ranks

CHECKED = ["-fsanitize=thread", f"-I{ROOT}/include", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}"]


def reports_of(machine):
    return "".join(path.read_text() for path in machine.directory.glob("race.*"))


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    machine.env["TSAN_OPTIONS"] = f"log_path={tmp_path}/race atexit_sleep_ms=0"
    yield machine
    machine.close()
    assert not reports_of(machine), reports_of(machine)


def test_a_race_would_be_reported(machine):
    """The checker can miss two writes at the very same instant, so there are several."""
    racer = """static volatile int shared;
        static void *race(void *_) { for (int i = 9; i--;) shared++, usleep(5000); return _; }"""
    body = """pthread_t other; pthread_create(&other, NULL, race, NULL);
        usleep(2000); race(NULL); pthread_join(other, NULL);"""
    machine.call("-q", c_program(machine, body, racer, CHECKED))
    assert "data race" in reports_of(machine)
    for path in machine.directory.glob("race.*"):
        path.unlink()
    assert all(b"__tsan_write4" in Path(path).read_bytes() for path in (PROGRAM, LIBRARY))


def test_the_library_in_threads_that_come_and_go(machine):
    worker = """
        #include <gputime.h>
        static void *work(void *unused) {
            for (int i = 0; i < 200; i++) {
                gputime_phase_begin("work");
                gputime_mark("inside");
                gputime_phase_end();
                gputime_step(1);
            }
            return unused;
        }
    """
    body = """
        for (int round = 0; round < 5; round++) {
            pthread_t threads[8];
            for (int i = 0; i < 8; i++)
                pthread_create(&threads[i], NULL, work, NULL);
            for (int i = 0; i < 8; i++)
                pthread_join(threads[i], NULL);
        }
    """
    run = machine.run(c_program(machine, body, worker, CHECKED))
    assert phases_of(run.summary)["work"]["count"] == 8000


def test_the_ranks_of_a_job_and_their_merge(machine):
    step = ["SLURM_JOB_ID=7", "SLURM_STEP_ID=0", "SLURM_STEP_NUM_NODES=1", "SLURM_STEP_NUM_TASKS=4"]
    ranks = [
        machine.start("env", *step, f"SLURM_PROCID={rank}", PROGRAM, "-q", "sleep", "1.5")
        for rank in range(4)
    ]
    assert [rank.wait() for rank in ranks] == [0] * 4
    assert machine.call("report", machine.store, "-o", "report.html").returncode == 0
    launch = machine.json("show", machine.store)["launch"]
    assert (launch["merged"], launch["missing_count"]) == (True, 0)


def test_the_charts_of_one_run_are_read_beside_its_summary(machine):
    recording = ROOT / "tests/e2e/recordings/format-1-probes.gputime"
    assert machine.call("report", recording, "-o", "report.html").returncode == 0


def test_the_runs_of_a_comparison(machine):
    """Each way to name a run leaves other values to be looked up first in a thread."""
    machine.env["CI_JOB_ID"] = "1"
    for name in "abcd":
        machine.call("-q", "--tag=sweep=all", "-o", f"{name}.gputime", "true")
    files = sorted(machine.directory.glob("*.gputime"))
    running = machine.start(PROGRAM, "-q", "--tag=sweep=all", "cat", stdin=subprocess.PIPE)
    machine.latest_when(lambda summary: summary["running"], "the job")
    run_ranks(machine, 2, "--tag=sweep=all", "true")
    latest = [f"latest~{back}" for back in range(6)]
    for names in files, latest, [f"store/{name}" for name in latest], ["--tag=sweep=all"]:
        compared = machine.json("compare", *names, "--html=page.html")
        assert len(compared["runs"]) == (4 if names is files else 6)
    running.communicate()


def test_a_load_on_several_gpus(machine):
    machine.simulate(3)
    machine.env["LD_LIBRARY_PATH"] += f":{machine.env['GPUSIM_BUILD']}/cuda"
    result = machine.call("load", "--duration", "0.5", "--period", "0.1", "--json")
    assert len(json.loads(result.stdout)["gpus"]) == 3
