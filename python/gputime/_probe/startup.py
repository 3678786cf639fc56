"""Runs at the start of every Python in the job, so it imports next to nothing."""

import os

from . import imports

# As in src/model/channel.h.
CHECK_IN_OFFSET = 65536
CHECK_IN_SLOTS = 65536


def start() -> None:
    if check_in():
        imports.watch(start_hooks)


def check_in(has_hooks: bool = True) -> bool:
    """Tells each recorder whether this process has the hooks. False if none is listening."""
    is_heard = False
    for path in os.environ.get("GPUTIME_CHANNEL", "").split(":"):
        try:
            # Once its recorder has gone, the path may lead to any file of another process.
            if os.readlink(path).startswith("/memfd:gputime-channel"):
                channel = os.open(path, os.O_WRONLY)
                try:
                    slot = CHECK_IN_OFFSET + os.getpid() % CHECK_IN_SLOTS
                    os.pwrite(channel, bytes([has_hooks]), slot)
                finally:
                    os.close(channel)
                is_heard = True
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
