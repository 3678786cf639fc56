"""The GPU is always busy, with a kernel that fills a corner of it. The cure uses more threads."""

import torch
from tiny import CURED, DEVICE, Trainer, make_tokens, need_gpus, steps


def running_sums(columns: torch.Tensor) -> torch.Tensor:
    if not CURED:
        return columns.cumsum(dim=0)  # one thread for each of the 32 columns
    blocks = columns.view(2048, -1, 32).cumsum(dim=1)
    totals = blocks[:, -1:]
    return (blocks + totals.cumsum(dim=0) - totals).view_as(columns)


need_gpus()
trainer = Trainer()
rewards = torch.ones(2**19, 32, device=DEVICE)
for _ in steps():
    returns = running_sums(rewards)
    trainer.step(make_tokens(batch=8 if CURED else 1))
