"""A second reader, which knows only what docs/recording-format.md says."""

import io
import struct
import zlib
from collections import defaultdict, namedtuple

Point = namedtuple("Point", "start end value min max")


def unsigned(stream):
    value = shift = 0
    while True:
        byte = stream.read(1)[0]
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return value


def signed(stream):
    value = unsigned(stream)
    return -(value >> 1) - 1 if value & 1 else value >> 1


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


class Recording:
    """`records[type]` are dictionaries by field number; `series[name, gpu]` are points."""

    def __init__(self, path):
        self.records, self.series = defaultdict(list), defaultdict(list)
        self.layouts, self.tracks = {}, []
        for kind, payload in frames(path.read_bytes()):
            stream = io.BytesIO(payload)
            if kind == 6:
                self.read_layout(stream)
            elif kind == 7:
                self.read_rows(stream, len(payload))
            else:
                fields = defaultdict(list)
                while stream.tell() < len(payload):
                    key = unsigned(stream)
                    fields[key >> 1].append(text(stream) if key & 1 else signed(stream))
                self.records[kind].append(fields)

    def read_layout(self, stream):
        number, count = unsigned(stream), unsigned(stream)
        extra_columns = iter(range(count, 60))
        self.layouts[number] = []
        for _ in range(count):
            name, _unit, step = text(stream).decode(), text(stream), unsigned(stream) / 1e9
            _reduction, extras = unsigned(stream), unsigned(stream)
            below, above = (next(extra_columns) if extras & bit else None for bit in (1, 2))
            self.layouts[number].append((name, step, below, above))

    def read_rows(self, stream, size):
        _sequence, flags = unsigned(stream), unsigned(stream)
        if flags & 1:
            self.tracks = []
        while stream.tell() < size:
            head = unsigned(stream)
            if head & 1:
                number = unsigned(stream)
                if number == len(self.tracks):
                    track = defaultdict(int, layout=unsigned(stream), gpu=signed(stream))
                    track["process"] = signed(stream)
                    self.tracks.append(track)
                track = self.tracks[number]
            start = track["end"]
            if head & 4:
                start += signed(stream)
                track["present"] = unsigned(stream)
            if head & 2:
                track["duration"] += signed(stream)
            track["end"] = start + track["duration"]
            for column in range(60):
                if head >> (3 + column) & 1:
                    track[column] += signed(stream)
            self.add_points(track, start)

    def add_points(self, track, start):
        for column, (name, step, below, above) in enumerate(self.layouts[track["layout"]]):
            if track["present"] >> column & 1:
                value = track[column]
                values = (value * step, (value - track[below]) * step, (value + track[above]) * step)
                self.series[name, track["gpu"]].append(
                    Point(start / 1000, track["end"] / 1000, *values)
                )
