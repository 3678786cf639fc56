"""Measures gputime on the stand-in driver: `make bench`, or `make bench ONLY=spikes`."""

from agent import agent
from cost import start_up, steady_state
from dashboard import live_clients, live_processes
from exporting import exporting, tables
from faults import exit_delay, loss_at_kill
from hooks import hooks
from hosts import hosts
from importing import importing
from interfaces import interfaces
from library import c_calls
from merging import merging
from peers import peers
from real_traces import traces
from report import report
from rig import run_benchmarks
from scale import scale
from scrape import scrape
from sharing import sharing
from show import show
from slow_driver import slow_spikes, slow_torch_peak
from sweeps import sweeps
from top import top
from truth import spikes, waves
from whole_run import whole_run

BENCHMARKS = [
    waves,
    spikes,
    slow_spikes,
    slow_torch_peak,
    start_up,
    steady_state,
    scale,
    exit_delay,
    loss_at_kill,
    c_calls,
    hooks,
    whole_run,
    traces,
    report,
    show,
    sweeps,
    tables,
    exporting,
    interfaces,
    merging,
    sharing,
    live_clients,
    live_processes,
    top,
    hosts,
    agent,
    scrape,
    importing,
    peers,
]

if __name__ == "__main__":
    run_benchmarks("On the stand-in driver, not on a GPU:", BENCHMARKS)
