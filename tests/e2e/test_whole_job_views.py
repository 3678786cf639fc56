"""`top` and `serve` of a job with several recordings, and the loader workers of a process."""

import json
import os
import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from dashboard_page import JOB_MEMORY, MEMORY, STEP_TIME, card, drag, drawn, figure
from harness import GIB, MIB, PROGRAM, gpu_job, wait_until
from ranks import finish, made_up_job, rank_job, run_ranks, start_ranks
from serving import PIPES, serve
from terminal import ESCAPE, Terminal


def on_terminal(machine, *arguments):
    command = [PROGRAM, "top", "--watch", "0.2", *arguments]
    env = {**machine.env, "TERM": "xterm"}
    return closing(Terminal(command, env, 150, 40, cwd=machine.directory))


def update_when(server, condition):
    def attempt():
        update = json.loads(server.get("/page/window?window=900").body)
        return not update["feeds"][0]["isLoading"] and condition(update["feeds"][0]) and update

    return wait_until(attempt, "the page's update")


def test_top_replays_every_node_on_one_clock(machine):
    job = made_up_job(machine.directory / "job", nodes=3, ahead={1: 40, 2: -7})

    def periods(name):
        output = machine.call("top", "--json", "--watch", "7", name)
        assert output.stderr == ""
        return [json.loads(line) for line in output.stdout.splitlines()]

    # The made-up nodes do the same, so on the job's clock each reads as the first does alone.
    whole, alone = periods(job), periods(job / "0.gputime")
    assert [each["time"] for each in whole] == [each["time"] for each in alone]
    for merged, own in zip(whole, alone, strict=True):
        places = [(gpu["hostname"], gpu["index"]) for gpu in merged["gpus"]]
        assert places == [(f"node00{node}", index) for node in range(3) for index in range(2)]
        for key in "memory_used_bytes", "utilization_percent", "power_w":
            assert [gpu[key] for gpu in merged["gpus"]] == 3 * [gpu[key] for gpu in own["gpus"]]
        assert merged["host"]["memory_total_bytes"] == 3 * own["host"]["memory_total_bytes"]

    with on_terminal(machine, job) as terminal:
        terminal.type(" 5", r"^node002/1 +4001 +5\d\.\dG .* task 2 on node002 ")
        assert terminal.lines[0].startswith("3 nodes")
        terminal.type("g1\n", r"GPUs: 1")
        assert re.findall(r"^(\S+) Simulated", terminal.text, re.M) == [
            f"node00{node}/1" for node in range(3)
        ]
        terminal.type(ESCAPE, r"^node000/0 ")
        terminal.type("e", r"node001: Xid 63 on GPU 1")


def test_the_clocks_of_a_large_job_are_corrected_at_its_end(machine):
    job = made_up_job(machine.directory / "job", nodes=2, seconds=4500, gpus=8, ahead={1: 40})
    assert sum(path.stat().st_size for path in job.iterdir()) > 8 * MIB
    status = machine.json("top", "--once", job)
    assert status["time"] == machine.json("top", "--once", job / "0.gputime")["time"]
    assert [gpu["stale"] for gpu in status["gpus"]] == [False] * 16


def test_ranks_in_mig_instances_have_one_gpu(machine):
    machine.sim.set_gpu(0, mig=3)
    run_ranks(machine, 2, *rank_job("await_first_list(); keep(0, (rank + 1) * GIB, instance=rank)"))
    update = update_when(serve(machine, "latest"), lambda feed: feed["hasEnded"])
    (gpu,), (feed,) = update["status"]["gpus"], update["feeds"]
    peaks = {each["instance"]: each["peak"]["value"] for each in feed["job"]["devices"]}
    indices = [instance["index"] for instance in gpu["mig_instances"]]
    assert len(indices) == 3 and [peaks.get(index) for index in indices] == [GIB, 2 * GIB, None]
    drawn_owners = {each["owner"] for each in feed["curves"] if each["metric"] == "job.mig.memory"}
    assert drawn_owners >= set(indices[:2])


def test_a_node_that_went_down_and_gpus_beyond_the_limit(machine):
    job = made_up_job(machine.directory / "job", nodes=9, seconds=30, gpus=8)
    path = job / "1.gputime"
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    os.utime(path, (0, 0))
    status = machine.json("top", "--once", job)
    assert len(status["gpus"]) == 64
    assert {gpu["hostname"] for gpu in status["gpus"] if gpu["stale"]} == {"node001"}
    assert "first 64 of the job's 72 GPUs" in status["problems"][0]["message"]
    assert "task 8 on node008" in machine.call("top", "--once", job).stdout


