"""Trains a small variational autoencoder on drawn blobs, on the GPU if there is one.

gputime python examples/vae.py
gputime torchrun --nproc-per-node 2 examples/vae.py
"""

from __future__ import annotations

import argparse
import os

import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, Dataset, DistributedSampler

SIDE = 28


class Blobs(Dataset[Tensor]):
    """Each image is drawn when it is asked for, which gives the loader's workers a job."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Tensor:
        x, y, spread = torch.rand(3, generator=torch.Generator().manual_seed(index))
        axis = torch.linspace(0, 1, SIDE)
        distance = (axis[:, None] - y).square() + (axis[None, :] - x).square()
        return torch.exp(-distance / (0.005 + 0.05 * spread)).flatten()


class VAE(nn.Module):
    def __init__(self, hidden: int = 400, latent: int = 8) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Linear(SIDE * SIDE, hidden), nn.ReLU(), nn.Linear(hidden, 2 * latent)
        )
        self.decoder = nn.Sequential(
            nn.Linear(latent, hidden), nn.ReLU(), nn.Linear(hidden, SIDE * SIDE)
        )

    def forward(self, images: Tensor) -> Tensor:
        """Return the loss per image."""
        mean, log_variance = self.encoder(images).chunk(2, dim=1)
        code = mean + torch.randn_like(mean) * torch.exp(log_variance / 2)
        mismatch = nn.functional.binary_cross_entropy_with_logits(
            self.decoder(code), images, reduction="sum"
        )
        divergence = torch.sum(mean.square() + log_variance.exp() - log_variance - 1) / 2
        return (mismatch + divergence) / len(images)


def choose_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    torch.cuda.set_device(device)
    return device


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a small VAE.")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--images", type=int, default=8192)
    parser.add_argument("--batch-size", type=int, default=128)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()

    torch.manual_seed(0)
    device = choose_device()
    images = Blobs(options.images)
    model: nn.Module = VAE().to(device)
    sampler: DistributedSampler[Tensor] | None = None
    if "RANK" in os.environ:
        # NCCL refuses two ranks on one GPU.
        has_own_gpu = torch.cuda.device_count() >= int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        distributed.init_process_group("nccl" if has_own_gpu else "gloo")
        model = nn.parallel.DistributedDataParallel(model)
        sampler = DistributedSampler(images)
    loader = DataLoader(images, options.batch_size, sampler=sampler, num_workers=options.workers)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)

    for epoch in range(options.epochs):
        if sampler:
            sampler.set_epoch(epoch)
        total = 0.0
        for batch in loader:
            optimizer.zero_grad()
            loss = model(batch.to(device))
            loss.backward()
            optimizer.step()
            total += loss.item()
        if os.environ.get("RANK", "0") == "0":
            print(f"epoch {epoch + 1} on {device.type}: loss {total / len(loader):.2f}", flush=True)
    if sampler:
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
