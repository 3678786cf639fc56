"""`gputime agent`: its recordings, what it deletes, its lock and gpumon.py's log."""

import contextlib
import itertools
import os
import re
import shutil
import time

import psutil
import pytest

from harness import GIB, PROGRAM, is_alive, require, wait_until
from pushing import Agent
from serving import PIPES, serve, waiting_job


def recordings(directory):
    return sorted(directory.glob("agent-*.gputime"))


def busy_job(machine, code):
    job = machine.start(*waiting_job(code), **PIPES)
    job.stdout.readline()
    return job


def test_rotated_files_stand_alone_and_add_up(machine):
    sim = machine.simulate(gpus=2)
    job = busy_job(machine, "hold(1, 12 * GIB); load(1, 0.4, 0.5)")
    agent = Agent(machine, "--keep", "12s")
    wait_until(lambda: len(recordings(machine.store)) == 3, "two rotations")
    time.sleep(1.5)
    agent.stop()

    paths = recordings(machine.store)
    parts = [machine.json("show", path) for path in paths]
    spans = [(part["started_at"], part["started_at"] + part["duration_s"]) for part in parts]
    for (_, end), (start, _) in zip(spans, spans[1:]):
        assert start == pytest.approx(end, abs=0.01)
    assert len({part["id"][:4] for part in parts}) == len(parts)
    for path, part, span in zip(paths, parts, spans):
        gpu = part["gpus"][1]
        assert part["complete"] and part["peak_gpu_memory_bytes"] is None
        assert (gpu["uuid"], gpu["peak_device_memory_bytes"]) == (sim.uuid(1), 12 * GIB)
        assert gpu["utilization_mean_percent"] == pytest.approx(
            sim.true_utilization(1, *span), abs=6
        )
        assert job.pid in [process["pid"] for process in part["processes"]]
        assert path.stat().st_mode & 0o777 == 0o600
    joules = sum(part["gpus"][1]["energy_j"] for part in parts)
    assert joules == pytest.approx(sim.true_energy(1, spans[0][0], spans[-1][1]), rel=0.03)


def test_only_its_own_old_files_are_deleted(machine):
    machine.run("true")
    for _ in range(2):
        Agent(machine).stop()
    own, template = recordings(machine.store)
    stamp = re.search(r"-\d{8}-\d{6}-.*", template.name)[0]
    shutil.copy(template, machine.store / f"agent-elsewhere{stamp}")
    shutil.copy(template, template.with_name(template.name.replace(".gputime", ".kept.gputime")))
    own.with_name(own.name.replace("-20", "-19", 1)).write_text("no recording")
    if os.geteuid() == 0:
        os.chown(template, 12345, 12345)
    else:
        template.unlink()
    for path in machine.store.iterdir():
        os.utime(path, (0, time.time() - 8 * 86400))
    before = set(machine.store.iterdir())

    Agent(machine, "--keep", "9d").stop()
    assert before < set(machine.store.iterdir())
    Agent(machine).stop()
    assert before - set(machine.store.iterdir()) == {own}


def test_a_size_bounds_the_files(machine):
    machine.simulate(gpus=16, noise=True)
    busy_job(machine, "[load(gpu, 0.5, 0.07) for gpu in range(16)]")
    Agent(machine, "--keep", "32KiB", "--interval", "0.01", "-o", "kept")
    seen = set()

    def has_deleted_two():
        sizes = {}
        for path in recordings(machine.directory / "kept"):
            with contextlib.suppress(FileNotFoundError):
                sizes[path] = path.stat().st_size
        seen.update(sizes)
        # A file may pass its share by a second's rows, and take the late ones.
        assert sum(sizes.values()) < 1.5 * 32 * 1024
        return len(seen - set(sizes)) >= 2

    wait_until(has_deleted_two, "two deletions", 90)
    assert not machine.store.exists()


def test_a_second_agent_yields_until_the_first_is_killed(machine):
    first = Agent(machine)
    second = machine.call("agent")
    assert second.returncode == 0
    assert f"already running for {machine.store}, as PID {first.process.pid}" in second.stderr
    assert "already" not in Agent(machine, "-o", "other").stop()

    def has_readings():
        gpus = machine.json("show")["gpus"]
        return gpus and gpus[0]["power_mean_w"] == 70

    wait_until(has_readings, "readings")
    helpers = psutil.Process(first.process.pid).children(recursive=True)
    first.process.kill()
    first.process.wait()
    assert has_readings() and not machine.json("show")["complete"]
    assert "already" not in Agent(machine).stop()
    wait_until(lambda: not any(map(is_alive, helpers)), "its helpers' end")


def test_another_users_file_is_not_taken_for_the_lock(machine):
    require(os.geteuid() == 0, "root, to make another user's file")
    Agent(machine).stop()
    (lock,) = machine.store.glob("*.lock")
    os.chown(lock, 12345, 12345)
    result = machine.call("agent")
    assert (result.returncode, "cannot record in" in result.stderr) == (1, True)


