"""Measures gputime on the stand-in driver: `make bench`, or `make bench ONLY=spikes`."""

import sys

from agent import agent
from cost import start_up, steady_state
from dashboard import live_clients, live_processes
from faults import exit_delay, loss_at_kill
from hooks import hooks
from importing import importing
from library import c_calls
from report import report
from scrape import scrape
from show import show
from top import top
from truth import spikes, waves

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        waves,
        spikes,
        start_up,
        steady_state,
        exit_delay,
        loss_at_kill,
        c_calls,
        hooks,
        report,
        show,
        live_clients,
        live_processes,
        top,
        agent,
        scrape,
        importing,
    )
}


def main() -> None:
    names = sys.argv[1:] or list(BENCHMARKS)
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"The benchmarks are: {', '.join(BENCHMARKS)}")
    print("On the stand-in driver, not on a GPU:")
    missed = 0
    for name in names:
        for figure in BENCHMARKS[name]():
            print(figure, flush=True)
            missed += figure.is_missed
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
