"""Tells what each batch and each call of a model is for: training, evaluation or serving.

A forward without gradients is not enough for an evaluation, since a teacher or a frozen encoder
runs so in every step. It must also be the trained model in eval mode, or get its batches from a
loader that does not feed the training. lib/python/automatic.c calls the before_ and after_
functions.

Trainers fetch batches ahead, so a batch counts once a forward or backward pass takes it, one for
each backward pass.
"""

from __future__ import annotations

import sys
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from . import library, torch_batches, torch_split
from .by_id import WeakById
from .library import CONTINUED, DATA, EVALUATION, FORWARD, NO_PHASE
from .torch_batches import UNCLEAR, BatchSizes, Size
from .wrapping import Arguments, Keywords

MOST_WAITING_BATCHES = 4096
MOST_BATCHES_AHEAD = 2  # after a backward pass, unless the loop skips or joins batches
MOST_STEPS_ON_A_BATCH = 3  # beyond it the batches are kept ones, as with itertools.cycle
MOST_LOADERS = 64

torch: Any = None
# torch_hooks sets these.
on_request: Callable[[], object] = bool
on_evaluation: Callable[[], object] = bool


def use(module: Any) -> None:
    global torch
    torch = torch_batches.torch = module


class Dataset:
    feeds_training = False

    @staticmethod
    def of(dataset: object) -> Dataset:
        if id(dataset) not in datasets:
            if type(dataset).__weakrefoffset__:
                datasets.add(dataset, Dataset())
            else:  # such as a list. Another may get its id, which at worst delays a decision.
                datasets[id(dataset)] = Dataset()
        known: Dataset = datasets[id(dataset)]
        return known


class Loader:
    """One pass over a DataLoader."""

    def __init__(self, iterator: Any) -> None:
        self.sizes = BatchSizes(iterator)
        self.dataset = Dataset.of(iterator._dataset)
        self.has_started_workers = self.has_ended = False
        self.feeds_training = False
        self.has_fed_evaluation = False
        self.has_fed_without_gradients = False
        self.seems_to_evaluate = (
            not self.dataset.feeds_training
            and library.trains()
            and (not torch.is_grad_enabled() or loop.is_model_in_eval_mode())
        )

    def waits_for_worker(self, iterator: Any) -> bool:
        """False while they start, and for the call that ends an epoch and stops them."""
        if self.has_started_workers:
            return bool(iterator._rcvd_idx < iterator._send_idx)
        self.has_started_workers = iterator._num_yielded >= iterator._num_workers - 1
        return False


