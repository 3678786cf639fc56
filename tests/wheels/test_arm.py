"""The aarch64 wheel under qemu-user, on glibc 2.17. Each Arm program is started through qemu."""

import json
import subprocess

import pytest
from pytest import approx

from harness import GIB, JOB_PRELUDE, ROOT, phases_of
from wheels import PACKAGING, check_linux_wheel, linux_wheel, pip_install, sysroot

QEMU = ["qemu-aarch64", "-L", sysroot("aarch64")]
PYTHON = PACKAGING / "arm-python/bin/python"

# Bytes above 127 and negative numbers are where an unsigned char shows.
TRAINING = """
import gputime, threading
def train():
    for _ in range(500):
        with gputime.phase("größe"):
            pass
hold(0, 3 * GIB)
load(0, 1)
await_first_list()
threads = [threading.Thread(target=train) for _ in range(4)]
for thread in threads:
    thread.start()
for _ in range(600):
    gputime.mark("学習")
for thread in threads:
    thread.join()
hold(0, GIB)
settle()
print(os.uname().machine, os.confstr("CS_GNU_LIBC_VERSION"))
sys.exit(3)
"""


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    target = tmp_path_factory.mktemp("arm")
    platform = ["--platform=manylinux2014_aarch64", "--only-binary=:all:"]
    pip_install(*platform, "--target", target, linux_wheel("aarch64"))
    return target


@pytest.fixture
def arm(machine, target):
    """Runs an Arm program. The stand-in's state has another layout there, so Arm code makes it."""

    def run(*command, status=0):
        options = {"env": machine.env, "cwd": machine.directory, "timeout": 120}
        result = subprocess.run([*QEMU, *command], capture_output=True, text=True, **options)
        assert result.returncode == status, result.stderr
        return result.stdout

    stand_in = PACKAGING / "aarch64/sim"
    machine.env["PYTHONPATH"] += f":{target}"
    machine.env.update(GPUSIM_BUILD=str(stand_in), LD_LIBRARY_PATH=str(stand_in / "current"))
    return run


def test_the_wheel_is_whole_and_needs_only_glibc_2_17():
    check_linux_wheel("aarch64")


def test_a_job_is_recorded_and_opens_on_x86_64(machine, arm, target):
    scenario = "gpusim.Sim(os.path.dirname(os.environ['GPUSIM_STATE'])).neighbour(0, 10 << 30)"
    arm(PYTHON, "-S", "-c", f"import gpusim, os; {scenario}")
    job = [*QEMU, PYTHON, "-c", JOB_PRELUDE + TRAINING]
    output = arm(target / "bin/gputime", "--summary=s.json", "--tag=név=é", *job, status=3)
    assert output == "aarch64 glibc 2.17\n"

    summary = json.loads((machine.directory / "s.json").read_text())
    assert (summary["peak_gpu_memory_bytes"], summary["attribution"]) == (3 * GIB, "process")
    assert summary["gpus"][0]["peak_device_memory_bytes"] == approx(13 * GIB, abs=GIB)
    assert summary["gpus"][0]["utilization_mean_percent"] > 0
    assert phases_of(summary)["größe"]["count"] == 2000
    assert [(mark["name"], mark["count"]) for mark in summary["marks"]] == [("学習", 600)]
    assert (summary["tags"], summary["problems"]) == ({"név": "é"}, [])
    assert machine.json("show") == summary


@pytest.mark.parametrize("command", ["show --json", "show", "export --format=jsonl"])
def test_recordings_from_x86_64_read_the_same(machine, arm, target, command):
    recordings = sorted((ROOT / "tests/e2e/recordings").glob("*.gputime"))
    assert recordings
    for recording in recordings:
        arguments = [*command.split(), recording]
        assert arm(target / "bin/gputime", *arguments) == machine.call(*arguments).stdout != ""
