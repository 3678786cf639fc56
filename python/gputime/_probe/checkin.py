"""Tells the recorders that this Python has the hooks, and whether they have met a framework.

A Python *checks in* by writing one byte to each channel, which needs neither ctypes nor our
library. The recorder reports a process that has loaded a framework without checking in.
"""

import os
import sys

from .intercept import Function, intercept

# As in src/model/channel.h.
CHECK_IN_OFFSET = 65536
CHECK_IN_SLOTS = 65536
CHANNEL_VARIABLE = "GPUTIME_CHANNEL"

# The recorder has the same list, and a test holds them equal. Each has a module NAME_hooks.
FRAMEWORKS = ("torch", "jax", "tensorflow")

NONE, WAITING, HOOKED, FAILED = range(4)

state = NONE
is_wrapped = False  # by gputime, and without --no-hooks

# For each channel, a path through a descriptor of our own, which outlasts a change of user.
own_paths: dict[str, str] = {}


if sys.platform == "win32":

    def own_pid() -> int:
        return os.getpid()

    def read_head(path: str, offset: int, size: int) -> bytes:
        import mmap  # built in

        if not path.startswith("gputime-channel"):
            return b""
        with mmap.mmap(-1, CHECK_IN_OFFSET, path) as channel:
            return channel[offset : offset + size] if channel[1:8] == b"gputime" else b""

    def write_byte(path: str, offset: int, value: int) -> bool:
        import mmap

        if not path.startswith("gputime-channel"):
            return False
        # Once its recorder has gone, this makes empty memory of that name.
        with mmap.mmap(-1, CHECK_IN_OFFSET + CHECK_IN_SLOTS, path) as channel:
            channel[offset] = value
            return channel[1:8] == b"gputime"

    def follow_process() -> None:
        """Windows has no fork, and a process keeps its user."""

else:

    def own_pid() -> int:
        """The channel is found through /proc, so its numbering is the recorder's."""
        return int(os.readlink("/proc/self"))

    def leads_to_channel(path: str) -> bool:
        """Once its recorder has gone, the path may lead to any file of another process."""
        try:
            return os.readlink(path).startswith("/memfd:gputime-channel")
        except OSError:
            return False

    def read_head(path: str, offset: int, size: int) -> bytes:
        if not leads_to_channel(path):
            return b""
        with open(path, "rb", buffering=0) as channel:
            return os.pread(channel.fileno(), size, offset)

    def write_byte(path: str, offset: int, value: int) -> bool:
        if not leads_to_channel(path):
            return False
        channel = os.open(path, os.O_WRONLY)
        try:
            os.pwrite(channel, bytes([value]), offset)
        finally:
            os.close(channel)
        return True

    def change_user(original: Function, *ids: int) -> object:
        """Another user may not open the recorder's descriptors, so we take our own first."""
        first_paths = {own: path for path, own in own_paths.items()}
        paths = [first_paths.get(path, path) for path in channel_paths()]
        for path in paths:
            if path not in own_paths and leads_to_channel(path):
                try:  # noqa: SIM105 (contextlib is slow to import)
                    own_paths[path] = f"/proc/self/fd/{os.open(path, os.O_PATH)}"
                except OSError:
                    pass
        result = original(*ids)
        if own_paths.keys() & paths:
            os.environ[CHANNEL_VARIABLE] = ":".join(
                path if leads_to_channel(path) else own_paths.get(path, path) for path in paths
            )
        return result

    def follow_process() -> None:
        os.register_at_fork(after_in_child=lambda: state == HOOKED and report(state))
        # The group changes first, and that is enough where root lacks CAP_SYS_PTRACE, as in Docker.
        for stem in ("set", "sete", "setre", "setres"):
            intercept(os, f"{stem}uid", change_user)
            intercept(os, f"{stem}gid", change_user)


def channel_paths() -> list[str]:
    return os.environ.get(CHANNEL_VARIABLE, "").split(":")


def report(new_state: int) -> bool:
    """False if no recorder is listening."""
    global state
    state = new_state
    is_heard = False
    for path in channel_paths():
        try:
            high, slot = divmod(own_pid(), CHECK_IN_SLOTS)
            # Never 0, which stands for a slot that no Python has written.
            is_heard |= write_byte(path, CHECK_IN_OFFSET + slot, state << 6 | high % 64 or 1)
        except OSError:
            pass
    return is_heard


def note_framework() -> None:
    """Call this before the framework's libraries load, since the recorder looks for those."""
    if is_wrapped and state == WAITING:
        report(HOOKED)
