"""One rank has a batch more, and waits for gradients that never come. The cure drops that batch.

gputime --hang-after 5 torchrun --nproc-per-node 2 deadlock.py
"""

from tiny import CURED, RANK, Trainer, join_ranks, make_tokens
from torch import distributed

join_ranks()
trainer = Trainer()
batches = [make_tokens() for _ in range(20 if CURED else 21)]
for tokens in batches[RANK::2]:
    trainer.step(tokens)
distributed.barrier()
distributed.destroy_process_group()
