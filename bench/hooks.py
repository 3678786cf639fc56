"""What the Python probes cost: a mark, the automatic hooks, and interpreter start-up.

Run as a script, this file is the job in which the first two are timed.
"""

from __future__ import annotations

import importlib
import json
import os
import posix
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rig import PROGRAM, Figure, Rig, rig

MODULES = 200
ROUNDS = 200
MARKS_A_ROUND = 100
STEPS = 3000
REPORTS = 200
SHORT_STEPS = 8000
STARTS = 200


def hooks() -> Iterator[Figure]:
    with rig(1) as machine:
        machine.env.update(machine.sim.cuda_runtime())
        yield from hooks_on(machine)


def hooks_on(machine: Rig) -> Iterator[Figure]:
    machine.env["PYTHONPATH"] += f":{Path(PROGRAM).parent / 'python'}"
    native = costs_in_job(machine, "native")
    for case, costs in native.items():
        yield Figure(f"The pasted probe, {case}", costs["probe"], "us")
        for kind in ("mark(name)", "mark()"):
            yield Figure(f"gputime.{kind}, {case}", costs[kind], "us", costs["probe"] / 8)
        yield Figure(f"Hooks in a step of {MODULES} modules, {case}", costs["step"], "us", 250)
    costs = native["with CUDA"]
    yield Figure("Added four times a second, to report", costs["report"], "us")
    yield Figure("Asking PyTorch for its statistics once", costs["read"], "us")
    yield Figure("Short steps: a step takes", costs["short step"], "us")
    yield Figure("Short steps: those that are read", costs["share read"], "%")
    yield Figure("Short steps: time in readings", costs["share of time"], "%", 0.5)
    yield Figure("Short steps: all of the hooks, mean", costs["short hooks"], "us")
    costs = costs_in_job(machine, "cudaMallocAsync")["with CUDA"]
    yield Figure("gputime.mark(name), with cudaMallocAsync", costs["mark(name)"], "us")
    yield Figure("Hooks in a step, with cudaMallocAsync", costs["step"], "us", 250)
    yield Figure("Short steps: time in its readings", costs["share of time"], "%", 0.5)
    yield from python_start_up(machine)


def costs_in_job(machine: Rig, backend: str) -> Any:
    env = {**machine.env, "PYTORCH_CUDA_ALLOC_CONF": f"backend:{backend}"}
    output = subprocess.check_output([PROGRAM, "-q", sys.executable, __file__], env=env)
    summary = machine.summary()
    assert summary["hooks"] == {"status": "attached", "notices": []}, summary["hooks"]
    assert summary["probes"]["marks_kept"] == 4 * ROUNDS * MARKS_A_ROUND
    assert summary["steps"]["count"] == 2 * (STEPS + 2 * REPORTS) + 2.5 * SHORT_STEPS
    assert summary["ranks"][0]["allocators"][0]["backend"] == backend
    return json.loads(output)


def python_start_up(machine: Rig) -> Iterator[Figure]:
    """Within one recording, so that only sitecustomize makes the difference."""
    machine.env.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [PROGRAM, "-q", sys.executable, __file__, "start-up"]
    added = float(subprocess.check_output(command, env=machine.env))
    yield Figure(f"Added to `python -c pass`, median of {STARTS}", added, "ms", 5)


def time_start_up() -> float:
    hooks_directory, rest = os.environ["PYTHONPATH"].split(":", 1)
    assert Path(hooks_directory, "sitecustomize.py").exists()

    def start(env: dict[str, str]) -> Callable[[], object]:
        command = [sys.executable, "-c", "pass"]
        # Not the one in os, through which the hooks would put their entry back.
        return lambda: os.waitpid(posix.posix_spawn(command[0], command, env), 0)

    bare = {**os.environ, "PYTHONPATH": rest}
    return added_by(start(dict(os.environ)), start(bare), STARTS) / 1000


def microseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return 1e6 * (time.perf_counter() - began)


def added_by(hooked: Callable[[], object], bare: Callable[[], object], count: int) -> float:
    """The median difference of neighbouring runs, so that drift in the machine's speed cancels."""
    return statistics.median(microseconds(hooked) - microseconds(bare) for _ in range(count))


