"""How many samples and tokens a batch has. It reads only shapes, and the dataset's length."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

from . import faults
from .library import UNKNOWN

Size = tuple[int, int]  # samples and tokens
UNCLEAR: Size = (UNKNOWN, UNKNOWN)

MOST_ITEMS, DEEPEST = 16, 3  # of a batch's containers
PARALLEL_WITHIN_A_BATCH = {"tp", "cp", "sp", "pp", "tensor", "context", "sequence", "pipeline"}

torch: Any = None  # set by torch_loop
may_be_time_first = False  # a model takes its sequences as [time, batch]
ranks_share_batches = False  # so their samples must not be added up


def add_shapes(shapes: list[Any], value: Any, depth: int = 0) -> list[Any]:
    kind = type(value)
    if issubclass(kind, torch.Tensor):
        shapes.append(() if value.is_nested else value.shape)
    elif depth < DEEPEST:
        for item in islice(items_of(value, kind), MOST_ITEMS):
            add_shapes(shapes, item, depth + 1)
    return shapes


def items_of(value: Any, kind: type) -> Any:
    for container in (tuple, list):
        if issubclass(kind, container):
            return container.__iter__(value)
    return fields_of(value, kind).values()


def fields_of(value: Any, kind: type) -> dict[Any, Any]:
    """Of a dictionary, or of an object such as a dataclass or a tokenizer's output."""
    if issubclass(kind, dict):
        return value if kind is dict else dict(dict.items(value))
    if not kind.__dictoffset__ or issubclass(kind, (type, torch.Tensor, torch.nn.Module)):
        return {}
    fields: dict[Any, Any] = object.__getattribute__(value, "__dict__")
    return fields["data"] if type(fields.get("data")) is dict else fields


def shapes_of(batch: Any) -> list[Any]:
    with torch._C.DisableTorchFunction():  # or a subclass or a mode would see our calls
        return add_shapes([], batch)


def common_length(shapes: list[Any]) -> int:
    """The first dimension, if all the tensors agree on it and it is known to be the batch's."""
    lengths = {shape[0] for shape in shapes if shape}
    if len(lengths) != 1 or (may_be_time_first and not any(len(each) == 1 for each in shapes)):
        return UNKNOWN
    length: int = lengths.pop()
    return length


def tokens_of(batch: Any) -> int:
    """With the padding, since telling that apart would take the mask's values."""
    kind = type(batch)
    if kind is list or kind is tuple:
        return UNKNOWN
    ids = (batch if kind is dict else fields_of(batch, kind)).get("input_ids")
    if not issubclass(type(ids), torch.Tensor):
        return UNKNOWN
    with torch._C.DisableTorchFunction():
        count: int = torch.Tensor.numel(ids)
    return count


def size_of_inputs(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Size:
    """For a loop without a DataLoader. A single row of numbers may be one sample or many."""
    shapes = shapes_of((*args, *kwargs.values()))
    is_batch = any(len(shape) > 1 for shape in shapes)
    return common_length(shapes) if is_batch else UNKNOWN, tokens_of(kwargs)


class BatchSizes:
    """Of one pass over a DataLoader. Its sampler knows best, since a collate function may pack,
    stack or transpose the samples."""

    def __init__(self, iterator: Any) -> None:
        sampler = iterator._index_sampler
        self.is_collated = iterator._auto_collation
        self.is_plain = type(sampler) is torch.utils.data.BatchSampler
        stated = getattr(sampler, "__dict__", {}).get("batch_size")
        self.usual = stated if self.is_collated and type(stated) is int else UNKNOWN
        self.has_shown_usual = False
        self.count = length_if_plain(sampler)
        self.total = UNKNOWN
        if self.is_plain and self.count is not None:
            self.total = len(sampler.sampler)

    def of(self, batch: Any, number: int) -> Size:
        """The number counts from 1."""
        if self.total == UNKNOWN:
            return self.samples_by_shapes(batch), tokens_of(batch)
        # With the default batch_size of 1, a dataset or collate function may make whole batches.
        if number == 1 and self.usual == 1 and common_length(shapes_of(batch)) > 1:
            return UNKNOWN, tokens_of(batch)
        return min(self.usual, self.total - (number - 1) * self.usual), tokens_of(batch)

    def samples_by_shapes(self, batch: Any) -> int:
        shapes = shapes_of(batch)
        length = common_length(shapes)
        if not self.is_collated:  # it may be one sample, whose first dimension is anything
            is_batch = all(shapes) and any(len(shape) > 1 for shape in shapes)
            shows_it = len(shapes) > 1 or tokens_of(batch) != UNKNOWN
            return length if is_batch and shows_it else UNKNOWN
        self.has_shown_usual |= length == self.usual
        if self.usual == UNKNOWN or (self.has_shown_usual and 0 <= length <= self.usual):
            return length
        if self.is_plain:
            is_time_first = bool(shapes) and all(self.usual in shape[:2] for shape in shapes)
            return self.usual if is_time_first else UNKNOWN
        return length if length > 1 else UNKNOWN  # one row may be several samples, packed


def length_if_plain(batches: Any) -> int | None:
    """The length of the job's own sampler may be slow, or draw random numbers."""
    for sampler in (batches, getattr(batches, "sampler", batches)):
        measure = getattr(type(sampler), "__len__", None)
        if not getattr(measure, "__module__", "").startswith("torch.utils.data."):
            return None
    try:
        return len(batches)
    except Exception as error:  # the dataset has no length; the job will find out if it matters
        faults.pass_on_interruption(error)
        return None


def modules_of(model: Any) -> Iterator[Any]:
    """Not through modules(), which is slow, and which a model may override."""
    pending, seen = [model], set()
    while pending:
        module = pending.pop()
        # None, or a module that has not called super().__init__(), has no _modules.
        if id(module) not in seen and "_modules" in getattr(module, "__dict__", ()):
            seen.add(id(module))
            yield module
            pending.extend(reversed(module._modules.values()))


def note_model(model: Any) -> None:
    global may_be_time_first, ranks_share_batches
    modules = list(modules_of(model))
    may_be_time_first |= any(vars(each).get("batch_first") is False for each in modules)
    distributed = torch.distributed
    if distributed.is_available() and distributed.is_initialized():
        ranks_share_batches |= distributed.get_world_size() > 1 and is_split_over_ranks(modules)


def is_split_over_ranks(modules: list[Any]) -> bool:
    """Whether it is tensor, context or pipeline parallel. Under FSDP each rank has its batches."""
    if sys.modules.keys() & {"torch.distributed.pipelining", "megatron.core.parallel_state"}:
        return True
    if any(vars(each).get("mpu") is not None for each in modules):  # DeepSpeed's
        return True
    weights = (weight for each in modules for weight in each._parameters.values())
    meshes = [each.device_mesh for each in weights if type(each).__name__ == "DTensor"]
    names = "_".join({name for mesh in meshes for name in mesh.mesh_dim_names or ()})
    is_sharded = any(type(each).__name__.startswith("FSDP") for each in modules)
    return bool(meshes) and (
        not is_sharded or not PARALLEL_WITHIN_A_BATCH.isdisjoint(names.lower().split("_"))
    )
