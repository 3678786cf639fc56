"""kill -9 of the job, of any one of our processes or of them all, at random moments."""

import contextlib
import json
import random
import signal
import time
from pathlib import Path
from subprocess import DEVNULL, PIPE

from format_reader import Recording
from harness import GIB, PROGRAM
from trial import DUTY, STATUS, TRAINER, patiently, slurm_task

SERVE = ("--serve", "--port", "0")
RANK = ("run", "-q", TRAINER)
COMMANDS = [
    ("run", "--summary", "s.json", TRAINER),
    ("run", "-o", "r.gputime", "--html", "r.html", TRAINER),
    ("run", "--exec", TRAINER),
    ("run", *SERVE, TRAINER),
    ("agent",),
    RANK,
]
SERIES = ("gpu.memory.used", "gpu.utilization", "gpu.power")
MOST_LOST_S = 1
ORDERS = f"hold 0 2\nload 0 {DUTY}\n"


def draw_case(chance, number):
    """A quarter fall in the first milliseconds, and a quarter among the last readings."""
    phase = ("start", "run", "end", "run")[number % 4]
    delay = {"start": 0.01, "run": 3, "end": 0.3}[phase] * chance.random()
    victim = None if chance.random() < 0.25 else chance.random()
    return COMMANDS[number // 4 % len(COMMANDS)], phase, delay, victim


def seconds_without_a_core(pids):
    waited = 0
    for pid in pids:
        with contextlib.suppress(OSError):
            for path in Path(f"/proc/{pid}/task").glob("*/schedstat"):
                waited += int(path.read_text().split()[1]) / 1e9
    return waited


def seconds_lost(path, summary, killed_at):
    series = Recording(path).series
    kept = min(series[name, 0][-1].end if series[name, 0] else 0 for name in SERIES)
    return killed_at - summary["started_at"] - kept


def end(front, is_agent):
    if is_agent:
        front.terminate()
    with contextlib.suppress(BrokenPipeError):
        front.stdin.close()


def trial(machine, command, phase, delay, victim):
    """Returns the seconds lost, if the recording was cut off while the job ran."""
    is_agent = command == ("agent",)
    if command == RANK:
        machine.env.update(pair.split("=") for pair in slurm_task(id(machine), 0).split())
    front = machine.start(PROGRAM, *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    began = time.time()
    front.stdin.write(ORDERS)
    front.stdin.flush()
    if phase == "end":
        time.sleep(1)
        end(front, is_agent)
    time.sleep(delay)
    alive = machine.processes()
    pids = sorted(alive, reverse=True)
    victims = pids if victim is None else pids[int(victim * len(pids)) :][:1]
    starved = seconds_without_a_core(pids)
    killed_at = time.time()
    machine.signal(victims, signal.SIGKILL)
    names = [alive[pid] for pid in victims]
    if phase != "end":
        time.sleep(0.3)
        end(front, is_agent)

    output, status = front.stdout.read(), front.wait(30)
    if front.pid in victims or "trainer" in names or "gputime" in names:
        assert status in (-signal.SIGKILL, 0 if is_agent else STATUS), names
    elif not is_agent:
        assert (status, output) == (STATUS, ORDERS + "done\n"), names
    patiently(lambda: not machine.processes(), f"all processes to end after {names}")
    return check_remains(machine, killed_at, began, MOST_LOST_S + starved, phase, names)


def check_remains(machine, killed_at, began, allowed, phase, names):
    files = [path for path in machine.directory.rglob("*") if path.is_file()]
    kept = {".gputime", ".state", ".lock", ".json", ".html"}
    assert [path for path in files if path.suffix not in kept] == [], names
    assert not any(run["running"] for run in machine.json("list")), names
    for path in machine.directory.glob("s.json"):
        json.loads(path.read_text())
    recordings = {path.resolve() for path in files if path.suffix == ".gputime"}
    assert recordings or killed_at - began < allowed, names
    lost = None
    for path in recordings:
        summary = machine.json("show", path)
        assert not summary["damaged"] and not summary["running"], names
        assert summary["peak_gpu_memory_bytes"] in (None, 0, 2 * GIB), names
        if phase != "end" and names not in (["gputime-driver"], ["gputime-hub"]):
            lost = seconds_lost(path, summary, killed_at)
            assert lost <= allowed, names
    return lost


def test_kills(each, request, is_soak):
    chance = random.Random(request.config.getoption("--seed"))
    shared_before = set(Path("/dev/shm").glob("*gputime*"))
    cases = [draw_case(chance, number) for number in range(1000 if is_soak else 48)]
    losses = each(trial, cases)
    assert set(Path("/dev/shm").glob("*gputime*")) <= shared_before
    for kind in ("run", "agent"):
        lost = [s for s, case in zip(losses, cases, strict=True) if s and case[0][0] == kind]
        print(
            f"{kind}: {len(lost)} of {len(cases)} kills cut it short, by {max(lost):.2f} s at most"
        )
