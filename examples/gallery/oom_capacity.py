"""A batch whose activations do not fit. The cure takes it in pieces, and adds up the gradients."""

import torch
from tiny import CURED, DEVICE, Trainer, gpu_memory, loss_of, make_tokens

_, total = gpu_memory()
batch = make_tokens(total // 2**25)  # a sequence needs more than those 32 MiB
pieces = batch.chunk(8 if CURED else 1)

trainer = Trainer()
for piece in pieces:
    tokens = piece.to(DEVICE)
    torch.autograd.backward(loss_of(trainer.model(tokens), tokens) / len(pieces))
trainer.update()
