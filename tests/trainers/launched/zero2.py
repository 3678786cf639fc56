"""Trains a small network under DeepSpeed's ZeRO-2, with two parameter groups and accumulation."""

import deepspeed
import torch
from account import Account
from torch import nn

STEPS, ACCUMULATION = 20, 2
BATCH, WIDTH = (4096, 2048) if torch.cuda.is_available() else (128, 256)

# On a CPU this extension would be compiled first, which takes longer than all the rest.
deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False

torch.manual_seed(0)
account = Account()
model = nn.Sequential(nn.Linear(8, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))
groups = [
    {"params": [each for each in model.parameters() if each.dim() > 1]},
    {"params": [each for each in model.parameters() if each.dim() == 1], "weight_decay": 0},
]
engine, *_ = deepspeed.initialize(
    model=model,
    optimizer=torch.optim.AdamW(groups),
    config={
        "train_micro_batch_size_per_gpu": BATCH,
        "gradient_accumulation_steps": ACCUMULATION,
        "zero_optimization": {"stage": 2, "reduce_bucket_size": 10**6},
    },
)
torch.manual_seed(engine.global_rank)
while engine.global_steps < STEPS:
    batch = torch.randn(BATCH, 8).to(engine.device)
    loss = (engine(batch).mean(1) - batch.sum(1)).square().mean()
    engine.backward(loss)
    account.losses.append(loss.item())
    updates = engine.is_gradient_accumulation_boundary()
    account.before_update()
    engine.step()
    if updates:
        account.after_update()
account.save(
    engine.global_rank,
    steps=engine.global_steps,
    backwards=engine.micro_steps,
    forwards=engine.micro_steps,
    samples=engine.global_samples // engine.world_size,
    evaluates=False,
)
torch.distributed.destroy_process_group()
