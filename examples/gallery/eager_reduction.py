"""Every small batch has its gradients reduced. The cure accumulates them under no_sync().

gputime --profile torchrun --nproc-per-node 2 eager_reduction.py
"""

from contextlib import nullcontext

import torch
from tiny import CURED, DEVICE, GPUS, join_ranks

join_ranks()
width, batches = (8192, 64) if GPUS else (1024, 48)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(width, width).to(DEVICE))
optimizer, batch = torch.optim.SGD(model.parameters(), lr=0), torch.ones(1, width, device=DEVICE)
for _ in range(14):
    for number in range(batches, 0, -1) if CURED else range(8):
        with model.no_sync() if CURED and number > 1 else nullcontext():
            model(batch).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
torch.distributed.destroy_process_group()
