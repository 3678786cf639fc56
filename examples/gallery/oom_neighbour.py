"""Another process has most of the GPU. The cure sizes the job by what is free, not by the card.

Start the other process first, without gputime: oom_neighbour.py --neighbour
"""

import sys

import torch
from tiny import CURED, DEVICE, Trainer, gpu_memory, make_tokens

free, total = gpu_memory()
if "--neighbour" in sys.argv:
    held = torch.empty(total * 6 // 10, dtype=torch.uint8, device=DEVICE)
    print("Holding 60 % of the GPU until you press Enter.", flush=True)
    sys.stdin.readline()
    sys.exit()

trainer = Trainer()
for _ in range(10):
    trainer.step(make_tokens())
cache = torch.empty((free if CURED else total) // 2, dtype=torch.uint8, device=DEVICE)
