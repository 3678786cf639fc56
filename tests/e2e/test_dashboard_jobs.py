"""The live page while jobs and servers come and go."""

import re

from playwright.sync_api import expect
from pytest import approx

from dashboard_page import (
    JOB_MEMORY,
    MEMORY,
    TRAINER,
    assert_fits,
    card,
    drawn,
    figure,
    forgive_lost_server,
    open_with_clock,
    pill,
    rows_of,
    shown_range,
    skip_patience,
    top_of_axis,
    words_in_png,
)
from harness import GIB, PROGRAM, wait_until
from report_page import PHONE, number_in
from serving import PIPES, Server, serve, tell, waiting_job


def write_job(machine, code):
    """A job with a short command, which runs each line of its input."""
    *program, _, text = waiting_job(code)
    (machine.directory / "train.py").write_text(text)
    return [*program, "train.py"]


def highest(page, title, line=0):
    is_drawn = card(page, title).is_visible()
    return max((cell[4] for cell in drawn(page, title, line)), default=0) if is_drawn else 0


def test_jobs_that_take_memory_late_and_share_a_gpu(machine, open_page):
    machine.simulate(gpus=3).set_gpu(2, mig=2)
    machine.sim.neighbour(0, 3 * GIB)
    server = serve(machine)
    page = open_with_clock(open_page, server.url, **PHONE)
    command = write_job(machine, "await_first_list()")
    jobs = [machine.start(PROGRAM, "-q", *command, f"--name={name}", **PIPES) for name in "abc"]
    rows = [page.locator(".job").filter(has_text=f"--name={name}") for name in "abc"]
    expect(page.locator(".job")).to_have_count(3)
    for job in jobs:
        job.stdout.readline()
    expect(card(page, JOB_MEMORY)).to_be_hidden()

    tell(jobs[0], "hold(0, 9 * GIB); settle(); hold(0, 2 * GIB)")
    tell(jobs[1], "hold(0, 11 * GIB); hold(1, 4 * GIB)")
    tell(jobs[2], "hold(0, 5 * GIB); hold(2, GIB, instance=0)")
    held = ["2.0 GiB on GPU 0", "15.0 GiB on GPU 0, 1", "6.0 GiB on GPU 0, 2:0"]
    for row, text in zip(rows, held):
        expect(row.locator(".held")).to_have_text(text)
    rows[1].tap()
    wait_until(lambda: highest(page, JOB_MEMORY) == 11 * GIB, "the chart of the chosen job")

    ids = [row.locator(".id").inner_text() for row in rows]
    selector = page.get_by_role("combobox", name="GPU")
    selector.select_option("GPU 0")
    expect(rows[1].locator(".held")).to_have_text("11.0 GiB on GPU 0")
    wanted = {"": "3.00 GiB", ids[0]: "2.00 GiB", ids[1]: "11.00 GiB", ids[2]: "5.00 GiB"}

    def memory_by_job():
        return {row["Job"]: row["Memory"] for row in rows_of(page, "Processes")}

    wait_until(lambda: memory_by_job() == wanted, "each process's job")
    assert_fits(page)

    selector.select_option("GPU 2:0")
    expect(page.locator(".job .held")).to_have_text(["1.0 GiB on GPU 2:0"])
    wait_until(lambda: memory_by_job() == {ids[2]: "1.00 GiB"}, "the instance's process")
    assert highest(page, JOB_MEMORY) == GIB

    selector.select_option("GPU 2")
    expect(card(page, MEMORY)).to_contain_text("the fullest of 2 instances of GPU 2")
    expect(page.get_by_text("With all instances shown")).to_be_visible()

    server.process.kill()
    server.process.wait()
    skip_patience(page)
    card(page, "Other readings").scroll_into_view_if_needed()
    expect(pill(page)).to_have_text(re.compile(r"Stale for [\d.]+ s: no server"))
    expect(pill(page)).to_be_in_viewport()
    for title in (MEMORY, JOB_MEMORY, "Processes", "Other readings", "Jobs"):
        expect(card(page, title)).to_contain_text(re.compile(r"as of [\d.]+ s ago"))
    expect(figure(page, "Current").filter(visible=True)).to_have_count(0)
    forgive_lost_server(page)


