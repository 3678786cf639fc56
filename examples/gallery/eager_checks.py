"""Each layer's output is read back to look for NaN. The cure does not look. Use --profile."""

import time

import torch
from tiny import CURED, DEVICE, need_gpus, steps

need_gpus()
layer = torch.nn.Linear(8192, 8192, device=DEVICE, dtype=torch.half)
batch = torch.randn(4096, 8192, device=DEVICE, dtype=torch.half)
optimizer = torch.optim.SGD(layer.parameters(), lr=0)
for _ in steps(2):
    output = batch
    for _ in range(12):
        output = layer(output)
        if not CURED and output[0, 0].isnan():
            raise ValueError("the model has diverged")
        time.sleep(0.0005)  # stands for Python that a queue of kernels would hide
    torch.autograd.backward(output.mean(), inputs=[layer.bias])
    optimizer.step()
    optimizer.zero_grad()
