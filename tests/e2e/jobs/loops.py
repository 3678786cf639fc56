"""Training loops of many shapes, each of four iterations unless it says otherwise."""

import bdb
import contextlib
import copy
import functools
import json
import os
import signal
import sys
import threading
import time
import traceback

import torch
from cases import case, run_cases
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset

PAUSE = 0.05
torch.set_num_threads(1)
# Starts the compiler once for all the cases.
torch.compile(lambda x: x.sin(), backend="aot_eager")(torch.ones(1))


def batches(count=4, **options):
    data = TensorDataset(torch.randn(count * 2, 4), torch.randn(count * 2, 4))
    return DataLoader(data, batch_size=2, **options)


def trainable(model=None, kind=torch.optim.SGD):
    model = model or nn.Sequential(nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 4))
    return model, kind(model.parameters(), lr=0.01)


def train(model, optimizer, loader=None, update=None):
    for x, y in loader or batches():
        optimizer.zero_grad()
        nn.MSELoss()(model(x), y).backward()
        (update or optimizer.step)()


class Slow(nn.Linear):
    def forward(self, x):
        time.sleep(PAUSE)
        return super().forward(x)


@case
def plain():
    train(*trainable())


@case
def step_within_a_module():
    """As Lightning's manual optimisation under DDP. A gradient is part of this forward."""
    model, optimizer = trainable()

    class Whole(nn.Sequential):
        def forward(self, x):
            energy = self[0](x.requires_grad_()).sum()
            torch.autograd.grad(energy, x, create_graph=True)[0].sum().backward()
            optimizer.step()

    whole = Whole(model)
    for x, _ in batches():
        whole(x)


@case
def two_epochs_with_workers():
    model, optimizer = trainable()
    loader = batches(num_workers=1, persistent_workers=True)
    for _ in range(2):
        train(model, optimizer, loader)


@case
def slow_worker_start():
    train(*trainable(), batches(num_workers=2, worker_init_fn=lambda n: time.sleep(0.5 + n / 2)))


@case
def two_optimizers():
    (first, first_optimizer), (second, second_optimizer) = trainable(), trainable()
    for x, _ in batches():
        for model, optimizer in ((first, first_optimizer), (second, second_optimizer)):
            model(x).sum().backward()
            optimizer.step()


@case
def one_training_after_another():
    pairs = []
    for _ in range(2):
        pairs.append(trainable())
        train(*pairs[-1], [(torch.ones(4), torch.ones(4))] * 2)


@case
def many_optimizers():
    model = nn.Sequential(*(nn.Linear(4, 4) for _ in range(3)))
    optimizers = [trainable(layer)[1] for layer in model]
    for _ in range(4):
        model(torch.ones(4)).sum().backward()
        for optimizer in optimizers:
            optimizer.step()


class GroupByGroup:
    """Like ZeRO, it is no Optimizer, and shows the inner one a group at a time."""

    def __init__(self, model):
        self.inner = torch.optim.Adam([{"params": [each]} for each in model.parameters()])
        self.zero_grad = self.inner.zero_grad

    def step(self):
        groups = self.inner.param_groups
        for group in groups:
            self.inner.param_groups = [group]
            self.inner.step()
        self.inner.param_groups = groups


@case
def group_by_group():
    model = trainable()[0]
    train(model, GroupByGroup(model))


@case
def group_by_group_with_accumulation():
    model = trainable()[0]
    optimizer = GroupByGroup(model)
    for _ in range(4):
        for _ in range(3):
            model(torch.ones(4)).sum().backward()
        optimizer.step()


@case
def two_wrappers_in_turn():
    models = [trainable()[0] for _ in range(2)]
    pairs = [(model, GroupByGroup(model)) for model in models]
    for _ in range(4):
        for model, optimizer in pairs:
            model(torch.ones(4)).sum().backward()
            optimizer.step()


@case
def three_calls_for_one_gradient():
    model, optimizer = trainable()
    train(model, optimizer, update=lambda: [optimizer.step() for _ in range(3)])


def set_gradients_by_hand(model, optimizer, count):
    for _ in range(count):
        for weight in model.parameters():
            weight.grad = torch.ones_like(weight)
        optimizer.step()


@case
def gradients_by_hand():
    set_gradients_by_hand(*trainable(), 4)


@case
def gradients_by_hand_after_backward():
    """The first update by hand cannot be told from a wrapper's second call."""
    model, optimizer = trainable()
    train(model, optimizer, batches(1))
    set_gradients_by_hand(model, optimizer, 4)


