"""Ranks of one node, each under its own gputime."""

import json
import os
import shutil
import signal
import socket
import subprocess

import psutil
import pytest

from harness import GIB, PROGRAM, c_program, gpu_job, helper_of, is_alive, python, wait_until
from ranks import as_task, finish, rank_job, run_ranks, start_ranks
from test_otlp import Export

HOST = socket.gethostname().split(".")[0]


def helpers(ranks, name):
    family = [each for rank in ranks for each in psutil.Process(rank.pid).children(recursive=True)]
    return [each for each in family if is_alive(each) and each.name() == name]


def await_ranks(machine, name, size):
    wait_until(lambda: len(list(machine.directory.glob(f"{name}.*"))) == size, name)


def test_ranks_on_one_gpu_are_added_up_and_its_energy_is_not(machine):
    job = (
        "await_first_list(); meet('ready'); keep(0, (rank + 1) * GIB); meet('held'); time.sleep(1)"
    )
    said = run_ranks(machine, 3, *rank_job(job))
    assert [text.count("gputime: ") for text in said] == [1, 0, 0]
    assert "Slurm 77.0, task 0 of 3" in said[0]

    summary = machine.json("show")
    [gpu] = summary["gpus"]
    assert (summary["peak_gpu_memory_bytes"], gpu["shared"]) == (6 * GIB, False)
    assert [process["in_job"] for process in summary["processes"]] == [True] * 3
    own = [machine.json("show", each["path"]) for each in summary["recordings"]]
    assert [each["peak_gpu_memory_bytes"] / GIB for each in own] == [1, 2, 3]
    assert summary["energy_j"] in [each["energy_j"] for each in own]
    assert summary["gpu_hours"] == pytest.approx(summary["duration_s"] / 3600, rel=0.01)
    assert "Where ranks share a GPU" in machine.call("report", "-o", "/dev/stdout").stdout


def test_peaks_at_different_times_are_not_added(machine):
    machine.simulate(2)
    job = """
await_first_list(); meet("ready")
for turn in range(2):
    if turn == rank:
        keep(rank, 8 * GIB); keep(rank, GIB); time.sleep(0.5)
    meet(f"turn{turn}")
"""
    run_ranks(machine, 2, "--interval", "0.05", *rank_job(job))
    assert machine.json("show")["peak_gpu_memory_bytes"] == 9 * GIB
    page = machine.call("report", "-o", "/dev/stdout").stdout
    assert "2 tasks" in page and "Where ranks share a GPU" not in page


def test_ranks_in_mig_instances(machine):
    machine.sim.set_gpu(0, mig=3)
    job = "await_first_list(); meet('ready')\n"
    job += "keep(0, (rank + 1) * GIB, instance=min(rank, 1)); meet('held'); time.sleep(0.6)"
    run_ranks(machine, 3, *rank_job(job))
    summary = machine.json("show")
    keys = "used_by_job", "peak_memory_bytes", "shared"
    assert [[each[key] for key in keys] for each in summary["gpus"][0]["mig_instances"]] == [
        [True, GIB, False],
        [True, 5 * GIB, False],
        [False, 0, False],
    ]
    assert summary["peak_gpu_memory_bytes"] == 6 * GIB


def test_one_poller_serves_all_and_outlasts_its_starter_and_a_kill(machine):
    job = """
await_first_list(); pathlib.Path(f"ready.{rank}").touch()
await_file("go" if rank else "leave")
if rank:
    settle(); time.sleep(1); keep(0, GIB); time.sleep(0.5)
"""
    [first] = start_ranks(machine, 3, *rank_job(job), only=[0])
    hub = helper_of(first.pid, "gputime-hub")
    others = start_ranks(machine, 3, *rank_job(job), only=[1, 2])
    await_ranks(machine, "ready", 3)
    assert len(helpers([first, *others], "gputime-driver")) == 1
    (machine.directory / "leave").touch()
    finish([first])
    assert is_alive(hub) and not helpers(others, "gputime-driver")

    hub.kill()
    [successor] = wait_until(lambda: helpers(others, "gputime-hub"), "another hub")
    (machine.directory / "go").touch()
    finish(others)
    recordings = machine.json("show")["recordings"]
    peaks = [machine.json("show", each["path"])["peak_gpu_memory_bytes"] for each in recordings]
    assert peaks[1:] == [GIB, GIB]
    wait_until(lambda: not is_alive(successor), "the hub's end")


