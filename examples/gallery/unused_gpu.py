"""Two models take turns on one GPU of the two that the job was given. The cure gives each its own.

CUDA_VISIBLE_DEVICES=0,1 gputime python unused_gpu.py
"""

import torch
from tiny import CURED, Trainer, make_tokens, need_gpus, steps

need_gpus(2)
ensemble = [Trainer(torch.device("cuda", index if CURED else 0)) for index in range(2)]
for _ in steps():
    for trainer in ensemble:
        trainer.step(make_tokens())
