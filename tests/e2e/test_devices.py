"""MIG instances in every view, on the captured H100's layout; and the GB10 and the GH200."""

import csv
import io
import json
import re

import pytest
from playwright.sync_api import expect
from pytest import approx

from format_reader import Recording
from harness import GIB, MIB, PROGRAM, Machine, gpu_job, python, wait_until
from pushing import Endpoint, aim_at_aws, dimensions_of
from report_page import Chart, table, tile
from scraping import scrape_when
from serving import PIPES, serve, tell, waiting_job
from terminal import DOWN, Terminal
from test_otlp import Export, attributes_of

PROFILES = ["3g.40gb", "2g.20gb", "1g.10gb", "1g.10gb"]
TOTALS = [size * MIB for size in (40448, 20096, 9984, 9984)]
USED = [7 * GIB + 26 * MIB, 6 * GIB + 17 * MIB, 9 * MIB, 9 * MIB]

# What the hooks tell of an allocator. PyTorch writes "GPU-" before an instance's UUID too.
ON_AN_INSTANCE = """
from gputime._probe import library
uuid = sim.uuid(0, 1).replace("MIG-", "GPU-").encode()
hold(0, 6 * GIB, instance=1); load(0, 0.6, 0.01)
message = library.AllocatorMessage(0, 0, *[4 * GIB] * 3, *[5 * GIB] * 3, 0, *[-1] * 4)
message.gpu_uuid = uuid
library.send_allocator(message)
"""

shares_a_machine = pytest.mark.xdist_group("devices")


def split_h100(machine):
    """With a neighbour on the first instance, and the package on the job's path."""
    sim = machine.sim
    sim.set_gpu(0, mig=4, mig_layout="captured")
    sim.neighbour(0, 7 * GIB, pid=1, instance=0)
    machine.env["PYTHONPATH"] += f":{PROGRAM.rpartition('/')[0]}/python"
    return sim


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    """A job on the second instance, which is served while it runs, and ends when asked to."""
    machine = Machine(tmp_path_factory.mktemp("mig"))
    machine.simulate(gpus=2)
    split_h100(machine)
    machine.otlp, machine.aws = Endpoint(), Endpoint()
    machine.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = machine.otlp.url
    aim_at_aws(machine, machine.aws.url)
    pushing = ["--otlp", "--cloudwatch", "--metric", "gpu.memory.used", "--push-interval", "600"]
    try:
        machine.server = serve(machine, "--dcgm-names")
        job = machine.start(PROGRAM, "-q", *pushing, *waiting_job(ON_AN_INSTANCE), **PIPES)
        job.stdout.readline()

        def finish():
            if job.poll() is None:
                machine.latest_when(lambda run: (mean_of_instance(run) or 0) > 52, "its load")
                tell(job, "sys.exit(0)")
                assert job.wait(30) == 0
            return machine.json("show")

        machine.finish = finish
        yield machine
    finally:
        machine.close(), machine.otlp.close(), machine.aws.close()


def mean_of_instance(summary):
    return summary["gpus"][0]["mig_instances"][1]["utilization_mean_percent"]


def is_sixty(percent):
    return percent == approx(60, abs=2)


