"""Every small limit on descriptors, and every way of closing the standard streams."""

import itertools
import re
import signal
from subprocess import DEVNULL, PIPE

from harness import GIB, PROGRAM
from trial import STATUS, patiently

OPTIONS = [(), ("--exec",), ("-o", "r.gputime", "--summary", "s.json", "--html", "r.html")]
SERVE = ("--serve", "--port", "0")

# Tells which descriptors it has, without opening any.
JOB = f"""
for n in 0 1 2 3 4 5 6 7 8 9 10 11 12; do test -e /proc/$$/fd/$n && open="$open $n"; done
sleep 0.3; echo $open; exit $((${{#open}} + {STATUS}))
"""


def prepare(machine, setting):
    machine.sim.neighbour(0, GIB)
    return ["sh", "-c", f'{setting}; exec "$@"', "sh"]


def assert_recordings_are_true(machine):
    patiently(lambda: not machine.processes(), "all processes to end")
    paths = [path for path in machine.directory.rglob("*.gputime") if not path.is_symlink()]
    summaries = [machine.json("show", path) for path in paths]
    for summary in summaries:
        assert not summary["damaged"]
        assert summary["peak_gpu_memory_bytes"] in (None, 0)
        assert all(gpu["peak_device_memory_bytes"] in (None, GIB) for gpu in summary["gpus"])
        assert summary["host"]["peak_memory_bytes"] != 0
    return summaries


def run_as_without_gputime(machine, setting, options):
    prefix = prepare(machine, setting)
    bare = machine.start(*prefix, "sh", "-c", JOB, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
    result = machine.call("run", *options, "sh", "-c", JOB, prefix=prefix)
    assert (result.stdout, result.returncode) == (bare.communicate()[0], bare.returncode)
    return assert_recordings_are_true(machine), result.stderr


def with_few_descriptors(machine, limit, options):
    summaries, stderr = run_as_without_gputime(machine, f"ulimit -n {limit}", options)
    if not (summaries and summaries[0]["gpus"]):
        assert re.search(r"ulimit|Too\s+many\s+open\s+files", stderr), stderr
    return bool(summaries and summaries[0]["gpus"])


def test_low_descriptor_limits(each):
    cases = list(itertools.product(range(4, 17), [*OPTIONS, SERVE]))
    measured = each(with_few_descriptors, cases)
    assert all(did for (limit, _), did in zip(cases, measured, strict=True) if limit >= 12)


def with_closed_streams(machine, closed, options):
    (summary,), _ = run_as_without_gputime(machine, f"exec {closed}", options)
    assert summary["complete"]


def test_closed_standard_streams(each):
    ways = map(" ".join, itertools.product(("<&-", ""), (">&-", ""), ("2>&-", "")))
    each(with_closed_streams, list(itertools.product(ways, [*OPTIONS, SERVE])))


def long_lived(machine, setting, command):
    """It either works and then stops when asked to, or says why it cannot."""
    prefix = prepare(machine, setting)
    with (machine.directory / "errors").open("w+") as errors:
        process = machine.start(*prefix, PROGRAM, *command, stdout=DEVNULL, stderr=errors)
        patiently(
            lambda: (
                process.poll() is not None
                or "nvmlDeviceGetSamples" in machine.sim.calls()
                or "ulimit" in (machine.directory / "errors").read_text()
            ),
            "readings or a complaint",
        )
    process.terminate()
    assert process.wait(30) in (0, 1, -signal.SIGTERM)
    if process.returncode == 1:
        assert "Too many open files" in (machine.directory / "errors").read_text()
    assert_recordings_are_true(machine)


def test_long_lived_commands(each):
    settings = ["exec <&- >&- 2>&-", *(f"ulimit -n {limit}" for limit in range(4, 13))]
    each(long_lived, list(itertools.product(settings, [("agent",), ("serve", "--port", "0")])))
