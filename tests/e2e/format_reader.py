"""A second reader, which knows only what docs/reference/recording-format.md says."""

import io
import struct
import zlib
from collections import defaultdict, namedtuple

Point = namedtuple("Point", "start end value min max")


def unzigzag(value):
    return -(value >> 1) - 1 if value & 1 else value >> 1


def unsigned(stream):
    value = shift = 0
    while True:
        byte = stream.read(1)[0]
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return value


def signed(stream):
    return unzigzag(unsigned(stream))


def text(stream):
    return stream.read(unsigned(stream))


def frames(data):
    assert data[:12] == b"\x89GPUTIME\x01\0\0\0"
    at = 12
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at + 3 : at + 6], "little")
        assert data[at : at + 2] == b"\xa7\x47"
        assert struct.unpack_from("<H", data, at + 6)[0] == zlib.crc32(data[at : at + 6]) & 0xFFFF
        assert struct.unpack_from("<I", data, end)[0] == zlib.crc32(data[at:end])
        yield data[at + 2], data[at + 8 : end]
        at = end + 4


class Bits:
    def __init__(self, data):
        self.bits = iter([byte >> bit & 1 for byte in data for bit in range(8)])

    def flag(self):
        return next(self.bits)

    def code(self, order=0):
        zeros = 0
        while not self.flag():
            zeros += 1
        count = order + zeros - 1 if zeros else order
        return sum(self.flag() << bit for bit in range(count)) + (bool(zeros) << count)

    def signed(self):
        return unzigzag(self.code())

    def change(self, column):
        if self.flag():
            code = self.code(column["order"])
            column["value"] += unzigzag(code + 1)
            column["order"] = (column["order"] + code.bit_length()) // 2
        return column["value"]


class Recording:
    """`records[type]` are dictionaries by field number; `series[name, gpu]` are points."""

    def __init__(self, path):
        self.records, self.series = defaultdict(list), defaultdict(list)
        self.layouts, self.tracks, self.spans = {}, [], []
        for kind, payload in frames(path.read_bytes()):
            stream = io.BytesIO(payload)
            if kind == 6:
                self.read_layout(stream)
            elif kind == 7:
                self.read_rows(stream)
            elif kind == 9:
                self.read_spans(stream, len(payload))
            else:
                fields = defaultdict(list)
                while stream.tell() < len(payload):
                    key = unsigned(stream)
                    fields[key >> 1].append(text(stream) if key & 1 else signed(stream))
                self.records[kind].append(fields)

    def read_spans(self, stream, size):
        count, levels = unsigned(stream), [0] * 5
        while stream.tell() < size:
            span = []
            codes = [unsigned(stream) for _ in range(count)]
            for level, code in zip((0, 1, 2, 2, 3, 3, 4, 4), codes):
                levels[level] += unzigzag(code - 1) if code else 0
                span.append(levels[level] if code else None)
            self.spans.append(span)

    def read_layout(self, stream):
        number, count = unsigned(stream), unsigned(stream)
        self.layouts[number] = []
        for _ in range(count):
            name, _unit, step = text(stream).decode(), text(stream), unsigned(stream) / 1e9
            _reduction = unsigned(stream)
            self.layouts[number].append((name, step))

    def read_rows(self, stream):
        _sequence, flags, count = unsigned(stream), unsigned(stream), unsigned(stream)
        bits, number = Bits(stream.read()), 0
        if flags & 1:
            self.tracks = []
        for _ in range(count):
            number += bits.signed()
            if number == len(self.tracks):
                track = defaultdict(lambda: {"value": 0, "order": 0}, end=0, present=0)
                track.update(layout=bits.code(), gpu=bits.signed(), process=bits.signed())
                track.update(min=bits.code(), max=bits.code())
                self.tracks.append(track)
            self.read_row(bits, self.tracks[number])

    def read_row(self, bits, track):
        start = track["end"]
        if bits.flag():
            start += bits.signed()
            track["present"] = bits.code()
        track["end"] = start + bits.change(track["duration"])
        changed, spread = bits.flag(), bits.flag()
        for position, (name, step) in enumerate(self.layouts[track["layout"]]):
            if not track["present"] >> position & 1:
                continue
            steps = [bits.change(track[position]) if changed else track[position]["value"]]
            for extreme in ("min", "max"):
                is_stored = spread and track[extreme] >> position & 1
                steps.append(bits.change(track[position, extreme]) if is_stored else steps[0])
            point = Point(start / 1000, track["end"] / 1000, *(count * step for count in steps))
            self.series[name, track["gpu"]].append(point)
