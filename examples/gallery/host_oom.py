"""The whole data set, 2 GiB, is read into RAM. The cure reads a shard at a time.

Run it under a limit: systemd-run --user --scope -p MemoryMax=1G -p MemorySwapMax=0 \
    -p OOMPolicy=continue gputime python host_oom.py
"""

from collections.abc import Iterable

import torch
from tiny import BATCH, CURED, LENGTH, Trainer


def read_shard() -> torch.Tensor:
    return torch.ones(2**23, dtype=torch.int64).view(-1, LENGTH)  # 64 MiB


trainer = Trainer()
shards: Iterable[torch.Tensor] = (read_shard() for _ in range(32))
if not CURED:
    shards = list(shards)
for shard in shards:
    trainer.step(shard[:BATCH])
