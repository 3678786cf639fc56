"""What the gallery's programs share: a tiny language model, sized for the device that is there."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator

import torch
from torch import Tensor, distributed, nn

CURED = "--cured" in sys.argv
RANK = int(os.environ.get("RANK", 0))
GPUS = torch.cuda.device_count() if torch.cuda.is_available() else 0
DEVICE = torch.device("cuda", RANK % GPUS) if GPUS else torch.device("cpu")

BATCH, VOCABULARY = 8, 1024
LENGTH, WIDTH = (1024, 2048) if GPUS else (16, 64)


def make_model(width: int = WIDTH) -> nn.Module:
    layers = (layer for _ in range(4) for layer in (nn.Linear(width, width), nn.ReLU()))
    return nn.Sequential(nn.Embedding(VOCABULARY, width), *layers, nn.Linear(width, VOCABULARY))


def make_tokens(batch: int = BATCH, length: int = LENGTH) -> Tensor:
    return torch.randint(VOCABULARY, (batch, length))


def loss_of(logits: Tensor, tokens: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())


class Trainer:
    def __init__(self, device: torch.device = DEVICE, width: int = WIDTH) -> None:
        self.device = device
        self.model = make_model(width).to(device)
        if distributed.is_initialized():
            self.model = nn.parallel.DistributedDataParallel(self.model)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.01)

    def loss(self, tokens: Tensor) -> Tensor:
        tokens = tokens.to(self.device)
        return loss_of(self.model(tokens), tokens)

    def update(self) -> None:
        self.optimizer.step()
        self.optimizer.zero_grad()

    def step(self, tokens: Tensor) -> None:
        torch.autograd.backward(self.loss(tokens))
        self.update()


def steps(seconds: float = 6) -> Iterator[int]:
    """Counts for so long after the warm-up, and far enough for gputime to judge the loop."""
    yield from range(1, 7)
    step, end = 7, time.monotonic() + seconds
    while step <= 30 or time.monotonic() < end:
        yield step
        step += 1


def join_ranks() -> None:
    if "RANK" not in os.environ:
        sys.exit("Start this with torchrun --nproc-per-node 2.")
    if GPUS:
        torch.cuda.set_device(DEVICE)
    # NCCL refuses two ranks on one GPU.
    distributed.init_process_group("nccl" if int(os.environ["WORLD_SIZE"]) <= GPUS else "gloo")


def need_gpus(count: int = 1) -> None:
    if count > GPUS:
        sys.exit(f"This program needs {count} GPU(s), and PyTorch sees {GPUS}.")


def gpu_memory() -> tuple[int, int]:
    """The free and the total bytes."""
    need_gpus()
    return torch.cuda.mem_get_info(DEVICE)
