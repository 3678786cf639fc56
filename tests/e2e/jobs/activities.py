"""Loops that also evaluate and save, and batches of many shapes. Each returns its own account."""

import copy
import io
import itertools
import threading
import time
from collections import UserDict
from dataclasses import dataclass

import torch
from cases import case, run_cases
from torch import nn
from torch.utils.data import DataLoader, IterableDataset, TensorDataset

import gputime

torch.set_num_threads(1)
torch.optim.SGD([torch.ones(1)])  # which imports much, for all the cases
WORK, WAIT = 0.02, 0.05


class Model(nn.Linear):
    def __init__(self, pause=0):
        super().__init__(4, 4)
        self.pause = pause

    def forward(self, x=None, **_):
        time.sleep(self.pause)
        return super().forward(torch.ones(4))


class SlowData(TensorDataset):
    def __getitem__(self, index):
        time.sleep(WAIT)
        return super().__getitem__(index)


def loader(samples=12, size=3, kind=TensorDataset, **options):
    return DataLoader(kind(torch.randn(samples, 4), torch.ones(samples)), size, **options)


def trainable(pause=0):
    model = Model(pause)
    return model, torch.optim.SGD(model.parameters(), lr=0.01)


def train(model, optimizer, batches):
    for batch in batches:
        optimizer.zero_grad()
        model(batch).sum().backward()
        optimizer.step()


def epochs_with(pause):
    """Returns the time that the pauses took."""
    (model, optimizer), spent, batches = trainable(WORK), 0, loader(30)
    for _ in range(3):
        model.train()
        train(model, optimizer, batches)
        began = time.monotonic()
        pause(model)
        spent += time.monotonic() - began
    return spent


def slow_loader():
    return loader(6, 1, SlowData)


@case
def no_grad_around_the_loader():
    @torch.no_grad()
    def evaluate(model):
        for x, _ in slow_loader():
            model(x)

    return epochs_with(evaluate)


@case
def no_grad_around_the_model():
    def evaluate(model):
        model.eval()
        for x, _ in slow_loader():
            with torch.no_grad():
                model(x)

    return epochs_with(evaluate)


@case
def no_grad_forgotten():
    def evaluate(model):
        model.eval()
        for x, _ in slow_loader():
            model(x)

    return epochs_with(evaluate)


@case
def without_a_loader():
    @torch.no_grad()
    def evaluate(model):
        model.eval()
        for _ in range(10):
            model(torch.ones(3, 4))
            time.sleep(0.001)

    return epochs_with(evaluate)


@case
def an_average_of_the_model():
    """Only the second batch shows that this is no teacher."""

    def evaluate(model):
        average = copy.deepcopy(model)
        for x, _ in loader(40, 1):
            with torch.no_grad():
                average(x)

    return epochs_with(evaluate)


@case
def shards_with_a_frozen_encoder():
    (model, optimizer), encoder = trainable(), Model().eval().requires_grad_(False)
    for _ in range(3):
        for x, _ in loader(30):
            model.train()
            with torch.no_grad():
                encoder(x)
            train(model, optimizer, [x])
        model.eval()


@case
def scripted_between_steps():
    scripted = torch.jit.trace(nn.Sequential(nn.Linear(4, 4)), torch.ones(4))
    epochs_with(torch.no_grad()(lambda _: scripted(torch.ones(4))))


def sampling_now_and_then(choose):
    (model, optimizer), spent = trainable(WORK), 0
    sampled = choose(model)
    for step, (x, _) in enumerate(loader(90)):
        if step % 10 == 9:
            began = time.monotonic()
            with torch.no_grad():
                for _ in range(10):
                    sampled.eval()(torch.ones(8, 4))
            model.train()
            spent += time.monotonic() - began
        train(model, optimizer, [x])
    return spent


@case
def at_the_top_of_a_step():
    return sampling_now_and_then(lambda model: model)


@case
def sampling_from_a_copy():
    return sampling_now_and_then(copy.deepcopy)


@case
def losses_that_are_summed():
    model, optimizer = trainable()
    for _ in range(5):
        sum(model(torch.ones(3, 4)).sum() for _ in range(4)).backward()
        optimizer.step()


@case
def two_passes_without_a_loader():
    model, optimizer = trainable()
    for _ in range(5):
        x = torch.ones(3, 4)
        model(x).sum().backward()
        train(model, optimizer, [x])


@case
def kept_batches():
    train(*trainable(), itertools.islice(itertools.cycle(loader()), 20))


class SlowToSave:
    def __reduce__(self):
        time.sleep(0.3)
        return int, ()


@case
def saving():
    def save(model):
        torch.save([model.state_dict(), SlowToSave()], "model.pt")

    torch.save(torch.ones(1), "data.pt")  # before any training
    torch.save(torch.ones(1), io.BytesIO())
    return epochs_with(save)


@case
def only_evaluation():
    model = trainable(WORK)[0].eval()
    with torch.no_grad():
        for x, _ in loader(60):
            model(x)


