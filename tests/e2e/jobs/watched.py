"""A trainer for a monitor to watch: 20 steps a second, until a line on standard input."""

import select
import sys
import time

import torchsim  # isort: skip
import gpusim
import gputime

GIB = 2**30

gpusim.hold(0, 11 * GIB)
gpusim.load(0, 1)
weights = torchsim.Block(6 * GIB)
torchsim.Block(4 * GIB)  # freed at once, and stays reserved
due = time.monotonic()
while not select.select([sys.stdin], [], [], max((due := due + 0.05) - time.monotonic(), 0))[0]:
    gputime.mark("step")
    gputime.step()
sys.stdin.readline()
with gputime.phase("epoch"):
    with gputime.phase("evaluation"):
        sys.stdin.readline()
    sys.stdin.readline()
weights = torchsim.Block(90 * GIB)
