"""A report as a new user reads it: charts that agree, moments in reach, and nothing cut off."""

import re
import subprocess
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect
from pytest import approx

from harness import GIB, Machine, python
from hooked import BUILD, prepare
from ranks import made_up_job
from report_page import PHONE, Chart, cut_off, embedded, number_in, report_of, table, tile
from traces import AILMENTS

pytestmark = pytest.mark.xdist_group("report-reading")

NOTE_CANVAS_TEXTS = """() => {
    window.written = [];
    const { fillText } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
        if (!this.canvas.isConnected) window.written.push(text);
        fillText.call(this, text, ...place);
    };
}"""

# Its RAM peaks between two readings, and it dies in the third step.
SMALL_JOB = """
    import time, gpusim, gputime
    gpusim.hold(0, 2 * 2**30)
    for step in range(3):
        time.sleep(0.4)
        if step == 2:
            b"x" * 2**26
            raise ValueError("first line\\nsecond line")
        gputime.step()
"""
LONG_ARGUMENT = "--data=" + "/a/long/path" * 40


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    machine = prepare(Machine(tmp_path_factory.mktemp("reading")))
    yield machine
    machine.close()


@pytest.fixture(scope="module")
def eight_gpus(shared):
    subprocess.run([BUILD / "made_up_training", shared.directory / "8", "300", "8"], check=True)
    return report_of(shared, "8").as_uri()


@pytest.fixture(scope="module")
def small_job(shared):
    shared.run("-o", "small.gputime", *python(SMALL_JOB), LONG_ARGUMENT, status=1)
    return report_of(shared, "small.gputime").as_uri()


def titles(page):
    return page.locator(".chart:visible h3").all_inner_texts()


def test_a_merged_job_has_the_charts_of_its_hosts(machine, open_page):
    path = report_of(machine, made_up_job(machine.directory / "job", 3))
    page, summary = open_page(path.as_uri()), embedded(path.read_text(), "summary")
    ram, cpu = Chart(page, "Host RAM"), Chart(page, "CPU")
    assert "Disk and network" in titles(page) and "all 3 nodes together" in ram.card.inner_text()
    assert ram.figures("The job")[3] == tile(page, "Peak host RAM").locator("strong").inner_text()
    cores = summary["host"]["cpu_s"] / summary["duration_s"]
    assert number_in(cpu.figures("The job")[2]) == approx(cores, abs=0.1)

    page.get_by_label("Node", exact=True).select_option(label="node001")
    peak = summary["nodes"][1]["host"]["peak_memory_bytes"]
    assert number_in(ram.figures("The job")[3]) == approx(peak / GIB, abs=0.06)
    assert number_in(cpu.figures("The job")[2]) == approx(cores / 3, abs=0.1)
    page.set_viewport_size(PHONE["viewport"])
    assert cut_off(page) == []


def test_a_small_job_fills_its_chart_and_the_tiles_figures_are_in_the_charts(small_job, open_page):
    page = open_page(small_job)
    memory, ram = Chart(page, "GPU memory"), Chart(page, "Host RAM")
    assert memory.card.evaluate("({ chart }) => chart.plot.scales.y.max") < 4 * GIB
    assert "Capacity off the scale" in " ".join(memory.card.inner_text().split())
    highest = (ram.figures("Peak") or ram.figures("The job"))[3]
    assert highest == tile(page, "Peak host RAM").locator("strong").inner_text()
    assert "PCIe and NVLink" not in titles(page)
    assert "PCIe and NVLink" in page.locator(".left-out").inner_text()


def test_an_exception_has_its_traceback_and_zooming_keeps_it_in_view(small_job, open_page):
    page = open_page(small_job)
    finding = page.locator(".findings li", has_text="The job died")
    finding.get_by_text("Stack").click()
    assert finding.locator("pre").inner_text().endswith("ValueError: first line\nsecond line")

    finding.get_by_role("button").click()
    lanes = Chart(page, "Steps, phases and marks")
    expect(lanes.area).to_be_in_viewport()
    time, (start, end) = lanes.card.evaluate("({ chart }) => chart.axis.moment"), lanes.range
    assert time > 1.2
    # The way to the button leads over the chart, and takes its cursor away.
    lanes.hover((start + time) / 2)
    for _ in range(6):
        page.get_by_role("button", name="Zoom in").click()
    assert lanes.range[0] <= time <= lanes.range[1] < lanes.range[0] + (end - start) / 50


def test_the_step_that_ran_out_of_memory_is_there_although_it_never_ended(machine, open_page):
    job = """
        import time, gputime
        from torchsim import Block, torch
        model = torch.nn.Linear(1, 1).eval()
        for step in range(1, 5):
            time.sleep(0.2)
            with torch.inference_mode():
                model(torch.ones(1))
            Block(2**30 * (100 if step == 4 else 1))
            gputime.step()
    """
    run = prepare(machine).run(*python(job), status=1)
    (oom,) = run.summary["ooms"]
    page = open_page(report_of(machine, "latest").as_uri())
    lanes = Chart(page, "Steps, phases and marks")
    assert table(page, "Ranks")[0]["Calls"] == "4"
    assert "in step 4" in page.locator(".findings").inner_text()
    numbered = [(row["kind"], row["step"]) for row in lanes.rows() if row["step"]]
    assert numbered == [("step", "2"), ("step", "3"), ("unfinished step", "4")]
    before_oom = oom["time"] - run.summary["started_at"] - 0.05
    assert "step 4: did not finish" in lanes.hover(before_oom, height=0.1)


