"""top, serve, the agent and nvidia-smi's own logs, all watching one steady load."""

import contextlib
import json
import re
import subprocess
import time
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import pytest

from rig import smi
from rig.smi import GIB, ROUNDING
from rig.worker import PATIENCE, busy_percent

FIELDS = "timestamp,index,uuid,name,memory.total,memory.used,utilization.gpu,power.draw"
LOGS = {
    "query": [f"--query-gpu={FIELDS}", "--format=csv", "-lms", "200"],
    "dmon": ["dmon", "-o", "DT", "-s", "pucvmet"],
}


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def scrape(url, uuid):
    """The GPU's series that have no label to tell them apart."""
    page = build_opener(ProxyHandler({})).open(f"{url}/metrics", timeout=PATIENCE).read().decode()
    series = re.findall(rf'^(\w+){{.*uuid="{uuid}".*}} (\S+)$', page, re.MULTILINE)
    return SimpleNamespace(time=time.time(), value={name: float(value) for name, value in series})


@pytest.fixture(scope="module")
def seen(gpu, worker, program, record, report, tmp_path_factory):
    def output(*arguments):
        return subprocess.check_output([program, *arguments], text=True, timeout=PATIENCE)

    directory, seen = tmp_path_factory.mktemp("live"), SimpleNamespace()
    worker.ask("hold", size=GIB)
    worker.send("wave", duty=0.6, period=0.05, seconds=14)
    time.sleep(1)
    with contextlib.ExitStack() as stack:
        for name, arguments in LOGS.items():
            log = stack.enter_context((report.recordings / f"{name}.log").open("w"))
            stack.enter_context(running(["nvidia-smi", *arguments], stdout=log))
        stack.enter_context(running([program, "agent", "-o", directory]))
        serve = [program, "serve", "--port", "0"]
        server = stack.enter_context(running(serve, stderr=subprocess.PIPE))
        url = re.search(r"http://[\d.:]+", server.stderr.readline())[0]
        time.sleep(5)
        seen.first = scrape(url, gpu.uuid)
        seen.top = json.loads(output("top", "--once", "--json", "--gpus", gpu.uuid))["gpus"][0]
        report.note("top --once", "\n" + output("top", "--once").rstrip())
        seen.smi, seen.listed = smi.read(gpu.uuid), smi.processes(gpu.uuid)
        time.sleep(max(0, seen.first.time + 5 - time.time()))
        seen.last = scrape(url, gpu.uuid)
    spans = worker.receive()["spans"]
    seen.busy = busy_percent(spans, spans[0][0], spans[-1][1])

    recordings = {"agent": directory}
    for name in LOGS:
        recordings[name] = directory.with_name(f"{name}.gputime")
        output("import", report.recordings / f"{name}.log", "-o", recordings[name])
    seen.summaries = {
        name: json.loads(output("show", "--json", path))["gpus"][gpu.index]
        for name, path in recordings.items()
    }
    return seen


def test_top(seen, report):
    assert report.compare(
        "top: memory", seen.top["memory_used_bytes"], seen.smi.used, ROUNDING, "MiB"
    )
    assert report.compare("top: utilization", seen.top["utilization_percent"], seen.busy, 5, "%")
    ours = {process["pid"]: process["memory_bytes"] for process in seen.top["processes"]}
    assert ours == pytest.approx(seen.listed, abs=ROUNDING)


def test_counters_give_true_rates(seen, report):
    def rate(name):
        growth = seen.last.value[f"gputime_gpu_{name}"] - seen.first.value[f"gputime_gpu_{name}"]
        return growth / (seen.last.time - seen.first.time)

    assert report.compare("/metrics: busy", 100 * rate("busy_seconds_total"), seen.busy, 3, "%")
    # nvidia-smi's power is a mean of one second, and the chip draws more as it warms.
    watts = seen.summaries["query"]["power_mean_w"]
    assert report.compare("/metrics: power", rate("energy_joules_total"), watts, 0.08 * watts, "W")


@pytest.mark.parametrize("name", ["agent", *LOGS])
def test_recordings_of_the_machine(seen, report, name):
    gpu = seen.summaries[name]
    peak = gpu["peak_device_memory_bytes"]
    assert report.compare(f"{name}: memory", peak, seen.smi.used, ROUNDING, "MiB")
    assert report.compare(
        f"{name}: utilization", gpu["utilization_mean_percent"], seen.busy, 3, "%"
    )
