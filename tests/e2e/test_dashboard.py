"""The live page in a real Chromium."""

import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from statistics import fmean

import pytest
from playwright.sync_api import expect
from pytest import approx

from dashboard_page import (
    BUSY,
    FULLNESS,
    MARKUP,
    MEMORY,
    TRAINER,
    card,
    drag,
    drawn,
    figure,
    forgive_lost_server,
    pill,
    shown_range,
)
from format_reader import Recording
from harness import GIB, gpu_job, helper_of, wait_until
from report_page import Chart
from serving import PIPES, Server, serve, tell, waiting_job


def test_live_machine(machine, open_page):
    sim = machine.simulate(gpus=2)
    sim.set_gpu(1, name=f"Simulated {MARKUP}", memory_total=40 * GIB, temperature_c=58)
    sim.neighbour(0, 2 * GIB)
    sim.neighbour(1, 30 * GIB)
    server = serve(machine)
    server.gpu_when(lambda gpu: gpu["memory_used_bytes"] == 30 * GIB, "the peak", index=1)
    sim.neighbour(1, 10 * GIB)
    server.gpu_when(lambda gpu: gpu["memory_used_bytes"] == 10 * GIB, "its end", index=1)

    # The peak was over before the page was opened.
    page = open_page(server.url)
    memory = card(page, MEMORY)
    expect(pill(page)).to_have_text("Live")
    expect(memory.locator("dd")).to_contain_text(["10.00 GiB", "2.00 GiB", "30.00 GiB"])
    expect(memory).to_contain_text("the fullest of 2 GPUs")
    chart = Chart(page, MEMORY)
    assert max(value or 0 for *_, value in chart.drawn("Used")) == 30 * GIB
    assert min(value for *_, value in chart.drawn("Free") if value) == 10 * GIB
    rows = chart.rows()
    assert {row["mean"] for row in rows} == {""}
    for row in rows:
        assert float(row["start_unix_s"]) == approx(time.time(), abs=3600)
    page.get_by_role("combobox", name="GPU").select_option("GPU 1")
    expect(memory.locator("dd")).to_contain_text(["10.00 GiB", "10.00 GiB", "30.00 GiB"])
    expect(card(page, FULLNESS).locator("dd")).to_contain_text(["25.0 %", "25.0 %", "75.0 %"])
    expect(card(page, "Temperature (°C)").locator("dd")).to_have_text(["58 °C"] * 4)
    expect(card(page, "Power (W)").locator("dd")).to_have_text(["70 W"] * 4)
    used, free, total = (drawn(page, MEMORY, line) for line in range(3))
    assert {cell[4] for cell in used} == {10 * GIB, 30 * GIB}
    assert (free[0][2], free[-1][4], total[0][4]) == (10 * GIB, 30 * GIB, 40 * GIB)

    job = machine.start(*waiting_job("hold(1, GIB / 4); load(1, 1)"), MARKUP, **PIPES)
    expect(figure(memory, "Current")).to_have_text("10.25 GiB")
    expect(figure(card(page, BUSY), "Current")).to_have_text("100 %")
    expect(card(page, "Processes").get_by_role("row").last).to_contain_text(f"{job.pid}")
    expect(page.locator(".tile .name").last).to_have_text(f"Simulated {MARKUP}")

    sim.xid(1, 63)
    expect(page.get_by_role("alert")).to_contain_text("Xid 63 on GPU 1 at ")

    page.get_by_role("button", name="24 h").click()
    page.reload()
    expect(figure(memory, "Max")).to_have_text("30.00 GiB")
    expect(page.get_by_role("button", name="24 h")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".tile").last).to_have_attribute("aria-pressed", "true")
    page.locator(".tile").first.press("Enter")
    expect(memory.locator("dd")).to_have_text(["2.00 GiB"] * 4)
    assert page.locator("img").count() == 0
    assert all(url.startswith(server.url) for url in page.requests)

    page.set_viewport_size({"width": 360, "height": 700})
    wait_until(lambda: page.evaluate("document.documentElement.scrollWidth") == 360, "it to fit")