@contextlib.contextmanager
def cleared_behind_its_back(machine, agent):
    wait_until(lambda: recordings(machine.store), "a recording")
    process = psutil.Process(agent.process.pid)
    process.suspend()
    wait_until(lambda: process.status() == psutil.STATUS_STOPPED, "the agent's stop")
    shutil.rmtree(machine.store)
    yield
    process.resume()


def test_it_yields_to_an_agent_that_came_to_the_cleared_directory_first(machine):
    first = Agent(machine)
    with cleared_behind_its_back(machine, first):
        second = Agent(machine)
    assert first.process.wait(30) == 0
    assert f"already running for {machine.store}, as PID {second.process.pid}" in first.words
    assert "already" not in second.stop()


def test_its_files_do_not_make_a_job_ask_for_clearing(machine):
    machine.store.mkdir()
    large = machine.store / "agent-host-20260101-000000-01234567.gputime"
    with large.open("wb") as file:
        file.truncate(2 * GIB)
    assert "--delete-older-than" not in machine.run("sleep", "0.5").prose


def test_it_goes_on_after_its_directory_is_cleared(machine):
    agent = Agent(machine)
    with cleared_behind_its_back(machine, agent):
        pass
    wait_until(lambda: recordings(machine.store), "a new recording")
    assert "already running" in machine.call("agent").stderr
    agent.stop()
    assert machine.json("show")["gpus"][0]["uuid"] == machine.sim.uuid(0)


def test_its_recording_is_listed_but_is_no_job(machine):
    run = machine.run("true")
    Agent(machine)
    wait_until(lambda: len(machine.json("list")) == 2, "both in the list")
    assert machine.json("show")["id"] == run.summary["id"]
    server = serve(machine)
    job = machine.start(PROGRAM, *waiting_job(""), **PIPES)
    job_id = machine.latest_when(lambda now: now["command"][-1] == job.args[-1], "the job")["id"]
    for event in itertools.islice(server.events(), 30):
        shown = [feed["job"]["id"] for feed in event["feeds"] if "job" in feed]
        if job_id in shown:
            break
    assert shown == [job_id]


def test_a_missing_driver_is_told_once_and_picked_up_later(machine):
    machine.sim.set(init_error=9)
    agent = Agent(machine)
    agent.await_words("driver")
    time.sleep(2)
    machine.sim.set(init_error=0)
    agent.await_words("GPU readings began")
    assert len(agent.stop().splitlines()) == 3
    assert machine.json("show")["gpus"][0]["uuid"] == machine.sim.uuid(0)


def test_a_limit_on_the_size_of_files_is_only_a_full_disk(machine):
    machine.simulate(gpus=16)
    agent = Agent(machine, prefix=["sh", "-c", 'ulimit -f 2; exec "$@"', "sh"])
    agent.await_words("File too large")
    assert agent.stop().count("Cannot write") == 1


def test_the_gpumon_log_has_the_scripts_lines(machine):
    sim = machine.simulate(gpus=2)
    sim.set_gpu(1, temperature_c=61)
    sim.fault("nvmlDeviceGetTemperature", 3, gpu=0)
    busy_job(machine, "load(1, 1.0)")
    time.sleep(0.5)
    log = machine.directory / "GPU_TEMP"
    log.write_text("0,1,2,3.00,4\n")
    agent = Agent(machine, "--gpumon-log", log, "--push-interval", 1)
    # On a busy machine, the readings of so short an interval may slip into the next.
    interval = r"\n0,0,0,70\.00,N/A\n1,100,[1-9]\d,670\.00,61\n"
    wait_until(lambda: len(re.findall(f"(?={interval})", log.read_text())) >= 2, "two intervals")
    rotated = log.rename(log.with_suffix(".1"))
    wait_until(lambda: log.exists() and log.read_text(), "a new log")
    agent.stop()

    lines = rotated.read_text().splitlines()
    assert lines[0] == "0,1,2,3.00,4"
    assert "".join(line[0] for line in lines[1:]) == "01" * (len(lines) // 2)
    result = machine.call("import", rotated, "--row-interval", "1", "-o", "log.gputime")
    assert result.returncode == 0, result.stderr
    assert machine.json("show", "log.gputime")["gpus"][1]["temperature_max_c"] == 61


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--keep", "7"], 2, "such as 12h or 30d"),
        (["--keep", "1s"], 2, "at least 4s"),
        (["--keep", "5 parsecs"], 2, "such as 2GiB"),
        (["--gpumon-log", "."], 2, "name of a file"),
        (["--gpumon-log", "run.gputime"], 2, "is a recording"),
        (["-o", "run.gputime"], 1, "name a directory"),
    ],
)
def test_bad_options_name_the_remedy(machine, options, status, words):
    machine.run("-o", "run.gputime", "true")
    result = machine.call("agent", *options)
    assert (result.returncode, words in result.stderr) == (status, True), result.stderr
    assert machine.json("show", "run.gputime")["complete"]
