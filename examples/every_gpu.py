"""Keeps every GPU busy from PyTorch: each decodes JPEGs and multiplies matrices.

    pip install torch torchvision
    gputime python examples/every_gpu.py --seconds 30

Unlike `gputime load`, this works the JPEG decoders, the tensor cores and PCIe, and its duty is
whatever the card makes of it. Without a GPU, a small version runs on the CPU.
"""

import argparse
import time

import torch
from torchvision import io  # type: ignore[import-not-found, import-untyped, unused-ignore]

IMAGE_SIDE = 256


def make_jpegs(count: int) -> list[torch.Tensor]:
    """Smooth noise, which compresses about as well as a photograph."""
    coarse = torch.rand(count, 3, IMAGE_SIDE // 8, IMAGE_SIDE // 8)
    images = torch.nn.functional.interpolate(coarse, size=IMAGE_SIDE, mode="bilinear")
    return [io.encode_jpeg((image * 255).to(torch.uint8)) for image in images]


def work(index: int, seconds: float) -> None:
    on_gpu = torch.cuda.is_available()
    device = torch.device("cuda", index) if on_gpu else torch.device("cpu")
    batch, width, products = (128, 4096, 256) if on_gpu else (2, 256, 2)
    dtype = torch.float16 if on_gpu else torch.float32
    if on_gpu:
        torch.cuda.set_device(device)
    jpegs = make_jpegs(batch)
    weights = torch.randn(width, width, device=device, dtype=dtype)

    def decode() -> torch.Tensor:
        images = torch.stack(io.decode_jpeg(jpegs, device=device))
        return (images.to(dtype) / 255).reshape(-1, width)

    # The first time loads the libraries.
    values = decode()
    result = values @ weights

    began, steps = time.monotonic(), 0
    while time.monotonic() - began < seconds:
        for _ in range(products):
            torch.mm(values, weights, out=result)
        # The GPU is still multiplying while the host prepares the next batch.
        values = decode()
        if on_gpu:
            torch.cuda.synchronize()
        steps += 1

    rate = steps / (time.monotonic() - began)
    operations = 2 * values.numel() * width * products
    print(f"{device}: {rate * batch:,.0f} JPEGs/s, {rate * operations / 1e12:.3g} TFLOP/s")


def main() -> None:
    parser = argparse.ArgumentParser(description="Keep every GPU busy from PyTorch.")
    parser.add_argument("--seconds", type=float, default=30)
    seconds = parser.parse_args().seconds
    if seconds <= 0:
        parser.error("--seconds must be above 0")
    processes = max(torch.cuda.device_count(), 1)
    torch.multiprocessing.spawn(work, (seconds,), processes)  # type: ignore[attr-defined, no-untyped-call]


if __name__ == "__main__":
    main()
