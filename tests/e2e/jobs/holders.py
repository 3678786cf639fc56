"""Who holds the memory, on PyTorch's own allocator above the stand-in runtime."""

import sys
import time

import torch
from cases import case, run_cases

MIB = 2**20
torch.optim.SGD([torch.ones(1)])  # which imports much, for all the cases


class Layer(torch.autograd.Function):
    @staticmethod
    def forward(context, weight, sizes):
        context.sizes = sizes
        context.kept = torch.empty(sizes["kept"] * MIB // 4, device="cuda")  # activations
        torch.empty(sizes.get("spike", 0) * MIB // 4, device="cuda")  # spike
        return torch.empty(MIB // 4, device="cuda")  # output

    @staticmethod
    def backward(context, gradient):
        del context.kept
        return torch.empty(2 * MIB, device="cuda"), None


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.empty(2 * MIB, device="cuda"))

    def forward(self, sizes):
        return Layer.apply(self.weight, sizes)


class Optimizer(torch.optim.Optimizer):
    def step(self):
        for weight in self.param_groups[0]["params"]:
            if not self.state[weight]:
                self.state[weight] = {"moments": torch.empty(4 * MIB, device="cuda")}


class Job:
    def __init__(self):
        self.data = torch.empty(50 * MIB // 4, device="cuda")  # data
        self.model = Model()
        self.optimizer = Optimizer(self.model.parameters(), {})
        self.steps_with_history = 0

    def train(self, steps, after_step=bool, **sizes):
        for _ in range(steps):
            self.optimizer.zero_grad()
            output = self.model({"kept": 100, **sizes})
            self.steps_with_history += torch._C._cuda_isHistoryEnabled()
            output.backward(output)
            del output
            self.optimizer.step()
            after_step()
        return self.steps_with_history


@case
def steady():
    return Job().train(500, spike=300)


@case
def in_a_baseline():
    with torch.no_grad():
        Model().eval()({"kept": 0, "spike": 700})
    time.sleep(0.1)
    Job().train(20)


@case
def in_evaluation():
    job = Job()
    job.train(20)
    with torch.no_grad():
        for _ in range(5):
            job.model.eval()({"kept": 0, "spike": 700})
    job.model.train()
    return job.train(20)


@case
def late_spike():
    job = Job()
    job.train(50)
    job.train(1, spike=900)
    job.train(3)


def run_out(job):
    try:
        job.train(1, spike=200 * 1024)
    except torch.cuda.OutOfMemoryError:
        return True


@case
def out_of_memory_at_once():
    return run_out(Job())


@case
def out_of_memory_later():
    job = Job()
    job.train(50)
    return run_out(job)


@case
def leak():
    kept = []

    def keep():
        kept.append(torch.empty(4 * MIB, device="cuda"))  # leak

    return Job().train(200, keep)


def events():
    return len(torch.cuda.memory._snapshot()["device_traces"][0])


@case
def own_history_first():
    torch.cuda.memory._record_memory_history(stacks="python", max_entries=10**6)
    job = Job()
    job.train(10)
    before = events()
    return job.train(10), events() - before, before


@case
def own_history_within_a_window():
    job = Job()
    job.train(1)
    torch.cuda.memory._record_memory_history(stacks="python", max_entries=10**6)
    at_first = events()
    job.train(20)
    torch.cuda.memory._record_memory_history(None)
    return at_first, job.train(200, lambda: job.__dict__.setdefault(str(time.time()), Model()))


@case
def without_steps():
    """Nothing but the count of its allocations can end this window."""
    kept = torch.empty(64 * MIB, device="cuda")  # alone
    deadline = time.monotonic() + 60
    while torch._C._cuda_isHistoryEnabled() and time.monotonic() < deadline:
        torch.empty(1, device="cuda")
    return torch._C._cuda_isHistoryEnabled(), len(kept)


@case
def broken_snapshot():
    torch._C._cuda_memorySnapshot = None
    return Job().train(10)


@case
def nothing_is_imported():
    vars(torch).pop("_inductor", None)
    before = set(sys.modules)
    Job().train(3)
    return sorted(set(sys.modules) - before), "_inductor" in vars(torch)


run_cases()
