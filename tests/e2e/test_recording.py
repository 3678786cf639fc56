"""The file: private, crash-safe, readable while it grows and after damage, and never destroyed."""

import json
import os
import random
import re
import signal
import stat
from subprocess import PIPE

import pytest

from format_reader import Recording
from harness import GIB, PROGRAM, ROOT, gpu_job, helper_of, is_alive, namespaces, wait_until

SHORT_JOB = gpu_job("hold(0, 3 * GIB); load(0, 0.5); time.sleep(1.2); print('out'); sys.exit(3)")
ENDLESS_JOB = gpu_job("hold(0, 3 * GIB); input(); sys.exit(3)")


def start_and_await_peak(machine, *options, **popen):
    wrapper = machine.start(PROGRAM, *options, *ENDLESS_JOB, stdin=PIPE, **popen)
    return wrapper, machine.latest_when(lambda run: run["peak_gpu_memory_bytes"], "the peak")


def small_disk(size):
    return namespaces(f"mkdir disk; mount -t tmpfs -o size={size} none disk")


def test_show_gives_the_summary_that_the_run_gave(machine):
    run = machine.run("--tag", "batch=32", *SHORT_JOB, status=3)
    assert machine.json("show") == run.summary
    assert run.stderr.startswith(machine.call("show").stdout)


def test_file_is_as_specified(machine):
    run = machine.run("-o", "r.gputime", "--tag", "a=b", *SHORT_JOB, status=3)
    recording = Recording(machine.directory / "r.gputime")
    start, end = recording.records[1][0], recording.records[5][0]
    assert (start[1], start[5]) == ([run.summary["id"].encode()], [b"a=b"])
    assert [word.decode() for word in start[4]] == SHORT_JOB
    assert (end[2], end[6]) == ([3], [3 * GIB])
    assert recording.records[2][0][3] == [machine.sim.uuid(0).encode()]
    assert max(point.max for point in recording.series["job.gpu.memory", 0]) == 3 * GIB
    energy = sum(point.value for point in recording.series["gpu.energy", 0])
    assert energy == pytest.approx(run.summary["energy_j"])


def test_only_the_owner_can_read_it_and_it_holds_no_secret(machine):
    machine.env["WANDB_API_KEY"] = "secret-0"
    arguments = [
        "--hf-token",
        "secret-1",
        "--api_key=secret-2",
        "db.password=secret-3",
        "--lr",
        "3",
    ]
    umask = ["sh", "-c", 'umask 0; exec "$@"', "sh"]
    run = machine.run("--tag", "token=secret-4", "echo", *arguments, prefix=umask)
    (path,) = machine.store.iterdir()
    assert run.stdout == " ".join(arguments) + "\n"
    assert run.summary["command"][1:] == [
        "--hf-token",
        "***",
        "--api_key=***",
        "db.password=***",
        "--lr",
        "3",
    ]
    assert b"secret-" not in path.read_bytes() + run.stderr.encode()
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, machine.store)] == [0o600, 0o700]


@pytest.mark.parametrize(
    ("unset", "place"),
    [
        ([], "store"),
        (["GPUTIME_DIR"], "state/gputime"),
        (["GPUTIME_DIR", "XDG_STATE_HOME"], "home/.local/state/gputime"),
    ],
)
def test_default_place(machine, unset, place):
    machine.env.update(
        XDG_STATE_HOME=str(machine.directory / "state"), HOME=str(machine.directory / "home")
    )
    for name in unset:
        del machine.env[name]
    machine.run("true")
    assert len(list((machine.directory / place).glob("*.gputime"))) == 1


def test_show_and_list_while_it_is_written(machine):
    wrapper, summary = start_and_await_peak(machine, "-q")
    assert (summary["complete"], summary["running"], summary["exit_code"]) == (False, True, None)
    assert "running" in machine.call("show").stdout.splitlines()[0]
    (listed,) = machine.json("list")
    assert (listed["running"], listed["peak_single_gpu_memory_bytes"]) == (True, 3 * GIB)
    assert "Deleted 0 runs" in machine.call("list", "--delete-older-than", "0s").stdout
    wrapper.communicate("\n")
    assert machine.json("show")["complete"]


