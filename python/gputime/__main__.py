"""`python -m gputime`, for when the environment's scripts are not on PATH."""

import os
import signal
import subprocess
import sys

from ._program import Error, program


def main() -> None:
    try:
        path = program()
    except Error as error:
        sys.exit(f"gputime: {error}")
    if sys.platform == "win32":
        # There is no exec. Ctrl+C is the program's to handle, and ignoring it would be inherited.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        status = subprocess.call([path, *sys.argv[1:]], close_fds=False)
        sys.exit(status - (status >> 31 << 32))  # it takes only a signed number
    else:
        # Python ignores these, and the job would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execv(path, ["gputime", *sys.argv[1:]])


if __name__ == "__main__":
    main()
