"""Why it died, and why it will."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from gallery import CAPACITY, alarms, figures, line_of, verdict
from harness import GIB, MIB, wait_until

RESERVE, CONTEXT = 479 * MIB, 400 * MIB


def out_of_memory(gallery, program, identifier):
    """Checks what every such finding says against the job's own traceback."""
    run = gallery.play(program, status=1)
    finding = verdict(run, identifier, "error")
    file, line = re.findall(r'examples/gallery/(\w+\.py)", line (\d+)', run.stderr)[-1]
    request, free = map(int, re.search(r"memory: (\d+) bytes, (\d+) free", run.stderr).groups())
    assert f" at {file}:{line} " in finding["message"]
    assert figures(finding, "It asked for # with # free of #.") == approx(
        [request, free, CAPACITY], rel=0.05
    )
    assert (finding["rank"], finding["gpu"]) == (0, 0)
    return finding


def test_capacity(gallery):
    finding = out_of_memory(gallery.with_gpus(), "oom_capacity.py", "oom-capacity")
    line = line_of("oom_capacity.py", "trainer.model(tokens)")
    assert f"in step 1, in forward, at {line} " in finding["message"]
    assert "Among its tensors: " in finding["message"]
    assert "smaller batch with gradient accumulation" in finding["advice"]


def test_fragmentation(gallery):
    finding = out_of_memory(gallery.with_gpus(), "oom_fragmentation.py", "oom-fragmentation")
    free = CAPACITY - RESERVE - CONTEXT
    assert figures(finding, "tensors held #, its allocator's cache #.") == approx(
        [9 * 0.055 * free, 9 * 0.045 * free], rel=0.02
    )
    assert "expandable_segments:True" in finding["advice"]


def test_fatal_leak(gallery):
    finding = out_of_memory(gallery.with_gpus(), "oom_leak.py", "oom-leak")
    # Five activations of 64 MiB, and the log-probabilities.
    assert figures(finding, "grown by # a step") == approx(5 * 64 * MIB + 32 * MIB, rel=0.01)


@pytest.fixture
def neighbour(gallery):
    command = gallery.with_gpus().command("oom_neighbour.py", "--neighbour")
    process = gallery.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline().startswith("Holding")
    return process


def test_neighbour(gallery, neighbour):
    finding = out_of_memory(gallery, "oom_neighbour.py", "oom-neighbour")
    held = approx(0.6 * CAPACITY + CONTEXT, rel=0.01)
    assert figures(finding, "other processes #.") == held
    assert figures(finding, f"(PID {neighbour.pid}, #)") == held
    assert not alarms(gallery.play("oom_neighbour.py", "--cured"))


def test_gpu_leak(gallery):
    run = gallery.with_gpus().play("gpu_leak.py")
    finding = verdict(run, "gpu-leak")
    assert figures(finding, "grows by # a step") == approx(32 * MIB, rel=0.01)
    assert f"left 32 MiB from {line_of('gpu_leak.py', 'logits = ')} " in finding["message"]
    room = CAPACITY - RESERVE - CONTEXT - run.summary["ranks"][0]["peak_allocated_bytes"]
    assert figures(finding, "in about # more steps") == approx(room / (32 * MIB), rel=0.15)
    assert (finding["rank"], finding["gpu"]) == (0, 0)


def test_host_leak(gallery):
    finding = verdict(gallery.play("host_leak.py"), "host-leak")
    assert figures(finding, "RAM grows by # a step") == approx(4 * MIB, rel=0.25)


def test_an_exception(gallery):
    finding = verdict(gallery.play("short_batch.py", status=1), "exception", "error")
    line = line_of("short_batch.py", "tokens.view")
    assert "uncaught RuntimeError after" in finding["message"]
    assert f"at {line} (in <module>): shape '[8, 16]' is invalid" in finding["message"]


def test_a_kernel_that_faults(gallery):
    finding, exception = alarms(gallery.with_gpus().play("gpu_fault.py", status=1))
    assert [each["severity"] for each in (finding, exception)] == ["error"] * 2
    assert (finding["id"], exception["id"]) == ("gpu-fault", "exception")
    assert "a token or a label that is too large" in exception["advice"]
    assert finding["message"].startswith("Xid 43 on GPU 0")
    assert "index out of range" in finding["advice"]


@pytest.fixture
def limited():
    """A prefix that runs a command in a new memory cgroup of 1 GiB, beneath the test's own."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
    if "memory" in groups:
        parent = f"/sys/fs/cgroup/memory{groups['memory']}"
        settings = {"memory.limit_in_bytes": GIB, "memory.swappiness": 0}
    else:
        parent = f"/sys/fs/cgroup{groups.get('', '/')}"
        settings = {"memory.max": GIB, "memory.swap.max": 0}
    group = Path(parent, f"gputime-test-{os.getpid()}")
    join = ["sh", "-ec", f'echo $$ > "{group}/cgroup.procs"; exec "$@"', "sh"]
    try:
        group.mkdir()
    except OSError as error:
        pytest.skip(f"may not make a memory cgroup: {error}")
    try:
        try:
            for name, value in settings.items():
                with open(group / name, "r+") as file:
                    file.write(str(value))
            subprocess.run([*join, "true"], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"may not limit or join a memory cgroup: {error}")
        yield join
    finally:
        wait_until(lambda: not (group / "cgroup.procs").read_text(), "the cgroup to empty")
        group.rmdir()


def test_a_kill_by_the_kernel(gallery, limited):
    run = gallery.run(*gallery.command("host_oom.py"), prefix=limited, status=-signal.SIGKILL)
    finding = verdict(run, "host-oom", "error")
    assert "killed the job for lack of RAM" in finding["message"]
    assert figures(finding, "cgroup allows #.") == GIB
    # The cgroup's count of kills is now 1, which must not be held against the next job.
    assert gallery.play("host_oom.py", "--cured", prefix=limited).summary["findings"] == []
