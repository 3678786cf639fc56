"""The benchmarks that a real GPU can run: `tests/gpu/run --bench [NAME...]`."""

from collections.abc import Iterator
from contextlib import closing

from cost import added_to_true
from hooks import hooks_on
from peers import Job, peers_on
from rig import Figure, real_rig, run_benchmarks
from top import top_on


def start_up() -> Iterator[Figure]:
    with real_rig() as machine:
        yield Figure("Added to `true`, median of 20", added_to_true(machine, 20), "ms")


def hooks() -> Iterator[Figure]:
    with real_rig() as machine:
        yield from hooks_on(machine)


def peers() -> Iterator[Figure]:
    with real_rig() as machine:
        yield from peers_on(machine)


def top() -> Iterator[Figure]:
    with real_rig() as machine, closing(Job(machine)):
        yield from top_on(machine, 15)


if __name__ == "__main__":
    run_benchmarks("On this machine's GPU:", [start_up, hooks, peers, top])
