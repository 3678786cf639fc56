"""The jobs in the pictures. The name that this file is copied to chooses the part that it plays."""

import itertools
import os
import random
import sys
import time
from pathlib import Path

import gpusim
import gputime
import torchsim

GIB = 2**30
CONTEXT = GIB // 2
GPU = int(os.environ["STAGED_GPU"])


def work(seconds, busy, gibibytes=0):
    activations = torchsim.Block(int(gibibytes * GIB) + 1, GPU)
    gpusim.hold(GPU, CONTEXT + torchsim.devices[GPU].reserved.current)
    gpusim.load(GPU, busy * random.uniform(0.95, 1), 0.01)
    time.sleep(seconds)
    return activations


def train(weights, activations, wait_for_data, leak):
    kept = [torchsim.Block(weights * GIB, GPU)]
    for step in itertools.count(1):
        with gputime.phase("load"):
            work(wait_for_data, 0)
        with gputime.phase("train"):
            work(0.2, 1, activations)
        kept.append(torchsim.Block(leak, GPU))
        gputime.step(32)
        if step % 90 == 0 and not leak:
            gputime.mark("evaluation")
            with gputime.phase("evaluate"):
                work(3, 0.4, activations / 4)


name = Path(sys.argv[0]).stem
if name == "notebook":
    gpusim.hold(GPU, 17 * GIB)
    time.sleep(3600)
else:
    import torch  # noqa: F401  # the hooks read the allocator through it

    train(*{"train": (24, 30, 0.01, 0), "finetune": (14, 6, 0.1, GIB // 8)}[name])
