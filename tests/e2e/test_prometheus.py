"""A real Prometheus scrapes the stand-in, and runs the queries of deploy/ and of the manual."""

import json
import re
import shutil
import socket
import time
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
import yaml

from harness import GIB, ROOT, Machine, wait_until
from scraping import TRAINER, start_hanging_job, start_job, tool
from serving import serve, tell

pytestmark = pytest.mark.xdist_group("prometheus")

DEPLOY = ROOT / "deploy"
DASHBOARD = json.loads((DEPLOY / "grafana-dashboard.json").read_text())
TOKEN = "a-token-that-lasts"
RANGE_S = 4
VARIABLES = {
    "$instance": ".*",
    "$gpu": ".*",
    "$__rate_interval": f"{RANGE_S}s",
    "$__range": f"{RANGE_S}s",
}

# GPU 0 trains, GPU 1 is held and idle but hot and faulty, and GPU 2 is lost.
DUTY, WATTS = 0.6, (70 + 0.6 * 600, 70)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Prometheus:
    """With deploy/'s configuration, sped up, for one target that answers and one that does not."""

    def __init__(self, machine, server, deaf_port):
        config = yaml.safe_load((DEPLOY / "prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "330ms", "evaluation_interval": "1s"}
        self.instance = f"127.0.0.1:{server.address[1]}"
        targets = [self.instance, f"127.0.0.1:{deaf_port}"]
        config["scrape_configs"][0]["static_configs"] = [{"targets": targets}]
        (machine.directory / "prometheus.yml").write_text(json.dumps(config))
        (machine.directory / "gputime-token").write_text(TOKEN + "\n")
        shutil.copy(DEPLOY / "alerts.yml", machine.directory)
        self.address, self.time = f"127.0.0.1:{free_port()}", None
        self.process = machine.start(
            tool("prometheus"),
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={self.address}",
            "--log.level=warn",
        )
        wait_until(self.is_ready, "Prometheus", patience=60)

    def get(self, path, **parameters):
        url = f"http://{self.address}/api/v1/{path}?{urlencode(parameters)}"
        with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
            return json.load(response)["data"]

    def is_ready(self):
        assert self.process.poll() is None
        try:
            return self.get("rules")
        except OSError:
            return time.sleep(0.2)

    def query(self, text, *by):
        """The values by those labels, at self.time."""
        for variable, value in VARIABLES.items():
            text = text.replace(variable, value)
        found = self.get("query", query=text, time=self.time)["result"]
        values = {
            " ".join(each["metric"].get(label, "") for label in by): float(each["value"][1])
            for each in found
        }
        assert len(values) == len(found), found
        return values

    def answers_now(self, text):
        self.time = time.time()
        time.sleep(0.35)  # a scrape that is under way is filed under its start
        return self.query(f"count({text})")

    def await_answer(self, text):
        wait_until(lambda: self.answers_now(text), text, patience=90)


def spike_and_settle(prometheus, trainer):
    """A busy machine loses scrapes and delays readings; this finds a range where it did not."""
    tell(trainer, "hold(0, 30 * GIB); settle(); hold(0, 4 * GIB)")
    time.sleep(RANGE_S + 0.5)
    is_calm = (
        "count(abs(rate(gputime_gpu_measured_seconds_total[$__range]) - 1) < 0.02) == 10"
        " and min(count_over_time(gputime_gpu_up[$__range])) >= 10 and sum(gputime_gpu_up) == 2"
        " and sum(gputime_job_gpu_memory_bytes) == 4 * 2^30"
        " and sum(gputime_process_gpu_memory_bytes) == 83 * 2^30"
        ' and on () gputime_gpu_memory_peak_bytes{window="30s"} == 30 * 2^30'
    )
    return any(prometheus.answers_now(is_calm) for _ in range(40))


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    tool("prometheus")
    machine = Machine(tmp_path_factory.mktemp("fleet"))
    machine.env["GPUTIME_TOKEN"] = TOKEN
    sim = machine.simulate(gpus=3)
    sim.set_gpu(0, temperature_c=55, pcie_rx=2e9, pcie_tx=1e9)
    sim.set_gpu(1, temperature_c=91, throttle_reasons=0x40, ecc_uncorrected=1)
    sim.set_gpu(2, lost=True)
    sim.neighbour(1, 79 * GIB)
    try:
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            trainer = start_job(machine, TRAINER + f"hold(0, 4 * GIB); load(0, {DUTY}, 0.01)")
            start_hanging_job(machine)
            doomed = start_job(machine, TRAINER, "--gpus", "0")
            prometheus = Prometheus(machine, serve(machine, "--dcgm-names"), deaf.getsockname()[1])
            prometheus.await_answer("count(gputime_job_info) == 3")
            tell(doomed, "run_out_of_memory()")
            sim.xid(1, 48)
            prometheus.await_answer(
                'gputime_jobs_ended_total{outcome="out_of_gpu_memory"} == 1'
                ' and on () gputime_job_finding{finding="hang"}'
                " and on () gputime_gpu_xids_total == 1"
            )
            wait_until(lambda: spike_and_settle(prometheus, trainer), "a calm stretch", 180)
            yield prometheus, sim
    finally:
        machine.close()


def near(values, tolerance=0.03):
    return pytest.approx(values, rel=tolerance)


def test_the_dashboards_queries_give_the_truth(fleet):
    prometheus, sim = fleet
    span = prometheus.time - 3 - RANGE_S, prometheus.time - 3
    assert sim.true_utilization(0, *span) == near(100 * DUTY, 0.01)
    joules = sum(sim.true_energy(gpu, *span) for gpu in (0, 1))
    (step_s,) = prometheus.query("max(gputime_job_step_median_seconds)").values()
    expected = {
        "GPUs": [{"": 2}],
        "Not answering": [{"": 1}],
        "Mean busy": [near({"": DUTY / 2})],
        "Total power": [near({"": sum(WATTS)})],
        "Energy": [near({"": joules / 3.6e6}, 0.08)],
        "Xids": [{"": 0}],
        "Busy": [near({"0": DUTY, "1": 0})],
        "Peak memory": [{"0": 30 * GIB, "1": 79 * GIB}],
        "Power": [near({"0": WATTS[0], "1": WATTS[1]}, 0.06)],
        "Temperature": [{"0": 55, "1": 91}],
        "Multiprocessors and tensor cores": [near({"0": DUTY * x, "1": 0}) for x in (0.8, 0.5)],
        "Throttled": [near({"1 heat": 1})],
        "PCIe traffic": [near({"0": 2e9, "1": 0}), near({"0": 1e9, "1": 0})],
        "Memory by user": [{psutil.Process().username(): 4 * GIB, "": 79 * GIB}],
        "Jobs' GPU memory": [{"": 4 * GIB}],
        "Steps a second": [near({"": 1 / step_s}, 0.5)],
        "Waiting for data": [near({"": 0.75}, 0.25)],
    }
    by = {"Throttled": ("gpu", "reason"), "Memory by user": ("user",)}
    having = {"Steps a second": " > 0"}
    *charts, table = DASHBOARD["panels"]
    assert expected == {
        panel["title"]: [
            prometheus.query(
                f"({target['expr']}){having.get(panel['title'], '')}",
                *by.get(panel["title"], ("gpu",)),
            )
            for target in panel["targets"]
        ]
        for panel in charts
    }

    findings = prometheus.query(table["targets"][0]["expr"], "finding", "job_id", "command")
    assert [key for key in findings if re.match(r"hang \w{16} \S+python", key)]
    (xids,) = [panel["targets"][0]["expr"] for panel in charts if panel["title"] == "Xids"]
    assert prometheus.query(xids.replace("$__range", "1h")) == {"": 1}


def test_the_dashboards_menus(fleet):
    prometheus, _ = fleet
    menus = {}
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        menus[label] = set(prometheus.query(f"count by ({label}) ({series})", label))
    assert menus == {"instance": {prometheus.instance}, "gpu": {"0", "1", "2"}}


def test_the_alerts_that_apply_are_raised(fleet):
    prometheus, _ = fleet
    (group,) = prometheus.get("rules")["groups"]
    assert {rule["health"] for rule in group["rules"]} == {"ok"}
    assert {
        rule["name"]: list(prometheus.query(rule["query"], "gpu")) for rule in group["rules"]
    } == {
        "GputimeDown": [""],
        "GpuDriverMissing": [],
        "GpuNotAnswering": ["2"],
        "GpuXid": ["1"],
        "GpuMemoryErrors": ["1"],
        "GpuSlowedDown": ["1"],
        "GpuMemoryAlmostFull": ["1"],
        "GpuHeldButIdle": ["1"],
        "JobHangs": [""],
        "JobOutOfGpuMemory": [""],
    }
    firing = prometheus.query('ALERTS{alertstate="firing"}', "alertname")
    assert {"GpuXid", "JobHangs", "JobOutOfGpuMemory"} <= set(firing)


def test_the_manuals_queries(fleet):
    prometheus, _ = fleet
    manual = (
        (ROOT / "docs/reference/prometheus.md")
        .read_text()
        .partition("## Queries")[2]
        .split("##")[0]
    )
    found = [
        prometheus.query(query.replace("[5m]", "[$__range]"), "gpu")
        for query in re.findall(r"`(.*)` \|", manual)
    ]
    busy, power, energy, peak, known_busy = found
    assert busy == near({"0": DUTY, "1": 0}, 0.05) and known_busy == near({"0": DUTY, "1": 0})
    assert power == near({"0": WATTS[0], "1": WATTS[1]}, 0.08)
    assert peak == {"0": 30 * GIB, "1": 79 * GIB} and energy[""] > sum(WATTS) * RANGE_S / 3.6e6


def test_dcgm_exporters_names_are_scraped_too(fleet):
    prometheus, _ = fleet
    assert prometheus.query("DCGM_FI_DEV_FB_USED", "gpu") == {"0": 4 * 1024, "1": 79 * 1024}
    assert prometheus.query("avg(DCGM_FI_DEV_GPU_TEMP)") == {"": 73}
