"""Trains on the stand-in allocator at each batch size given, and prints the allocated peaks."""

import sys
import time

import gpusim
import torchsim
from torchsim import torch

context, *sizes = map(int, sys.argv[1:])
torch.set_num_threads(1)
torchsim.track_tensors()
device = torchsim.devices[0]


def train(batch):
    layers = [part for _ in range(8) for part in (torch.nn.Linear(256, 256), torch.nn.GELU())]
    model = torch.nn.Sequential(*layers)
    optimizer = torch.optim.Adam(model.parameters(), foreach=True)
    for _ in range(2):
        model(torch.ones(batch, 256)).sum().backward()
        optimizer.step()
        optimizer.zero_grad()


def memory_readings():
    return gpusim.Sim.connect().calls().get("nvmlDeviceGetMemoryInfo", (0, 0))[0]


for size in sizes:
    device.true_peak = 0
    train(size)
    print(device.true_peak)

if context:
    gpusim.hold(0, context + device.reserved.peak)
    wanted = memory_readings() + 12
    while memory_readings() < wanted:
        time.sleep(0.01)
