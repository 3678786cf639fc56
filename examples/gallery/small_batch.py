"""So little work a step that the GPU mostly waits for Python. The cure is a larger batch."""

import time

from tiny import CURED, Trainer, make_tokens, need_gpus, steps

need_gpus()
trainer = Trainer()
for _ in steps():
    trainer.step(make_tokens(batch=16) if CURED else make_tokens(batch=1, length=128))
    time.sleep(0.01)  # stands for logging and other Python