def test_a_process_that_two_jobs_may_own_is_given_to_neither(machine, open_page):
    machine.simulate(pids="host")
    page = open_page(serve(machine).url, **PHONE)
    command = write_job(machine, "await_first_list()")
    for count in (1, 2):
        job = machine.start(PROGRAM, "-q", *command, **PIPES)
        expect(page.locator(".job")).to_have_count(count)
        tell(job, f"hold(0, {count} * GIB)")
        expect(card(page, "Processes").locator("tbody tr")).to_have_count(count)
    later, earlier = page.locator(".job .id").all_inner_texts()
    wanted = {"1.00 GiB": earlier, "2.00 GiB": f"{earlier} or {later}"}
    wait_until(
        lambda: {row["Memory"]: row["Job"] for row in rows_of(page, "Processes")} == wanted,
        "the jobs that each process may belong to",
    )
    assert_fits(page)


def test_a_tab_follows_one_run_after_another(machine, open_page):
    command = write_job(machine, TRAINER)
    first = Server(
        machine, "run", "-q", "-o", "first.gputime", "--serve", "--port", 0, *command, **PIPES
    )
    page = open_with_clock(open_page, first.url)
    expect(pill(page)).to_have_text("Live")
    expect(figure(card(page, MEMORY), "Current")).to_have_text("0.00 GiB")
    # The host's memory is taken and freed between two readings, unless one happens to catch it.
    tell(first.process, "train(GIB // 2, GIB); b'x' * (200 * MIB); settle()")
    expect(figure(card(page, MEMORY), "Current")).to_have_text("2.00 GiB")
    expect(figure(page, "Steps")).to_have_text("10")
    machine.sim.xid(0, 48)
    expect(page.locator(".finding").first).to_contain_text("Xid 48")
    first.process.communicate("")
    expect(pill(page)).to_contain_text("Recording")
    skip_patience(page)
    expect(pill(page)).to_have_text(re.compile(r"Recording, no server for [\d.]+ s"))
    expect(page.get_by_role("alert")).to_contain_text("To open this run again: gputime serve ")
    expect(figure(page, "Current").filter(visible=True)).to_have_count(0)
    expect(figure(card(page, MEMORY), "Last")).to_be_visible()

    port = first.address[1]
    second = Server(machine, "run", "-q", "--serve", "--port", port, *command, "--again", **PIPES)
    tell(second.process, "hold(0, 7 * GIB)")
    expect(page.locator(".job .command")).to_contain_text("--again")
    expect(figure(card(page, MEMORY), "Current")).to_have_text("7.00 GiB")
    expect(pill(page)).to_have_text("Live")
    expect(card(page, "Step time")).to_be_hidden()
    forgive_lost_server(page)

    page.goto(serve(machine, "first.gputime").url)
    check_figures_against_charts(page)
    page.get_by_role("slider").fill("0")
    expect(figure(card(page, MEMORY), "Max")).not_to_have_text("2.00 GiB")
    page.get_by_role("button", name="10\N{MULTIPLICATION SIGN}").click()
    page.get_by_role("button", name="Play").click()
    expect(page.get_by_role("button", name="Go to end")).to_be_disabled()
    assert highest(page, JOB_MEMORY) == 2 * GIB

    # The finding is near the end, where the range cannot have it in its middle.
    page.locator(".finding button").first.click()
    for _ in range(8):
        page.keyboard.press("+")
    start, end = shown_range(page)
    moment = card(page, MEMORY).evaluate("({chart}) => chart.axis.moment")
    assert start <= moment <= end < start + 1


def check_figures_against_charts(page):
    expect(pill(page)).to_have_text("Recording")
    ram = card(page, "Host RAM (GiB)")
    peak = number_in(figure(page, "Peak host RAM").inner_text()) / 1024
    assert peak > 0.19
    assert number_in(figure(ram, "Max").inner_text()) == approx(peak, abs=0.007)
    lines = ram.evaluate("({chart}) => chart.content.lines.map(({label}) => label)")
    own = [at for at, label in enumerate(lines) if label.startswith("The job")]
    drawn_peak = max(highest(page, "Host RAM (GiB)", at) for at in own)
    assert drawn_peak / GIB == approx(peak, abs=0.002)

    assert 2 * GIB <= top_of_axis(page, MEMORY) <= 3 * GIB
    assert top_of_axis(page, "Memory used (%)") < 5
    expect(card(page, MEMORY)).to_contain_text("80.0 GiB in all")
    expect(card(page, "Step time")).to_contain_text("10, longest")
    assert "GPU 0, Simulated H100 80GB" in words_in_png(page, MEMORY)
    assert re.search(
        r"Reserved \(read for only \d+ % of the job's time\)", words_in_png(page, JOB_MEMORY)
    )
