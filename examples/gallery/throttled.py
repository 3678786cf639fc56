"""Steady work, which a badly cooled GPU 0 slows down. The cure moves to GPU 1."""

import torch
from tiny import CURED, Trainer, make_tokens, need_gpus, steps

need_gpus(2 if CURED else 1)
trainer = Trainer(torch.device("cuda", 1 if CURED else 0))
for _ in steps():
    trainer.step(make_tokens())