def time_marks(torch: Any) -> dict[str, float]:
    import psutil  # type: ignore[import-untyped]

    import gputime

    times, host, device = [], [], []

    def probe() -> None:
        """What people paste between the lines of a loop."""
        times.append(time.time())
        host.append(psutil.virtual_memory().used)
        if torch.cuda.is_initialized():
            device.append(torch.cuda.memory_allocated(0))

    def repeat(call: Callable[..., object], *arguments: str) -> Callable[[], None]:
        def calls() -> None:
            for _ in range(MARKS_A_ROUND):
                call(*arguments)

        return calls

    actions = {
        "probe": repeat(probe),
        "mark(name)": repeat(gputime.mark, "after forward"),
        "mark()": repeat(gputime.mark),
    }
    if torch.cuda.is_initialized():
        actions["read"] = repeat(lambda: torch._C._cuda_memoryStats(0))
    rounds = [{name: microseconds(each) for name, each in actions.items()} for _ in range(ROUNDS)]
    return {
        name: statistics.median(each[name] for each in rounds) / MARKS_A_ROUND for name in actions
    }


def training(torch: Any, modules: int) -> tuple[Callable[[], None], Callable[[bool], None]]:
    """A step, and a switch for the hooks. Most modules do nothing, since the noise of real work
    would hide the difference."""
    nn = torch.nn
    model = nn.Sequential(nn.Linear(4, 4), *(nn.Identity() for _ in range(modules - 2)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0)
    batches = iter(torch.utils.data.DataLoader(torch.ones(4 * SHORT_STEPS, 4)))

    def step() -> None:
        optimizer.zero_grad()
        model(next(batches)).sum().backward()
        optimizer.step()

    return step, hook_switch(torch, optimizer)


def hook_switch(torch: Any, optimizer: Any) -> Callable[[bool], None]:
    attributes = [
        (torch.nn.Module, "__call__"),
        (torch.autograd, "_engine_run_backward"),
        (torch.utils.data.dataloader._BaseDataLoaderIter, "__next__"),
        (type(optimizer).step.__closure__[0], "cell_contents"),
    ]
    wrappers = [getattr(*attribute) for attribute in attributes]

    def use_hooks(are_on: bool) -> None:
        for attribute, wrapper in zip(attributes, wrappers):
            setattr(*attribute, wrapper if are_on else wrapper.__wrapped__)

    return use_hooks


def time_steps(torch: Any) -> dict[str, float]:
    """Of steps in which the allocator is read at all eight boundaries, as it is in long ones."""
    step, use_hooks = training(torch, MODULES)
    library: Any = sys.modules["_gputime_probe.library"]
    memory: Any = sys.modules["_gputime_probe.memory"]

    def median_step(has_hooks: bool) -> float:
        use_hooks(has_hooks)
        library.note_new_recorder()  # whose first steps are all read
        return statistics.median(microseconds(step) for _ in range(30))

    added = [-median_step(False) + median_step(True) for _ in range(STEPS // 30)]

    # A median leaves out the reading that reports, which every step of a quarter second has.
    def step_that_reports() -> None:
        library.note_new_recorder()
        memory.due = 0
        memory.collect()
        step()

    return {"step": statistics.median(added), "report": added_by(step_that_reports, step, REPORTS)}


def time_short_steps(torch: Any) -> dict[str, float]:
    """After the first steps, of which more are read."""
    step, use_hooks = training(torch, 2)

    def run(count: int, has_hooks: bool = True) -> float:
        use_hooks(has_hooks)
        return sum(microseconds(step) for _ in range(count))

    run(SHORT_STEPS)
    added = [-run(500, has_hooks=False) + run(500) for _ in range(SHORT_STEPS // 1000)]

    ask, readings = torch._C._cuda_memoryStats, []

    def timed_ask(device: int) -> Any:
        began = time.perf_counter()
        answer = ask(device)
        readings.append(1e6 * (time.perf_counter() - began))
        return answer

    torch._C._cuda_memoryStats = timed_ask
    total = run(SHORT_STEPS)
    return {
        "short step": total / SHORT_STEPS,
        "short hooks": statistics.median(added) / 500,
        "share read": 100 * len(readings) / (8 * SHORT_STEPS),
        "share of time": 100 * sum(readings) / total,
    }


def time_in_job() -> dict[str, dict[str, float]]:
    torch = importlib.import_module("torch")
    torch.set_num_threads(1)
    without = time_marks(torch) | time_steps(torch)
    held = torch.empty(2**28, device="cuda")
    with_cuda = time_marks(torch) | time_steps(torch) | time_short_steps(torch)
    del held
    return {"without CUDA": without, "with CUDA": with_cuda}


if __name__ == "__main__":
    print(json.dumps(time_start_up() if sys.argv[1:] else time_in_job()))
