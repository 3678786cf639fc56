"""What a report keeps of a run that is far too long for it: see tests/made_up/training.c."""

import json
import re
import subprocess
from pathlib import Path
from statistics import fmean

import pytest
from pytest import approx

from harness import GIB, MIB, PROGRAM, phases_of
from report_page import Chart, number_in, table, tile
from serving import serve

pytestmark = pytest.mark.xdist_group("report-long")

LENGTH = 6 * 3600
GAP_AT, THROTTLED_AT, SPIKE_AT, XID_AT = (LENGTH * share for share in (0.3, 0.5, 0.65, 0.86))
SPIKE = 76 * GIB + 302 * MIB


def made_up_report(directory, seconds, gpus):
    recording, report = directory / "run.gputime", directory / "run.html"
    writer = Path(PROGRAM).with_name("made_up_training")
    subprocess.run([writer, recording, str(seconds), str(gpus)], check=True)
    subprocess.run([PROGRAM, "report", recording, "-o", report], check=True)
    return report.as_uri()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    return made_up_report(tmp_path_factory.mktemp("long"), LENGTH, 2)


def test_the_peak_the_gap_and_the_means_outlast_the_reduction(url, open_page):
    page = open_page(url)
    memory, busy = Chart(page, "GPU memory"), Chart(page, "Utilization")
    assert max(value or 0 for *_, value in memory.drawn("The job")) == SPIKE
    assert any(memory.has_ink(SPIKE_AT, SPIKE, color) for color in ("blue", "orange", "green"))
    assert (
        busy.figures("Kernel running")[2]
        == tile(page, "GPU utilization").locator("strong").inner_text()
    )
    assert "GPU 1 throttled" in Chart(page, "Clocks").hover(THROTTLED_AT)
    assert "Xid 63 on GPU 1" in memory.hover(XID_AT)

    busy.zoom(THROTTLED_AT, THROTTLED_AT + 2)
    assert [text[0] for text in busy.figures("Kernel running")[1:]] == ["~"] * 3

    busy.zoom(GAP_AT - 10, GAP_AT + 10)
    for chart, label in [(busy, "Kernel running"), (memory, "The job")]:
        gaps = [(start, end) for start, end, value in chart.drawn(label) if value is None]
        assert (gaps[0][0], gaps[-1][1]) == (GAP_AT, GAP_AT + 2)
    level = memory.value_at("All processes", GAP_AT - 1)
    assert memory.has_ink(GAP_AT - 1, level / 4, "blue")
    assert not memory.has_ink(GAP_AT + 1, level / 4, "blue")
    assert "The job: n/a" in memory.hover(GAP_AT + 1)


def test_single_rows_and_steps_are_kept_around_the_start_the_peak_and_the_end(url, open_page):
    page = open_page(url)
    lanes, power = Chart(page, "Steps, phases and marks"), Chart(page, "Power")
    steps = [row for row in lanes.rows() if row["kind"] == "step"]
    starts = [float(row["start_s"]) for row in steps]
    every = Chart(page, "Step time").rows()
    assert len(steps) < int(table(page, "Ranks")[0]["Steps"].replace(",", "")) / 4
    assert starts[0] == approx(float(every[0]["start_s"]), abs=0.001)
    assert starts[-1] + float(steps[-1]["duration_s"]) == approx(
        float(every[-1]["end_s"]), abs=0.001
    )
    before_spike = sum(start < SPIKE_AT - 1 for start in starts)
    assert SPIKE_AT - starts[before_spike - 1] < 2
    for stretch in (steps[:100], steps[before_spike - 100 : before_spike], steps[-100:]):
        ends = [float(row["start_s"]) + float(row["duration_s"]) for row in stretch]
        assert [float(row["start_s"]) for row in stretch[1:]] == approx(ends[:-1], abs=1e-5)
    assert lanes.figures("step")[2] == Chart(page, "Step time").figures("Step")[2]
    summary = json.loads(page.locator("#summary").text_content())
    mean = phases_of(summary["ranks"][0])["data"]["mean_s"]
    least, shown, most = lanes.figures("data")[1:]
    assert (least, number_in(shown), most) == ("n/a", approx(1000 * mean, abs=0.51), "n/a")
    lanes.zoom(0, LENGTH / 2)
    assert lanes.figures("data")[1:] == ["n/a"] * 3
    lanes.zoom(starts[10], starts[90])
    kept = [float(row["duration_s"]) for row in lanes.rows() if row["name"] == "data"]
    assert number_in(lanes.figures("data")[2]) == approx(1000 * fmean(kept), abs=0.51)
    page.get_by_role("button", name="Reset").click()

    names = [row["name"] for row in lanes.rows()]
    assert [name for name in names if "epoch" in name] == [
        f"epoch {number}" for number in range(1, 5)
    ]

    for time in (4, SPIKE_AT, LENGTH - 4):
        power.zoom(time - 4, time + 4)
        rows = [row for row in power.rows() if (row["series"], row["source"]) == ("Draw", "GPU 0")]
        assert len(rows) >= 30

    oom = page.locator(".findings li", has_text="out of memory")
    assert oom.count() == 1 and "loss.backward()" in oom.locator("pre").text_content()
    oom.get_by_role("button").click()
    memory = Chart(page, "GPU memory")
    assert "Out of memory" in memory.card.locator(".tooltip").inner_text()
    assert [
        (end - start) for start, end, value in memory.drawn("The job") if value == SPIKE
    ] == approx([0.2])
    assert {row["mean"] for row in memory.rows()} == {""}
    assert memory.figures("Allocated")[3] == table(page, "Ranks")[0]["Peak allocated"]


