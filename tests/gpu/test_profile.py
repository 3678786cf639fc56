"""--profile on real kernels: its findings, and the times that CUDA events give the phases."""

import subprocess
import sys
from pathlib import Path

import pytest

from rig.worker import PATIENCE, job_environment

GALLERY = Path(__file__).resolve().parents[2] / "examples/gallery"
FINDINGS = {
    "many_kernels.py": "launch-bound",
    "eager_checks.py": "sync-bound",
    "pageable_batches.py": "slow-copies",
    "full_precision.py": "full-precision",
    "eager_reduction.py": "exposed-communication",
}
LOOP = """
import statistics, time, torch
torch.manual_seed(0)
model = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096) for _ in range(8))).cuda()
optimizer, batch = torch.optim.SGD(model.parameters(), 0.01), torch.ones(1024, 4096).cuda()
times = []
for _ in range(300):
    began = time.perf_counter()
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    value = loss.item()
    times.append(time.perf_counter() - began)
print(value.hex(), statistics.fmean(times[50:]))
"""


def profiled(recording, visible, command, options=("--profile",)):
    script, *rest = recording.prefix
    at = rest.index("run") + 1
    line = [script, *rest[:at], *options, *rest[at:], sys.executable, *command]
    done = subprocess.run(
        line, env=job_environment(visible), capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stderr[-1500:]
    return done


@pytest.mark.parametrize("cured", [[], ["--cured"]], ids=["ailing", "cured"])
@pytest.mark.parametrize("script", FINDINGS)
def test_finding(gpu, record, report, request, script, cured):
    recording = record(f"profile-{script.removesuffix('.py')}{''.join(cured)}")
    launcher, visible = [], gpu.uuid
    if script == "eager_reduction.py":
        launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
        visible = request.getfixturevalue("two_gpus")
    profiled(recording, visible, [*launcher, GALLERY / script, *cured])
    found = {each["id"]: each for each in recording.summary["findings"]}
    report.note(f"{script} {''.join(cured)}", " ".join(each["message"] for each in found.values()))
    assert recording.summary["profiles"][0]["kernel_count"] > 0
    assert (FINDINGS[script] in found) == (not cured)
    if script == "eager_checks.py" and not cured:
        assert "isnan()" in found["sync-bound"]["message"]


def test_results_stay_and_device_times_agree_with_the_trace(gpu, record, report):
    """With no rank to trace, a run has only the events, and so tells their cost."""
    runs = {"plain": (), "events": ("--profile", "--ranks=1"), "traced": ("--profile",)}
    recordings = {name: record(f"profile-{name}") for name in runs}
    done = {name: profiled(recordings[name], gpu.uuid, ["-c", LOOP], runs[name]) for name in runs}
    losses, steps = zip(*(each.stdout.split() for each in done.values()))
    cost, slowing = (100 * (float(each) / float(steps[0]) - 1) for each in steps[1:])
    report.note("device times", f"cost {cost:.2f} % of a step; after a trace {slowing:.2f} %")
    assert len(set(losses)) == 1
    summary = recordings["traced"].summary
    traced = {each["name"]: each["per_step_s"] for each in summary["profiles"][0]["phases"]}
    for phase in summary["phases"]:
        assert phase["device_s"] / phase["count"] == pytest.approx(traced[phase["name"]], rel=0.15)
