"""A job for the stand-in driver in tests/sim, for trying gputime without a GPU: `make demo`.

It is busy 30 % of each second, and its memory spikes for 50 ms. Polling misses both.
"""

import sys
import time

try:
    import gpusim
except ModuleNotFoundError:
    sys.exit("This job needs the stand-in driver. `make demo` builds that and runs it.")

GIB = 2**30


def main() -> None:
    print("Holding 20 GiB, busy for 0.3 s of every second, with one 50 ms spike to 61 GiB.")
    gpusim.hold(0, 20 * GIB)
    gpusim.load(0, duty=0.3, period=1.0)
    time.sleep(2.5)
    gpusim.hold(0, 61 * GIB)
    time.sleep(0.05)
    gpusim.hold(0, 20 * GIB)
    time.sleep(2.4)


if __name__ == "__main__":
    main()
