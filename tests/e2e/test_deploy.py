"""The files of deploy/, each before its validator. test_prometheus.py runs the queries."""

import json
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest
import yaml

from harness import PROGRAM, ROOT, require
from scraping import check, scrape_when, tool
from serving import Server

DEPLOY = ROOT / "deploy"
INSTALLED = "/usr/local/bin/gputime"

# Grafana's own model of a dashboard drops the keys that it does not know.
THROUGH_GRAFANAS_MODEL = """
import json, sys
from grafana_foundation_sdk.cog import encoder, plugins
from grafana_foundation_sdk.models.dashboard import Dashboard
plugins.register_default_plugins()
print(encoder.JSONEncoder().encode(Dashboard.from_json(json.load(sys.stdin))))
"""


def text_of(name):
    return (DEPLOY / name).read_text()


@pytest.mark.parametrize("name", ["gputime-agent.service", "gputime-serve.service"])
def test_systemd_units(tmp_path, name):
    require(shutil.which("systemd-analyze"), "systemd-analyze")
    (tmp_path / name).write_text(text_of(name).replace(INSTALLED, PROGRAM))
    # It exits 0 after a warning, such as for an unknown key.
    assert name not in check("systemd-analyze", "verify", tmp_path / name)


def test_daemonset():
    assert "passed" in check(tool("kubernetes-validate"), "--strict", DEPLOY / "daemonset.yaml")


def test_dockerfile():
    assert check(tool("hadolint"), DEPLOY / "Dockerfile") == ""


def test_the_image_copies_all_that_the_build_needs(tmp_path):
    require(shutil.which("cmake"), "cmake")
    for name in re.findall(r"^COPY (\S+) \1$", text_of("Dockerfile"), re.MULTILINE):
        (tmp_path / name).symlink_to(ROOT / name)
    check("cmake", "-S", tmp_path, "-B", tmp_path / "out", "-DGPUTIME_UPLOT=CDN")


def test_iam_policy():
    policy = text_of("iam-policy.json")
    assert check(tool("parliament"), input=policy) == ""
    (statement,) = json.loads(policy)["Statement"]
    assert statement["Action"] == "cloudwatch:PutMetricData"
    assert statement["Condition"] == {"StringEquals": {"cloudwatch:namespace": "DeepLearningTrain"}}


def test_prometheus_configuration_and_alerts(tmp_path):
    for name in ("prometheus.yml", "alerts.yml"):
        shutil.copy(DEPLOY / name, tmp_path)
    (tmp_path / "gputime-token").write_text("token")
    assert "10 rules found" in check(
        tool("promtool"), "check", "config", tmp_path / "prometheus.yml"
    )
    cases = Path(__file__).with_name("alerts_test.yml")
    assert "SUCCESS" in check(tool("promtool"), "test", "rules", cases)
    tested = set(re.findall(r"- alertname: (\w+)", cases.read_text()))
    assert tested == set(re.findall(r"alert: (\w+)", text_of("alerts.yml")))


def cut_to(shape, value):
    """Leaves out of a value the keys that the shape lacks."""
    if isinstance(shape, dict):
        return {key: cut_to(shape[key], value[key]) for key in shape if key in value}
    return list(map(cut_to, shape, value)) if isinstance(shape, list) else value


def test_grafana_dashboard():
    text = text_of("grafana-dashboard.json")
    ours = json.loads(text)
    theirs = json.loads(check(tool("python3"), "-c", THROUGH_GRAFANAS_MODEL, input=text))
    assert cut_to(ours, theirs) == ours


def server_commands():
    pod = yaml.safe_load(text_of("daemonset.yaml"))["spec"]["template"]["spec"]
    return {
        "unit": re.search(rf"ExecStart={INSTALLED} (.*) \$", text_of("gputime-serve.service"))[1],
        "pod": shlex.join(pod["containers"][0]["args"]),
        "image": shlex.join(json.loads(re.search(r"CMD (.*)", text_of("Dockerfile"))[1])),
    }


@pytest.mark.parametrize("where", ["unit", "pod", "image"])
def test_the_servers_commands_work_without_a_home(machine, where):
    command = server_commands()[where].replace("0.0.0.0", "127.0.0.2").replace(" --port 8050", "")
    machine.env.update(GPUTIME_TOKEN="from-the-secret", GPUTIME_DIR="/proc/none", HOME="/proc/none")
    server = Server(machine, *shlex.split(command), "--port", "0")
    header = "Authorization: Bearer from-the-secret\r\n"
    scrape_when(server, lambda page: page("gputime_gpu_up") == 1, "a reading", header=header)
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(30) == 0 and server.process.stderr.read() == ""
