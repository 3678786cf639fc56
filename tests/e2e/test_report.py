"""The report of a real run on the stand-in, in Chromium."""

import html
import json
import re
import struct
from types import SimpleNamespace

import pytest
from pytest import approx

from format_reader import Recording
from harness import GIB, Machine, c_program, gpu_job
from report_page import Chart, embedded, number_in, table, tile

pytestmark = pytest.mark.xdist_group("report")

ATTACK = "</script><!--<script><img src=x onerror=alert(1)>"
FORMULA = "=cmd|' /C calc'!A0,\"x"

STEPS = f"""
    gputime_mark({json.dumps(ATTACK)});
    for (int step = 0; step < 12; step++) {{
        gputime_phase_begin({json.dumps(FORMULA)});
        usleep(30000);
        gputime_phase_end();
        gputime_phase_begin("work");
        usleep(step == 6 ? 300000 : 50000);
        gputime_phase_end();
        gputime_mark_memory("after work", 3LL << 30, 5LL << 30);
        gputime_step(8);
    }}
"""

JOB = """
    await_first_list()
    hold(0, 20 * GIB), hold(1, 10 * GIB), load(0, 0.9), load(1, 0.3)
    subprocess.run([sys.argv[1]], check=True)
    hold(0, 61 * GIB + 256 * MIB), settle(), hold(0, 20 * GIB)
    sim.set_gpu(1, throttle_reasons=0x20)
    sim.xid(1, 63)
    await_calls("TemperatureV", 9)
    sys.exit(3)
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("report"))
    sim = machine.simulate(3, noise=True)
    sim.neighbour(0, 4 * GIB)
    sim.set_gpu(1, name=f"Simulated {ATTACK}")
    options = ["-o", "r.gputime", "--html", "r.html", "--tag", f"note={ATTACK}"]
    job = [*gpu_job(JOB), c_program(machine, STEPS), ATTACK]
    result = machine.run(*options, *job, status=3)
    path = machine.directory / "r.html"
    return SimpleNamespace(
        machine=machine,
        result=result,
        summary=result.summary,
        path=path,
        url=path.as_uri(),
        series=Recording(machine.directory / "r.gputime").series,
    )


def choose_gpu(page, name):
    page.get_by_role("group", name="GPU", exact=True).get_by_role("button", name=name).click()


def test_the_verdict_is_the_summarys_and_nothing_is_fetched(run, open_page):
    page = open_page(run.url)
    assert embedded(run.path.read_text(), "summary") == run.summary
    assert page.locator(".outcome").inner_text() == "exit 3"
    # An exact half, which C and JavaScript would round differently.
    assert "61.2 / 80.0 GiB" in run.result.stderr
    assert "61.2 GiB of 80.0 GiB" in tile(page, "Peak GPU memory").text_content()
    totals = re.search(r"all 2 at once +(.+)", run.result.stderr)[1]
    total, busy, power, energy = re.split("  +", totals.strip())
    assert f"{total} on all 2 at once" in tile(page, "Peak GPU memory").inner_text()
    assert tile(page, "GPU utilization").locator("strong").inner_text() == busy
    assert tile(page, "GPU energy").locator("strong").inner_text() == energy
    # The page adds up the JSON's figures, which are rounded.
    watts = re.search(r"(\d+) W on average", tile(page, "GPU energy").inner_text())[1]
    assert abs(int(watts) - int(power.removesuffix(" W"))) <= 1
    assert f"median {tile(page, 'Step time').locator('strong').inner_text()}" in run.result.stderr
    assert "GPU 0: shared with other processes." in page.locator(".findings").inner_text()

    assert [row["Used by the job"] for row in table(page, "GPUs")] == ["yes", "yes", "no"]
    assert {(row["Phase"], row["Count"]) for row in table(page, "Phases")} == {
        (FORMULA, "12"),
        ("work", "12"),
    }
    assert [(row["Rank"], row["Steps"]) for row in table(page, "Ranks")] == [("0", "12")]
    assert sorted(row["In the job"] for row in table(page, "Processes")) == ["no", "yes", "yes"]
    assert page.requests == [run.url]


def test_report_makes_the_same_page_from_the_recording(run):
    later = run.machine.call("report", "r.gputime", "-o", "/dev/stdout")
    assert (later.returncode, later.stderr) == (0, "")
    for part in ("summary", "charts"):
        assert embedded(later.stdout, part) == embedded(run.path.read_text(), part)


def test_users_text_stays_text(run, open_page):
    page = open_page(run.url)
    page.get_by_role("button", name="Show the whole command").click()
    assert ATTACK in page.locator("h1").inner_text()
    assert f"note={ATTACK}" in page.locator(".top").inner_text()
    assert table(page, "GPUs")[1]["Name"] == f"Simulated {ATTACK}"
    assert table(page, "Marks")[0]["Mark"] == ATTACK
    assert page.locator("img").count() == 0
    assert f"'{FORMULA}" in {row["name"] for row in Chart(page, "Steps, phases and marks").rows()}


def test_the_plotted_values_are_the_recordings(run, open_page):
    page = open_page(run.url)
    choose_gpu(page, "0")
    for title, label, metric, gpu in [
        ("GPU memory", "The job", "job.gpu.memory", 0),
        ("GPU memory", "All processes", "gpu.memory.used", 0),
        ("Utilization", "Kernel running", "gpu.utilization", 0),
        ("Utilization", "SM activity", "gpu.sm.activity", 0),
        ("Utilization", "Tensor cores", "gpu.tensor.activity", 0),
        ("Power", "Draw", "gpu.power", 0),
        ("Temperature", "Chip", "gpu.temperature", 0),
        ("Clocks", "SM", "gpu.clock.sm", 0),
        ("Host RAM", "The job", "job.host.memory", -1),
        ("Step time", "Step", "step.time", -1),
    ]:
        cells = Chart(page, title).drawn(label)
        points = [point for point in run.series[metric, gpu] if point.end - point.start > 0.002]
        assert points, metric
        for point in points:
            middle = (point.start + point.end) / 2
            plotted = next(value for start, end, value in cells if start <= middle < end)
            assert plotted == approx(point.value), (metric, point)

    memory = Chart(page, "GPU memory")
    peak = max(run.series["job.gpu.memory", 0], key=lambda point: point.value)
    assert memory.has_ink((peak.start + peak.end) / 2, peak.value, "blue")
    assert not memory.has_ink(run.summary["duration_s"] - 0.5, peak.value, "blue")
    assert number_in(Chart(page, "Utilization").figures("Kernel running")[2]) == approx(
        run.summary["gpus"][0]["utilization_mean_percent"], abs=0.51
    )
    cores = Chart(page, "CPU").rows()
    assert sum(
        float(row["mean"]) * (float(row["end_s"]) - float(row["start_s"]))
        for row in cores
        if row["series"] == "The job"
    ) == approx(run.summary["host"]["cpu_s"], abs=0.002)


def test_the_choice_of_gpu_and_unit(run, open_page):
    page = open_page(run.url)
    memory = Chart(page, "GPU memory")
    assert memory.figures("The job")[3].endswith("61.2 GiB")
    choose_gpu(page, "1")
    assert memory.figures("The job")[3].endswith("10.0 GiB")
    memory.press("%")
    assert memory.value_at("The job", run.summary["duration_s"] - 0.5) == approx(12.5)
    host = Chart(page, "Host RAM")
    host.press("%")
    used = max(point.value for point in run.series["host.memory.used", -1])
    share = 100 * used / run.summary["host"]["machine_memory_total_bytes"]
    assert max(value or 0 for *_, value in host.drawn("Whole machine")) == approx(share)

    heat = Chart(page, "Each GPU")
    heat.press("Memory")
    assert [heat.figures(f"GPU {gpu}")[3] for gpu in (0, 1)] == ["65.2 GiB", "10.0 GiB"]
    assert "GPU 1: 10.0 GiB" in heat.hover(run.summary["duration_s"] - 0.5)


def test_zoom_and_cursor_are_shared_and_the_figures_follow(run, open_page):
    page = open_page(run.url)
    choose_gpu(page, "0")
    memory, power, end = Chart(page, "GPU memory"), Chart(page, "Power"), run.summary["duration_s"]
    memory.drag(end - 1, end - 0.3)
    assert memory.range == power.range == approx([end - 1, end - 0.3], abs=end / 200)
    assert [text.lstrip("~") for text in memory.figures("The job")[1:]] == ["20.0 GiB"] * 3
    start, stop = power.range
    points = [each for each in run.series["gpu.power", 0] if each.end > start and each.start < stop]
    energy = sum(each.value * (min(each.end, stop) - max(each.start, start)) for each in points)
    assert list(map(number_in, power.figures("Draw")[1:])) == approx(
        [
            min(each.min for each in points),
            energy / (stop - start),
            max(each.max for each in points),
        ],
        abs=0.51,
    )

    assert "20.0 GiB" in memory.hover(end - 0.6)
    assert power.card.locator(".cursor").is_visible()
    assert power.figures("Draw")[0].endswith(" W")
    page.get_by_role("button", name="Reset").click()
    assert power.range == [0, end]

    memory.area.focus()
    for key in ["End", "+", "+", "Shift+ArrowLeft", "Home", "ArrowRight"]:
        page.keyboard.press(key)
    assert power.range == approx([end * 11 / 16, end * 15 / 16])
    assert "The job: " in memory.card.locator(".tooltip").inner_text()
    page.keyboard.press("0")
    assert power.range == [0, end]


def test_single_steps_marks_and_events_are_on_the_axis(run, open_page):
    page = open_page(run.url)
    lanes = Chart(page, "Steps, phases and marks")
    rows = lanes.rows()
    work = [row for row in rows if row["name"] == "work"]
    marks = [row for row in rows if row["name"] == "after work"]
    assert (len(work), len(marks), sum(row["kind"] == "step" for row in rows)) == (12, 12, 11)
    assert float(work[6]["duration_s"]) >= 0.3
    assert lanes.room_left_of_labels() >= 0
    assert "work: " in lanes.hover(float(work[6]["start_s"]) + 0.15, height=2.5 / 4)
    assert "work: " in Chart(page, "Power").hover(float(work[6]["start_s"]) + 0.15)
    assert "3.0 GiB allocated, 5.0 GiB reserved" in lanes.hover(float(marks[6]["start_s"]), 3.5 / 4)

    xid = run.summary["xids"][0]["time"] - run.summary["started_at"]
    assert Chart(page, "Utilization").has_ink(xid, 104, "error")
    assert "Xid 63 on GPU 1" in Chart(page, "Utilization").hover(xid)

    held = next(point for point in run.series["gpu.throttle_reasons", 1] if point.value == 0x20)
    clocks, middle = Chart(page, "Clocks"), (held.start + held.end) / 2
    assert "GPU 1 throttled: software-thermal" in clocks.hover(middle)
    assert clocks.has_ink(middle, 400, "red")
    assert not clocks.has_ink(0.3, 400, "red")


def test_findings_link_to_their_moments(run, open_page, tmp_path):
    finding = {"id": "x", "severity": "error", "message": "It <b>waits</b>.", "advice": "Try this."}
    findings = [{**finding, "time": run.summary["started_at"] + 1}, {**finding, "severity": "note"}]
    path = tmp_path / "findings.html"
    listed = f'"findings":[{json.dumps(findings)[1:-1]},{{'
    path.write_text(run.path.read_text().replace('"findings":[{', listed))
    page = open_page(path.as_uri())
    memory, items = Chart(page, "GPU memory"), page.locator(".findings li")
    peak = max(run.series["job.gpu.memory", 0], key=lambda point: point.value)
    assert "It <b>waits</b>. Try this." in items.first.inner_text()
    assert items.filter(has_text="waits").get_by_role("button").count() == 1

    for link, time, largest in [
        (items.first, 1, None),
        (
            items.filter(has_text="Xid 63"),
            run.summary["xids"][0]["time"] - run.summary["started_at"],
            "10.0 GiB",
        ),
        (tile(page, "Peak GPU memory"), (peak.start + peak.end) / 2, "61.2 GiB"),
    ]:
        link.get_by_role("button").click()
        start, end = memory.range
        assert end - start < run.summary["duration_s"] / 3
        assert memory.card.evaluate("(card) => card.chart.axis.shownCursor") == approx(
            time, abs=0.002
        )
        assert not largest or memory.figures("The job")[3].endswith(largest)


def test_a_chart_is_saved_as_png_and_csv(run, open_page):
    page = open_page(run.url)
    power = Chart(page, "Power")
    picture = power.save("PNG").read_bytes()
    width, height = struct.unpack(">II", picture[16:24])
    assert picture.startswith(b"\x89PNG") and width > 500 and height > 200 and len(picture) > 8000

    rows = [row for row in power.rows() if (row["series"], row["source"]) == ("Draw", "GPU 1")]
    for point in run.series["gpu.power", 1]:
        holds = [
            float(row["start_s"]) <= point.start and point.end <= float(row["end_s"])
            for row in rows
        ]
        row = rows[holds.index(True)]
        if point.end > point.start:
            assert [float(row[key]) for key in ("min", "mean", "max")] == [
                point.min,
                point.value,
                point.max,
            ]
    assert {row["unit"] for row in rows} == {"W"}


def test_it_fits_a_phone_and_follows_the_theme(run, open_page):
    page = open_page(run.url, viewport={"width": 360, "height": 740}, color_scheme="dark")
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert Chart(page, "GPU memory").area.bounding_box()["width"] > 200
    dark = page.evaluate(background)
    page.get_by_role("button", name="Light theme").click()
    assert number_in(dark) < 30 and number_in(page.evaluate(background)) > 230
    assert Chart(page, "GPU memory").has_ink(run.summary["duration_s"] - 0.5, 20 * GIB, "blue")


def test_it_works_in_a_notebooks_sandboxed_frame(run, open_page):
    page = open_page(None)
    source = html.escape(run.path.read_text())
    page.set_content(
        f'<iframe sandbox="allow-scripts" width=1200 height=800 srcdoc="{source}"></iframe>'
    )
    frame = page.frame_locator("iframe")
    frame.get_by_role("button", name="Dark theme").click()
    tile(frame, "Peak GPU memory").get_by_role("button").click()
    assert "61.2 GiB" in frame.locator(".tooltip").first.inner_text()
    assert page.requests == []


def test_without_scripts_it_shows_the_summary(run, open_page):
    text = open_page(run.url, java_script_enabled=False).locator("body").inner_text()
    assert "exit 3" in text and "61.2 / 80.0 GiB" in text
