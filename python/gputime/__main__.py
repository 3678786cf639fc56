"""`python -m gputime`, for when the environment's scripts are not on PATH."""

import os
import signal
import sys

from ._program import Error, program


def main() -> None:
    try:
        path = program()
    except Error as error:
        sys.exit(f"gputime: {error}")
    # Python ignores these, and the job would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(path, ["gputime", *sys.argv[1:]])


if __name__ == "__main__":
    main()
