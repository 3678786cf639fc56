"""A stranger gets the PID of a process that has ended, in a PID namespace of the test's own."""

import os
import sys
from pathlib import Path
from subprocess import PIPE

from harness import namespaces, require

SCENES = Path(__file__).with_name("pid_scenes.py")


def play(machine, scene):
    prefix = namespaces("true", "--pid", "--fork", "--mount-proc")
    machine.env["PYTHONPATH"] = os.pathsep.join(sys.path)
    process = machine.start(*prefix, sys.executable, SCENES, scene, stderr=PIPE)
    _, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors


def test_pid_reuse(each):
    require(Path("/proc/sys/kernel/ns_last_pid").exists(), "a kernel that can choose the next PID")
    each(play, [("after_a_worker",), ("after_the_recorder",), ("after_an_attached_job",)])
