"""Phases that queue work on the stand-in runtime's stream. Each returns that runtime's counts."""

import ctypes
import time

import torch
from cases import case, run_cases
from torch.utils.data import DataLoader

import gputime

torch.optim.SGD([torch.ones(1)])  # which imports much, for all the cases
runtime = ctypes.CDLL(None)
runtime.cudartsim_launch.restype = ctypes.c_double


def launch(seconds):
    return runtime.cudartsim_launch(ctypes.c_double(seconds))


def variable(name):
    return ctypes.c_int.in_dll(runtime, f"cudartsim_{name}")


class Layer(torch.autograd.Function):
    @staticmethod
    def forward(context, weight):
        launch(0.02)
        return torch.empty(256, device="cuda")

    @staticmethod
    def backward(context, gradient):
        launch(0.04)
        return torch.empty(256, device="cuda")


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.empty(256, device="cuda"))

    def forward(self):
        return Layer.apply(self.weight)


class Optimizer(torch.optim.Optimizer):
    def step(self):
        launch(0.01)


def train(captured=()):
    model, traced = Model(), []
    optimizer = Optimizer(model.parameters(), {})
    for step in range(1, 37):
        variable("is_capturing").value = step in captured
        launch(0.1)  # so that the host stays ahead on a busy machine too
        output = model()
        output.backward(output)
        optimizer.step()
        optimizer.zero_grad()
        with gputime.phase("own"):
            launch(0.005)
        traced += [step] * torch.autograd._profiler_enabled()
        time.sleep(launch(0))
        if step in (10, 30):
            loader = DataLoader([1], num_workers=1, multiprocessing_context="fork")
            assert len(list(loader)) == 1
    names = "synchronizations", "calls_in_capture", "event_calls"
    return {"traced": traced, **{name: variable(name).value for name in names}}


@case
def queued():
    return train()


@case
def captured():
    return train(range(4, 20))


run_cases()
