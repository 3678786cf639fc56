"""Servers: their calls, their leaks, and the wait for a request."""

import signal
import time
from http.client import HTTPConnection

import pytest
from pytest import approx

from gallery import alarms, figures, line_of, verdict, written
from harness import GIB, MIB, wait_until

SERVER = """
    import os, sys, threading, time, torchsim, torch, gputime
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Model(torch.nn.Linear):
        def forward(self, path):
            time.sleep(1000 if path == "/stuck" else 0.001)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with torch.no_grad():
                model(self.path)
            held[:] = [torchsim.Block(2**30)] if self.path == "/hold" else []
            gputime.step()
            self.send_response_only(204)
            self.end_headers()

    model, held, weights = Model(1, 1), [], torchsim.Block(2**20)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    if sys.argv[1] == "thread":
        threading.Thread(target=server.serve_forever, daemon=True).start()
        time.sleep(1000)
    server.serve_forever()
"""


def request(port, path, is_answered=True):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", path)
    if is_answered:
        connection.getresponse()
    connection.close()


def test_a_leak_is_judged_by_calls(gallery):
    run = gallery.with_gpus().play("leaky_server.py")
    finding = verdict(run, "gpu-leak")
    assert figures(finding, "grows by # a call") == approx(32 * MIB, rel=0.01)
    assert f"from {line_of('leaky_server.py', 'logits = model')} " in finding["message"]
    assert run.summary["calls"]["count"] == 80
    assert "calls 80 of the model, median" in run.prose


@pytest.mark.parametrize("place", ["main", "thread"])
def test_a_server_hangs_only_within_a_request(gallery, place):
    job = gallery.begin("--hang-after=2", *gallery.python, written(gallery, SERVER), place)
    port = int(job.stdout.readline())
    for _ in range(10):
        request(port, "/")
    time.sleep(6)
    assert "hang" not in gallery.said()
    request(port, "/stuck", is_answered=False)
    wait_until(lambda: "seems to hang" in gallery.said(), "the hang", 60)
    job.terminate()
    verdict(gallery.outcome(job, -signal.SIGTERM), "hang", "error")


def test_a_loop_of_another_framework_hangs_although_it_has_a_port_for_metrics(gallery):
    code = """
        import socket, time, gputime
        metrics = socket.create_server(("127.0.0.1", 0))
        for _ in range(10):
            gputime.step(8)
        time.sleep(1000)
    """
    job = gallery.begin("--hang-after=2", *gallery.python, written(gallery, code))
    wait_until(lambda: "seems to hang" in gallery.said(), "the hang", 60)
    job.terminate()
    verdict(gallery.outcome(job, -signal.SIGTERM), "hang", "error")


def test_live_memory_follows_the_last_request_without_a_mark(gallery):
    program = written(gallery, SERVER.replace("gputime.step()", "pass"))
    job = gallery.begin(*gallery.python, program, "main")
    port = int(job.stdout.readline())
    request(port, "/")
    request(port, "/hold")
    summary = gallery.await_summary(
        lambda now: now["ranks"] and (now["ranks"][0]["peak_allocated_bytes"] or 0) > GIB,
        "the level",
    )
    assert summary["running"] and summary["ranks"][0]["peak_phase"] is None


def test_the_cache_of_one_long_generation_is_no_leak(gallery):
    code = """
        import torchsim, torch
        model, cache = torch.nn.Embedding(4, 4), []
        with torch.no_grad():
            for length in [9] + [1] * 200:
                model(torch.ones(1, length, dtype=torch.long))
                cache.append(torchsim.Block(2**25))
    """
    run = gallery.play(written(gallery, code))
    assert (alarms(run), run.summary["calls"]["count"]) == ([], 201)


def test_ram_that_grows_with_the_calls(gallery):
    code = """
        import time, torch
        model, log = torch.nn.Linear(4, 4), []
        with torch.no_grad():
            for _ in range(160):
                model(torch.ones(4))
                log.append(torch.ones(2**20))
                time.sleep(0.03)
    """
    finding = verdict(gallery.play(written(gallery, code)), "host-leak")
    assert figures(finding, "RAM grows by # a call") == approx(4 * MIB, rel=0.25)
