"""Finding one's way in a long recording on the live page: see tests/made_up/training.c."""

import json
import re
import subprocess
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect
from pytest import approx

from dashboard_page import (
    BUSY,
    JOB_MEMORY,
    MEMORY,
    STEP_TIME,
    assert_fits,
    card,
    figure,
    pill,
    rows_of,
    shown_range,
    words_in_png,
)
from harness import BUILD, Machine, gpu_job, python, wait_until
from hooked import prepare
from report_page import PHONE, Chart, number_in
from serving import serve
from traces import sync_bound

pytestmark = pytest.mark.xdist_group("dashboard-replay")

LENGTH = 7200
SPIKE_AT, SPIKE = 0.65 * LENGTH, "76.30 GiB"


def serve_made_up(machine, seconds, gpus):
    recording = machine.directory / "run.gputime"
    subprocess.run([BUILD / "made_up_training", recording, str(seconds), str(gpus)], check=True)
    return serve(machine, recording).url


def opened(open_page, url, **options):
    page = open_page(url, **options)
    expect(pill(page)).to_have_text("Recording")
    return page


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("long"))
    yield serve_made_up(machine, LENGTH, 2)
    machine.close()


def show_finding(page, words):
    finding = page.locator(".finding").filter(has_text=words)
    finding.get_by_role("button").click()
    return finding


def test_every_step_is_counted_and_findings_lead_to_their_moment(long_run, open_page):
    page = opened(open_page, long_run)
    steps = Chart(page, STEP_TIME)
    count = figure(page, "Steps").inner_text()
    expect(steps.card).to_contain_text(f"steps 1 to {count}, longest ")
    rows = steps.rows()
    longest = number_in(re.search("longest .*", steps.card.inner_text())[0])
    assert 1000 * max(float(row["max"]) for row in rows) == approx(longest, abs=0.5)
    spans = [(int(row["first_step"]), int(row["last_step"])) for row in rows]
    assert (spans[0][0], f"{spans[-1][1]:,}") == (1, count)
    # A step that runs across the end of a row is in the next one too.
    assert {later[0] - earlier[1] for earlier, later in zip(spans, spans[1:])} <= {0, 1}

    oom = show_finding(page, "out of memory")
    expect(card(page, JOB_MEMORY)).to_be_in_viewport()
    expect(card(page, JOB_MEMORY).locator(".tooltip")).to_contain_text("memory")
    expect(figure(card(page, MEMORY), "Current")).to_have_text(SPIKE)
    for _ in range(6):
        page.keyboard.press("+")
    first, last = shown_range(page)
    assert first < SPIKE_AT - 0.1 < last < first + 10
    named = int(re.search(r"in step ([\d,]+)", oom.inner_text())[1].replace(",", ""))

    def steps_at_the_oom():
        told = re.search("Around step.*", steps.hover(SPIKE_AT - 0.1))
        return told and [int(each.replace(",", "")) for each in re.findall(r"[\d,]+", told[0])]

    # The pointer is a pixel wide, and the OOM came at the very end of its step.
    wait_until(lambda: steps_at_the_oom() in ([named], [named, named + 1]), f"step {named}")
    oom.get_by_text("Stack").click()
    expect(oom.locator("pre")).to_contain_text("loss.backward()")

    show_finding(page, "Xid 63")
    expect(card(page, BUSY).locator(".tooltip")).to_contain_text("Xid 63 on GPU 1")

    page.get_by_role("button", name="Play").click()
    show_finding(page, "slowed by heat")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    heat = card(page, "Temperature (°C)")
    expect(heat.get_by_role("application")).to_be_focused()
    expect(heat).to_be_in_viewport()
    expect(page.get_by_role("combobox", name="GPU")).to_have_value("1")
    expect(figure(page, "Peak allocated, any GPU")).to_have_text("73.7 GiB")
    assert "Step time: GPU 0, 1 " in words_in_png(page, STEP_TIME)

    # Without the rows, a wide cell's extremes must not pass for those of a few seconds in it.
    page.route("**/page/range*", lambda route: route.fulfill(body="null"))
    page.get_by_role("combobox", name="GPU").select_option("GPU 0")
    steps.zoom(SPIKE_AT - 9, SPIKE_AT - 5)
    expect(figure(card(page, MEMORY), "Max")).to_have_text(f"~{SPIKE}")


def test_a_peak_of_one_row_can_be_reached(long_run, open_page):
    page = opened(open_page, long_run)
    memory = Chart(page, MEMORY)

    def click_near():
        box = memory.area.bounding_box()
        memory.area.click(position={"x": box["width"] * SPIKE_AT / LENGTH + 2, "y": 60})

    slider = page.get_by_role("slider")

    def drop_near():
        slider.dispatch_event("pointerdown")
        slider.fill(f"{1000 * SPIKE_AT / LENGTH + 3:.0f}")

    for seek in (page.get_by_role("button", name="Go to peak").click, drop_near, click_near):
        seek()
        expect(figure(memory.card, "Current")).to_have_text(SPIKE)
        expect(page.locator(".job .held")).to_contain_text("GiB on GPU 0, 1")
        # The readings of a place stay until those of the next have come, so go to another.
        slider.fill("100")
        expect(figure(memory.card, "Current")).not_to_have_text(SPIKE)
    page.get_by_role("button", name="Go to end").click()
    expect(figure(memory.card, "Last")).not_to_have_text(SPIKE)
    expect(page.get_by_text("With all GPUs shown")).to_be_visible()
    assert_fits(page)