@case
def no_gradients_after_another_training():
    """Like an evolution strategy, the second optimizer needs neither a module nor gradients."""
    train(*trainable(), batches(1))
    optimizer = torch.optim.SGD([torch.ones(1)], lr=0.1)
    for _ in range(3):
        optimizer.step()


@case
def graph_replays():
    """Without a GPU the replay fails, but only after the hook has seen it."""
    model, optimizer = trainable()
    model(torch.ones(4)).sum().backward()
    for _ in range(4):
        with contextlib.suppress(TypeError, AttributeError):
            torch.cuda.CUDAGraph.replay(None)
        optimizer.step()


@case
def submodule_called_directly():
    """Whether a module is inner or outermost may change from one call to the next."""
    model, optimizer = trainable()
    for x, _ in batches():
        (model(x) + model[0](x) + nn.Sequential(model)(x)).sum().backward()
        optimizer.step()


@case
def evaluation_of_a_copy():
    model, optimizer = trainable()
    train(model, optimizer)
    with torch.inference_mode():
        for x, _ in batches(2):
            copy.deepcopy(model).eval()(x)


@case
def compiled_after_eager_steps():
    model, optimizer = trainable()
    train(model, optimizer, batches(2))
    train(torch.compile(model, backend="eager", fullgraph=True), optimizer, batches(2))


@case
def loop_beside_an_open_forward():
    class Waiting(nn.Linear):
        def forward(self, x):
            loop_in_a_thread()

    Waiting(1, 1)(None)


@case
def frames_around_an_inner_module():
    class Innermost(nn.Linear):
        def forward(self, x):
            return sum("gputime," in frame.filename for frame in traceback.extract_stack())

    return nn.Sequential(nn.Sequential(Innermost(1, 1)))(None)


@case
def accumulation():
    model, optimizer = trainable()
    for index, (x, _) in enumerate(batches(12), 1):
        model(x).sum().backward()
        if index % 3 == 0:
            optimizer.step()


@case
def closure():
    model, optimizer = trainable(Slow(4, 4))
    began = time.monotonic()
    for x, _ in batches():
        optimizer.step(lambda x=x: model(x).sum().backward())
    return time.monotonic() - began


@case
def repeated_closure():
    model, optimizer = trainable(kind=torch.optim.LBFGS)
    calls = []

    def evaluate():
        calls.append(None)
        optimizer.zero_grad()
        loss = model(torch.ones(4)).square().sum()
        loss.backward()
        return loss

    for _ in range(4):
        optimizer.step(evaluate)
    return len(calls)


class Subclass(torch.optim.SGD):
    def step(self):
        super().step()


@case
def subclass_with_scheduler():
    trainable()
    model, optimizer = trainable(kind=Subclass)
    torch.optim.lr_scheduler.StepLR(optimizer, 1)
    train(model, optimizer)


@case
def overflow():
    model, optimizer = trainable()
    scaler = torch.amp.GradScaler("cpu")
    for index, (x, _) in enumerate(batches()):
        optimizer.zero_grad()
        scaler.scale(model(x).sum() * (torch.inf if index == 1 else 1)).backward()
        scaler.step(optimizer)
        scaler.update()
    return scaler.get_scale()


class Checkpointed(nn.Sequential):
    def forward(self, x):
        x = checkpoint(self[1], self[0](x), use_reentrant=True)
        return checkpoint(self[2], x, use_reentrant=False)


@case
def checkpointing():
    train(*trainable(Checkpointed(*(nn.Linear(4, 4) for _ in range(3)))))


class Parallel(nn.Sequential):
    """As DataParallel does it, which itself needs two GPUs."""

    def forward(self, x):
        outputs = []
        threads = [threading.Thread(target=lambda m=m: outputs.append(m(x))) for m in self]
        for action in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                action(thread)
        return sum(outputs)


@case
def replicas_in_threads():
    train(*trainable(Parallel(nn.Linear(4, 4), nn.Linear(4, 4))))


class Transformed(TensorDataset):
    transform = nn.Linear(4, 4).requires_grad_(False)

    def __getitem__(self, index):
        return tuple(self.transform(each) for each in super().__getitem__(index))


@case
def transforms():
    data = Transformed(torch.randn(4, 4), torch.randn(4, 4))
    model, optimizer = trainable()
    for workers in (0, 1):
        train(model, optimizer, DataLoader(data, batch_size=2, num_workers=workers))


@case
def prefetching_thread():
    fetched = []
    thread = threading.Thread(target=lambda: fetched.extend(batches()))
    thread.start()
    thread.join()
    train(*trainable(), fetched)


