"""Nothing was moved to the GPU, and nothing complains. The cure moves it."""

import time

import torch
from tiny import CURED, DEVICE, Trainer, make_tokens, need_gpus, steps

need_gpus()
trainer = Trainer(DEVICE) if CURED else Trainer(torch.device("cpu"), width=64)
for _ in steps():
    trainer.step(make_tokens() if CURED else make_tokens(length=16))  # little, to end soon
    time.sleep(0.01)  # stands for logging
