"""Recordings that begin after PyTorch is imported, an optimizer made and a model compiled."""

import json

import gputime
from torchsim import MIB, Block, torch

graphs = []
model = torch.nn.Sequential(torch.nn.Linear(2, 2))
model[0].register_forward_hook(lambda module, inputs, output: output)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1)


@torch.compile(backend=lambda graph, inputs: graphs.append(graph) or graph.forward, fullgraph=True)
def loss_of(x):
    gputime.mark("compiled away")
    return model(x).sum()


def train(count, spike=0):
    for _ in range(count):
        loss_of(torch.ones(2)).backward()
        with gputime.phase("spike"):
            Block(spike * MIB)
        optimizer.step()


held = Block(MIB)
train(1, spike=50)
with gputime.record() as below_the_old_peak:
    train(2, spike=10)
train(1, spike=60)
with gputime.record() as outer:
    train(1, spike=70)
    with gputime.record() as inner:
        torch.cuda.reset_peak_memory_stats(0)
        train(3, spike=20)
    train(1)
train(1)
runs = below_the_old_peak, outer, inner
print(json.dumps({"graphs": len(graphs), "summaries": [run.summary for run in runs]}))
