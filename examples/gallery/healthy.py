"""Jobs that look odd to a monitor, and have nothing wrong with them: healthy.py SHAPE"""

from __future__ import annotations

import random
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable

import torch
from tiny import BATCH, DEVICE, LENGTH, RANK, Trainer, gpu_memory, join_ranks, make_tokens, steps
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

SHAPES: dict[str, Callable[[], None]] = {}


def shape(function: Callable[[], None]) -> None:
    SHAPES[function.__name__.replace("_", "-")] = function


class Texts(Dataset[Tensor]):
    def __init__(self, batches: int, delay: Callable[[int], float]) -> None:
        self.batches, self.delay = batches, delay

    def __len__(self) -> int:
        return self.batches * BATCH

    def __getitem__(self, index: int) -> Tensor:
        if index % BATCH == 0 and (seconds := self.delay(index // BATCH)):
            time.sleep(seconds)
        return make_tokens(1)[0]


def loader(batches: int, delay: Callable[[int], float] = lambda _: 0) -> DataLoader[Tensor]:
    """`delay` gives the seconds that a batch takes, by its number."""
    return DataLoader(Texts(batches, delay), BATCH)


@shape
def warm_up() -> None:
    """The first batches come from a cold cache, and one later read stalls."""
    trainer = Trainer()
    for tokens in loader(100, lambda batch: 1 if batch in (0, 1, 2, 50) else 0):
        trainer.step(tokens)


@shape
def statistics_first() -> None:
    """A slow pass over the data on the CPU comes before the training."""
    trainer = Trainer()
    print("mean token:", sum(tokens.float().mean() for tokens in loader(40, lambda _: 0.25)) / 40)
    for _ in range(40):
        trainer.step(make_tokens())


@shape
def compilation() -> None:
    """The first step compiles, and a new shape compiles again."""
    trainer = Trainer()
    trainer.model.compile(backend="aot_eager")
    for step in range(60):
        trainer.step(make_tokens(length=LENGTH if step < 30 else LENGTH // 2))


@shape
def evaluation() -> None:
    """Each evaluation has a slow loader, and gathers its outputs on the GPU."""
    trainer = Trainer()
    for _ in range(3):
        for tokens in loader(25):
            trainer.step(tokens)
        with torch.no_grad():
            outputs = [trainer.model(tokens.to(DEVICE)) for tokens in loader(10, lambda _: 0.1)]
        del outputs


@shape
def checkpoints() -> None:
    """Saving takes far longer than the steps between."""
    trainer = Trainer()
    for step in range(1, 31):
        trainer.step(make_tokens())
        if step % 12 == 0:
            with tempfile.TemporaryFile() as file:
                torch.save({name: x.cpu() for name, x in trainer.model.state_dict().items()}, file)
            time.sleep(3)  # stands for the upload


@shape
def varying_length() -> None:
    """Sequences grow through the run, and so do the peak and the allocator's cache."""
    trainer = Trainer()
    for step in range(80):
        trainer.step(make_tokens(length=int(LENGTH * (0.5 + step / 80 + random.random() / 2))))


@shape
def accumulation() -> None:
    """Eight batches make a step."""
    trainer = Trainer()
    for number, tokens in enumerate(loader(8 * 24), 1):
        torch.autograd.backward(trainer.loss(tokens[: BATCH // 2]))
        if number % 8 == 0:
            trainer.update()


@shape
def overlapped_loading() -> None:
    """The loop spends much of a step in its loader, while the GPU works off its queue."""
    trainer = Trainer()
    for tokens in loader(40, lambda _: 0.04):
        trainer.step(tokens.repeat(4, 1))


@shape
def replay_buffer() -> None:
    """Buffers on the GPU and in RAM fill up, and then stay full."""
    trainer = Trainer()
    buffer: deque[tuple[Tensor, Tensor]] = deque(maxlen=40)
    for _ in range(100):
        buffer.append((torch.ones(2**21), torch.ones(2**23, device=DEVICE)))
        trainer.step(make_tokens())


@shape
def batch_finder() -> None:
    """Halves the batch until it fits, and so catches out-of-memory errors."""
    trainer, batch = Trainer(), gpu_memory()[1] // 2**24
    while True:
        try:
            trainer.loss(make_tokens(batch))
            break
        except torch.cuda.OutOfMemoryError:
            batch //= 2
    for _ in range(10):
        trainer.step(make_tokens())


@shape
def two_seconds() -> None:
    """Too short to say that the GPU is wasted."""
    trainer, end = Trainer(), time.monotonic() + 2
    while time.monotonic() < end:
        trainer.step(make_tokens(batch=1, length=16))


@shape
def not_training() -> None:
    """A server that answers a request now and then."""
    model = Trainer().model
    for _ in steps():
        with torch.no_grad():
            model(make_tokens(batch=1).to(DEVICE)).sum().item()
        time.sleep(0.1)


@shape
def two_ranks() -> None:
    """Under torchrun. The ranks are late in turns, and rank 0 alone saves."""
    join_ranks()
    trainer = Trainer()
    for step, tokens in enumerate(loader(60)):
        time.sleep(0.02 if step % 2 == RANK else 0)
        trainer.step(tokens)
        time.sleep(0.5 if RANK == 0 and step % 25 == 24 else 0)
    torch.distributed.destroy_process_group()


if len(sys.argv) != 2 or sys.argv[1] not in SHAPES:
    sys.exit("\n".join([__doc__, *(f"  {name:20}{run.__doc__}" for name, run in SHAPES.items())]))
SHAPES[sys.argv[1]]()