def test_killing_everything_leaves_a_readable_recording(machine):
    wrapper, before = start_and_await_peak(machine)
    helpers = [helper_of(wrapper.pid, name) for name in ("gputime-record", "gputime-driver")]
    helpers[0].kill()
    wrapper.kill()
    wait_until(lambda: not any(map(is_alive, helpers)), "the helpers to end")
    summary = machine.json("show")
    assert (summary["complete"], summary["running"], summary["damaged"]) == (False, False, False)
    assert summary["peak_gpu_memory_bytes"] == 3 * GIB
    assert summary["duration_s"] >= before["duration_s"]
    assert "has no end" in machine.call("show").stdout


@pytest.mark.parametrize(
    ("number", "cause"), [(signal.SIGKILL, "was killed"), (signal.SIGSTOP, "did not finish")]
)
def test_dead_or_stuck_recorder_does_not_touch_the_job(machine, number, cause):
    wrapper, _ = start_and_await_peak(machine, "--summary", "s.json", stderr=PIPE)
    recorder = helper_of(wrapper.pid, "gputime-record")
    recorder.send_signal(number)
    try:
        _, stderr = wrapper.communicate("\n", timeout=30)
    finally:
        if is_alive(recorder):
            recorder.kill()
    summary = json.loads((machine.directory / "s.json").read_text())
    assert (wrapper.returncode, summary["exit_code"], summary["complete"]) == (3, 3, False)
    assert cause in stderr


def test_output_keeps_earlier_recordings(machine):
    ids = [machine.run("-o", "r.gputime", "true").summary["id"] for _ in range(2)]
    quiet = machine.run("-q", "-o", "r.gputime", "true")
    assert re.fullmatch(
        r"gputime: The earlier recording is now \S+/r\.2\.gputime\.\n", quiet.stderr
    )
    names = ["r.1.gputime", "r.2.gputime", "r.gputime"]
    assert [machine.json("show", name)["id"] for name in names] == [*ids, quiet.summary["id"]]
    assert [os.path.basename(run["path"]) for run in machine.json("list")] == names


def test_runs_that_race_for_one_name_all_survive(machine):
    racers = [machine.start(PROGRAM, "-q", "-o", "r.gputime", "sleep", "0.5") for _ in range(8)]
    assert [racer.wait() for racer in racers] == [0] * 8
    runs = [machine.json("show", path) for path in machine.directory.glob("r*.gputime")]
    assert len({run["id"] for run in runs if run["complete"] and not run["damaged"]}) == 8


def test_other_files_are_refused_before_the_job_starts(machine):
    machine.run("-o", "r.gputime", "true")
    (machine.directory / "train.py").write_text("precious")
    before = (machine.directory / "r.gputime").read_bytes()
    for options in (["-o", "train.py"], ["--summary", "r.gputime"], ["-o", "x", "--summary", "x"]):
        result = machine.call(*options, "echo", "ran")
        assert (result.returncode, result.stdout) == (125, "")
        assert "choose another name" in result.stderr
    assert (machine.directory / "train.py").read_text() == "precious"
    assert (machine.directory / "r.gputime").read_bytes() == before


def test_output_to_a_directory_an_empty_file_or_nowhere(machine):
    (machine.directory / "empty").touch(0o644)
    for output in ("runs/", "runs", "empty"):
        assert machine.run("-o", output, "true").summary == machine.json("show", output)
    assert stat.S_IMODE((machine.directory / "empty").stat().st_mode) == 0o600
    assert "gputime show" not in machine.run("-o", "/dev/null", "true").stderr
    assert len(machine.json("list")) == 3


def test_summary_to_a_stream(machine):
    assert json.loads(machine.call("--summary", "/dev/stdout", "true").stdout)["exit_code"] == 0


