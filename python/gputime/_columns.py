"""Tables from the program, in the form that src/export/tables/table.h describes."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Sequence
from typing import IO, Any

from ._program import PRIVATE, Error, complaint, start

COUNTS = struct.Struct("=II")


class Integers(dict[int, Any]):
    """By a double's bits. Columns repeat themselves, and so each value is made and held once."""

    def __missing__(self, bits: int) -> int | None:
        (number,) = struct.unpack("d", struct.pack("q", bits))
        value = self[bits] = None if math.isnan(number) else int(number)
        return value


class Columns:
    """Needs no NumPy, unless it is asked for arrays."""

    def __init__(self, table: str, job: str, devices: Sequence[str] = ()) -> None:
        # By name: "d" or "f" for numbers, or "i" for places in texts.
        self.kinds: dict[str, Any] = {}
        self.data: dict[str, bytearray] = {}
        self.texts: list[str] = []
        with start(PRIVATE, "table", "--", table, job, *devices) as process:
            assert process.stdout and process.stderr
            is_whole = self._read(process.stdout)
            errors = process.stderr.read()
        if not is_whole:
            raise Error(complaint(errors))

    def _read(self, stream: IO[bytes]) -> bool:
        self.kinds = {word[:-2]: word[-1] for word in stream.readline().decode().split()}
        self.data = {name: bytearray() for name in self.kinds}
        while len(counts := stream.read(COUNTS.size)) == COUNTS.size:
            rows, text_size = COUNTS.unpack(counts)
            self.texts += stream.read(text_size).decode(errors="replace").split("\0")[:-1]
            if rows == 0:
                return True
            for name, kind in self.kinds.items():
                self.data[name] += stream.read(rows * struct.calcsize(kind))
        return False

    def make_unknown(self, name: str) -> None:
        unknown = struct.pack("d", math.nan)
        self.data[name] = bytearray(unknown * (len(self.data[name]) // len(unknown)))

    def values(self, name: str, are_integers: bool = False) -> Iterable[Any]:
        """None is unknown. Not a list, which the garbage collector would walk again and again."""
        data = memoryview(self.data[name])
        if self.kinds[name] == "i":
            return map([*self.texts, None].__getitem__, data.cast("i"))
        if are_integers:
            return map(Integers().__getitem__, data.cast("q"))
        numbers = data.cast("d")
        if not math.isnan(sum(numbers)):
            return numbers
        return (None if math.isnan(number) else number for number in numbers)

    def array(self, name: str) -> Any:
        """Without a copy. NaN is unknown."""
        import numpy as np

        return np.frombuffer(self.data[name], self.kinds[name])
