"""What all the hooks cost a training run, and whether their memory stays flat.

Run as a script, this file is the job.
"""

from __future__ import annotations

import importlib
import json
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from hooks import hook_switch, microseconds
from rig import PROGRAM, Figure, rig

STEP_S, STEPS = 0.02, 30_000
ROUNDS, ROUND = 100, 5
ALLOCATIONS = 1000  # in a step
EARLY_READ_STEPS = 64 * (1 + math.log(STEPS / 64))  # as lib/python/unread.c spaces them
MANY_STEPS = 1_000_000


def whole_run() -> Iterator[Figure]:
    with rig(1) as machine:
        machine.env.update(machine.sim.cuda_runtime())

        def job(*arguments: str) -> Any:
            command = [PROGRAM, "-q", sys.executable, __file__, *arguments]
            output = subprocess.check_output(command, env=machine.env)
            assert machine.summary()["hooks"] == {"status": "attached", "notices": []}
            return json.loads(output)

        for modules in (20, 200):
            steady, windows, read_step = job(str(modules))
            summary = machine.summary()
            assert summary["steps"]["tokens"] and summary["ranks"][0]["peak_holders"]
            yield Figure(f"{modules} modules: added to a step of 20 ms, mean", steady, "us")
            yield Figure(f"{modules} modules: the memory windows, in all", windows / 1000, "ms")
            once = windows + EARLY_READ_STEPS * (read_step - steady)
            share = 100 * (steady + once / STEPS) / (1e6 * STEP_S)
            yield Figure(f"{modules} modules: all of it, over {STEPS:,} steps", share, "%", 0.5)
        grown = job()
        assert machine.summary()["steps"]["count"] == MANY_STEPS
        yield Figure(
            f"RSS gained in the last nine tenths of {MANY_STEPS:,} steps", grown, "KiB", 512
        )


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


def measure_cost(torch: Any, modules: int) -> tuple[float, float, float]:
    """Between two steps the process fills its caches with other data, as real work would."""
    model, optimizer, step = training(torch, modules)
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
    windows = microseconds(start_of_run) - statistics.median(
        microseconds(start_of_run) for _ in range(5)
    )

    def timed_step() -> float:
        end = time.perf_counter() + STEP_S
        while time.perf_counter() < end:
            other_data.add_(1)
        return microseconds(step)

    def mean_step(has_hooks: bool, count: int) -> float:
        use_hooks(has_hooks)
        return statistics.fmean(timed_step() for _ in range(count))

    # The allocator is read in more of the early steps. Those here stand for them all.
    library: Any = sys.modules["_gputime_probe.library"]
    library.note_new_recorder()
    read_step = statistics.median(mean_step(True, 3) - mean_step(False, 3) for _ in range(20))
    use_hooks(True)
    for _ in range(STEPS):
        step()
    # The hooks are on for half of the time, and so read and report twice as much as in a real run.
    added = [mean_step(True, ROUND) - mean_step(False, ROUND) for _ in range(ROUNDS)]
    use_hooks(True)
    return statistics.fmean(sorted(added)[2:-2]), windows, read_step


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
    print(
        json.dumps(
            measure_cost(framework, int(sys.argv[1])) if sys.argv[1:] else measure_memory(framework)
        )
    )
