"""The workers wait for a remote file for every sample. The cure packs a hundred into each file."""

import time

import torch
from tiny import BATCH, CURED, Trainer, make_tokens
from torch.utils.data import DataLoader, Dataset

SAMPLES_IN_A_FILE = 100 if CURED else 1


class RemoteFiles(Dataset[torch.Tensor]):
    def __len__(self) -> int:
        return 30 * BATCH

    def __getitem__(self, index: int) -> torch.Tensor:
        if index % SAMPLES_IN_A_FILE == 0:
            time.sleep(0.08)  # stands for the network's delay
        return make_tokens()[0]


if __name__ == "__main__":
    trainer = Trainer()
    for tokens in DataLoader(RemoteFiles(), BATCH, num_workers=2):
        trainer.step(tokens)
