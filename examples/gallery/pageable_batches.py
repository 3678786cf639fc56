"""Large batches of floats come from pageable memory. The cure sends pinned bytes. Use --profile."""

import torch
from tiny import CURED, DEVICE, need_gpus, steps

need_gpus()
images = torch.zeros(8192, 4096, dtype=torch.uint8)
images = images.pin_memory() if CURED else images.float()
layers = (torch.nn.Linear(4096, 4096) for _ in range(32))
model = torch.nn.Sequential(*layers).to(DEVICE, torch.half)
optimizer = torch.optim.SGD(model.parameters(), lr=0)
for _ in steps(2):
    batch = images.to(DEVICE, non_blocking=CURED).half()
    model(batch).mean().backward()
    optimizer.step()
    optimizer.zero_grad()