@shares_a_machine
def test_the_live_views(split, open_page):
    sim, server = split.sim, split.server
    terminal = Terminal([PROGRAM, "top"], split.env, 140, 40)
    try:
        terminal.until(r"^ *0:1 MIG 2g.20gb +(59|6[01])% .*6.0G/19.6G")
        assert re.findall(r"^ *(\S+) (?:Simulated|MIG \d)", terminal.text, re.M) == [
            *("0", "0:0", "0:1", "0:2", "0:3", "1")
        ]
        terminal.until(r"^ *0:1 +\d+ \S+ +6.0G .* 4.0G .*python")
        terminal.type(DOWN * 3 + "\r", sim.uuid(0, 1))
    finally:
        terminal.close()

    gpu = server.gpu_when(
        lambda gpu: (
            [is_sixty(each["utilization_percent"]) for each in gpu["mig_instances"]]
            == [False, True, False, False]
        ),
        "the instance's load",
    )
    keys = ("uuid", "profile", "gpu_instance_id", "memory_total_bytes", "memory_used_bytes")
    assert [[each[key] for each in gpu["mig_instances"]] for key in keys] == [
        *([sim.uuid(0, place) for place in range(4)], PROFILES, [2, 3, 9, 10], TOTALS, USED)
    ]
    assert (gpu["utilization_percent"], gpu["memory_used_bytes"]) == (None, sum(USED))
    assert {process["mig_uuid"]: process["memory_bytes"] for process in gpu["processes"]} == {
        sim.uuid(0, 0): 7 * GIB,
        sim.uuid(0, 1): 6 * GIB,
    }

    own = {"gpu": 0, "mig": 1, "mig_uuid": sim.uuid(0, 1)}
    scrape_when(server, lambda page: page("gputime_mig_utilization_ratio", **own) == 0.6, "0.6")
    page = scrape_when(server, lambda page: page("gputime_job_mig_memory_bytes"), "the job")
    assert [value for _, value in page.find("gputime_mig_memory_used_bytes")] == USED
    assert page("gputime_mig_memory_peak_bytes", window="2m", **own) == approx(USED[1])
    assert page("gputime_job_mig_memory_peak_bytes", **own) == 6 * GIB
    used = page.find("DCGM_FI_DEV_FB_USED", gpu=0)
    assert {(labels["GPU_I_ID"], labels["GPU_I_PROFILE"]): value for labels, value in used} == {
        key: size / MIB for key, size in zip(zip(("2", "3", "9", "10"), PROFILES), USED)
    }

    dashboard = open_page(server.url)
    expect(dashboard.locator(".tile.instance")).to_have_count(4, timeout=30_000)
    dashboard.locator(".tile.instance").nth(1).click()
    memory = dashboard.get_by_role("region", name="Memory used (%)", exact=True)
    expect(memory).to_contain_text("GPU 0:1")
    expect(memory.locator("dd").first).to_contain_text("30.7")
    expect(memory.locator("dd").nth(2)).to_contain_text("30.7")
    rows = dashboard.get_by_role("region", name="Processes").locator("tbody tr")
    expect(rows).to_have_text([re.compile("^0:1.*6.0")])


@shares_a_machine
def test_the_summary_and_the_report(split, open_page):
    summary = split.finish()
    gpu, other = summary["gpus"]
    assert [each["used_by_job"] for each in gpu["mig_instances"]] == [False, True, False, False]
    instance = gpu["mig_instances"][1]
    assert (instance["peak_memory_bytes"], instance["shared"]) == (6 * GIB, False)
    assert 45 < mean_of_instance(summary) <= 61
    assert (gpu["mig_instances"][0]["utilization_mean_percent"], other["mig_instances"]) == (0, [])
    assert summary["ranks"][0]["allocators"][0]["gpu_uuid"] == gpu["uuid"]

    assert split.call("report", "-o", "report.html").returncode == 0
    page = open_page((split.directory / "report.html").as_uri())
    expect(tile(page, "Peak GPU memory")).to_contain_text(re.compile("6.0 GiB.*of 19.6 GiB.*0:1"))
    rows = table(page, "MIG instances")
    assert [(row["Instance"], row["Profile"]) for row in rows] == [
        (f"0:{index}", profile) for index, profile in enumerate(PROFILES)
    ]
    assert sorted(row["GPU"] for row in table(page, "Processes")) == ["0:0", "0:1"]
    chart = Chart(page, "GPU memory")
    assert max(value or 0 for *_, value in chart.drawn("All processes")) == approx(
        USED[1], rel=0.01
    )
    assert {row["source"] for row in Chart(page, "Memory bandwidth").rows()} == {"GPU 0:1"}


