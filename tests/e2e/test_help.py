"""What --help says, and the line of progress on a terminal."""

import os
import re
import subprocess
from contextlib import closing

import pytest

from harness import PROGRAM
from terminal import Terminal

OVERVIEW = subprocess.check_output([PROGRAM, "--help"], text=True)
COMMANDS = re.findall(r"^  ([a-z]+)  ", OVERVIEW, re.MULTILINE)
ROW = "2024/01/01 10:{:02}:{:02}.000, 0, 50 %\n"


def test_the_overview_fits_one_screen_with_the_prompt():
    lines = OVERVIEW.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80
    assert "Usage: gputime " in OVERVIEW and "gputime python train.py" in OVERVIEW
    assert "CloudWatch" not in OVERVIEW
    assert {"run", "show", "doctor"} <= set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_help_has_examples_and_speaks_of_it_alone(machine, command):
    result = machine.call(command, "--help")
    assert result.returncode == 0
    assert f"Usage: gputime {command}" in result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 80
    start, _, options = result.stdout.partition("\nOptions:\n")
    examples = re.findall(r"^  gputime .*", start, re.MULTILINE)
    assert examples
    for option in re.findall(r" (--?[a-z][\w-]*)", " ".join(examples)):
        assert re.search(rf" {option}\b", options)
    assert ("CloudWatch" in result.stdout) == ("--cloudwatch" in options)
    others = "|".join(set(COMMANDS) - {command})
    assert not re.search(rf"\b([Ff]or|[Ww]ith|[Ii]n) ({others})\b", " ".join(options.split()))


def test_the_gates_that_the_help_suggests_are_accepted(machine):
    told = " ".join(machine.call("run", "--help").stdout.split())
    entry = re.search(r"--fail-if GATE (.*?) May be repeated", told)[1]
    gates = re.findall(r"such as '?([^ ,']+)", entry)
    assert len(gates) == 2
    for gate in gates:
        assert machine.call("--fail-if", gate, "true").returncode in (0, 3)


def test_a_slow_import_shows_progress_and_leaves_no_trace_of_it(machine):
    os.mkfifo(log := machine.directory / "slow.csv")
    with closing(Terminal([PROGRAM, "import", log], machine.env, rows=50)) as terminal:
        with open(log, "w") as writer:
            writer.write("timestamp, index, utilization.gpu [%]\n")
            seconds = iter(range(3600))

            def feed():
                print(ROW.format(*divmod(next(seconds), 60)), end="", file=writer, flush=True)
                return re.search(r"^gputime: reading slow.csv \(\d+ s\)$", terminal.text, re.M)

            terminal.until(feed)
        assert terminal.wait() == 0
        assert "reading slow" not in terminal.text and terminal.text.startswith("gputime: imported")


def test_a_load_shows_how_far_it_is_but_only_on_a_terminal(machine):
    machine.env["LD_LIBRARY_PATH"] += f":{machine.env['GPUSIM_BUILD']}/cuda"
    with closing(Terminal([PROGRAM, "load"], machine.env)) as terminal:
        terminal.until(r"^gputime: loading, \d+ % \(\d+ s\)$")
        terminal.type("\x03")
        terminal.wait()
        assert "loading" not in terminal.text
    assert machine.call("load", "--duration", "0.8").stderr == ""
