"""What a job does to the simulated GPUs. All of it ends when the process dies."""

from gpusim._native import byte_count, call, list_bit


def hold(gpu: int, nbytes: float, kind: str = "compute", instance: int = 0) -> None:
    """Set this process's memory on a GPU, and list it there as compute, graphics or mps.

    A process that uses several kinds is on each of their lists, and its memory counts once.
    """
    call("hold", gpu, instance, byte_count(nbytes), list_bit(kind))


def release(gpu: int) -> None:
    """Free this process's memory on a GPU and take it off the lists."""
    call("release", gpu)


def load(gpu: int, duty: float, period: float = 1.0) -> None:
    """From now on, keep a GPU busy for the first `duty` share of every `period` seconds."""
    call("load", gpu, duty, period)