@shares_a_machine
def test_the_exports_and_what_is_pushed(split):
    split.finish()
    sim = split.sim
    rows = csv.DictReader(io.StringIO(split.call("export", "--format", "csv").stdout))
    levels = {
        (row["gpu"], row["mig"]): int(row["value"])
        for row in rows
        if row["metric"] == "mig.memory.used" and (row["mig"] != "1" or int(row["value"]) > GIB)
    }
    assert levels == {("0", str(index)): size for index, size in enumerate(USED)}
    lines = map(json.loads, split.call("export", "--format", "jsonl").stdout.splitlines())
    assert [line["profile"] for line in lines if line["type"] == "mig"] == PROFILES
    trace = split.call("export", "--format", "perfetto").stdout
    assert set(re.findall(r"mig\.memory\.used \(MIG (\d)\)", trace)) == set("0123")

    code = "import gputime; run = gputime.open(); rows = run.to_pandas('metrics'); print(run)\n"
    code += "print(set(rows[(rows.metric == 'job.mig.memory') & (rows['max'] > 0)].mig))"
    told, _ = split.start(*python(code), **PIPES).communicate()
    assert re.search(r"GPU 0, job .* 6.0 GiB +30.6 %", told) and told.endswith("{1.0}\n")

    export = Export(split.otlp.await_accepted(1)[0])
    assert export.value("gputime.gpu.memory.peak", "0:1") == USED[1]
    assert export.value("hw.gpu.memory.limit", "0:1") == TOTALS[1]
    names = attributes_of(export.point("hw.gpu.utilization", "0:1"))
    assert (names["hw.id"], names["hw.parent"]) == (sim.uuid(0, 1), sim.uuid(0))
    datums = [datum for request in split.aws.await_accepted(1) for datum in request.datums]
    peaks = {}
    for datum in (datum for datum in datums if datum["MetricName"] == "gpu.memory.used"):
        number = dimensions_of(datum)["GPUNumber"]
        peaks[number] = max(peaks.get(number, 0), *datum["Values"])
    wanted = {"0": sum(USED), "1": 0, **{f"0:{index}": size for index, size in enumerate(USED)}}
    assert peaks == approx(wanted, rel=0.01)


def test_a_replay_has_an_instances_memory_of_that_time(machine, open_page):
    machine.sim.set_gpu(0, mig=2)
    job = """
        await_first_list()
        for gibibytes in (6, 2):
            hold(0, gibibytes * GIB, instance=1); settle(); time.sleep(2)
    """
    machine.run("-o", "r.gputime", *gpu_job(job))
    series = Recording(machine.directory / "r.gputime").series
    rows = [row for key in series if key[0] == "mig.memory.used" for row in series[key]]
    full = [row for row in rows if row.max >= 6 * GIB]
    place = (full[0].start + full[-1].end) / 2

    page = open_page(serve(machine, "r.gputime").url)
    memory = page.get_by_role("region", name="Memory used (GiB)", exact=True)
    expect(memory.locator("dd").nth(2)).to_contain_text("6.0", timeout=30_000)
    expect(memory.locator("dd").first).not_to_contain_text("6.0")
    length = memory.evaluate("({chart: {axis}}) => axis.to")
    page.get_by_role("slider").fill(f"{round(1000 * place / length)}")
    expect(memory.locator("dd").first).to_contain_text("6.0", timeout=30_000)
    expect(page.get_by_text("Over the whole run")).to_be_visible()


def test_running_out_on_an_instance_blames_no_other_instance(machine):
    split_h100(machine)
    code = """
settle(); time.sleep(0.3)
library.send_oom(library.OomMessage(15 * GIB, 4 * GIB, 5 * GIB, 13 * GIB, 20096 * MIB, -1, uuid))
sys.exit(1)
"""
    run = machine.run(*gpu_job(ON_AN_INSTANCE + code), status=1)
    (finding,) = [each for each in run.summary["findings"] if each["id"].startswith("oom")]
    assert finding["id"] != "oom-neighbour" and "on GPU 0 (MIG 1, 2g.20gb)" in finding["message"]


def test_instances_are_chosen_and_followed(machine):
    sim = split_h100(machine)
    (gpu,) = machine.json("top", "--once", "--gpus", sim.uuid(0, 2))["gpus"]
    assert [each["uuid"] for each in gpu["mig_instances"]] == [sim.uuid(0, 2)]
    assert gpu["processes"] == []

    server = serve(machine)
    server.gpu_when(lambda gpu: len(gpu["mig_instances"]) == 4, "the instances")
    sim.set_gpu(0, mig=2)
    gpu = server.gpu_when(lambda gpu: gpu["memory_total_bytes"] == sum(TOTALS[:2]), "two to go")
    server.gpu_when(lambda gpu: len(gpu["mig_instances"]) == 2, "their lines to go")


