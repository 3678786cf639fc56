"""What all the hooks cost a training run, and whether their memory stays flat.

Run as a script, this file is the job.
"""

from __future__ import annotations

import importlib
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from hooks import hook_switch, microseconds
from rig import PROGRAM, Figure, rig

STEP_S, STEPS, ROUND = 0.02, 3000, 100
MODULES, ALLOCATIONS = 200, 1000  # in a step
MANY_STEPS = 1_000_000


def whole_run() -> Iterator[Figure]:
    with rig(1) as machine:
        machine.env.update(machine.sim.cuda_runtime())

        def job(name: str) -> Any:
            command = [PROGRAM, "-q", sys.executable, __file__, name]
            output = subprocess.check_output(command, env=machine.env)
            assert machine.summary()["hooks"] == {"status": "attached", "notices": []}
            return json.loads(output)

        steady, windows = job("cost")
        summary = machine.summary()
        assert summary["steps"]["tokens"] and summary["ranks"][0]["peak_holders"]
        yield Figure("Added to a step of 20 ms, mean", steady, "us")
        yield Figure("The memory windows, in all", windows / 1000, "ms")
        share = 100 * (steady + windows / STEPS) / (1e6 * STEP_S)
        yield Figure(f"Both, over {STEPS:,} such steps", share, "%", 0.5)
        grown = job("memory")
        assert machine.summary()["steps"]["count"] == MANY_STEPS
        yield Figure(f"RSS gained in the last nine tenths of {MANY_STEPS:,} steps", grown, "KiB", 512)


def training(torch: Any, modules: int) -> tuple[Any, Any, Callable[[], None]]:
    nn = torch.nn
    model = nn.Sequential(nn.Linear(4, 4), *(nn.Identity() for _ in range(modules - 2)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0)
    samples = [{"input_ids": torch.ones(4), "labels": torch.ones(())}] * 2000
    loader = torch.utils.data.DataLoader(samples, batch_size=2)
    batches = (batch for _ in range(MANY_STEPS) for batch in loader)

    def step() -> None:
        optimizer.zero_grad()
        model(next(batches)["input_ids"]).sum().backward()
        optimizer.step()

    return model, optimizer, step


def measure_cost(torch: Any) -> tuple[float, float]:
    """Between two steps the process sleeps and fills its caches with other data, as real work would."""
    model, optimizer, step = training(torch, MODULES)
    other_data, use_hooks = torch.ones(2**20), hook_switch(torch, optimizer)

    def allocate(depth: int = 30) -> Any:
        if depth > 0:
            return allocate(depth - 1)
        return [torch.empty(2**16, device="cuda") for _ in range(ALLOCATIONS)]

    def step_with_tensors() -> None:
        kept = allocate()
        step()
        del kept

    def evaluate() -> None:
        with torch.no_grad():
            for _ in range(4):
                kept = allocate()
                model.eval()(torch.ones(4))
                del kept
        model.train()

    def start_of_run() -> None:
        for _ in range(6):
            step_with_tensors()
        evaluate()

    # The allocator's cache and PyTorch's own lazy parts are filled without the hooks.
    allocate()
    use_hooks(False)
    step()
    use_hooks(True)
    windows = microseconds(start_of_run) - statistics.median(microseconds(start_of_run) for _ in range(5))

    def mean_step(has_hooks: bool) -> float:
        use_hooks(has_hooks)
        times = []
        for _ in range(ROUND):
            end = time.perf_counter() + STEP_S
            other_data.add_(1)
            times.append(microseconds(step))
            time.sleep(max(end - time.perf_counter(), 0))
        return statistics.fmean(times)

    added = [mean_step(True) - mean_step(False) for _ in range(STEPS // ROUND)]
    use_hooks(True)
    return statistics.median(added), windows


def measure_memory(torch: Any) -> float:
    import psutil  # type: ignore[import-untyped]

    step, held = training(torch, 2)[2], torch.empty(1, device="cuda")
    sizes = []
    for _ in range(10):
        for _ in range(MANY_STEPS // 10):
            step()
        sizes.append(psutil.Process().memory_info().rss)
    del held
    return float(sizes[-1] - sizes[0]) / 1024


if __name__ == "__main__":
    framework = importlib.import_module("torch")
    framework.set_num_threads(1)
    print(json.dumps((measure_cost if sys.argv[1] == "cost" else measure_memory)(framework)))
