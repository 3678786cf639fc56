"""Those programs of examples/gallery whose verdict depends most on the real allocator or driver."""

import subprocess
import sys
from pathlib import Path

import pytest

from rig.worker import PATIENCE, job_environment

GALLERY = Path(__file__).resolve().parents[2] / "examples/gallery"

VERDICTS = {
    "oom_capacity.py": "oom-capacity",
    "oom_fragmentation.py": "oom-fragmentation",
    "oom_fragmentation.py --cured": None,
    "oom_leak.py": "oom-leak",
    "gpu_leak.py": "gpu-leak",
    "leaky_server.py": "gpu-leak",
    "cpu_by_accident.py": "idle-gpu",
    "small_batch.py": "low-utilization",
    "small_kernels.py": "low-utilization",
    "healthy.py overlapped-loading": None,
}


def command_of(words):
    program, *arguments = words.split()
    return [sys.executable, str(GALLERY / program), *arguments]


def play(gpu, record, report, words, expected, visible=None):
    recording = record("gallery-" + "-".join(words.replace(".py", "").split()))
    done = subprocess.run(
        [*recording.prefix, *command_of(words)],
        env=job_environment(visible or gpu.uuid),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    findings = recording.summary["findings"]
    report.note(words, " ".join(each["message"] for each in findings) or "no finding")
    assert done.returncode == (expected or "").startswith("oom-"), done.stderr[-1500:]
    # A hot card is no fault of the program's.
    alarms = [each for each in findings if each["severity"] != "note" and each["id"] != "throttled"]
    assert [each["id"] for each in alarms] == ([expected] if expected else [])


@pytest.mark.parametrize("words", VERDICTS)
def test_verdict(gpu, record, report, words):
    if words == "small_kernels.py" and not has_sm_activity(gpu):
        pytest.skip("SM activity needs Hopper or later")
    play(gpu, record, report, words, VERDICTS[words])


def has_sm_activity(gpu):
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader", f"--id={gpu.uuid}"]
    answer = subprocess.run(query, capture_output=True, text=True, timeout=PATIENCE).stdout
    return answer.partition(".")[0] in ("9", "10")


def test_neighbour(gpu, record, report):
    pipe, command = subprocess.PIPE, command_of("oom_neighbour.py --neighbour")
    with subprocess.Popen(command, env=job_environment(gpu.uuid), stdin=pipe, stdout=pipe) as other:
        assert other.stdout.readline().startswith(b"Holding")
        play(gpu, record, report, "oom_neighbour.py", "oom-neighbour")


@pytest.mark.parametrize("words", ["unused_gpu.py", "stray_tensor.py"])
def test_two_gpus(gpu, record, report, two_gpus, words):
    play(gpu, record, report, words, "idle-gpu", two_gpus)


def test_throttled(gpu, record, report):
    """Heat cannot be ordered, so a well cooled card shows only that there is no false alarm."""
    recording = record("gallery-throttled")
    command = [*recording.prefix, *command_of("throttled.py")]
    subprocess.run(command, env=job_environment(gpu.uuid), check=True, timeout=PATIENCE)
    reasons = recording.gpu["throttle_reasons"] or []
    is_found = any(each["id"] == "throttled" for each in recording.summary["findings"])
    report.note("throttled.py", f"reasons {reasons}; finding: {is_found}")
    assert not is_found or any(each.endswith(("thermal", "slowdown", "brake")) for each in reasons)
