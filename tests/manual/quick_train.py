"""Stands in for train.py where a test needs only a job, since PyTorch takes seconds to start."""

import argparse
import time

import gpusim
import gputime

parser = argparse.ArgumentParser()
parser.add_argument("--batch-size", type=int, default=8)
size = parser.parse_known_args()[0].batch_size
loader = [[0] * size] * 20
augment = list
log = print


def train_on(batch):
    gpusim.hold(0, len(batch) * 2**26)
    time.sleep(0.01)


def train():
    for batch in loader:
        train_on(batch)
        gputime.step(len(batch))


if __name__ == "__main__":
    train()