@pytest.mark.parametrize("fault", ["crash", "hang"])
def test_a_driver_fault_costs_no_rank_its_exit(machine, fault):
    job = f"""
await_first_list(); meet("ready")
if rank == 0:
    sim.fault("nvmlDeviceGetMemoryInfo", "{fault}", times=1)
    await_calls("Count", 1); settle()
meet("back"); time.sleep(1); keep(0, GIB); meet("held"); time.sleep(0.5)
"""
    run_ranks(machine, 2, *rank_job(job))
    summary = machine.json("show")
    assert [problem["id"] for problem in summary["problems"]] == [f"driver-{fault}"]
    assert summary["peak_gpu_memory_bytes"] == 2 * GIB


def test_without_a_driver_the_reason_is_given_once(machine):
    machine.sim.set(init_error=9)
    run_ranks(machine, 2, "sleep", "0.5")
    summary = machine.json("show")
    assert [problem["id"] for problem in summary["problems"]] == ["driver-not-loaded"]
    assert (summary["peak_gpu_memory_bytes"], summary["exit_code"]) == (None, 0)


def test_recordings_of_one_name_get_a_label_each(machine):
    for step in 0, 1:
        run_ranks(machine, 2, "-o", "run.gputime", "true", step=step, RESTART_COUNT=step)
    labels = [
        f"job77.{step}.{HOST}.rank{n}" for step in ("step0", "step1.restart1") for n in (0, 1)
    ]
    found = {path.name for path in machine.directory.glob("run*.gputime")}
    assert found == {"run.gputime", *(f"run.{label}.gputime" for label in labels)}
    assert ".step1." in os.readlink(machine.directory / "run.gputime")
    assert len(machine.json("show", "run.gputime")["recordings"]) == 2
    assert [run["job"] for run in machine.json("list")] == ["77.0", "77.1"]
    # These are links in the store, and each is still one rank.
    paths = [each["path"] for each in machine.json("show")["recordings"]]
    assert [machine.json("show", path)["launch"]["rank"] for path in paths] == [0, 1]

    machine.call("-o", "run.gputime", "sleep", "0")
    assert not (machine.directory / "run.gputime").is_symlink()
    assert {path.name for path in machine.directory.glob("run*.gputime")} == found


def test_names_that_a_script_gave_each_rank_stay_that_ranks(machine):
    for rank in 0, 1:
        names = ["-o", f"{rank}.gputime", "--summary", f"{rank}.json", "--html", f"{rank}.html"]
        run_ranks(machine, 2, *names, "true", only=[rank])
    for suffix in "json", "html":
        found = {path.name: path.is_symlink() for path in machine.directory.glob(f"*.{suffix}")}
        assert found == {f"0.{suffix}": False, f"1.{suffix}": False}
    assert [machine.json("show", f"{rank}.gputime")["launch"]["rank"] for rank in (0, 1)] == [0, 1]
    assert len(machine.json("show", ".")["recordings"]) == 2


def test_a_summary_is_there_when_any_rank_has_ended(machine):
    job = rank_job("meet('ready'); rank or await_file('go')")
    first, second = start_ranks(machine, 2, "--summary", "run.json", *job, only=[0, 1])
    try:
        finish([second])
        assert json.loads((machine.directory / "run.json").read_text())["launch"]["rank"] == 1
    finally:
        (machine.directory / "go").touch()
    finish([first])


def test_the_name_as_given_exists_where_no_link_can(machine):
    refusal = """#include <errno.h>
        int symlink(const char *target, const char *path) { errno = EPERM; return -1; }"""
    machine.env["LD_PRELOAD"] = str(c_program(machine, "", refusal, ["-shared", "-fPIC"]))
    for rank in 0, 1:
        run_ranks(machine, 2, "-o", "run.gputime", "true", only=[rank])
    assert machine.json("show", "run.gputime")["command"] == ["true"]
    assert len(machine.json("show", ".")["recordings"]) == 2