def with_helper(helper, batches):
    model, optimizer = trainable()
    for _ in range(2):
        for x in batches():
            with torch.no_grad():
                helper(model)(x)
            model(x).sum().backward()
            optimizer.step()


teacher = Model().eval()


@case
def teacher_in_each_step():
    with_helper(lambda _: teacher, loader)


@case
def teacher_without_a_loader():
    with_helper(lambda _: teacher, lambda: torch.ones(4, 3, 4))


@case
def targets_from_the_model_itself():
    with_helper(lambda model: model, loader)


@case
def trained_in_eval_mode():
    model, optimizer = trainable()
    for _ in range(2):
        train(model.eval(), optimizer, loader())


# ---- Batches ----


def counting(name, batches):
    case(lambda: train(*trainable(), batches())).__name__ = name


def collated(collate, samples=11, **options):
    return lambda: DataLoader(range(samples), collate_fn=lambda each: collate(len(each)), **options)


class Stream(IterableDataset):
    def __iter__(self):
        return iter(range(11))


def streamed(collate):
    return lambda: DataLoader(Stream(), 3, collate_fn=lambda each: collate(len(each)))


@dataclass
class Pair:
    inputs: torch.Tensor
    labels: torch.Tensor


def tokens(count):
    return {"input_ids": torch.ones(count, 7, dtype=torch.long), "labels": torch.ones(count)}


UNEVEN = [[0, 1, 2, 3], [4, 5], [6, 7, 8], [9, 10]]
counting("tensors", lambda: DataLoader(torch.ones(11, 4), 3))
counting("tuples", lambda: loader(11))
counting("with_workers", lambda: loader(11, num_workers=2))
counting("dictionaries", collated(tokens, batch_size=3))
counting("tokenizers_output", streamed(lambda count: UserDict(tokens(count))))
counting("objects", streamed(lambda count: Pair(torch.ones(count, 4), torch.ones(count))))
counting("own_sampler", collated(tokens, batch_sampler=UNEVEN))
counting("time_first", collated(lambda count: torch.ones(2, count), batch_size=3))
counting("packed", collated(lambda count: torch.ones(1, 7 * count), batch_size=3))
counting("batched_beforehand", lambda: DataLoader([tokens(len(each)) for each in UNEVEN], None))
counting("no_loader", lambda: (torch.ones(len(each), 4) for each in UNEVEN))
counting("graphs", collated(lambda n: (torch.ones(9 * n), torch.ones(2, 5)), batch_sampler=UNEVEN))
counting("single_images", lambda: DataLoader([(torch.ones(3, 8, 8), 1)] * 4, None))
counting("batches_for_samples", collated(lambda _: torch.ones(32, 4), samples=4))
counting("zipped", lambda: (x for x, _ in zip(loader(), loader())))
counting("rows_without_a_loader", lambda: torch.ones(4, 5))


@case
def time_first_without_a_loader():
    model = nn.GRU(4, 4)
    optimizer = torch.optim.SGD(model.parameters())
    for _ in range(4):
        model(torch.ones(35, 3, 4))[0].sum().backward()
        optimizer.step()


@case
def fetched_ahead():
    """As the Hugging Face Trainer and Accelerate do. The last one that is fetched is not used."""
    (model, optimizer), batches = trainable(), iter(loader(30))
    next(iter(loader(8, 8)))
    ahead = [next(batches)]
    for _ in range(4):
        ahead += itertools.islice(batches, 2)
        for _ in range(2):
            model(ahead.pop(0)).sum().backward()
        optimizer.step()


@case
def two_passes_for_a_batch():
    (first, one), (second, other) = trainable(), trainable()
    for x in loader():
        first(x).sum().backward(), one.step()
        second(x).sum().backward(), other.step()


@case
def two_batches_for_a_pass():
    batches = iter(loader(60))
    train(*trainable(), zip(batches, batches))


@case
def own_steps():
    model, optimizer = trainable()
    for x in loader():
        train(model, optimizer, [x])
        gputime.step()


@case
def own_samples():
    model, optimizer = trainable()
    for x in loader():
        train(model, optimizer, [x])
        gputime.step(100)


@case
def shapes_are_read_unseen():
    seen = []

    class Watched(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            seen.append(function.__name__)

    batches = [{"input_ids": torch.ones(3, 7).as_subclass(Watched)} for _ in range(4)]
    train(*trainable(), DataLoader(batches, None, collate_fn=lambda batch: batch))
    return seen


# ---- Serving ----


@case
def a_thread_for_each_request():
    model = Model().eval()

    @torch.inference_mode()
    def answer(number):
        model.pause = 0.2 if number % 25 == 24 else WORK
        began = time.monotonic()
        model()
        times.append(time.monotonic() - began)

    times = []
    for number in range(50):
        thread = threading.Thread(target=answer, args=(number,))
        thread.start(), thread.join()
    return sorted(times)


if __name__ == "__main__":
    run_cases()
