"""Divides a peak into parameters, gradients and optimizer state."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from time import perf_counter
from typing import Any

from . import progress
from .allocators import Split
from .by_id import WeakById
from .library import UNKNOWN

# Walking a model takes milliseconds, and a leak makes a new peak at every step.
FIRST_WALKS = 16  # which are made however long they take
SHARE_OF_TIME = 0.01

models = WeakById()  # each with the id of its first parameter that takes a gradient
optimizers = WeakById()
knows_all_optimizers = False
before_backward = (0, False)  # the bytes allocated, and whether there were gradients


def note_start_of_backward(allocated: int) -> None:
    """Looks at only a few parameters, since this runs at every step."""
    global before_backward
    has_gradients = False
    for reference in [*optimizers.references.values()][:4]:
        for group in getattr(reference(), "param_groups", ())[:4]:
            for parameter in group["params"][-1:]:
                has_gradients |= parameter.is_leaf and parameter.grad is not None
    before_backward = allocated, has_gradients


def optimized_parameters() -> Iterator[Any]:
    for optimizer in optimizers.alive():
        for group in getattr(optimizer, "param_groups", ()):
            yield from group["params"]


def parameters() -> Iterator[Any]:
    yield from optimized_parameters()
    pending, seen = models.alive(), set()
    while pending:
        module = pending.pop()
        if module is not None and id(module) not in seen:
            seen.add(id(module))
            yield from (each for each in module._parameters.values() if each is not None)
            pending.extend(module._modules.values())


def gradients_of(weights: Iterable[Any]) -> list[Any]:
    return [each.grad for each in weights if each.is_leaf]


def optimizer_states() -> list[Any]:
    return [getattr(optimizer, "state", None) for optimizer in optimizers.alive()]


class Splitter:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.walks = 0
        self.next_walk = 0.0
        self.latest: dict[tuple[int, bytes | None], Split] = {}

    def split(self, device: int, peak: int, allocated: int) -> Split:
        """For a peak that lies between the last boundary and this one."""
        phase = progress.loop().automatic
        began = perf_counter()
        is_due = self.walks < FIRST_WALKS or began >= self.next_walk
        is_fresh = is_due or (device, phase) not in self.latest
        if is_fresh:
            # Else a tensor subclass or a function mode would see our calls.
            with self.torch._C.DisableTorchFunction():
                self.latest[device, phase] = self.measure(device)
            self.walks += bool(models or optimizers)
            self.next_walk = began + (perf_counter() - began) / SHARE_OF_TIME
        split = self.latest[device, phase]

        if phase == b"backward" and allocated < peak and split.gradients > 0:
            # Backward trades activations for gradients. If it ends lower than it began, its peak
            # came early, before the gradients that it made.
            allocated_before, had_gradients = before_backward
            if allocated < allocated_before and not had_gradients:
                split = split._replace(gradients=0)
        if split == Split() or sum(max(part, 0) for part in split[:3]) > peak:
            return Split()
        return split._replace(is_estimate=not is_fresh or allocated < peak)

    def measure(self, device: int) -> Split:
        weights = list({id(each): each for each in parameters()}.values())
        if not weights:
            return Split()
        states = optimizer_states()
        seen: dict[int, Any] = {}
        return Split(
            self.size(weights, device, seen),
            self.size(gradients_of(weights), device, seen),
            self.size(states, device, seen) if states or knows_all_optimizers else UNKNOWN,
        )

    def addresses(self, device: int) -> set[int]:
        """Of all that measure() counts."""
        seen: dict[int, Any] = {}
        with self.torch._C.DisableTorchFunction():
            weights = list(parameters())
            self.size([weights, gradients_of(weights), optimizer_states()], device, seen)
            return set(map(self.torch._C._data_address, seen.values()))

    def size(self, values: Iterable[Any], device: int, seen: dict[int, Any], depth: int = 0) -> int:
        """Of the storages on this device that have not been seen. It notes a tensor of each."""
        total = 0
        for value in values:
            parts = self.parts(value)
            if parts is not None:
                total += self.size(parts, device, seen, depth + 1) if depth < 8 else 0
                continue
            try:
                storage = value.untyped_storage()
            except RuntimeError:  # it has none, as under vmap
                continue
            place = storage.device
            # Not data_ptr(), which would copy a copy-on-write storage.
            if place.type == "cuda" and place.index == device and storage._cdata not in seen:
                seen[storage._cdata] = value
                total += storage.nbytes()
        return total

    def parts(self, value: Any) -> list[Any] | None:
        """None for a tensor that has a storage of its own."""
        if isinstance(value, dict):
            return list(value.values())
        if isinstance(value, (list, tuple)):
            return list(value)
        if not isinstance(value, self.torch.Tensor) or self.torch.nn.parameter.is_lazy(value):
            return []
        if hasattr(value, "__tensor_flatten__"):  # DTensor, and quantized tensors
            return [getattr(value, name) for name in value.__tensor_flatten__()[0]]
        return [value._indices(), value._values()] if value.is_sparse else None