def test_one_rank_pushes_a_nodes_gpus_and_another_goes_on(machine, endpoint):
    receiver = endpoint()
    machine.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = receiver.url
    job = ["--otlp", "--push-interval", "1", *rank_job("await_file(f'leave.{rank}')")]

    def pushers():
        return {Export(each).resource["service.instance.id"] for each in list(receiver.requests)}

    ranks = start_ranks(machine, 3, *job, only=[0])
    try:
        receiver.await_accepted(1)
        ranks += start_ranks(machine, 3, *job, only=[1, 2])
        receiver.await_accepted(5)
        [first] = pushers()
        (machine.directory / "leave.0").touch()
        finish(ranks[:1])
        receiver.await_accepted(len(receiver.requests) + 3)
        [second] = pushers() - {first}
    finally:
        for rank in range(3):
            (machine.directory / f"leave.{rank}").touch()
    finish(ranks[1:])
    last = {each.resource["service.instance.id"]: each for each in map(Export, receiver.requests)}
    energy = {pusher: export.point("hw.energy") for pusher, export in last.items()}
    assert energy[second].start_time_unix_nano >= energy[first].time_unix_nano
    for point in energy.values():
        span = point.start_time_unix_nano / 1e9, point.time_unix_nano / 1e9
        assert 0 < point.as_double < 1.05 * machine.sim.true_energy(0, *span)


def test_ranks_with_series_of_their_own_all_push(machine, endpoint):
    receiver = endpoint()
    machine.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = receiver.url
    job, ranks = rank_job("await_first_list(); meet('ready'); time.sleep(1); meet('done')"), []
    for rank in 0, 1:
        machine.env["OTEL_RESOURCE_ATTRIBUTES"] = f"rank={rank}"
        ranks += start_ranks(machine, 2, "--otlp", *job, only=[rank])
    finish(ranks)
    assert sorted(Export(each).resource["rank"] for each in receiver.requests) == ["0", "1"]


def test_a_missing_rank_is_stated_and_fails_a_gate(machine):
    run_ranks(machine, 5, "true", only=[0, 4])
    summary = machine.json("show")
    assert (summary["complete"], summary["exit_code"]) == (False, None)
    assert (summary["launch"]["missing"], summary["peak_gpu_memory_bytes"]) == ("1-3", None)
    assert "There is no recording of 3 tasks (task 1-3)" in machine.call("show").stdout
    assert machine.call("show", "--fail-if", "duration_s>100").returncode != 0


def test_a_task_that_runs_two_commands_has_two_jobs(machine):
    for command in ["true"], ["sleep", "0"]:
        run_ranks(machine, 2, *command)
    runs = machine.json("list")
    assert [(run["command"][0], len(run["paths"])) for run in runs] == [("true", 2), ("sleep", 2)]


@pytest.mark.parametrize("variables", [{"STEP_ID": 4294967290}, {"PROCID": 2}, {"PROCID": "x/.."}])
def test_what_is_no_task_is_a_run_of_its_own(machine, variables):
    run = machine.run("true", prefix=as_task(1, 2, **variables))
    assert run.summary["launch"]["launcher"] is None and "gputime: true" in run.stderr


@pytest.mark.parametrize(
    ("task", "launcher"), [(os.getpid(), "torchrun"), ("$$", None)], ids=["own", "inherited"]
)
def test_a_workers_variables_count_unless_the_task_started_with_them(machine, task, launcher):
    worker = "RANK=0 WORLD_SIZE=2 TORCHELASTIC_RUN_ID=none TORCHELASTIC_ERROR_FILE=0/error.json"
    prefix = ["env", *worker.split(), "sh", "-c", f'SLURM_TASK_PID={task} exec "$@"', "sh"]
    assert machine.run("true", prefix=prefix).summary["launch"]["launcher"] == launcher


def test_nested_wrappers_each_see_the_whole_job(machine):
    job = gpu_job("await_first_list(); hold(0, GIB); time.sleep(0.5); settle(); sys.exit(3)")
    outer = machine.run(PROGRAM, "--summary", "inner.json", *job, status=3)
    inner = machine.json("show", machine.json("list")[1]["id"])
    assert outer.summary["peak_gpu_memory_bytes"] == inner["peak_gpu_memory_bytes"] == GIB