def test_stale_data_and_reconnection(machine, open_page):
    machine.sim.neighbour(0, GIB)
    server = serve(machine)
    page = open_page(server.url)
    memory = card(page, MEMORY)
    expect(figure(memory, "Current")).to_have_text("1.00 GiB")
    for function in ("nvmlDeviceGetMemoryInfo", "nvmlInit"):
        machine.sim.fault(function, "hang", times=1)
    expect(pill(page)).to_contain_text("Stale for")
    expect(page.get_by_role("alert")).to_contain_text("The NVIDIA driver hung")
    expect(memory).to_contain_class("stale")
    expect(memory).to_contain_text("ago")

    machine.sim.clear_faults()
    helper_of(server.process.pid, "gputime-driver").kill()
    expect(pill(page)).to_have_text("Live")
    cells = drawn(page, MEMORY)
    assert max(later[0] - earlier[1] for earlier, later in zip(cells, cells[1:])) > 2

    server.process.kill()
    expect(pill(page)).to_contain_text("reconnecting")
    expect(page.locator("main")).to_contain_class("stale")
    machine.sim.neighbour(0, 5 * GIB)
    Server(machine, "serve", "--port", server.address[1])
    expect(memory.locator("dd")).to_have_text(["5.00 GiB"] * 4)
    expect(pill(page)).to_have_text("Live")
    forgive_lost_server(page)


