"""Every step's logits stay on the GPU, for a metric. The cure keeps the metric alone."""

import torch
from tiny import CURED, DEVICE, Trainer, loss_of, make_tokens, need_gpus

need_gpus()
trainer = Trainer()
kept = []
for _ in range(64):
    tokens = make_tokens().to(DEVICE)
    logits = trainer.model(tokens)  # 32 MiB
    torch.autograd.backward(loss_of(logits, tokens))
    trainer.update()
    kept.append(logits.detach().mean() if CURED else logits.detach())
