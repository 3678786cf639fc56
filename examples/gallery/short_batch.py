"""The loop takes every batch to be whole, and the last one is short. The cure drops it."""

from tiny import BATCH, CURED, LENGTH, Trainer, make_tokens
from torch.utils.data import DataLoader, TensorDataset

trainer = Trainer()
texts = TensorDataset(make_tokens(10 * BATCH + 3))
for (tokens,) in DataLoader(texts, BATCH, drop_last=CURED):
    trainer.step(tokens.view(BATCH, LENGTH))