def test_unwritable_places_fall_back(machine):
    (machine.directory / "file").touch()
    run = machine.run("-o", "file/r.gputime", *SHORT_JOB, status=3)
    assert "(Not a directory), so the recording is " + str(machine.store) in run.prose

    machine.env["GPUTIME_DIR"] = "file/store"
    run = machine.run(*SHORT_JOB, status=3)
    assert "Set GPUTIME_DIR" in run.prose
    assert machine.json("show") == run.summary

    machine.env["TMPDIR"] = str(machine.directory / "file")
    run = machine.run(*SHORT_JOB, status=3)
    assert "there is no recording" in run.prose
    assert (run.stdout, run.summary["peak_gpu_memory_bytes"]) == ("out\n", 3 * GIB)

    result = machine.call("--summary", "file/s.json", "sh", "-c", "exit 3")
    assert result.returncode == 3
    assert "cannot write the summary to file/s.json" in result.stderr


def test_temporary_directory_that_others_can_reach_is_not_used(machine):
    trap = machine.directory / f"tmp/gputime-{os.geteuid()}"
    trap.mkdir()
    trap.chmod(0o777)
    machine.env["GPUTIME_DIR"] = "/dev/null/store"
    assert "there is no recording" in machine.run("true").prose
    assert list(trap.iterdir()) == []


def test_disk_that_is_full_from_the_start(machine):
    run = machine.run("-o", "/dev/full", *SHORT_JOB, status=3)
    assert "(No space left on device), so the recording is" in run.prose


@pytest.mark.parametrize("is_cleared", [False, True])
def test_disk_that_fills_up(machine, is_cleared):
    machine.simulate(8, noise=True)
    job = gpu_job(f"""
        await_first_list()
        subprocess.run("cat /dev/zero > disk/filler", shell=True, stderr=subprocess.DEVNULL)
        for gpu in range(8):
            hold(gpu, GIB)
            load(gpu, 0.5, 0.7)
        path = "disk/r.gputime"
        while os.path.getsize(path) % 4096:
            time.sleep(0.1)
        time.sleep(1.5)
        hold(0, 9 * GIB)
        settle()
        if {is_cleared}:
            os.remove("disk/filler")
    """)
    prefix = [*small_disk("64k"), "sh", "-c", '"$@"; cp disk/r.gputime .', "sh"]
    run = machine.run("-o", "disk/r.gputime", *job, prefix=prefix)
    kept = machine.json("show", "r.gputime")
    assert run.summary["peak_single_gpu_memory_bytes"] == 9 * GIB
    assert ("No space left on device" in run.prose) != is_cleared
    assert (kept == run.summary) if is_cleared else (not kept["complete"] and kept["gpus"])


def test_file_size_limit(machine):
    prefix = ["sh", "-c", 'ulimit -f 1; exec "$@"', "sh"]
    result = machine.call(*SHORT_JOB, prefix=prefix)
    assert (result.returncode, result.stdout) == (3, "out\n")
    assert "File too large" in " ".join(result.stderr.split())


def test_cut_and_damaged_files(machine):
    whole = machine.run("-o", "r.gputime", *gpu_job("hold(0, 3 * GIB); time.sleep(4)")).summary
    data, broken = (machine.directory / "r.gputime").read_bytes(), machine.directory / "broken"
    chance = random.Random(1)
    opened = 0
    for trial in range(200):
        at = chance.randrange(len(data))
        flipped = data[:at] + bytes([data[at] ^ 1 << trial % 8]) + data[at + 1 :]
        broken.write_bytes(flipped if trial % 2 else data[:at])
        result = machine.call("show", "--json", broken)
        assert machine.call("show", broken).returncode == result.returncode
        if result.returncode == 1:
            assert str(broken) in result.stderr
            continue
        opened += 1
        summary = json.loads(result.stdout)
        assert summary["damaged"] or not summary["complete"]
        peak = summary["peak_gpu_memory_bytes"]
        assert peak in (None, whole["peak_gpu_memory_bytes"]) or not summary["complete"]
    assert opened > 130


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a gputime recording"),
        (b"timestamp, utilization.gpu [%]\n" * 9, "not a gputime recording"),
        (b"\x89GPUTIME\x02\0\0\0", "upgrade gputime"),
        (b"\x89GPUTIME\x01\0\0\0" + bytes(5000), "cut off or damaged"),
    ],
    ids=["empty", "csv", "newer", "zeros"],
)
def test_foreign_files(machine, content, message):
    machine.store.mkdir()
    (machine.store / "x.gputime").write_bytes(content)
    result = machine.call("show", "store/x.gputime")
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
    assert machine.call("list").returncode == 0


