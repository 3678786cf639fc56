"""What libgputime costs a C program."""

from __future__ import annotations

import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from rig import PROGRAM, Figure, Rig, rig

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = Path(PROGRAM).parent / "lib/libgputime.so"

TIMED = """
#include <gputime.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(void) {
    for (int round = 0; round < 200; round++) {
        double began = now();
        for (int i = 0; i < 20000; i++) {
            gputime_phase_begin("forward");
            gputime_phase_end();
        }
        double between = now();
        for (int i = 0; i < 500; i++)
            gputime_mark("after forward");
        printf("%f %f\\n", (between - began) / 20000, (now() - between) / 500);
        usleep(20000);
    }
}
"""


def compiled(machine: Rig, source: str) -> Path:
    program = machine.directory / "job"
    flags = [f"-I{ROOT}/include", str(LIBRARY), f"-Wl,-rpath,{LIBRARY.parent}"]
    command = ["cc", "-O2", "-o", str(program), "-xc", "-", "-xnone", *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return program


def c_calls() -> Iterator[Figure]:
    with rig(1) as machine:
        output = subprocess.check_output([PROGRAM, "-q", compiled(machine, TIMED)], env=machine.env)
        assert machine.summary()["phases"][0]["count"] == 200 * 20000
    pairs, marks = zip(*(map(float, line.split()) for line in output.splitlines()))
    yield Figure("A phase pair in C, median of 200 rounds", statistics.median(pairs), "ns", 130)
    yield Figure("A mark in C", statistics.median(marks) / 1000, "us")
