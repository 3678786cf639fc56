"""Made-up recordings of several nodes, whose figures are known from each one's own."""

import os
import shutil

import pytest

from ranks import made_up_job
from report_page import Chart


@pytest.fixture
def job(machine):
    return made_up_job(machine.directory / "job", nodes=3, ahead={1: 40, 2: -7})


def test_nodes_add_up_with_their_clocks_corrected(machine, job):
    merged, one = machine.json("show", job), machine.json("show", job / "0.gputime")
    assert [node["clock_offset_s"] for node in merged["nodes"]] == [0, 40, -7]
    for key in "started_at", "duration_s", "peak_single_gpu_memory_bytes", "gpu_idle_percent":
        assert merged[key] == one[key], key
    # The peak is a spike of one row, which the nodes have together only once they are aligned.
    for key in "peak_gpu_memory_bytes", "energy_j", "gpu_hours":
        assert merged[key] == pytest.approx(3 * one[key], rel=1e-4), key
    assert merged["host"]["cpu_s"] == pytest.approx(3 * one["host"]["cpu_s"], rel=1e-4)
    assert merged["steps"]["count"] == one["steps"]["count"]
    assert merged["steps"]["samples"] == 3 * one["steps"]["samples"]
    assert [(rank["rank"], rank["hostname"]) for rank in merged["ranks"]] == [
        (rank, f"node00{rank // 2}") for rank in range(6)
    ]
    assert {xid["time"] for xid in merged["xids"]} == {one["xids"][0]["time"]}
    text = machine.call("show", job).stdout
    assert "node001's clock is about 40.0 s ahead" in text and "(6 GPUs for 1 min" in text


def test_copies_and_strangers_are_left_out(machine, job):
    before = machine.json("show", job)
    shutil.copy(job / "1.gputime", job / "1 again.gputime")
    (job / "notes.txt").write_text("lr 3e-4")
    assert machine.json("show", job)["energy_j"] == before["energy_j"]
    machine.run("-o", job, "true")
    assert machine.json("show", job)["command"] == ["true"]
    assert machine.json("show", job / "4242")["energy_j"] == before["energy_j"]


def test_a_node_that_went_down_leaves_estimates(machine, job):
    whole = machine.json("show", job)
    path = job / "2.gputime"
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    os.utime(path, (0, 0))  # a file that has just grown counts as running
    merged = machine.json("show", job)
    assert (merged["complete"], merged["exit_code"]) == (False, None)
    assert [node["clock_offset_s"] for node in merged["nodes"]] == [0, 40, None]
    text = machine.call("show", job).stdout
    assert "clocks are taken to agree" in text and "(6 GPUs for up to " in text
    assert [each["complete"] for each in merged["recordings"]] == [True, True, False]
    assert 0.7 * whole["energy_j"] < merged["energy_j"] < 0.95 * whole["energy_j"]
    assert {"energy_j", "peak_gpu_memory_bytes"} <= set(merged["estimated"])


def test_jobs_compare_as_wholes(machine, job):
    larger = made_up_job(machine.directory / "larger", nodes=6)
    assert machine.call("compare", job, larger, "--fail-if", "energy_j>+90%").returncode == 3
    assert machine.call("compare", job, larger, "--fail-if", "energy_j>+110%").returncode == 0


def test_a_large_job_stays_short_and_its_report_names_hosts(machine, open_page):
    job = made_up_job(machine.directory / "job", nodes=20, seconds=30, gpus=4, ahead={1: 40})
    lines = machine.call("show", job).stdout.splitlines()
    assert len(lines) < 100 and max(map(len, lines)) <= 80
    assert any(line.split()[:4] == ["all", "80", "at", "once"] for line in lines)

    (job / "7.gputime").unlink()
    assert machine.call("report", job, "-o", "job.html").returncode == 0
    page = open_page((machine.directory / "job.html").as_uri())
    assert "Slurm 4242.0, 19 of 20 tasks on 19 nodes" in page.locator("header.top").inner_text()
    assert page.locator('select[aria-label="GPU"] option').first.text_content() == "64 of 76 GPUs"
    assert "There is no recording of 1 task (task 7)" in page.inner_text("body")
    assert "has no end" not in page.text_content("main")
    assert page.locator('[aria-label="GPUs"] tbody tr').last.inner_text().startswith("node019")
    rows = Chart(page, "Each GPU").card.evaluate("(card) => card.chart.content.rows")
    assert (len(rows), rows[4]) == (64, "de001 0")
