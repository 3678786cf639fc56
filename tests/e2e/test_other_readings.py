"""Readings that no view knows by name reach each from their row in the metric table."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from format_reader import Recording
from harness import BUILD, PROGRAM, ROOT, gpu_job, wait_until
from report_page import Chart, number_in
from scraping import scrape_when
from serving import PIPES, Server, serve, waiting_job
from terminal import DOWN, Terminal

expect.set_options(timeout=30_000)


def test_the_report_charts_them(machine, open_page):
    sim = machine.simulate(gpus=2)
    sim.set_gpu(0, fan_percent=47, ecc_corrected=3)
    sim.set_gpu(1, fan_percent=21)
    job = gpu_job('await_first_list(); await_calls("FanSpeed", 6)')
    machine.run("-o", "r.gputime", "--html", "r.html", *job)
    page = open_page((machine.directory / "r.html").as_uri())

    fan, errors = Chart(page, "Fan"), Chart(page, "Memory errors since the driver loaded")
    least, _, most = map(number_in, fan.figures("Speed")[1:])
    assert (least, most) == (21, 47)
    assert {(row["source"], float(row["mean"])) for row in fan.rows()} == {
        ("GPU 0", 47),
        ("GPU 1", 21),
    }
    assert number_in(errors.figures("Corrected")[-1]) == 3
    assert ("gpu.ecc.uncorrected", 0) in Recording(machine.directory / "r.gputime").series
    assert errors.figures("Uncorrected")[-1] == "0"


def test_the_report_marks_what_the_summary_calls_an_estimate(machine, open_page):
    sim = machine.simulate(gpus=2)
    sim.set_gpu(1, ring="unsupported")
    job = 'load(0, 1); load(1, 1); await_first_list(); await_calls("UtilizationRates", 10)'
    run = machine.run("--html", "r.html", *gpu_job(job))
    assert "gpus[1].memory_activity_mean_percent" in run.summary["estimated"]
    chart = Chart(open_page((machine.directory / "r.html").as_uri()), "Memory reads and writes")
    assert chart.card.locator("tbody td").last.text_content() == "~40 %"


def test_the_dashboard_lists_them(machine, open_page):
    sim = machine.simulate(gpus=2)
    sim.set_gpu(0, fan_percent=47)
    sim.set_gpu(1, ring="unsupported", ecc_corrected=3)
    page = open_page(serve(machine).url)
    table = page.get_by_role("region", name="Other readings")

    def cells(meaning):
        return table.get_by_role("row").filter(has_text=re.compile(f"^{meaning}")).locator("td")

    expect(cells("Fan speed")).to_have_text(["Fan speed", "47 %", "n/a"])
    expect(cells("Time in which memory")).to_have_text([re.compile("read"), "0 %", "0 %"])
    machine.start(*gpu_job("load(1, 1); time.sleep(600)"))
    expect(cells("Time in which memory")).to_have_text([re.compile("read"), "0 %", "~40 %"])
    expect(cells("Board power")).to_have_count(0)
    page.get_by_role("combobox", name="GPU").select_option("GPU 1")
    expect(table.locator("th")).to_have_text(["Reading", "GPU 1"])
    expect(cells("Corrected")).to_have_text([re.compile("errors"), "3"])
    page.get_by_role("combobox", name="GPU").select_option("GPU 0")
    sim.set_gpu(0, lost=True)
    expect(cells("Fan speed")).to_have_text(["Fan speed", "n/a"])


def test_top_has_them_in_the_details(machine):
    # top does not ask for memory activity, but a point reading of utilization brings it along.
    machine.sim.set_gpu(0, ring="unsupported")
    machine.start(*gpu_job("load(0, 1); time.sleep(600)"))
    terminal = Terminal([PROGRAM, "top", "--watch", "0.2"], machine.env, 100, 30)
    try:
        terminal.until("Simulated H100")
        terminal.type(DOWN + "\r", r"^Also +gpu.memory.activity ~40 %$")
    finally:
        terminal.close()


@pytest.fixture(scope="module")
def placed(tmp_path_factory):
    """The program, with no change but that its table puts some host and job metrics everywhere."""
    directory = tmp_path_factory.mktemp("placed")
    table = (ROOT / "src/model/metric.h").read_text()
    for name in ("host.memory.used", "job.processes", "job.cpu.time", "job.gpu.memory.at_least"):
        table, count = re.subn(rf'("{name}", .*, )(IN_.*|NOWHERE),', r"\1EVERYWHERE,", table)
        assert count == 1
    (directory / "model").mkdir()
    (directory / "model/metric.h").write_text(table)
    sources = [ROOT / "src/model/metric.c", ROOT / "src/cli/main.c", BUILD / "libgputime_core.a"]
    flags = [f"-I{directory}", f"-I{ROOT}/src", '-DGPUTIME_VERSION="0"', "-pthread", "-ldl"]
    subprocess.run(["cc", *sources, *flags, "-o", directory / "gputime"], check=True)
    return directory / "gputime"


def test_a_row_alone_places_a_metric_of_the_host_or_the_job(machine, open_page, placed):
    def output(*arguments):
        options = {"env": machine.env, "cwd": machine.directory, "text": True}
        return subprocess.check_output([placed, *arguments], **options)

    job = machine.start(PROGRAM, *waiting_job("await_first_list(); hold(0, GIB)"), **PIPES)
    job.stdout.readline()
    server = Server(machine, "serve", "--port", "0", program=placed)
    names = ["host_memory_used_bytes", "job_processes", "job_gpu_memory_at_least_bytes"]
    page = scrape_when(server, lambda now: all(now(f"gputime_{n}") for n in names), "the series")
    assert page("gputime_job_processes") == 1

    table = open_page(server.url).get_by_role("region", name="Readings of the host and jobs")
    for row in [
        r"RAM that is not available\s*host\s*[\d.]+ .iB",
        r"live processes\s*job \w{8}\s*1$",
        r"CPU time of the job's processes\s*job \w{8}.*s/s",
        r"prove of job.gpu.memory\s*job \w{8}\s*1.\d GiB",
    ]:
        expect(table.get_by_role("row").filter(has_text=re.compile(row))).to_have_count(1)

    shown = re.compile(r"^host: host.memory.used \d.*^run \w{8}:.* job.processes 1$", re.M | re.S)
    wait_until(lambda: shown.search(output("top", "--once")), "top's lines")

    job.communicate("")
    output("report", "-o", "r.html")
    report = open_page((machine.directory / "r.html").as_uri())
    title = "The job's live processes"
    assert number_in(Chart(report, title).figures(title)[-1]) == 1
    assert Chart(report, "The machine's RAM that is not available").rows()
