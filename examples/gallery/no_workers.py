"""The loop reads each batch itself. The cure has workers read ahead while it trains."""

import time

import torch
from tiny import BATCH, CURED, Trainer, make_tokens
from torch.utils.data import DataLoader, Dataset


class Files(Dataset[torch.Tensor]):
    def __len__(self) -> int:
        return 40 * BATCH

    def __getitem__(self, index: int) -> torch.Tensor:
        time.sleep(0.015)  # stands for reading a file
        return make_tokens()[0]


if __name__ == "__main__":
    trainer = Trainer()
    for tokens in DataLoader(Files(), BATCH, num_workers=8 if CURED else 0):
        trainer.step(tokens)
