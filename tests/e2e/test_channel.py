"""How a job finds the channel, and what happens when it cannot, or abuses it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from format_reader import Recording
from harness import BUILD, GIB, JOB_PRELUDE, LIBRARY, MIB, PROGRAM, phases_of, python, wait_until

WITH_LIBRARY = f"""
import ctypes, json, mmap, os, random, subprocess, time
library = ctypes.CDLL({str(LIBRARY)!r})
path = os.environ["GPUTIME_CHANNEL"].split(":")[0]

def work(name):
    library.gputime_phase_begin(name), library.gputime_mark(name), library.gputime_phase_end()
    library.gputime_step(ctypes.c_int64(1))

def await_summary(condition):
    show = [{PROGRAM!r}, "show", "--json"]
    while not condition(json.loads(subprocess.run(show, capture_output=True).stdout or "{{}}")):
        time.sleep(0.05)
"""


def job(code):
    return python(WITH_LIBRARY + python(code)[-1])


def environment(machine, *options):
    lines = machine.call(*options, "env", "-0").stdout.split("\0")
    return dict(line.split("=", 1) for line in lines if line)


@pytest.mark.parametrize("own_path", [None, "", "/a:/b"])
def test_the_environment_gains_only_what_the_probes_need(machine, own_path):
    machine.env.pop("PYTHONPATH", None)
    if own_path is not None:
        machine.env["PYTHONPATH"] = own_path
    hooks = Path(PROGRAM).resolve().parent / "lib/gputime"
    usual, bare = environment(machine), environment(machine, "--no-hooks")
    assert usual.pop("GPUTIME_CHANNEL").startswith("/proc/") and bare.pop("GPUTIME_CHANNEL")
    assert usual.pop("GPUTIME_RUN_ID") != bare.pop("GPUTIME_RUN_ID")
    assert bare == machine.env
    assert usual == {
        **machine.env,
        **({"PYTHONPATH": f"{hooks}:{own_path}"} if own_path else {}),
        "GPUTIME_HOOKS": "1",
        "NVTX_INJECTION64_PATH": f"{hooks}/_gputime_probe/libgputime.so",
    }


def test_marks_arrive_under_exec(machine):
    assert machine.call("--exec", "--summary=s.json", *job("work(b'a')")).returncode == 0
    wait_until((machine.directory / "s.json").exists, "the summary")
    assert phases_of(json.loads((machine.directory / "s.json").read_text()))["a"]["count"] == 1


def test_nested_wrappers_both_get_everything(machine):
    outer = machine.run(PROGRAM, "--summary=inner.json", *job("work(b'a'); work(b'a')")).summary
    for summary in (outer, json.loads((machine.directory / "inner.json").read_text())):
        assert summary["steps"]["count"] == summary["marks"][0]["count"] == 2
        assert summary["hooks"] == {"status": "unused", "notices": []}


def test_a_running_job_shows_its_progress(machine):
    machine.run(
        *job("""
        work(b"a"), work(b"a")
        await_summary(lambda summary: summary.get("steps", {}).get("count") == 2)
        await_summary(lambda summary: summary["marks"] and summary["phases"][0]["count"] == 2)
    """)
    )


def test_lanes_of_ended_processes_are_used_again(machine):
    summary = machine.run(
        *job("""
        for count in range(1, 701):
            if os.fork() == 0:
                work(b"child")
                os._exit(0)
            os.wait()
            if count == 350:
                await_summary(lambda summary: summary.get("steps", {}).get("count") == count)
    """)
    ).summary
    assert (phases_of(summary)["child"]["count"], summary["probes"]["spans_dropped"]) == (700, 0)


def test_threads_beyond_the_lanes_are_counted(machine):
    run = machine.run(
        *job("""
        import threading
        together = threading.Barrier(520)
        for _ in range(520):
            threading.Thread(target=lambda: (work(b"a"), together.wait())).start()
    """)
    )
    assert (run.summary["steps"]["count"], run.summary["probes"]["spans_dropped"]) == (512, 16)
    assert {"steps.count", "phases[0].total_s"} <= set(run.summary["estimated"])
    assert "steps ≥512" in run.prose


SCRIBBLES = {
    "ones": "memory[:] = b'\\xff' * len(memory)",
    "zeros": "memory[: 1 << 16] = bytes(1 << 16)",
    "random": "memory[:] = random.randbytes(1 << 16) * (len(memory) >> 16)",
    "after the magic": "memory[16:4096] = random.randbytes(4080)",
    "a lane": "memory.seek(8 - (512 << 19), os.SEEK_END); memory.write(random.randbytes(4000))",
}


@pytest.mark.parametrize("scribble", SCRIBBLES.values(), ids=SCRIBBLES)
def test_scribbling_harms_neither_the_job_nor_what_was_recorded(machine, scribble):
    run = machine.run(
        *job(f"""
        work(b"before")
        await_summary(lambda summary: summary.get("steps", {{}}).get("count"))
        random.seed(1)
        memory = mmap.mmap(os.open(path, os.O_RDWR), 0)
        {scribble}
        await_summary(lambda summary: summary["hooks"]["notices"])
        for _ in range(5000):
            work(b"after")
        raise SystemExit(7)
    """),
        status=7,
    )
    assert run.summary["complete"]
    assert [notice["id"] for notice in run.summary["hooks"]["notices"]] == ["channel-damaged"]
    assert [mark["name"] for mark in run.summary["marks"]] == ["before"]
    assert (run.summary["steps"]["count"], list(phases_of(run.summary))) == (1, ["before"])
    assert "steps.count" in run.summary["estimated"]
    assert "The job overwrote the memory" in run.prose


def test_the_channel_cannot_be_resized(machine):
    run = machine.run(
        *job("""
        for size in (0, 1 << 40):
            try:
                os.truncate(path, size)
            except PermissionError:
                work(b"refused")
    """)
    )
    assert run.summary["marks"][0]["count"] == 2


def test_a_library_of_another_release_is_reported(machine):
    """What such a library does, since it finds a version that is not its own."""
    run = machine.run(*job("os.pwrite(os.open(path, os.O_RDWR), b'\\2', 16)"))
    assert [notice["id"] for notice in run.summary["hooks"]["notices"]] == ["other-version"]


def test_an_orphan_outlives_the_channel(machine):
    machine.run(
        *job("""
        if os.fork() == 0:
            os.closerange(0, 3)
            while library.gputime_is_recording():
                work(b"orphan")
            work(b"late")
            open("survived", "w").close()
    """)
    )
    wait_until((machine.directory / "survived").exists, "the orphan")


@pytest.mark.parametrize("flag", ["-I", "-E", "-S"])
def test_a_python_that_shuts_the_hooks_out_is_reported(machine, flag):
    run = machine.run(sys.executable, flag, "-c", "pass")
    assert run.summary["hooks"]["status"] == "not-attached"
    assert "The hooks could not attach" in run.prose
    assert machine.run("--no-hooks", sys.executable, flag, "-c", "").summary["hooks"] == {
        "status": "off",
        "notices": [],
    }


def test_a_trainer_behind_a_launcher_that_drops_the_variables_is_reported(machine):
    trainer = job("import torch; await_summary(lambda summary: summary['hooks']['notices'])")
    run = machine.run("env", "PYTHONPATH=", *trainer)
    assert run.summary["hooks"]["status"] == "not-attached"


def test_a_helper_without_a_framework_is_no_cause_for_a_notice(machine):
    run = machine.run("sh", "-c", '"$0" -I -c "import time; time.sleep(1)"; true', sys.executable)
    assert run.summary["hooks"] == {"status": "unused", "notices": []}


def test_a_copy_of_the_program_says_that_its_hooks_are_missing(machine):
    copy = shutil.copy(PROGRAM, machine.directory)
    result = subprocess.run([copy, "true"], env=machine.env, capture_output=True, text=True)
    assert (result.returncode, machine.json("show")["hooks"]["status"]) == (0, "not-attached")
    assert "Install gputime again" in " ".join(result.stderr.split())

    os.symlink(PROGRAM, machine.directory / "link")
    subprocess.run([machine.directory / "link", "-q", "true"], env=machine.env, check=True)
    assert machine.json("show")["hooks"]["status"] == "unused"


def under_limit(limit):
    return ["sh", "-c", f'ulimit {limit}; exec "$@"', "sh"]


def test_a_limit_on_file_size_costs_only_the_probes(machine):
    run = machine.run("echo", "ran", prefix=under_limit("-f 1000"))
    assert (run.stdout, run.summary["hooks"]["status"]) == ("ran\n", "not-attached")
    assert "Check ulimit" in run.prose


# It takes all that the limit leaves, but for 4 MiB more than it needs without gputime.
FILLS_ITS_LIMIT = """
import mmap, sys, gputime
size = int(open("/proc/self/statm").read().split()[0]) * mmap.PAGESIZE
print(size)
ballast = mmap.mmap(-1, int(sys.argv[1]))
for _ in range(3000):
    with gputime.phase("turn"):
        gputime.mark("mark")
    gputime.step()
