"""Thousands of tiny kernels a step. The cure does the same work at once. Use --profile."""

import torch
from tiny import CURED, DEVICE, need_gpus, steps

need_gpus()
weights = torch.nn.Parameter(torch.ones(500, 2**18, device=DEVICE))
rows = [torch.nn.Parameter(row[:64].clone()) for row in weights.detach()]
optimizer = torch.optim.SGD([weights] if CURED else rows, lr=0.01, foreach=False)
for _ in steps(2):
    parts = [weights] if CURED else rows
    torch.autograd.backward(torch.stack([part.tanh().mean() for part in parts]).sum())
    optimizer.step()
    optimizer.zero_grad()
