"""The job that the monitors watch: one JSON order a line in, one JSON answer out.

Times in the answers are Unix seconds, and are the truth that the monitors are held to.
"""

from __future__ import annotations

import json
import os
import random
import sys
import time

import torch

import gpusim

IS_SIMULATED = "GPUSIM_STATE" in os.environ
SPIKE_BYTES = 2**30

Span = tuple[float, float]


class RealCard:
    device = "cuda"

    def __init__(self) -> None:
        self.factor = torch.randn(4096, 4096, device="cuda", dtype=torch.float16)
        self.product = torch.empty_like(self.factor)
        self.held: torch.Tensor | None = None
        self.work(time.time() + 0.1)

    def hold(self, size: int) -> None:
        self.held = torch.empty(size, device="cuda", dtype=torch.uint8) if size else None
        torch.cuda.empty_cache()

    def work(self, until: float) -> None:
        """The next few products are always queued before the last few have ended."""
        earlier, later = torch.cuda.Event(), torch.cuda.Event()  # type: ignore[no-untyped-call]
        while time.time() < until:
            for _ in range(4):
                torch.mm(self.factor, self.factor, out=self.product)
            later.record()
            earlier.synchronize()
            earlier, later = later, earlier
        torch.cuda.synchronize()


class SimulatedCard:
    device = "cpu"

    def hold(self, size: int) -> None:
        gpusim.hold(0, 2**29 + size)

    def work(self, until: float) -> None:
        gpusim.load(0, 1)
        time.sleep(max(0, until - time.time()))
        gpusim.load(0, 0)


class Job:
    def __init__(self) -> None:
        torch.set_num_threads(1)
        self.card = SimulatedCard() if IS_SIMULATED else RealCard()
        layers = (torch.nn.Linear(64, 64) for _ in range(8))
        self.model = torch.nn.Sequential(*layers).to(self.card.device)
        self.optimizer = torch.optim.Adam(self.model.parameters())
        self.train(0.5)
        self.card.hold(0)

    def wave(self, duty: float, period: float, seconds: float) -> list[Span]:
        first, spans = time.time(), []
        for cycle in range(round(seconds / period)):
            began = time.time()
            self.card.work(began + duty * period)
            spans.append((began, time.time()))
            time.sleep(max(0, first + (cycle + 1) * period - time.time()))
        return spans

    def spikes(self, seconds: float, count: int) -> list[Span]:
        """Each span covers allocating and freeing. No stored interval reaches two of them."""
        spans = []
        for _ in range(count):
            time.sleep(random.uniform(0.3, 0.4))
            began = time.time()
            self.card.hold(SPIKE_BYTES)
            time.sleep(seconds)
            self.card.hold(0)
            spans.append((began, time.time()))
        return spans

    def train(self, seconds: float) -> float:
        """Steps a second. Launching bounds so small a model, so it feels a held driver lock."""
        batch, began, steps = torch.ones(32, 64), time.perf_counter(), 0
        while (elapsed := time.perf_counter() - began) < seconds:
            self.optimizer.zero_grad()
            loss = self.model(batch.to(self.card.device)).square().mean()
            loss.backward()
            self.optimizer.step()
            loss.item()
            steps += 1
        return steps / elapsed


if __name__ == "__main__":
    job = Job()
    for line in sys.stdin:
        order, arguments = json.loads(line)
        print(json.dumps(getattr(job, order)(*arguments)), flush=True)
