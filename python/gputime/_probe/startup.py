"""Runs at the start of every Python in the job, so it imports next to nothing."""

import os
import sys

FRAMEWORKS = ("torch", "jax", "tensorflow")

# As in src/model/channel.h.
CHECK_IN_OFFSET = 65536
CHECK_IN_SLOTS = 65536

is_wrapped = False  # by gputime, and without --no-hooks


class Lookout:
    """Calls in the real watcher, which without cached bytecode would double start-up's cost."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name not in FRAMEWORKS:
            return None
        from . import imports

        if imports.is_watched():
            return None
        imports.watch(start_hooks)
        return imports.watcher.find_spec(name, path, target)


def start() -> None:
    global is_wrapped
    is_wrapped = check_in()
    if is_wrapped and sys.modules.keys() & FRAMEWORKS:  # a .pth file was quicker
        start_hooks()
    elif is_wrapped:
        sys.meta_path.insert(0, Lookout())  # type: ignore[arg-type]


if sys.platform == "win32":

    def write_byte(path: str, offset: int, value: int) -> bool:
        import mmap  # built in

        if not path.startswith("gputime-channel"):
            return False
        # Once its recorder has gone, this makes empty memory of that name.
        with mmap.mmap(-1, CHECK_IN_OFFSET + CHECK_IN_SLOTS, path) as channel:
            channel[offset] = value
            return channel[1:8] == b"gputime"

else:

    def write_byte(path: str, offset: int, value: int) -> bool:
        # Once its recorder has gone, the path may lead to any file of another process.
        if not os.readlink(path).startswith("/memfd:gputime-channel"):
            return False
        channel = os.open(path, os.O_WRONLY)
        try:
            os.pwrite(channel, bytes([value]), offset)
        finally:
            os.close(channel)
        return True


def check_in(has_hooks: bool = True) -> bool:
    """Tells each recorder whether this process has the hooks. False if none is listening."""
    is_heard = False
    for path in os.environ.get("GPUTIME_CHANNEL", "").split(":"):
        try:  # noqa: SIM105 (contextlib is slow to import)
            is_heard |= write_byte(path, CHECK_IN_OFFSET + os.getpid() % CHECK_IN_SLOTS, has_hooks)
        except OSError:
            pass
    return is_heard


def start_hooks() -> None:
    is_joined = False
    try:
        from . import session

        is_joined = session.join()
    finally:
        # Without ctypes or the library there is no other way to say that the hooks are missing.
        check_in(is_joined)