class Loop:
    def __init__(self) -> None:
        self.has_backward = False
        self.first_step = sys.maxsize  # that had a backward pass
        self.trained_models = WeakById()  # those that ran with gradients in train mode
        self.trained_weights: set[int] = set()  # the first of each, which its wrappers share
        self.last_calls = WeakById()  # by model in eval mode: the step, and whether it was seldom

        self.fetched: list[Loader] = []  # those with a batch that no model has seen
        self.waiting: deque[tuple[Loader, Size]] = deque(maxlen=MOST_WAITING_BATCHES)
        self.backlogs = 0
        self.has_loader = False
        self.step_with_batch = 0  # the latest step that got a batch from a loader
        self.first_step_without = 0  # of the backward passes in a row that have had no batch
        # The first batches of a loader that was taken for an evaluation's, but may yet train.
        self.in_doubt: Sequence[tuple[Loader, Size]] = ()

        # The present backward pass.
        self.may_take_batch = True
        self.taken: list[Size] = []
        self.first_model = 0  # of the passes so far, in a loop without a loader
        self.last_input: tuple[int, Callable[[], object]] = (0, bool)  # with its step

    def is_model_in_eval_mode(self) -> bool:
        return any(map(is_in_eval_mode, self.trained_models.alive()))

    def is_trained(self, model: Any) -> bool:
        weight = torch_split.models.get(id(model))
        if self.has_backward or weight is None:
            return weight in self.trained_weights
        return any(id(each) == weight for each in torch_split.optimized_parameters())

    def take_batch(self) -> None:
        if self.in_doubt and not self.fetched:
            self.waiting.extend(self.in_doubt)
            self.fetched.append(self.in_doubt[0][0])
            self.fetched[0].has_fed_evaluation = False
        fetched = self.fetched
        if len(fetched) == 1 and fetched[0].feeds_training:  # as in nearly every step
            del fetched[0]
            self.has_loader = self.may_take_batch = True
        elif fetched:
            self.choose_loader()
        if self.may_take_batch and self.waiting:
            self.may_take_batch = False
            if not self.has_backward:  # an earlier forward was a trial
                self.taken.clear()
            self.taken.append(self.waiting.popleft()[1])

    def choose_loader(self) -> None:
        loaders = [each for each in self.fetched if not each.has_fed_evaluation]
        self.fetched.clear()
        self.in_doubt = ()
        if not loaders:
            return
        latest = loaders[-1]
        # Zipped loaders may hold two halves of each sample, or samples of their own.
        if sum(each.feeds_training and not each.has_ended for each in loaders) > 1:
            library.add_trained_batch(UNCLEAR)
        kept = [
            (each, size)
            for each, size in self.waiting
            if each is latest or (each.feeds_training and each.has_ended)
        ]
        self.waiting = deque(kept, MOST_WAITING_BATCHES)
        for loader in loaders:
            loader.feeds_training = loader.dataset.feeds_training = True
            loader.seems_to_evaluate = False
        self.has_loader = self.may_take_batch = True

    def drop_backlog(self) -> None:
        """Once, this is a resumed run that skips batches. More often, a pass takes several."""
        self.backlogs += 1
        while len(self.waiting) > 1:
            self.waiting.popleft()
        if self.backlogs > 1:
            library.add_trained_batch(UNCLEAR)

    def note_pass_without_batch(self) -> None:
        step = library.current_step()
        self.first_step_without = self.first_step_without or step
        if step - self.first_step_without >= MOST_STEPS_ON_A_BATCH:
            library.add_trained_batch(UNCLEAR)

    def take_inputs(self, args: Arguments, kwargs: Keywords) -> None:
        """Passes that begin with different models, as a GAN's do, may be on the same samples."""
        self.may_take_batch = not self.has_backward and not library.trains()
        if not self.has_backward:
            self.first_model = id(args[0])
        is_clear = self.first_model == id(args[0]) and not self.repeats_input(args)
        self.taken[:] = [torch_batches.size_of_inputs(args[1:], kwargs) if is_clear else UNCLEAR]

    def repeats_input(self, args: Arguments) -> bool:
        """Two passes over one tensor may be over the same samples, as in SAM, or over a buffer."""
        if len(args) < 2 or type(args[1]) is not torch.Tensor or not self.has_backward:
            return False
        (step, last), now = self.last_input, library.current_step()
        self.last_input = now, weakref.ref(args[1])
        return step == now and last() is args[1]

    def evaluates(self, model: Any, has_gradients: bool) -> bool:
        loader = self.fetched[-1] if self.fetched else None
        if loader and loader.seems_to_evaluate:
            return not has_gradients or is_in_eval_mode(model)
        is_within_step = self.step_with_batch == library.current_step() and not (
            loader and not loader.feeds_training
        )
        if has_gradients:
            return False
        if is_in_eval_mode(model):
            if not is_within_step and self.is_trained(model):
                return True
            if self.runs_seldom(model) and (not loader or loader.feeds_training):
                return True
        if is_within_step:
            return False
        if loader:
            loader.has_fed_without_gradients = self.has_backward
        return not loader and library.is_evaluating()

    def runs_seldom(self, model: Any) -> bool:
        """A teacher runs in every step, and a model that is evaluated or sampled from does not."""
        step = library.current_step()
        last, is_seldom = self.last_calls.get(id(model), (0, False))
        if last != step:
            is_seldom = step - max(last, self.first_step) > 1 and not self.taken
            self.last_calls.add(model, (step, is_seldom))
        return bool(is_seldom)

    def begin_evaluation(self, model: Any, has_gradients: bool) -> int:
        if not self.fetched or self.fetched[-1].feeds_training:
            return EVALUATION
        loader = self.fetched.pop()
        if not loader.has_fed_evaluation:
            loader.seems_to_evaluate = loader.has_fed_evaluation = True
            own = [each for each in self.waiting if each[0] is loader]
            others = (each for each in self.waiting if each[0] is not loader)
            self.waiting = deque(others, MOST_WAITING_BATCHES)
            # A step may begin in eval mode or with a frozen encoder, or the script may have
            # forgotten model.train().
            is_new = self.has_backward and not loader.dataset.feeds_training
            is_certain = is_new and not has_gradients and self.is_trained(model)
            self.in_doubt = () if is_certain else own
        return EVALUATION | CONTINUED


loop = Loop()
loaders, datasets = WeakById(), WeakById()  # the first by iterator


def restart() -> None:
    global loop
    loop = Loop()
    loaders.clear()
    datasets.clear()


