"""Runs each case in a forked child that has a rank of its own, so that all share one import."""

import gc
import json
import multiprocessing
import os
import sys

FIRST_RANK = 10  # a case may start ranks of its own

cases = []
running = {}


def case(function):
    cases.append(function)
    return function


def report(result):
    print(json.dumps({**running, "result": result}), flush=True)


def run_case(rank, function):
    sys.modules["_gputime_probe.library"].set_rank(rank)
    running.update(case=function.__name__, rank=rank)
    report(function())


def run_cases():
    gc.collect()  # or a case would find the models and optimizers of the warm-up
    # PyTorch renews its thread pool at first use after a fork, and aborts if two threads race to.
    os.register_at_fork(after_in_child=lambda: sys.modules["torch"].set_num_threads(1))
    for rank, function in enumerate(cases, FIRST_RANK):
        child = multiprocessing.get_context("fork").Process(target=run_case, args=(rank, function))
        child.start()
        child.join()