def test_the_page_has_the_whole_job(machine, open_page):
    job = made_up_job(machine.directory / "job", nodes=2, ahead={1: 40})
    summary = machine.json("show", job)
    server = serve(machine, job)
    (feed,) = update_when(server, lambda feed: feed["hasEnded"])["feeds"]
    assert feed["now"] == summary["duration_s"]
    assert feed["job"]["energy"]["value"] == pytest.approx(summary["energy_j"], abs=0.1)
    assert [each["message"] for each in feed["job"]["findings"]] == [
        each["message"] for each in summary["findings"][:6]
    ]

    page = open_page(server.url)
    expect(page.locator(".tile .index")).to_have_text(
        [f"node00{node}/{index}" for node in range(2) for index in range(2)]
    )
    expect(page.locator("h1")).to_contain_text("2 nodes")
    expect(card(page, "Processes").locator("tbody tr")).to_have_count(4)
    page.locator(".tile").last.click()
    expect(card(page, "Processes").locator("tbody tr td").first).to_have_text("node001/1")
    expect(figure(page, "Peak on GPU node001/1")).to_be_visible()

    def highest(title):
        return max((cell[4] for cell in drawn(page, title)), default=None)

    peak = summary["gpus"][3]["peak_memory_bytes"]
    wait_until(lambda: highest(JOB_MEMORY) == pytest.approx(peak, rel=0.001), "the job's memory")
    ram = summary["host"]["peak_memory_bytes"]
    assert highest("Host RAM (GiB)") == pytest.approx(ram, rel=0.001)
    drag(page, MEMORY, 0.5, 0.6)
    wait_until(lambda: 0 < len(drawn(page, STEP_TIME)) < 30, "the steps of a stretch")


def test_a_running_job_gains_late_ranks_and_outlasts_its_first(machine):
    machine.simulate(2)
    job = rank_job(
        """
await_first_list(); keep(0, (rank + 1) * GIB); pathlib.Path(f"held.{rank}").touch()
await_file(f"end.{rank}")
if rank == 1:
    hold(1, 5 * GIB); await_file("end")
"""
    )

    def held(feed):
        return [(each["index"], each["memory"]) for each in feed["job"]["devices"]]

    first = start_ranks(machine, 2, *job, only=[0])
    wait_until((machine.directory / "held.0").exists, "the first rank")
    server = serve(machine, "latest")
    update_when(server, lambda feed: held(feed) == [(0, GIB)])
    with on_terminal(machine, "latest") as terminal:
        second = start_ranks(machine, 2, *job, only=[1])
        update_when(server, lambda feed: held(feed) == [(0, 3 * GIB)])
        terminal.until(r"^ +0 +\d+ +1.0G .* task 0 .*\n +0 +\d+ +2.0G .* task 1 ")
        assert len(re.findall(r"^ +0 +\d+ +[12].0G", terminal.text, re.M)) == 2
        metrics = server.get("/metrics").body.decode()
        assert len(re.findall(r"^gputime_job_info", metrics, re.M)) == 2

        (machine.directory / "end.0").touch()
        finish(first)
        (machine.directory / "end.1").touch()
        update_when(server, lambda feed: held(feed) == [(0, 2 * GIB), (1, 5 * GIB)])
        terminal.until(r"^ +1 Simulated.* 5\.\dG/")
        (machine.directory / "end").touch()
        finish(second)
        terminal.until(r"^end ")
    (feed,) = update_when(server, lambda feed: feed["hasEnded"])["feeds"]
    assert (feed["job"]["outcome"], feed["job"]["peakMemory"]["value"]) == ("exit 0", 5 * GIB)


def test_top_counts_loader_workers_but_not_other_ranks_or_programs(machine):
    machine.simulate(2)
    job = """
hold(0, GIB)
shared = b"s" * (200 * MIB)
trainer = os.getpid()
if os.fork() == 0:
    own = b"w" * (100 * MIB)
    print(flush=True)
    while os.getppid() == trainer:
        pass
    os._exit(0)
import multiprocessing
spawned = "import sys; own = b'w' * 100 * 2**20; print(flush=True); open(0).read()"
multiprocessing.get_context("spawn").Process(target=exec, args=[spawned, {}]).start()
rank = child("hold(1, 2 * GIB); own = b'r' * (500 * MIB); print(flush=True); sys.stdin.read()")
subprocess.run(["sh", "-c", "cat; true"])
"""
    trainer = machine.start(*gpu_job(job), **PIPES)
    assert [trainer.stdout.readline() for _ in range(3)] == ["\n"] * 3

    def usage(text, gib):
        found = re.search(
            rf"^ +\d +\d+ \S+ +{gib}.0G .* (\d+%|n/a) +(\d+)M +\S+ +\S*python", text, re.M
        )
        return (found[1], int(found[2])) if found else ("n/a", 0)

    table = machine.call("top", "--once").stdout
    assert 400 < usage(table, 1)[1] < 470 and 500 < usage(table, 2)[1] < 550, table
    table = machine.call("top", "--once", "--gpus", "0").stdout
    assert 400 < usage(table, 1)[1] < 470, table
    with on_terminal(machine) as terminal:
        assert terminal.until(lambda: usage(terminal.text, 1)[1]) > 400
        terminal.until(lambda: usage(terminal.text, 1)[0] not in ("n/a", "0%", "1%", "2%"))
        assert 400 < usage(terminal.text, 1)[1] < 470
        assert usage(terminal.text, 2)[0] in ("n/a", "0%")
    trainer.stdin.close()