def test_wrappers_inside_the_ranks_are_a_job_of_their_own(machine):
    said = run_ranks(machine, 3, PROGRAM, PROGRAM, "true")
    assert [text.count("gputime: ") for text in said] == [3, 0, 0]
    runs = machine.json("list")
    assert [(run["job"], len(run["paths"])) for run in runs] == [("77.0", 3), (None, 3), (None, 3)]


def test_a_wrapper_around_a_launcher_is_no_node(machine):
    (machine.directory / "srun").symlink_to(shutil.which("true"))
    summary = machine.run("./srun", "torchrun", "--nnodes=2", "train.py").summary
    assert (summary["launch"]["launcher"], machine.json("show")["complete"]) == (None, True)


def test_a_signal_for_all_that_are_called_gputime_reaches_the_job(machine):
    job = python("import time; print(flush=True); time.sleep(60)")
    wrapper = machine.start("env", "SLURM_JOB_ID=77", PROGRAM, "-q", *job, stdout=subprocess.PIPE)
    wrapper.stdout.readline()
    wait_until(lambda: len(helpers([wrapper], "signal-witness")) == 2, "the witnesses")
    family = psutil.Process(wrapper.pid).children(recursive=True)
    for process in [each for each in family if "gputime" in each.name()]:
        process.terminate()
    wrapper.terminate()
    assert wrapper.wait(timeout=20) == -signal.SIGTERM


# Real-time signals are queued, so that two never look like one. Lower numbers come first.
COUNT_SIGNALS = """
import os, signal, sys
wanted = [signal.SIGRTMIN, signal.SIGRTMIN + 1]
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
if sys.argv[1] == "apart":
    os.setsid()
print("ready", flush=True)
count = 0
while signal.sigwaitinfo(wanted).si_signo == signal.SIGRTMIN:
    count += 1
print(count)
"""


@pytest.mark.parametrize("job_is", ["with it", "apart"])
@pytest.mark.parametrize("sent_to", ["wrapper", "group", "descendants"])
def test_a_schedulers_signal_arrives_once(machine, sent_to, job_is):
    command = [*as_task(0, 1), PROGRAM, "-q", *python(COUNT_SIGNALS), job_is]
    wrapper = machine.start(*command, stdout=subprocess.PIPE, start_new_session=True)
    assert wrapper.stdout.readline() == "ready\n"
    wait_until(lambda: len(helpers([wrapper], "signal-witness")) == 2, "the witnesses")
    if sent_to == "descendants":
        for process in psutil.Process(wrapper.pid).children(recursive=True):
            process.send_signal(signal.SIGRTMIN)
    (os.killpg if sent_to == "group" else os.kill)(wrapper.pid, signal.SIGRTMIN)
    wrapper.send_signal(signal.SIGRTMIN + 1)
    assert (wrapper.communicate(timeout=30)[0], wrapper.returncode) == ("1\n", 0)


def test_two_signals_in_a_row_do_not_become_three(machine):
    job = """
        import signal
        wanted = [signal.SIGTERM, signal.SIGRTMIN]
        signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
        print("ready", flush=True)
        while signal.sigwaitinfo(wanted).si_signo == signal.SIGTERM:
            print("term", flush=True)
    """
    command = [*as_task(0, 1), PROGRAM, "-q", *python(job)]
    wrapper = machine.start(*command, stdout=subprocess.PIPE, start_new_session=True)
    assert wrapper.stdout.readline() == "ready\n"
    # It is as slow as on a busy node, so the two signals become one there.
    witness = helper_of(wrapper.pid, "signal-witness")
    witness.suspend()
    wait_until(lambda: witness.status() == psutil.STATUS_STOPPED, "the witness to stop")
    for _ in range(2):
        os.killpg(wrapper.pid, signal.SIGTERM)
        assert wrapper.stdout.readline() == "term\n"
    witness.resume()
    wrapper.send_signal(signal.SIGRTMIN)
    assert (wrapper.communicate(timeout=30)[0], wrapper.returncode) == ("", 0)
