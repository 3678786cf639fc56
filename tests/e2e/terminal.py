"""A program in a real pseudo-terminal, and what an emulator makes of its output."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

import pyte

UP, DOWN, RIGHT, LEFT, END, ESCAPE = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D", "\x1b[F", "\x1b"


class Terminal:
    def __init__(self, command, env, columns=80, rows=24, **options):
        self.master, self.slave = pty.openpty()
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.output = b""
        self.resize(columns, rows)
        self.first_modes = self.modes
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *map(str, command)],
            env={"TERM": "xterm-256color", **env},
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            **options,
        )

    @property
    def modes(self):
        return termios.tcgetattr(self.slave)

    @property
    def lines(self):
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return ["".join(row[x].data for x in range(self.screen.columns)).rstrip() for row in rows]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def is_restored(self):
        switches = dict(re.findall(rb"\x1b\[\?(\d+)([hl])", self.output))
        left = {mode: b"h" if mode in (b"7", b"25") else b"l" for mode in switches}
        return b"1049" in switches and switches == left and self.modes == self.first_modes

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read(self, patience=0.05):
        """Takes output until there is a pause in it."""
        while select.select([self.master], [], [], patience)[0]:
            chunk = os.read(self.master, 65536)
            self.output += chunk
            self.stream.feed(chunk)
            patience = 0.01

    def until(self, condition, patience=30):
        """Waits for a pattern on the screen, or for a function to give something."""
        deadline = time.monotonic() + patience
        while True:
            self.read()
            found = condition() if callable(condition) else re.search(condition, self.text, re.M)
            if found:
                return found
            assert time.monotonic() < deadline, f"still waiting for {condition}:\n{self.text}"

    def type(self, keys, expected=None):
        os.write(self.master, keys.encode())
        return expected and self.until(expected)

    def click_at(self, x, y):
        place = f"\x1b[<0;{x + 1};{y + 1}"
        self.type(f"{place}M{place}m")

    def click(self, text, expected):
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        self.click_at(line.index(text), y)
        return self.until(expected)

    def wait(self):
        self.until(lambda: self.process.poll() is not None)
        self.read()
        return self.process.returncode

    def hang_up(self):
        os.close(self.master)
        self.master = None

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.slave)
        if self.master is not None:
            self.hang_up()
