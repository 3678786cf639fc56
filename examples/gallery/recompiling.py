"""A compiled function gets a label that changes at every step. The cure leaves it outside."""

import torch
from tiny import CURED, DEVICE, Trainer, loss_of, make_tokens
from torch import Tensor


@torch.compile(backend="aot_eager")
def scored(logits: Tensor, tokens: Tensor, label: str) -> dict[str, Tensor]:
    return {label: loss_of(logits, tokens)}


trainer = Trainer()
for step in range(30):
    tokens = make_tokens().to(DEVICE)
    (loss,) = scored(trainer.model(tokens), tokens, "loss" if CURED else f"loss {step}").values()
    torch.autograd.backward(loss)
    trainer.update()