def test_no_gpu(machine, open_page):
    machine.sim.set(init_error=18)
    server = serve(machine)
    page = open_page(server.url)
    expect(page.get_by_role("heading", name="No GPU detected")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text(server.status()["problems"][0]["message"])
    expect(figure(card(page, "Host RAM (GiB)"), "Current")).to_contain_text("GiB")
    expect(figure(card(page, "Host CPU"), "Avg")).to_contain_text("%")
    expect(card(page, MEMORY)).to_be_hidden()


def expect_training(page, allocated, steps):
    jobs = card(page, "Jobs")
    expect(figure(jobs, "Peak allocated")).to_contain_text(f"{allocated}.0 GiB")
    expect(figure(jobs, "Steps")).to_have_text(f"{steps}")
    expect(card(page, "Phases").get_by_role("cell").first).to_have_text(MARKUP)
    expect(card(page, "Step time")).to_contain_text(f"last mark: {MARKUP}")

    def peaks():
        chart = card(page, "The job's GPU memory")
        return chart.evaluate(
            "({chart}) => chart.drawn.cells.map(({max}) => Math.max(...max.filter(Boolean)))"
        )

    wanted = [(allocated + 2) * GIB, (allocated + 1) * GIB, allocated * GIB]
    wait_until(lambda: peaks() == wanted, "the driver's, the reserved and the allocated memory")
    assert min(cell[2] for cell in drawn(page, "Step time")) >= 0.03
    assert page.locator("img").count() == 0


def test_job_under_gputime(machine, open_page):
    """From its own server, and from the machine's."""
    (machine.directory / "train.py").write_text(waiting_job(TRAINER)[-1])
    job = [waiting_job("")[0], "train.py", MARKUP]
    own = Server(machine, "run", "-q", "--serve", "--port", 0, *job, **PIPES)
    tell(own.process, "train(4 * GIB, 5 * GIB)")
    pages = [open_page(own.url), open_page(serve(machine).url)]
    for page in pages:
        expect_training(page, 4, 10)
        expect(page.locator(".job .command")).to_contain_text(MARKUP)
    machine.sim.xid(0, 48)
    for page in pages:
        expect(page.locator(".finding").first).to_contain_text("Xid 48")
    tell(own.process, "train(9 * GIB, 10 * GIB); settle(); sys.exit(3)")
    for page in pages:
        expect(page.locator(".job .pill")).to_have_text("exit 3")
        expect_training(page, 9, 20)
        # The job ended without a last reading.
        expect(figure(page, "Peak allocated")).to_have_text("≥9.0 GiB")
    expect(pill(pages[0])).to_contain_text("Recording")
    expect(pill(pages[1])).to_have_text("Live")
    forgive_lost_server(pages[0])


def test_recording_at_full_detail(machine, open_page):
    code = """
        load(0, 0.4, 0.7)
        await_first_list()
        for level in range(1, 31):
            hold(0, level * GIB)
            await_calls("MemoryInfo", 4)
        hold(0, GIB)
        settle()
    """
    machine.run("--interval", "0.01", "-o", "run.gputime", *gpu_job(code))
    series = Recording(machine.directory / "run.gputime").series
    page = open_page(serve(machine, "run.gputime").url)
    expect(pill(page)).to_have_text("Recording")
    expect(figure(card(page, MEMORY), "Max")).to_have_text("30.00 GiB")
    rows = series["gpu.utilization", 0]
    mean = fmean([row.value for row in rows], [row.end - row.start for row in rows])
    assert float(figure(card(page, BUSY), "Avg").inner_text()[:-1]) == approx(mean, abs=0.51)

    def rows_within(metric):
        first, last = shown_range(page)
        return [row for row in series[metric, 0] if row.end > first and row.start < last]

    def equals_recording(title, metric):
        """Each cell is part of one row, and has that row's values."""
        cells, rows = drawn(page, title), rows_within(metric)
        for start, end, least, _, most in cells:
            row = next(row for row in rows if row.start <= (start + end) / 2 <= row.end)
            if (least, most) != (approx(row.min), approx(row.max)):
                return False
        return {cell[4] for cell in cells} == {row.max for row in rows if row.end > row.start}

    whole = shown_range(page)
    drag(page, MEMORY, 0.4, 0.6)
    assert shown_range(page) == approx([0.4 * whole[1], 0.6 * whole[1]], abs=whole[1] / 100)
    for title, metric in [(MEMORY, "gpu.memory.used"), ("Power (W)", "gpu.power")]:
        wait_until(lambda: equals_recording(title, metric), f"the rows of {metric}")  # noqa: B023
    highest = max(row.max for row in rows_within("gpu.memory.used"))
    expect(figure(card(page, MEMORY), "Max")).to_have_text(f"{highest / GIB:.2f} GiB")
    page.get_by_role("button", name="Reset zoom").click()
    assert shown_range(page) == whole

    level = [row for row in series["gpu.memory.used", 0] if row.min == row.max == 12 * GIB]
    row = max(level, key=lambda row: row.end - row.start)
    page.get_by_role("slider").fill(f"{round(500 * (row.start + row.end) / whole[1])}")
    expect(card(page, MEMORY).locator("dd")).to_contain_text(["12.00 GiB", "0.00", "12.00 GiB"])
    page.get_by_role("button", name="Play").click()
    expect(figure(card(page, MEMORY), "Max")).to_have_text("30.00 GiB")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_a_replay_shows_nothing_from_after_its_place(machine, open_page):
    """Memory rises by 1 GiB every 0.1 s, in a log whose times no slow machine can stretch."""
    rows = [f"2026/03/14 15:09:{tenth / 10:06.3f}, {1024 * (tenth + 1)} MiB" for tenth in range(21)]
    (machine.directory / "log").write_text("\n".join(["timestamp, memory.used [MiB]", *rows, ""]))
    assert machine.call("import", "log", "-o", "run.gputime").returncode == 0
    page = open_page(serve(machine, "run.gputime").url)
    memory = card(page, MEMORY)
    expect(figure(memory, "Max")).to_have_text("21.00 GiB")
    length = shown_range(page)[1]
    for place, level in [(1.45, 15), (0.25, 3), (0, 1), (0.85, 9)]:
        page.get_by_role("slider").fill(f"{round(1000 * place / length)}")
        for label in ("Current", "Max"):
            expect(figure(memory, label)).to_have_text(f"{level}.00 GiB")


@contextmanager
def proxy(server, prefix, holds_streams_back):
    """Takes a prefix off and keeps the Host, as jupyter-server-proxy does."""

    class Forwarder(socketserver.StreamRequestHandler):
        def handle(self):
            head = b"".join(iter(lambda: self.rfile.readline() or b"\r\n", b"\r\n"))
            if not head.startswith(f"GET {prefix}".encode()):
                return
            rest = head[len(f"GET {prefix}") :].removeprefix(b"/")
            with suppress(OSError), server.connect(b"GET /" + rest + b"\r\n") as upstream:
                while data := upstream.recv(65536):
                    if not (holds_streams_back and rest.startswith(b"page/events")):
                        self.connection.sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forwarder) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://localhost:{listener.server_address[1]}{prefix}"
        listener.shutdown()


@pytest.mark.parametrize(("ending", "holds_streams_back"), [("/", False), ("", True)])
def test_behind_a_proxy_with_a_token(machine, open_page, ending, holds_streams_back):
    machine.env["GPUTIME_TOKEN"] = "open+sesame"
    server = serve(machine)
    with proxy(server, "/user/me/proxy/8050", holds_streams_back) as base:
        page = open_page(f"{base}{ending}?token=open+sesame")
        for gibibytes in (1, 2):
            machine.sim.neighbour(0, gibibytes * GIB)
            expect(figure(card(page, MEMORY), "Current")).to_have_text(f"{gibibytes}.00 GiB")
        expect(pill(page)).to_have_text("Live")
        assert all(url.startswith(base) for url in page.requests)
        page.goto("about:blank")
