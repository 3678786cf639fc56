"""Loops that are profiled on a CPU. Each returns its losses."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import torch
from cases import case, run_cases
from torch import nn
from torch.utils.data import DataLoader

torch.set_num_threads(1)
torch.optim.SGD([torch.ones(1)])  # which imports much, for all the cases


def train(steps=30, after_step=bool, prepare=lambda model: model, **options):
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 8, 3, stride=2, padding=1), nn.Flatten(), nn.Dropout(), nn.Linear(128, 16)
    model = prepare(nn.Sequential(*layers))
    optimizer, losses = torch.optim.Adam(model.parameters()), []
    for step, batch in enumerate(DataLoader(torch.randn(4 * steps, 3, 8, 8), 4, **options), 1):
        optimizer.zero_grad()
        output = model(batch)  # the model
        loss = output.square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item().hex())
        after_step(step)
    return [*losses, sys.gettrace() is None, torch.autograd._profiler_enabled()]


@case
def plain():
    return train()


@case
def slow_while_traced():
    return train(40, lambda _: time.sleep(0.3 if torch.autograd._profiler_enabled() else 0.02))


@case
def slower_afterwards():
    return train(30, lambda step: time.sleep(0.1 if step > 12 else 0.01))


@case
def compiled():
    return train(prepare=lambda model: torch.compile(model, backend="eager"))


def with_own_profiler(first_step):
    profiler = torch.autograd.profiler.profile(use_kineto=True)

    def switch(step):
        if step == first_step:
            profiler.__enter__()
        if step == 15:
            profiler.__exit__(None, None, None)

    return [
        *train(20, switch),
        sum(each.name == "aten::addmm" for each in profiler.function_events),
    ]


@case
def own_profiler_first():
    return with_own_profiler(3)


@case
def own_profiler_in_the_window():
    return with_own_profiler(10)


def with_profiling_thread(wait):
    counts = []

    def profile():
        with torch.autograd.profiler.profile(use_kineto=True) as profiler:
            torch.ones(2).sum()
        counts.append(sum(each.name == "aten::sum" for each in profiler.function_events))

    thread = threading.Thread(target=profile)
    result = train(20, lambda step: (step == 9 and thread.start(), step < 9 or thread.join(wait)))
    thread.join()
    return result + counts


@case
def own_profiler_on_another_thread():
    return with_profiling_thread(0.1)


@case
def own_profiler_while_the_loop_waits():
    return with_profiling_thread(None)


@case
def on_a_thread():
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(train).result()


@case
def ends_in_the_window():
    losses, end = train(10)[:-2], time.monotonic() + 30
    while torch.autograd._profiler_enabled() and time.monotonic() < end:
        time.sleep(0.01)
    return [*losses, sys.gettrace() is None, torch.autograd._profiler_enabled()]


@case
def forks_in_the_window():
    def in_worker(batch):
        assert sys.gettrace() is None
        return batch

    loader = DataLoader([1], num_workers=1, collate_fn=in_worker, multiprocessing_context="fork")
    return train(20, lambda step: step == 9 and list(loader))


@case
def under_a_debugger():
    sys.settrace(lambda *_: None)
    return train(20)


@case
def broken_export():
    def fail(*_):
        raise OSError("no room")

    torch._C._autograd._ProfilerResult.save = fail
    return train(20)


run_cases()