@pytest.mark.parametrize("name", ["format-1", "format-1-probes", "format-1-stages"])
def test_released_recordings_still_open(machine, name):
    """The file stays as it is for good; later releases may only add keys to its summary."""

    def assert_contains(actual, expected):
        if isinstance(expected, dict):
            for key in expected:
                assert_contains(actual[key], expected[key])
        elif isinstance(expected, list):
            for pair in zip(actual, expected, strict=True):
                assert_contains(*pair)
        else:
            assert actual == expected

    fixture = ROOT / f"tests/e2e/recordings/{name}.gputime"
    released = json.loads(fixture.with_suffix(".json").read_text())
    del released["findings"]  # later releases draw more from the same records
    assert_contains(machine.json("show", fixture), released)


def test_recording_outlives_a_job_that_clears_its_output_directory(machine):
    (machine.directory / "out").mkdir()
    job = "until [ -s out/r.gputime ]; do sleep 0.1; done; sleep 0.6; rm -r out; sleep 1"
    run = machine.run("-o", "out/r.gputime", "sh", "-c", job)
    assert "was deleted during the run, so the recording is" in run.prose
    assert machine.json("show") == run.summary


def test_summary_never_replaces_anything_else(machine):
    (machine.directory / "train.py").write_text("precious")
    assert machine.call("--summary", "train.py", "true").returncode == 125
    result = machine.call("-o", "x.gputime", "--summary", "./x.gputime", "true")
    assert "cannot write the summary" in result.stderr
    assert machine.json("show", "x.gputime")["complete"]


def test_exec_leaves_no_stale_summary(machine):
    (machine.directory / "s.json").write_text("{}")
    job = ["sh", "-c", "test -e s.json"]
    assert machine.call("--exec", "--summary", "s.json", *job).returncode == 1


def test_summary_shares_standard_outputs_position(machine):
    prefix = ["sh", "-c", '("$@"; echo after) > file', "sh"]
    machine.call("--summary", "/dev/stdout", "echo", "before", prefix=prefix)
    first, *summary, last = (machine.directory / "file").read_text().splitlines()
    assert (first, json.loads("".join(summary))["exit_code"], last) == ("before", 0, "after")


def test_deleting_spares_a_named_file_inside_the_store(machine):
    machine.store.mkdir()
    machine.run("-o", "store/baseline.gputime", "true")
    assert "Deleted 0 runs" in machine.call("list", "--delete-older-than", "0s").stdout
    assert len(machine.json("list")) == 1


@pytest.mark.parametrize(
    ("argument", "stored"),
    [
        ("--num_key_value_heads=8", None),
        ("--token-budget=100", None),
        ("--eos_token=</s>", None),
        ("sort_key=loss", None),
        ("/data/key:/mnt", None),
        ("AWS_ACCESS_KEY_ID=x", "AWS_ACCESS_KEY_ID=***"),
        ("SECRET_KEY_BASE=x", "SECRET_KEY_BASE=***"),
        ("run(['--token', 'x'])", "run(['--token', ***])"),
        ('environ["HF_TOKEN"]="x"', 'environ["HF_TOKEN"]=***'),
    ],
)
def test_what_counts_as_a_secret(machine, argument, stored):
    assert machine.run("true", argument).summary["command"][1] == (stored or argument)