def test_the_csv_accounts_for_every_step_and_the_ooms_has_its_number(url, open_page):
    page = open_page(url)
    lanes = Chart(page, "Steps, phases and marks")
    summary = json.loads(page.locator("#summary").text_content())
    rows = [row for row in lanes.rows() if "step" in row["kind"]]
    assert sum(int(row["count"]) for row in rows) == summary["ranks"][0]["steps"]["count"]
    longest = max(float(row["longest_s"] or 0) for row in rows)
    assert number_in(lanes.figures("step")[3]) == approx(1000 * longest, abs=0.51)
    assert "steps are kept singly, the rest in groups" in lanes.card.inner_text()
    assert re.search(r"steps [\d,]+ to [\d,]+: mean", lanes.hover(LENGTH * 0.35, height=0.05))

    (oom,) = summary["ooms"]
    time = oom["time"] - summary["started_at"]
    (step,) = [row for row in rows if row["kind"] == "step" and row["step"] == str(oom["step"])]
    assert 0 <= time - float(step["start_s"]) <= float(step["duration_s"])
    lanes.zoom(time - 2, time + 2)
    assert f"step {oom['step']:,}: " in lanes.hover(time, height=0.05)


def test_a_short_run_on_16_gpus_keeps_every_step_of_every_rank(machine, open_page):
    page = open_page(made_up_report(machine.directory, 300, 16))
    lanes, heat = Chart(page, "Steps, phases and marks"), Chart(page, "Each GPU")
    page.get_by_label("Rank", exact=True).select_option("15")
    steps = [row for row in lanes.rows() if row["kind"] == "step"]
    assert {row["rank"] for row in steps} == {"15"}
    assert len(steps) == int(table(page, "Ranks")[15]["Steps"])
    mean = sum(float(row["duration_s"]) for row in steps) / len(steps)
    assert number_in(lanes.figures("step")[2]) == approx(1000 * mean, abs=0.51)

    heat.press("Clock")
    slowest = [number_in(heat.figures(f"GPU {gpu}")[1]) for gpu in range(16)]
    assert [gpu for gpu, clock in enumerate(slowest) if clock < 1500] == [10]
    assert heat.has_ink(145, 16 - 10.5, "heat-0")
    assert heat.has_ink(145, 16 - 9.5, "heat-3")

    summary = json.loads(page.locator("#summary").text_content())
    server = serve(machine, "run.gputime")
    page.goto(server.url)
    page.get_by_text("rank 0 only").wait_for()
    memory = Chart(page, "Memory used (GiB)")
    peak = max(gpu["peak_device_memory_bytes"] for gpu in summary["gpus"])
    assert max(value or 0 for *_, value in memory.drawn("Used")) == peak
    phases = json.loads(server.get("/page/range?from=0&to=1").body)["feeds"][0]["job"]["phases"]
    shares = [phase["share"] for phase in phases if phase["share"]]
    assert any(share != round(share, 2) for share in shares), "only the page may round"
