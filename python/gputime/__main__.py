"""`python -m gputime`, for when the environment's scripts are not on PATH."""

import os
import signal
import sys
from importlib.metadata import files


def main() -> None:
    installed = files("gputime") or []
    programs = [str(file.locate()) for file in installed if file.name == "gputime"]
    if not programs:
        sys.exit("gputime: the program is missing from this installation; install it again")
    # Python ignores these, and the job would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(programs[0], ["gputime", *sys.argv[1:]])


if __name__ == "__main__":
    main()