@case
def loop_in_a_thread():
    thread = threading.Thread(target=train, args=trainable())
    thread.start()
    thread.join()


@case
def no_optimizer():
    train(*trainable(), update=lambda: None)


@case
def inference():
    model = nn.Linear(4, 4)
    with torch.no_grad():
        for (x, _), _ in zip(batches(), batches()):
            model(x)


@case
def caught_errors():
    model, optimizer = trainable()
    for mistake in (lambda: model(torch.ones(3)), lambda: optimizer.step(lambda: 1 / 0)):
        with contextlib.suppress(RuntimeError, ZeroDivisionError):
            mistake()
    train(model, optimizer)


@case
def compiled_model():
    model, optimizer = trainable()
    train(torch.compile(model, backend="aot_eager", fullgraph=True), optimizer)


@case
def compiled_step():
    model, optimizer = trainable()

    @torch.compile(backend="aot_eager")
    def step(x):
        model(x).sum().backward()
        optimizer.step()

    for x, _ in batches():
        step(x)


@case
def compiled_optimizer():
    model, optimizer = trainable()
    train(model, optimizer, update=torch.compile(optimizer.step, backend="eager"))


def train_as_rank(rank):
    torch.distributed.init_process_group(
        "gloo", "file://" + os.path.abspath("meet"), rank=rank, world_size=2
    )
    model, optimizer = trainable()
    train(nn.parallel.DistributedDataParallel(model), optimizer)
    torch.distributed.barrier()


@case
def ranks_without_a_launcher():
    torch.multiprocessing.start_processes(train_as_rank, nprocs=2, start_method="fork")


class Unreadable(dict):
    def values(self):
        return 1 / 0


@case
def broken_hook():
    model, optimizer = trainable(nn.Linear(4, 4))
    model._parameters = Unreadable(model._parameters)
    train(model, optimizer)
    return "finished"


@case
def signal_within_a_hook():
    class Signalling(dict):
        def values(self):
            os.kill(os.getpid(), signal.SIGUSR1)
            time.sleep(30)

    def time_out(number, frame):
        raise TimeoutError

    signal.signal(signal.SIGUSR1, time_out)
    model = nn.Linear(4, 4)
    model._parameters = Signalling(model._parameters)
    try:
        model(torch.ones(4))
    except TimeoutError:
        train(*trainable())
        return "the job got its exception"


@case
def engine_patched_and_restored():
    """As torch.compiler._patch_engine_backward does it, where PyTorch has none."""
    if hasattr(torch.compiler, "_patch_engine_backward"):
        with torch.compiler._patch_engine_backward():
            pass
    else:
        torch.autograd._engine_run_backward = torch.autograd.graph._engine_run_backward
    train(*trainable())


@case
def hooks_wrapped_by_the_job():
    """In three ways, none of which loses a call."""
    engine = torch.autograd._engine_run_backward
    torch.autograd._engine_run_backward = lambda *args, **kwargs: engine(*args, **kwargs)
    nn.Module.plain_call = nn.Module.__call__
    nn.Module.__call__ = lambda self, *args: self.plain_call(*args)
    iterator = torch.utils.data.dataloader._BaseDataLoaderIter
    iterator.__next__ = functools.partialmethod(iterator.__next__)
    train(*trainable(), batches(50))


@case
def profiled():
    model, optimizer = trainable()
    train(model, optimizer, batches(2))
    with torch.autograd.profiler.profile(with_stack=True, use_kineto=True) as profile:
        train(model, optimizer, batches(2))
    profile.export_chrome_trace("trace.json")
    with open("trace.json") as file:
        names = [event.get("name", "") for event in json.load(file)["traceEvents"]]
    return [name for name in names if name.startswith("nn.Module: ") and "Loss" not in name]


@case
def debugger_that_quits():
    """At each line of the wrapper in turn. Before Python 3.10, Ctrl+C can strike at any too."""
    model, outcomes = nn.Linear(4, 4), []

    def trace(frame, event, argument):
        nonlocal lines_left
        if "gputime," not in frame.f_code.co_filename:
            return None
        lines_left -= event == "line"
        if lines_left < 0:
            raise bdb.BdbQuit
        return trace

    for lines in range(100):
        lines_left, has_quit = lines, False
        sys.settrace(trace)
        try:
            model(torch.ones(4))
        except bdb.BdbQuit:
            has_quit = True
        sys.settrace(None)
        if lines_left >= 0:
            break
        outcomes.append([has_quit, sys.modules["_gputime_probe.progress"].own().automatic is None])
    train(*trainable())
    return outcomes


run_cases()
