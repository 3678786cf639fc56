"""Rank 0 reports every step to a server, and rank 1 waits for it. The cure reports every tenth.

gputime torchrun --nproc-per-node 2 chatty_rank.py
"""

import time

from tiny import CURED, RANK, Trainer, join_ranks, make_tokens
from torch import distributed

join_ranks()
trainer = Trainer()
for step in range(60 if CURED else 30):
    trainer.step(make_tokens())
    if RANK == 0 and step % (10 if CURED else 1) == 0:
        time.sleep(0.15)  # stands for the server's answer
distributed.destroy_process_group()
