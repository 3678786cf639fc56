"""Trains a small language model on random tokens, on the GPU if there is one.

This is the train.py of the guide in docs/. It knows nothing of gputime.
"""

import argparse
import time

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
VOCABULARY = 4096
LENGTH, WIDTH = (1024, 2048) if DEVICE.type == "cuda" else (16, 64)


class Texts(Dataset[Tensor]):
    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Tensor:
        time.sleep(0.01)  # stands for reading a file
        return torch.randint(VOCABULARY, (LENGTH,))


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a small language model.")
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--steps", type=int, default=30)
    options = parser.parse_args()

    texts = Texts(options.steps * options.batch_size)
    loader = DataLoader(texts, options.batch_size, num_workers=options.workers)
    layers = nn.Embedding(VOCABULARY, WIDTH), nn.ReLU(), nn.Linear(WIDTH, VOCABULARY)
    model = nn.Sequential(*layers).to(DEVICE)
    criterion = nn.CrossEntropyLoss()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    for batch in loader:
        tokens = batch.to(DEVICE)
        logits = model(tokens).flatten(0, 1)
        loss = criterion(logits, tokens.flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()


if __name__ == "__main__":
    main()