def note_new_optimizer() -> None:
    """Another training may begin, with another model and without a loader."""
    loop.has_backward = loop.has_loader = False
    loop.first_step = sys.maxsize


def is_in_eval_mode(model: Any) -> bool:
    """DeepSpeed's engine passes eval() on to the model, and stays in train mode itself."""
    inner = model._modules["module"] if "module" in model._modules else None  # noqa: SIM401
    return not model.training or (inner is not None and not inner.training)


def loader_of(iterator: Any) -> Loader:
    loader: Loader | None = loaders.get(id(iterator))
    # With persistent workers, one iterator serves every epoch.
    if loader is None or (loader.has_ended and iterator._num_yielded <= 1):
        has_started_workers = loader is not None and loader.has_started_workers
        loader = Loader(iterator)
        loader.has_started_workers = has_started_workers
        loaders.add(iterator, loader)
    return loader


def before_batch(iterator: Any) -> int:
    loader = loaders.get(id(iterator))
    if loader is None or loader.has_ended:
        loader = loader_of(iterator)
    if not loader.feeds_training:
        loader.seems_to_evaluate |= loader.has_fed_without_gradients
        if loader.seems_to_evaluate:
            return EVALUATION | CONTINUED if iterator._num_yielded else EVALUATION
    elif len(loop.waiting) > MOST_BATCHES_AHEAD and not loop.fetched and loop.may_take_batch:
        loop.drop_backlog()
    if iterator._num_workers:
        return DATA if loader.waits_for_worker(iterator) else NO_PHASE
    return DATA if iterator._num_yielded != loader.sizes.count else NO_PHASE  # the epoch's end


def after_batch(iterator: Any, error: BaseException | None, batch: Any) -> None:
    loader = loaders.get(id(iterator))
    if loader is None or loader.has_ended:
        loader = loader_of(iterator)
    loop.in_doubt = ()
    if error is not None:
        loader.has_ended = True
        return
    if loader.feeds_training:
        loop.step_with_batch = library.current_step()
    if loop.fetched:
        loop.fetched = [each for each in loop.fetched[-MOST_LOADERS:] if each is not loader]
    loop.fetched.append(loader)
    if loader.has_fed_evaluation and loop.has_backward:
        return
    size = loader.sizes.of(batch, iterator._num_yielded)
    if not loader.has_fed_evaluation:
        loop.waiting.append((loader, size))
    if not loop.has_backward:
        is_zipped = sum(not each.has_ended for each in loop.fetched) > 1
        is_clear = not is_zipped and not torch_batches.ranks_share_batches
        library.add_arrived_batch(size if is_clear else UNCLEAR)


def before_model(args: Arguments, kwargs: Keywords) -> int:
    model, has_gradients = args[0], torch.is_grad_enabled()
    trains = loop.has_backward or library.trains()
    if trains and not (has_gradients and model.training) and loop.evaluates(model, has_gradients):
        on_evaluation()
        return loop.begin_evaluation(model, has_gradients)
    if has_gradients:
        if id(model) not in loop.trained_models and model.training:
            loop.trained_models.add(model)
            loop.trained_weights.add(torch_split.models.get(id(model)) or 0)
        loop.take_batch()
        if loop.may_take_batch and not loop.has_loader:
            loop.take_inputs(args, kwargs)
        elif not loop.has_loader and loop.has_backward and id(model) == loop.first_model:
            loop.taken[:] = [UNCLEAR]  # several batches, or two views of one
    if trains:
        return FORWARD
    if not has_gradients:
        loop.fetched.clear()
    if continues_generation(args, kwargs):
        return FORWARD | CONTINUED
    on_request()
    return FORWARD


def continues_generation(args: Arguments, kwargs: Keywords) -> bool:
    """A model that gets one token for each sequence has the others in a cache."""
    ids: Any = kwargs.get("decoder_input_ids", kwargs.get("input_ids", args[1:2] and args[1]))
    if type(ids) is not torch.Tensor:
        return False
    with torch._C.DisableTorchFunction():
        return not ids.is_nested and ids.shape[1:] == (1,) and not ids.dtype.is_floating_point


def before_backward() -> None:
    if loop.may_take_batch or loop.fetched:  # no forward was seen, as in a compiled step
        loop.take_batch()
    if loop.taken:
        loop.first_step_without = 0
    elif loop.has_loader:
        loop.note_pass_without_batch()
    for size in loop.taken:
        library.add_trained_batch(UNCLEAR if torch_batches.ranks_share_batches else size)
    loop.taken.clear()
    if not loop.has_backward:
        loop.first_step = max(library.current_step(), 1)
    loop.has_backward = loop.may_take_batch = True
