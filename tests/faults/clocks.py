"""The test's side of clocks.c."""

import ctypes
import mmap

from trial import TOOLS

SECOND = 10**9


class Clocks(ctypes.Structure):
    """In nanoseconds."""

    _fields_ = [(name, ctypes.c_int64) for name in ("step", "leap", "raced", "race_until")]


def shifted_clocks(machine):
    """The clocks of all that the machine starts from now on."""
    path = machine.directory / "clocks"
    path.write_bytes(bytes(ctypes.sizeof(Clocks)))
    machine.env.update(LD_PRELOAD=str(TOOLS / "clocks.so"), SHIFTED_CLOCKS=str(path))
    with path.open("r+b") as file:
        return Clocks.from_buffer(mmap.mmap(file.fileno(), 0))
