"""old_kernel.py rhel|plain COMMAND...: runs it with only the system calls of x86-64 Linux 3.10.

Of the later ones, RHEL 7 has memfd_create.
"""

import ctypes
import errno
import os
import signal
import struct
import sys

OPEN, OPENAT, LAST_OF_3_10, MEMFD_CREATE = 2, 257, 313, 319
LOAD, IF_EQUAL, IF_GREATER, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x25, 0x45, 0x06
NUMBER, SECOND_ARGUMENT, THIRD_ARGUMENT = 0, 24, 32
ALLOW, FAIL = 0x7FFF0000, 0x00050000
SET_SECCOMP, SET_NO_NEW_PRIVILEGES, FILTER_MODE = 22, 38, 2


def answer(test, value, result):
    return [(test, 0, 1, value), (RETURN, 0, 0, result)]


def without_nameless_files(call, flags):
    """A kernel from before O_TMPFILE sees an attempt to write to a directory."""
    steps = [
        (LOAD, 0, 0, flags),
        *answer(IF_ANY_BIT, os.O_TMPFILE & ~os.O_DIRECTORY, FAIL | errno.EISDIR),
        (RETURN, 0, 0, ALLOW),
    ]
    return [(IF_EQUAL, 0, len(steps), call), *steps]


def restrict(has_memfd):
    steps = [
        (LOAD, 0, 0, NUMBER),
        *(answer(IF_EQUAL, MEMFD_CREATE, ALLOW) if has_memfd else []),
        *answer(IF_GREATER, LAST_OF_3_10, FAIL | errno.ENOSYS),
        *without_nameless_files(OPEN, SECOND_ARGUMENT),
        *without_nameless_files(OPENAT, THIRD_ARGUMENT),
        (RETURN, 0, 0, ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    if prctl(SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0) or prctl(SET_SECCOMP, FILTER_MODE, program):
        sys.exit(f"cannot set a seccomp filter: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    restrict({"rhel": True, "plain": False}[sys.argv[1]])
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvp(sys.argv[2], sys.argv[2:])