def test_a_gpu_that_cannot_be_read_may_have_instances(machine, open_page):
    machine.simulate(3).set_gpu(0, mig=2, no_permission=True)
    machine.sim.set_gpu(2, mig=1)

    def counts(told):
        lists = [gpu["mig_instances"] for gpu in told["gpus"]]
        return [None if each is None else len(each) for each in lists]

    run = machine.run(*gpu_job("hold(2, GIB, instance=0); settle()"))
    assert counts(run.summary) == counts(machine.json("top", "--once")) == [None, 0, 1]
    assert machine.call("report", "-o", "report.html").returncode == 0
    report = open_page((machine.directory / "report.html").as_uri())
    assert [row["Instance"] for row in table(report, "MIG instances")] == ["2:1"], "as NVML counts"
    expect(open_page(serve(machine).url).locator(".tile.instance")).to_have_count(1, timeout=30_000)


def test_ranks_that_each_see_one_instance_are_merged(machine, open_page):
    sim, ranks = split_h100(machine), []
    for rank, (place, size) in enumerate([(1, 2), (1, 3), (3, 4)]):
        task = {"JOB_ID": 7, "STEP_ID": 0, "PROCID": rank, "STEP_NUM_TASKS": 3, "STEP_NUM_NODES": 1}
        machine.env.update({f"SLURM_{name}": str(value) for name, value in task.items()})
        job = waiting_job(f"hold(0, {size} * GIB, instance={place})")
        options = ["-q", "-o", f"job/{rank}.gputime", "--gpus", sim.uuid(0, place)]
        (machine.directory / "job").mkdir(exist_ok=True)
        ranks.append(machine.start(PROGRAM, *options, *job, **PIPES))

    def figures():
        shown = machine.call("show", "job", "--json").stdout
        gpus = json.loads(shown)["gpus"] if shown else []
        return [each["peak_memory_bytes"] for gpu in gpus for each in gpu["mig_instances"]]

    wait_until(lambda: figures() == [5 * GIB, 4 * GIB], "every rank's memory")
    for rank in ranks:
        rank.communicate("")
    summary = machine.json("show", "job")
    (gpu,) = summary["gpus"]
    assert (gpu["peak_memory_bytes"], gpu["memory_total_bytes"]) == (9 * GIB, sum(TOTALS[1::2]))
    assert [each["shared"] for each in gpu["mig_instances"]] == [False, False]
    assert "gpus[0].mig_instances[0].peak_memory_bytes" in summary["estimated"]

    assert machine.call("report", "job", "-o", "report.html").returncode == 0
    chart = Chart(open_page((machine.directory / "report.html").as_uri()), "GPU memory")
    assert max(value or 0 for *_, value in chart.drawn("All processes")) == approx(
        5 * GIB, rel=0.01
    )


def test_a_gb10_that_answers_with_the_machines_memory(machine):
    machine.sim.set_gpu(0, name="Simulated GB10", kept_pages=30 * GIB)
    job = "hold(0, 6 * GIB); await_calls('ComputeRunningProcesses', 3)"
    gpu = machine.run(*gpu_job(job)).gpu
    assert (gpu["unified_memory"], gpu["memory_total_bytes"]) == (True, None)
    assert (gpu["peak_memory_bytes"], gpu["peak_device_memory_bytes"]) == (6 * GIB, 6 * GIB)


def test_a_gh200s_peak_within_pages_that_it_kept(machine):
    """The level stands still throughout, and those pages are no neighbour."""
    machine.sim.set_gpu(0, memory_total=96 * GIB, kept_pages=60 * GIB)
    job = """
        for size in 2, 40, 2:
            hold(0, size * GIB); await_calls("ComputeRunningProcesses", 4)
    """
    run = machine.run(*gpu_job(job))
    calls = {name: count for name, (count, _) in machine.sim.calls().items()}
    assert calls["nvmlDeviceGetMemoryInfo"] < 50 * calls["nvmlDeviceGetComputeRunningProcesses"]
    assert (run.gpu["peak_memory_bytes"], run.gpu["shared"]) == (40 * GIB, False)
    assert (run.gpu["unified_memory"], run.gpu["memory_total_bytes"]) == (False, 96 * GIB)
