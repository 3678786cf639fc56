"""FSDP2, or tensor parallelism, on two ranks. Rank 0 prints its own account."""

import json
import os
import sys
import time

import torch
import torch.distributed.checkpoint as checkpoint
from torch import distributed, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.utils.data import DataLoader, DistributedSampler

torch.manual_seed(0)
distributed.init_process_group("gloo")
mesh, data = init_device_mesh("cpu", (2,)), torch.randn(320, 4)
model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
model[0].register_forward_hook(lambda *_: time.sleep(0.06))
if sys.argv[1] == "fsdp":
    fully_shard(model, mesh=mesh)
    loader = DataLoader(data, 4, sampler=DistributedSampler(data))
else:
    parallelize_module(model, mesh, {"0": ColwiseParallel(), "1": RowwiseParallel()})
    loader = DataLoader(data[:16], 4)
optimizer, losses, ends = torch.optim.SGD(model.parameters(), lr=0.01), [], []
for x in loader:
    loss = model(x).square().mean()
    loss.backward()
    optimizer.step()
    ends.append(time.monotonic())
    optimizer.zero_grad()
    losses.append(loss.item())
checkpoint.save(model.state_dict(), checkpoint_id="checkpoint")
if distributed.get_rank() == 0:
    print(json.dumps({"losses": losses, "rate": 8 * (len(ends) - 1) / (ends[-1] - ends[0])}))
distributed.barrier()
# The mesh keeps gloo's threads alive, and one that frees a tensor while Python exits aborts.
sys.stdout.flush()
os._exit(0)