def test_sixteen_gpus_on_a_phone(machine, open_page):
    page = opened(open_page, serve_made_up(machine, 60, 16), **PHONE)
    expect(page.locator(".tile")).to_have_count(16)
    assert_fits(page)
    page.locator(".tile").nth(1).tap()
    memory = Chart(page, MEMORY)
    expect(memory.card.locator("header")).to_contain_text("GPU 1,")
    expect(memory.area).to_be_in_viewport()
    memory.area.tap()
    expect(memory.card.locator(".tooltip")).to_contain_text(re.compile(r"Used: [\d.]+ GiB"))


def test_a_job_of_two_nodes_on_a_phone(machine, open_page):
    (machine.directory / "job").mkdir()
    for node in "01":
        recording = machine.directory / f"job/{node}.gputime"
        subprocess.run([BUILD / "made_up_training", recording, "30", "2", node, "2"], check=True)
    page = opened(open_page, serve(machine, "job").url, **PHONE)
    expect(page.locator(".job .held")).to_have_text("4 GPUs")
    assert_fits(page)


def test_a_log_of_several_days_that_lacks_most_readings(machine, open_page):
    times = [datetime(2026, 3, 14, 15) + timedelta(minutes=10 * row) for row in range(432)]
    rows = [
        f"{time:%Y/%m/%d %H:%M:%S}.000, {30720 if row == 200 else 2048} MiB, 50 %, 0 W"
        for row, time in enumerate(times)
    ]
    head = "timestamp, memory.used [MiB], utilization.gpu [%], power.draw [W]"
    (machine.directory / "log").write_text("\n".join([head, *rows, ""]))
    assert machine.call("import", "log", "-o", "run.gputime").returncode == 0
    server = serve(machine, "run.gputime")
    page = opened(open_page, server.url)
    # The whole of it comes from the server's memory, without the file being read again.
    assert json.loads(server.get(f"/page/range?from=0&to={432 * 600}").body)["cell"] == 120
    expect(figure(page, "Peak, all processes")).to_have_text("30.0 GiB")
    expect(page.locator(".chart:visible h3")).to_have_text([MEMORY, BUSY])
    reasons = "not drawn: power. Not measured: the share of GPU memory, temperature"
    expect(page.get_by_text("Zero for the whole run")).to_contain_text(reasons)
    assert "n/a" not in page.locator("main").inner_text()
    ticks = card(page, MEMORY).evaluate("({chart}) => chart.plot.axes[0]._values")
    assert {"Mar 15", "Mar 16", "Mar 17"} <= set(ticks)
    page.get_by_role("button", name="Go to peak").click()
    expect(figure(card(page, MEMORY), "Current")).to_have_text("30.00 GiB")
    expect(page.locator(".player")).to_contain_text("Mar 16 00:")


def test_a_job_on_a_mig_instance_opens_on_that(machine, open_page):
    machine.sim.set_gpu(0, mig=2)
    machine.run("-o", "run.gputime", *gpu_job("hold(0, GIB, instance=1); await_first_list()"))
    page = opened(open_page, serve(machine, "run.gputime").url)
    expect(page.get_by_role("combobox", name="GPU")).to_have_value("0:2")


def test_a_log_of_processes_alone_has_its_memory(machine, open_page):
    rows = [f"2026/03/14 10:00:0{at}.000, 11, python, {1024 * at} MiB" for at in (1, 3)]
    head = "timestamp, pid, process_name, used_gpu_memory [MiB]"
    (machine.directory / "log").write_text("\n".join([head, *rows, ""]))
    assert machine.call("import", "log", "-o", "run.gputime").returncode == 0
    page = opened(open_page, serve(machine, "run.gputime").url)
    expect(figure(card(page, MEMORY), "Max")).to_have_text("3.00 GiB")
    assert "null" not in page.locator("main").inner_text()


def test_a_profile_on_a_phone(machine, open_page):
    (machine.directory / "trace.json").write_text(sync_bound(False).text())
    assert machine.call("import", "trace.json", "-o", "run.gputime").returncode == 0
    page = opened(open_page, serve(machine, "run.gputime").url, **PHONE)
    expect(page.locator(".finding")).to_contain_text("waits for it 24 times a step")
    expect(page.locator(".account")).to_contain_text("matmul 7")
    (kernel,) = rows_of(page, "Profile")
    assert (kernel["Kernel"][:14], kernel["Time in a step"]) == ("sm90_xmma_gemm", "7.2 ms")
    expect(page.locator(".chart:visible, .player:visible, .finding button:visible")).to_have_count(
        0
    )
    assert_fits(page)


def test_a_profile_that_failed_says_why(machine, open_page):
    prepare(machine).run("--profile", "-o", "run.gputime", *python("pass"))
    page = opened(open_page, serve(machine, "run.gputime").url)
    expect(page.locator(".account")).to_contain_text("only PyTorch can be profiled")
