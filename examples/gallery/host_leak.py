"""A picture of every step is kept for a log. The cure keeps only the last ten."""

import time
from collections import deque

import torch
from tiny import CURED, Trainer, make_tokens

trainer = Trainer()
pictures: deque[torch.Tensor] = deque(maxlen=10 if CURED else None)
for _ in range(120):
    trainer.step(make_tokens())
    pictures.append(torch.ones(1024, 1024))  # 4 MiB
    time.sleep(0.02)  # stands for drawing it
