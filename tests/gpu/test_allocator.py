"""The hooks on PyTorch's real CUDA allocators, against the counters that the job reads itself."""

import json
import subprocess
import sys

import pytest

from rig.smi import GIB, MIB
from rig.worker import PATIENCE, job_environment

JOB = """
import json, sys, torch
from torch import nn

seen = {"initialised_by_import": torch.cuda.is_initialized()}
model = nn.Sequential(nn.Linear(1024, 1024), nn.ReLU(), nn.Linear(1024, 1024))
model(torch.ones(1024)).sum().backward()
model.zero_grad()
seen["initialised_by_cpu_step"] = torch.cuda.is_initialized()

model.cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

def step(spike=0):
    def take(gradient):
        torch.empty(spike, dtype=torch.uint8, device="cuda")

    optimizer.zero_grad()
    output = model(torch.ones(8192, 1024, device="cuda"))
    output.register_hook(take)
    output.sum().backward()
    optimizer.step()

step()
torch.cuda.set_sync_debug_mode("error")
step()
step(spike=2**30)
torch.cuda.set_sync_debug_mode("default")
seen["allocated"] = torch.cuda.max_memory_allocated()
reserved = torch.cuda.max_memory_reserved()
torch.cuda.reset_peak_memory_stats()
step()
seen["after_reset"] = torch.cuda.max_memory_allocated()

# A reading that the driver forbids during capture would spoil the graph.
x, graph = torch.ones(8, 1024, device="cuda"), torch.cuda.CUDAGraph()
with torch.no_grad():
    expected = model(x)
    with torch.cuda.graph(graph):
        replayed = model(x)
graph.replay()
seen["graph_works"] = torch.allclose(expected, replayed, atol=1e-3)

# Before the error: a request that fails may first take, then return, all that is free.
seen["reserved"] = max(reserved, torch.cuda.max_memory_reserved())
seen["total"] = torch.cuda.get_device_properties(0).total_memory
seen["has_uuid"] = hasattr(torch.cuda.get_device_properties(0), "uuid")
if sys.argv[1:]:
    try:
        step(spike=2 * seen["total"])
    except torch.cuda.OutOfMemoryError:
        seen["caught"] = True
print(json.dumps(seen))
"""

SETTINGS = {
    "native": "",
    "expandable": "expandable_segments:True",
    "async": "backend:cudaMallocAsync",
}
WEIGHTS = 2 * (1024 * 1024 + 1024) * 4


def run_job(gpu, recording, setting, *arguments, job=JOB):
    env = job_environment(gpu.uuid)
    if SETTINGS[setting]:
        env["PYTORCH_CUDA_ALLOC_CONF"] = SETTINGS[setting]
    command = [*recording.prefix, sys.executable, "-c", job, *arguments]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr[-1500:]
    assert recording.summary["hooks"] == {"status": "attached", "notices": []}
    return json.loads(done.stdout), recording.summary


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_peak_equals_pytorchs_to_the_byte(gpu, record, report, setting):
    seen, summary = run_job(gpu, record(f"peak-{setting}"), setting)
    (rank,) = summary["ranks"]
    (allocator,) = rank["allocators"]
    report.note(f"allocator, {setting}", f"{rank['peak_allocated_bytes'] / MIB:.1f} MiB at peak")

    assert not seen["initialised_by_import"] and not seen["initialised_by_cpu_step"]
    assert rank["peak_allocated_bytes"] == seen["allocated"] > GIB > seen["after_reset"]
    assert rank["peak_reserved_bytes"] == seen["reserved"]
    assert "ranks[0].peak_allocated_bytes" not in summary["estimated"]
    assert (rank["peak_phase"], rank["peak_step"], rank["steps"]["count"]) == ("backward", 3, 4)
    assert rank["parameters_bytes"] == rank["optimizer_state_bytes"] == WEIGHTS
    assert allocator["backend"] == ("cudaMallocAsync" if setting == "async" else "native")
    assert allocator["gpu_uuid"] == (gpu.uuid if seen["has_uuid"] else None)
    assert seen["graph_works"]


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_real_oom_is_captured(gpu, record, setting):
    seen, summary = run_job(gpu, record(f"oom-{setting}"), setting, "run out")
    (oom,) = summary["ooms"]
    assert seen["caught"]
    assert (oom["phase"], oom["step"]) == ("backward", 5)
    # The native allocator rounds up to 2 MiB; the other's text has two decimals of a GiB.
    assert abs(oom["request_bytes"] - 2 * seen["total"]) <= 6 * MIB
    assert abs(oom["limit_bytes"] - seen["total"]) <= 6 * MIB
    assert 2 * WEIGHTS < oom["allocated_bytes"] <= oom["reserved_bytes"]
    assert oom["free_bytes"] < oom["limit_bytes"]
    assert bool(oom["holders"]) == (setting != "async")
    assert 0 < oom["stack"].index("in step") < oom["stack"].index("in take")


HOLDERS = """
import json, torch
from torch import nn

class Model(nn.Linear):
    def forward(self, x):
        wide = super().forward(x).repeat(1, 32)  # line 7
        return wide.square().sum()

model = Model(1024, 1024).cuda()
optimizer, x = torch.optim.Adam(model.parameters()), torch.ones(4096, 1024).cuda()
torch.cuda.set_sync_debug_mode("error")
for _ in range(20):
    optimizer.zero_grad()
    model(x).backward()
    optimizer.step()
with torch.no_grad():
    for _ in range(3):
        model.eval()(x.repeat(8, 1))
print(json.dumps(torch._C._cuda_isHistoryEnabled()))
"""


@pytest.mark.parametrize("setting", ["native", "expandable"])
def test_the_lines_that_hold_a_peak_in_evaluation(gpu, record, report, setting):
    is_history_on, summary = run_job(gpu, record(f"holders-{setting}"), setting, job=HOLDERS)
    (rank,) = summary["ranks"]
    holders = {each["line"]: each["bytes"] for each in rank["peak_holders"]}
    report.note(f"holders, {setting}", str(holders))
    assert (rank["peak_phase"], is_history_on) == ("evaluation", False)
    assert [holders[7], holders[8]] == pytest.approx([4 * GIB] * 2, rel=0.01)
    fixed = rank["parameters_bytes"] + rank["gradients_bytes"] + rank["optimizer_state_bytes"]
    assert fixed + sum(holders.values()) == pytest.approx(rank["peak_allocated_bytes"], rel=0.01)
