"""The matrices are multiplied in float32. The cure is autocast. Use --profile."""

import torch
from tiny import CURED, DEVICE, Trainer, make_tokens, need_gpus, steps

need_gpus()
trainer, tokens = Trainer(), make_tokens(batch=32).to(DEVICE)
for _ in steps(2):
    with torch.autocast("cuda", enabled=CURED):
        loss = trainer.loss(tokens)
    torch.autograd.backward(loss)
    trainer.update()