"""


@pytest.mark.parametrize("limit", [60 * MIB, 400 * MIB, 8 * GIB])
@pytest.mark.parametrize("is_set_by", ["the caller", "the job"])
def test_a_job_that_fits_its_address_space_still_fits_and_is_recorded(machine, limit, is_set_by):
    machine.env["PYTHONPATH"] = str(BUILD / "python")
    trainer = python(FILLS_ITS_LIMIT)
    size = int(subprocess.check_output([*trainer, "1"], env=machine.env))
    limiting, ballast = under_limit(f"-v {limit // 1024}"), str(limit - size - 4 * MIB)
    outside, inside = (limiting, []) if is_set_by == "the caller" else ([], limiting)
    run = machine.run(*inside, *trainer, ballast, prefix=outside)
    counts = run.summary["steps"], run.summary["marks"][0], phases_of(run.summary)["turn"]
    assert [each["count"] for each in counts] == [3000] * 3
    assert (run.summary["hooks"]["notices"], run.problems) == ([], [])


def test_lanes_and_logs_are_reached_without_a_free_descriptor(machine):
    summary = machine.run(
        *job("""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
        for _ in range(1000):
            work(b"a")
    """)
    ).summary
    assert summary["steps"]["count"] == summary["marks"][0]["count"] == 1000


def test_the_steps_before_a_gpu_peak_are_kept_when_most_are_not(machine):
    (machine.directory / "job.py").write_text(
        WITH_LIBRARY
        + JOB_PRELUDE
        + """
def turns(name, count):
    for turn in range(count):
        library.gputime_phase_begin(name), library.gputime_phase_end()
        if turn % 1000 == 0:
            time.sleep(0.01)

def kept():
    summary = json.loads(subprocess.check_output([PROGRAM, "show", "--json"]))
    return summary["phases"][0]["count"] - summary["probes"]["spans_aggregated"]

await_first_list()
for _ in range(100):
    turns(b"early", 20000)
    await_summary(lambda summary: summary.get("phases"))
    if kept() >= 202000:
        break
turns(b"before the peak", 100)
await_summary(lambda summary: len(summary["phases"]) == 2)
hold(0, GIB)
await_summary(lambda summary: summary["peak_gpu_memory_bytes"] == GIB)
turns(b"late", 3000)
""".replace("PROGRAM", repr(PROGRAM))
    )
    machine.run(sys.executable, "job.py")
    (path,) = machine.store.iterdir()
    assert sum(span[0] == 1 for span in Recording(path).spans) == 100
