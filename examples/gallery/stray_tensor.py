"""The job trains on GPU 1, but a plain "cuda" puts a tensor on GPU 0. The cure names the device."""

import torch
from tiny import CURED, Trainer, make_tokens, need_gpus, steps

need_gpus(2)
trainer = Trainer(torch.device("cuda", 1))
best_loss = torch.zeros(1, device=trainer.device if CURED else "cuda")
for _ in steps():
    trainer.step(make_tokens())
