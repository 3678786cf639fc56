"""Half of the GPU is unused, yet a quarter cannot be had. The cure lets segments shrink."""

import os
import sys

if "--cured" in sys.argv:  # before PyTorch reads it
    os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"

import torch
from tiny import DEVICE, gpu_memory

free, _ = gpu_memory()


def tensor_of(percent: float) -> torch.Tensor:
    return torch.empty(int(free * percent / 100), dtype=torch.uint8, device=DEVICE)


# A long batch leaves nine segments in the allocator's cache.
activations = [tensor_of(10) for _ in range(9)]
del activations

# Each of these settles in one of them, so that none can go back to the driver.
features = [tensor_of(5.5) for _ in range(9)]

scores = tensor_of(25)
