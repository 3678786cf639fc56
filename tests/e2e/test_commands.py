"""Usage, attach, show, list and doctor."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from subprocess import PIPE

import pytest

from harness import GIB, PROGRAM, gpu_job, require


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 125, "the command to run is missing"),
        ("run -q", 125, "the command to run is missing"),
        ("--bogus true", 125, "unknown option --bogus"),
        ("-o", 125, "--output needs a value"),
        ("-o /dev/stdout true", 125, "-o needs the name of a file"),
        ("-o -q true", 125, "a file name is missing"),
        ("--quiet=yes true", 125, "takes no value"),
        ("--interval 0 true", 125, "from 0.01 to 3600"),
        ("--interval nan true", 125, "from 0.01 to 3600"),
        ("--interval 0,5 true", 125, "such as 0.5"),
        ("--tag batch true", 125, "KEY=VALUE"),
        ("--gpus 0,x true", 125, "indices or UUIDs"),
        ("--summary . true", 125, "is a directory"),
        ("attach", 2, "PID is missing"),
        ("attach python", 2, "is not a PID"),
        ("attach 4194303", 1, "no running process"),
        ("show --exec", 2, "unknown option"),
        ("show", 1, "no recordings"),
        ("show nothing", 1, "No such file"),
        ("export", 2, "--format csv, jsonl, perfetto or tensorboard"),
        ("export --format xml", 2, 'not "xml"'),
        ("export --format csv", 1, "no recordings"),
        ("import", 2, "FILE... is missing"),
        ("import nothing", 1, "No such file"),
        ("import log --columns a,b", 2, "such as timestamp,index"),
        ("import log --row-interval 0", 2, "from 0.001 to 86400"),
        ("import log --gpu-count 65", 2, "from 1 to 64"),
        ("import log --date-order ymd", 2, "dmy or mdy"),
        ("list extra", 2, "unexpected argument"),
        ("list --delete-older-than 30", 2, "such as 30d"),
    ],
)
def test_bad_usage(machine, arguments, status, message):
    result = machine.call(*arguments.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
    assert not machine.store.exists()


def test_program_named_like_a_subcommand(machine):
    (machine.directory / "list").write_text("#!/bin/sh\necho mine")
    (machine.directory / "list").chmod(0o755)
    machine.env["PATH"] = f"{machine.directory}:{machine.env['PATH']}"
    assert machine.call("run", "--", "list").stdout == "mine\n"


def test_tags(machine):
    run = machine.run("--tag", "a=1", "--tag=b=x=y", "--tag", "a=2", "--tag", "é=", "true")
    assert run.summary["tags"] == {"a": "2", "b": "x=y", "é": ""}


def test_gpus_chooses_what_is_watched(machine):
    sim = machine.simulate(4)
    job = gpu_job(
        "hold(0, GIB); hold(2, 2 * GIB); time.sleep(1); print(os.getenv('CUDA_VISIBLE_DEVICES'))"
    )
    run = machine.run("--gpus", f"2,{sim.uuid(3)}", *job)
    assert [gpu["index"] for gpu in run.summary["gpus"]] == [2, 3]
    assert (run.stdout, run.summary["peak_gpu_memory_bytes"]) == ("None\n", 2 * GIB)
    run = machine.run("--gpus", "1,9", *job)
    assert (run.summary["peak_gpu_memory_bytes"], run.problems) == (None, ["no-such-gpu"])


def start_attached(machine):
    job = machine.start(
        *gpu_job("""
        while time.process_time() < 1:
            pass
        os.mkfifo("ready"), os.mkfifo("done")
        rank = child("os.setsid(); hold(0, 2 * GIB); "
                     "open('ready', 'w').close(); open('done').read()")
        open("ready").read()
        print(flush=True)
        try:
            input()
            hold(0, 5 * GIB)
            settle()
        finally:
            open("done", "w").close()
        rank.wait()
        sys.exit(4)
    """),
        stdin=PIPE,
        stdout=PIPE,
    )
    job.stdout.readline()
    attach = machine.start(PROGRAM, "attach", str(job.pid), "--summary", "s.json", stderr=PIPE)
    machine.latest_when(lambda summary: summary["peak_gpu_memory_bytes"], "the first peak")
    return job, attach


def test_attach_until_the_job_ends(machine):
    job, attach = start_attached(machine)
    job.stdin.write("\n")
    job.stdin.flush()
    _, stderr = attach.communicate(timeout=30)
    summary = json.loads((machine.directory / "s.json").read_text())
    assert (attach.returncode, job.wait(), summary["exit_code"]) == (0, 4, 4)
    assert (summary["peak_gpu_memory_bytes"], summary["command"]) == (7 * GIB, list(job.args))
    assert summary["host"]["cpu_s"] < 0.8  # not the second from before
    assert "7.0 / 80.0 GiB" in stderr


def test_ctrl_c_detaches_and_leaves_the_job(machine):
    job, attach = start_attached(machine)
    attach.send_signal(signal.SIGINT)
    _, stderr = attach.communicate(timeout=30)
    summary = machine.json("show")
    assert (attach.returncode, job.poll()) == (0, None)
    assert (summary["complete"], summary["exit_code"], summary["survivors"]) == (True, None, [])
    assert "detached" in stderr
    job.communicate("")


def test_show_by_id_directory_or_several(machine):
    first, second = (machine.run("-o", "runs/", "echo", word).summary for word in ("a", "b"))
    third = machine.run("true").summary
    assert [machine.json("show", *name) for name in ([first["id"][:8]], ["runs"], [])] == [
        first,
        second,
        third,
    ]
    result = machine.call("show", "--json", first["id"], "missing", third["id"])
    assert [json.loads(line) for line in result.stdout.splitlines()] == [first, third]
    assert result.returncode == 1


def test_list_and_deleting_old_runs(machine):
    assert "No runs yet" in machine.call("list").stdout
    machine.run(*gpu_job("hold(0, 3 * GIB); settle()"))
    machine.run("-o", "mine.gputime", "false", status=1)
    machine.run("sh", "-c", "kill $$", status=-15)
    old, mine, recent = machine.json("list")
    assert (old["peak_single_gpu_memory_bytes"], mine["exit_code"], recent["signal"]) == (
        3 * GIB,
        1,
        15,
    )
    rows = machine.call("list").stdout.splitlines()[1:]
    for row, run, cell in zip(
        rows, (old, mine, recent), ("3.0 GiB", "exit 1", "SIGTERM"), strict=True
    ):
        assert row.startswith(run["id"][:8])
        assert cell in row

    (machine.store / "notes.gputime").write_text("not ours")
    for path in (old["path"], mine["path"], machine.store / "notes.gputime"):
        os.utime(path, (time.time() - 31 * 86400,) * 2)
    assert "Deleted 1 run " in machine.call("list", "--delete-older-than", "30d").stdout
    assert machine.json("list") == [mine, recent]
    assert (machine.store / "notes.gputime").exists()


def test_large_store_is_mentioned_and_kept(machine):
    assert "--delete-older-than" not in machine.run("sleep", "1").stderr
    (path,) = machine.store.iterdir()
    os.truncate(path, GIB + 1)
    assert "gputime list --delete-older-than 30d" in machine.run("sleep", "1").stderr
    assert path.exists()


def checks_of(machine, status):
    result = machine.call("doctor", "--json")
    assert result.returncode == status
    return {check["id"]: check for check in json.loads(result.stdout)["checks"]}


def test_doctor_says_what_works(machine):
    machine.sim.set_gpu(0, gpm=False, energy_counter=False, fan_percent=30)
    checks = checks_of(machine, 0)
    gives, lacks = checks["gpu"]["message"].split("Lacks")
    assert all(word in gives for word in (machine.sim.uuid(0), "utilization", "fan", "PCIe"))
    assert lacks == " SM and tensor activity, NVLink."
    assert checks["no-energy-counter"]["status"] == "note"
    assert list(machine.store.iterdir()) == []


def test_doctor_gives_remedies(machine):
    machine.simulate(init_error=18)
    machine.env["GPUTIME_DIR"] = "/dev/null/store"
    checks = checks_of(machine, 1)
    assert "Reboot" in checks["driver-mismatch"]["message"]
    assert "Set GPUTIME_DIR" in checks["recordings"]["message"]
    assert checks["host"]["status"] == "ok"


def test_doctor_outlives_a_hung_driver(machine):
    machine.sim.fault("*", "hang")
    assert any(check["status"] == "failed" for check in checks_of(machine, 1).values())


def test_attach_to_a_process_with_an_empty_command_line(machine):
    job = machine.start("", "60", executable=shutil.which("sleep"))
    attach = machine.start(PROGRAM, "attach", "-q", str(job.pid))
    assert machine.latest_when(lambda summary: summary, "the recording")["command"] == ["sleep"]
    job.kill()
    assert attach.wait(20) == 0


def test_user_without_a_home_or_a_passwd_entry():
    require(os.geteuid() == 0, "root, to become such a user")
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        os.chown(directory, 54321, 54321)
        program = shutil.copy(PROGRAM, directory)
        user = {"user": 54321, "group": 54321, "cwd": directory, "env": {"TMPDIR": directory}}
        assert subprocess.run([program, "-q", "/bin/sh", "-c", "exit 3"], **user).returncode == 3
        summary = json.loads(subprocess.check_output([program, "show", "--json"], **user))
    assert (summary["exit_code"], summary["host"]["peak_memory_bytes"] > 0) == (3, True)


def test_doctor_waits_for_a_driver_without_persistence_mode(machine):
    machine.simulate(init_delay=3.0)
    checks = checks_of(machine, 0)
    assert "no-energy-counter" not in checks
    assert checks["gpu"]["message"].endswith("Lacks fan, NVLink.")
