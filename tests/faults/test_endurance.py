"""The long-lived commands on a racing clock, while jobs and clients come and go."""

import contextlib
import os
import re
import time
from pathlib import Path
from subprocess import DEVNULL, PIPE

import pytest

from clocks import SECOND, shifted_clocks
from harness import PROGRAM, wait_until
from serving import serve
from terminal import Terminal
from trial import DUTY, STATUS, TRAINER, patiently

HOUR, DAY = 3600, 86400

# The heap settles in steps, since how much is in flight at once varies.
SLACK_KIB = 384
PACE_SETTER = ("env", "SETS_THE_PACE=1")


class Agent:
    def __init__(self, machine):
        self.machine = machine
        machine.start(*PACE_SETTER, PROGRAM, "agent", "--keep", "64KiB", stderr=DEVNULL)

    def use(self):
        pass

    def utilization(self):
        last_whole = sorted(self.machine.store.glob("agent-*.gputime"))[-2]
        return self.machine.json("show", last_whole)["gpus"][0]["utilization_mean_percent"]


class Serve:
    def __init__(self, machine):
        self.server = serve(machine, prefix=PACE_SETTER)

    def use(self):
        # In racing time, a request may be dropped as too slow.
        for path in ("/metrics", "/api/status", "/page/events?window=86400"):
            with contextlib.suppress(ConnectionError), self.server.open(path) as connection:
                connection.recv(1)

    def utilization(self):
        return self.server.status()["gpus"][0]["utilization_percent"]


class Top:
    def __init__(self, machine):
        command = [*PACE_SETTER, PROGRAM, "top"]
        self.terminal = Terminal(command, machine.env, cwd=machine.directory)
        machine.started.append(self.terminal.process)
        # The emulator would be slower than the program.
        self.drain = machine.start(
            "cat", stdin=self.terminal.master, stdout=DEVNULL, stderr=DEVNULL
        )

    def use(self):
        pass

    def utilization(self):
        self.drain.kill()
        self.drain.wait()
        self.terminal.resize(100, 30)
        return float(self.terminal.until(r"H100.*?(\d+) ?%")[1])


def footprint(machine):
    """The KiB of its own memory and the descriptors of each of our processes."""
    found = {}
    for pid, name in machine.processes().items():
        if name.startswith("gputime"):
            status = Path(f"/proc/{pid}/status").read_text()
            memory = int(re.search(r"RssAnon:\s+(\d+)", status)[1])
            found[name, pid] = memory, len(os.listdir(f"/proc/{pid}/fd"))
    return found


def visit(machine, number):
    """A short job. Its recording goes again, or the list of the store would grow."""
    earlier = set(machine.store.glob("2*.gputime"))
    job = machine.start(PROGRAM, "-q", TRAINER, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    print(f"hold 0 {1 + number % 7}", file=job.stdin, flush=True)
    job.stdout.readline()
    time.sleep(0.02)
    job.communicate()
    machine.started.remove(job)
    assert job.returncode == STATUS
    for path in earlier:
        path.unlink()


def race(machine, clocks, program, until, visits):
    """Gives the footprint at that time, once all is calm."""
    start, clocks.race_until = clocks.raced, until * SECOND
    for number in range(1, visits + 1):
        visit(machine, number)
        program.use()
        goal = start + (clocks.race_until - start) * number // visits
        wait_until(lambda goal=goal: clocks.raced >= goal, "time to pass", 300)
    patiently(lambda: "gputime-record" not in machine.processes().values(), "the last recorder")
    looks = []
    for _ in range(4):
        time.sleep(0.3)
        looks.append(footprint(machine))
    return {key: tuple(map(min, *(look[key] for look in looks))) for key in looks[0]}


@pytest.mark.parametrize("kind", [Agent, Serve, Top])
def test_memory_and_descriptors_stay_flat(machine, kind, is_soak):
    """The soak takes its first look after the views' history, of eight days at most, is full."""
    first, last, visits = (9 * DAY, 30 * DAY, 500) if is_soak else (HOUR, 3 * HOUR, 10)
    machine.simulate(1, noise=True)
    clocks = shifted_clocks(machine)
    resident = machine.start(TRAINER, stdin=PIPE, stdout=PIPE)
    print(f"hold 0 2\nload 0 {DUTY}", file=resident.stdin, flush=True)
    program = kind(machine)
    machine.await_calls("Samples")
    before = race(machine, clocks, program, first, visits)
    after = race(machine, clocks, program, last, visits)
    print(f"KiB and descriptors after {first / HOUR:g} h: {before}\nand {last / HOUR:g} h: {after}")

    assert after.keys() == before.keys(), "a process was replaced"
    for key, (memory, descriptors) in after.items():
        assert memory <= before[key][0] + SLACK_KIB, key
        assert descriptors <= before[key][1] + 1, key  # the watch on the store comes and goes
    assert machine.sim.calls()["nvmlDeviceGetSamples"][0] > last / 2
    assert program.utilization() == pytest.approx(100 * DUTY, abs=4)
