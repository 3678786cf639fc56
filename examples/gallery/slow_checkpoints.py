"""A checkpoint goes to slow storage after every few steps. The cure saves once, at the end."""

import io
import time
from typing import Any

import torch
from tiny import CURED, Trainer, make_tokens, steps


class SlowFile(io.RawIOBase):
    """Stands for a file on a busy network file system."""

    def write(self, data: Any) -> int:
        return len(data)

    def flush(self) -> None:
        time.sleep(0.5)


file: Any = SlowFile()
trainer, saved_at = Trainer(), time.monotonic()
for _ in steps():
    trainer.step(make_tokens())
    if not CURED and time.monotonic() > saved_at + 0.5:
        torch.save(trainer.model.state_dict(), file)
        saved_at = time.monotonic()
torch.save(trainer.model.state_dict(), file)