def test_a_long_command_opens_whole(small_job, open_page):
    page = open_page(small_job, **PHONE)
    expect(tile(page, "Peak GPU memory")).to_be_in_viewport()
    page.get_by_role("button", name="Show the whole command").tap()
    assert page.locator("h1").inner_text().endswith(LONG_ARGUMENT)
    assert cut_off(page) == []


def test_throttling_leads_to_its_gpus_clocks_whose_picture_names_it(eight_gpus, open_page):
    page = open_page(eight_gpus)
    assert cut_off(page) == []
    assert {"Memory reads and writes", "Memory bandwidth"} <= set(titles(page))
    assert [title for title in titles(page) if "gpu." in title] == []
    page.locator(".findings li", has_text="slowed by heat").get_by_role("button").click()
    clocks = Chart(page, "Clocks")
    expect(clocks.area).to_be_in_viewport(ratio=1)
    assert number_in(clocks.figures("SM")[1]) < 1400
    page.evaluate(NOTE_CANVAS_TEXTS)
    clocks.save("PNG")
    assert "Clocks: GPU 5 (Simulated H100 80GB)" in page.evaluate("window.written")


def test_on_a_phone_one_tap_shows_values_and_every_gpu_and_figure_is_in_reach(
    eight_gpus, open_page
):
    page = open_page(eight_gpus, **PHONE)
    memory = Chart(page, "GPU memory")
    assert "The job: " in memory.tap(100)
    last = page.get_by_role("group", name="GPU", exact=True).get_by_role("button", name="7")
    expect(last).to_be_in_viewport(ratio=1)
    last.tap()
    assert memory.figures("The job")[3] == table(page, "GPUs")[7]["Peak of the job"]

    gpus = page.locator('.table[aria-label="GPUs"]')
    gpus.get_by_role("button", name="Show all 8 rows").tap()
    expect(gpus.locator("tbody tr:visible")).to_have_count(8)
    assert cut_off(page) == []


def test_a_profile_fits_a_phone_and_a_tap_reads_its_step(machine, open_page):
    (machine.directory / "trace.json").write_text(AILMENTS["sync-bound"](False).text())
    machine.call("import", "trace.json", "-o", "run.gputime")
    page = open_page(report_of(machine, "run.gputime").as_uri(), **PHONE)
    assert table(page, "Where the host waits")[0]["Share"] == "75 %"
    # The trace's step has 24 rounds, each with a wait and then a kernel of three times that.
    step = page.get_by_label("One traced step")
    cells = step.locator(".cells").first
    cells.tap(position={"x": cells.bounding_box()["width"] * 12.6 / 24, "y": 10})
    expect(step.get_by_role("status")).to_have_text(re.compile(r"5\.\d ms · stream 7: matmul$"))
    assert cut_off(page) == []


def test_a_log_of_days_has_dates_and_only_what_it_measured(machine, open_page):
    times = [datetime(2026, 3, 2, 12) + timedelta(minutes=10 * at) for at in range(3 * 144)]
    rows = [
        f"{time:%Y/%m/%d %H:%M:%S}.000, {gpu}, {1000 + at} MiB, {busy}"
        for at, time in enumerate(times)
        for gpu, busy in enumerate(["50 %", "[N/A]"])
    ]
    header = "timestamp, index, memory.used [MiB], utilization.gpu [%]"
    (machine.directory / "log.csv").write_text("\n".join([header, *rows, ""]))
    machine.env["TZ"] = "UTC"
    machine.call("import", "log.csv", "-o", "run.gputime")
    page = open_page(report_of(machine, "run.gputime").as_uri(), timezone_id="UTC")
    memory = Chart(page, "GPU memory")
    assert titles(page) == ["GPU memory", "Utilization", "Each GPU"]
    expect(memory.card.get_by_role("button", name="%", exact=True)).to_be_hidden()
    metrics = page.get_by_role("group", name="Heat map metric").get_by_role("button")
    assert metrics.all_inner_texts() == ["Utilization", "Memory"]
    busy = Chart(page, "Utilization").card.inner_text()
    assert "not known for GPU 1" in busy and "mean of 2" not in busy
    assert memory.figures("All processes")[3] == "1.4 GiB"
    assert "1.4 GiB" in tile(page, "Peak GPU memory").inner_text()
    assert memory.hover(86400).startswith("Mar 3 1")
    labels = "({ chart }) => chart.plot.axes[0]._values"
    assert "Mar 4" in memory.card.evaluate(labels)
    memory.zoom(117, 120)
    assert cut_off(page) == []
    assert memory.card.evaluate(labels)[-2:] == ["12:01:59", ""]


def test_the_heat_map_shows_a_peak_that_is_narrower_than_a_pixel(machine, open_page):
    rows = [f"{gpu}, {9000 if at == 777 else 1000} MiB\n" for at in range(2500) for gpu in (0, 1)]
    (machine.directory / "log.csv").write_text("".join(["index, memory.used [MiB]\n", *rows]))
    machine.call("import", "log.csv", "--row-interval", "300", "-o", "run.gputime")
    page = open_page(report_of(machine, "run.gputime").as_uri())
    assert Chart(page, "Each GPU").has_ink(777 * 300, 0.5, "heat-3")
