"""Rank 1 reads from a slow disk, and rank 0 waits for it. The cure moves its data to the fast one.

gputime torchrun --nproc-per-node 2 straggler.py
"""

import time

import torch
from tiny import BATCH, CURED, RANK, Trainer, join_ranks, make_tokens
from torch.utils.data import DataLoader, Dataset


class Shard(Dataset[torch.Tensor]):
    def __len__(self) -> int:
        return (150 if CURED else 30) * BATCH

    def __getitem__(self, index: int) -> torch.Tensor:
        if RANK == 1 and not CURED and index % BATCH == 0:
            time.sleep(0.15)  # stands for the slow disk
        return make_tokens()[0]


join_ranks()
trainer = Trainer()
for tokens in DataLoader(Shard(), BATCH):
    trainer.step(tokens)
torch.distributed.destroy_process_group()
