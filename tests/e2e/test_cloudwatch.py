"""What reaches CloudWatch: moto checks the signatures, and we the limits that it ignores."""

import json
import socket
import subprocess
import sys
import urllib.request
from collections import Counter
from datetime import datetime, timedelta, timezone

import boto3
import pytest
from botocore.session import get_session
from botocore.validate import validate_parameters

from harness import GIB, gpu_job, helper_of, wait_until
from pushing import Agent, aim_at_aws, dimensions_of, free_port, pushing_agent

SCRIPTS = {
    "GPU Usage": "Percent",
    "Memory Usage": "Percent",
    "Power Usage (Watts)": "None",
    "Temperature (C)": "None",
}
USUAL = {**SCRIPTS, "Memory Used": "Percent"}
INSTANCE = {"InstanceId": "i-0abc", "ImageId": "ami-0def", "InstanceType": "p5.48xlarge"}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Moto:
    def __init__(self, url):
        self.url = url
        self.keys = ("setting", "up")
        iam = self.client("iam")
        iam.create_user(UserName="agent")
        statement = {"Effect": "Allow", "Action": ["monitoring:*", "sts:*"], "Resource": "*"}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        iam.put_user_policy(UserName="agent", PolicyName="push", PolicyDocument=policy)
        role = iam.create_role(RoleName="push", AssumeRolePolicyDocument=policy)
        iam.put_role_policy(RoleName="push", PolicyName="push", PolicyDocument=policy)
        key = iam.create_access_key(UserName="agent")["AccessKey"]
        self.role, self.keys = role["Role"]["Arn"], (key["AccessKeyId"], key["SecretAccessKey"])
        # From here on, every signature is checked.
        headers = {"Content-Type": "text/plain"}
        DIRECT.open(urllib.request.Request(f"{url}/moto-api/reset-auth", b"0", headers)).close()

    def client(self, service):
        session = boto3.Session(*self.keys, region_name="us-east-1")
        return session.client(service, endpoint_url=self.url)

    def names(self, namespace):
        listed = self.client("cloudwatch").list_metrics(Namespace=namespace)["Metrics"]
        return {metric["MetricName"] for metric in listed}

    def statistics(self, name, dimensions, namespace="DeepLearningTrain"):
        now = datetime.now(timezone.utc)
        (point,) = self.client("cloudwatch").get_metric_statistics(
            Namespace=namespace,
            MetricName=name,
            Dimensions=[{"Name": key, "Value": value} for key, value in dimensions.items()],
            StartTime=now - timedelta(minutes=10),
            EndTime=now + timedelta(minutes=10),
            Period=3600,
            Statistics=["Average", "Maximum", "Minimum", "Sum", "SampleCount"],
            Unit=USUAL[name],
        )["Datapoints"]
        return point


@pytest.fixture(scope="module")
def moto():
    port = free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.delenv("AWS_PROFILE", raising=False)
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_until(is_listening, "moto", 120)
            yield Moto(f"http://127.0.0.1:{port}")
        finally:
            server.kill()
            server.wait()


def instance_metadata(request):
    answers = dict(zip(("instance-id", "ami-id", "instance-type"), INSTANCE.values()))
    answer = answers.get(request.path.removeprefix("/latest/meta-data/"))
    return (200, "token") if request.method == "PUT" else (200, answer) if answer else 404


@pytest.mark.xdist_group("moto")
def test_the_scripts_series_read_back_true(machine, moto, endpoint):
    sim = machine.simulate(gpus=2)
    sim.set_gpu(1, temperature_c=61)
    aim_at_aws(machine, moto.url, moto.keys)
    machine.env.update(
        AWS_EC2_METADATA_SERVICE_ENDPOINT=endpoint(instance_metadata).url,
        AWS_EC2_METADATA_DISABLED="false",
    )
    agent = pushing_agent(machine, "--cloudwatch", "--namespace", "WarmUp")
    wait_until(lambda: moto.names("WarmUp"), "moto's slow first answer", 120)
    assert "InstanceId=i-0abc" in agent.stop()

    job = """
        await_first_list(); hold(1, 8 * GIB); load(1, 0.3, 2.0); time.sleep(3)
        hold(1, 60 * GIB); settle(); hold(1, 8 * GIB); time.sleep(3)
    """
    run = machine.run("--cloudwatch", "--push-interval", "2", *gpu_job(job))

    def of(name, gpu=1):
        return moto.statistics(name, {**INSTANCE, "GPUNumber": str(gpu)})

    assert "CloudWatch" not in run.prose
    assert moto.names("DeepLearningTrain") == set(USUAL)
    busy, power = of("GPU Usage"), of("Power Usage (Watts)")
    assert busy["Average"] == pytest.approx(sim.true_utilization(1, *run.span), abs=2)
    assert (busy["Minimum"], busy["Maximum"]) == (0, 100)
    assert busy["SampleCount"] / 50 == pytest.approx(run.summary["duration_s"], abs=0.3)
    assert power["Sum"] / 50 == pytest.approx(sim.true_energy(1, *run.span), rel=0.03)
    assert power["Maximum"] == 670
    assert 0 < of("Memory Usage")["Average"] < busy["Average"]
    assert of("Memory Used")["Maximum"] == 75
    assert of("Memory Used")["Average"] < 25
    assert of("Temperature (C)")["Average"] == 61
    assert of("GPU Usage", gpu=0)["Maximum"] == 0


@pytest.mark.xdist_group("moto")
def test_moto_refuses_a_wrong_secret(machine, moto):
    aim_at_aws(machine, moto.url, (moto.keys[0], "wrong"))
    agent = pushing_agent(machine, "--cloudwatch", "--namespace", "Forged")
    agent.await_words("HTTP 403 SignatureDoesNotMatch; check the AWS credentials")
    assert "Dropped" in agent.stop()
    assert not moto.names("Forged")


@pytest.mark.xdist_group("moto")
def test_serve_pushes_as_a_role_under_the_hosts_name(machine, moto):
    aim_at_aws(machine, moto.url, keys=None)
    machine.env["AWS_PROFILE"] = "pusher"
    (machine.directory / "aws_config").write_text(
        f"[profile pusher]\nrole_arn = {moto.role}\nsource_profile = base\n"
    )
    (machine.directory / "aws_credentials").write_text(
        "[base]\naws_access_key_id={}\naws_secret_access_key={}\n".format(*moto.keys)
    )
    machine.sim.neighbour(0, 20 * GIB)
    options = ["--cloudwatch", "--namespace", "Served", "--push-interval", 1, "--port", 0]
    server = Agent(machine, *options, command="serve")
    wait_until(lambda: moto.names("Served") == set(USUAL), "the five metrics", 120)
    assert "Dropped" not in server.stop()
    dimensions = {"Hostname": socket.gethostname(), "GPUNumber": "0"}
    assert moto.statistics("Memory Used", dimensions, "Served")["Average"] == 25


def test_a_new_monitor_under_serve_counts_no_time_twice(machine, endpoint):
    aws = endpoint()
    aim_at_aws(machine, aws.url)
    options = ["--cloudwatch", "--storage-resolution", 1, "--push-interval", 1, "--port", 0]
    server = Agent(machine, *options, command="serve")
    aws.await_accepted(2)
    helper_of(server.process.pid, "gputime-monitor").kill()
    after_restart = int(datetime.now().timestamp()) + 1
    ticks = Counter()

    def has_gone_on():
        ticks.clear()
        for datum in (datum for request in aws.accepted for datum in request.datums):
            if datum["MetricName"] == "GPU Usage":
                ticks[datum["Timestamp"]] += sum(datum["Counts"])
        return max(ticks, default=0) >= after_restart

    wait_until(has_gone_on, "the new monitor's readings", 40)
    # The end of a push may split a tick.
    assert 50 <= max(ticks.values()) <= 52


def assert_within_limits(request):
    operation = get_session().get_service_model("cloudwatch").operation_model("PutMetricData")
    validate_parameters(json.loads(request.body), operation.input_shape)
    units = operation.input_shape.members["MetricData"].member.members["Unit"].enum
    assert len(request.body) <= 1_000_000
    assert 1 <= len(request.datums) <= 1000
    for datum in request.datums:
        assert len(set(datum["Values"])) == len(datum["Values"]) == len(datum["Counts"]) <= 150
        assert min(datum["Counts"]) >= 1
        assert len(dimensions_of(datum)) == len(datum["Dimensions"]) <= 30
        assert datum["Unit"] in units
        assert abs(datum["Timestamp"] - datetime.now().timestamp()) < 600


def pushed_by(machine, endpoint, *options, job="pass", seconds=0):
    aws = endpoint()
    aim_at_aws(machine, aws.url)
    code = f"await_first_list(); {job}; time.sleep({seconds})"
    run = machine.run("--cloudwatch", "--push-interval", "600", *options, *gpu_job(code))
    assert "Dropped" not in run.prose
    for request in aws.requests:
        assert_within_limits(request)
    return aws.requests


def test_all_gpus_go_in_one_request(machine, endpoint):
    machine.simulate(gpus=8)
    (request,) = pushed_by(machine, endpoint, seconds=1.5)
    assert json.loads(request.body)["Namespace"] == "DeepLearningTrain"
    assert {
        (dimensions_of(datum)["GPUNumber"], datum["MetricName"], datum["Unit"])
        for datum in request.datums
    } == {(str(gpu), *series) for gpu in range(8) for series in USUAL.items()}
    assert {datum["StorageResolution"] for datum in request.datums} == {60}


def test_a_datum_a_second_is_split_at_a_thousand(machine, endpoint):
    machine.simulate(gpus=16)
    extras = ["gpu.clock.sm", "gpu.clock.memory", "gpu.memory.used", "gpu.energy", "gpu.power"]
    options = [f"--metric={name}" for name in extras]
    requests = pushed_by(machine, endpoint, "--storage-resolution", "1", *options, seconds=7)
    assert len(requests[0].datums) == 1000
    datums = [datum for request in requests for datum in request.datums]
    assert {datum["MetricName"] for datum in datums} == {*USUAL, *extras}
    assert {datum["StorageResolution"] for datum in datums} == {1}

    def seconds_of(name):
        mine = [
            d for d in datums if (d["MetricName"], dimensions_of(d)["GPUNumber"]) == (name, "9")
        ]
        assert max(Counter(datum["Timestamp"] for datum in mine).values()) == 1
        return mine[1:-1]

    assert all(sum(datum["Counts"]) == 50 for datum in seconds_of("GPU Usage"))
    assert {datum["Unit"] for datum in seconds_of("gpu.memory.used")} == {"Bytes"}
    joules = [datum["Values"][0] for datum in seconds_of("gpu.energy")]
    assert sum(joules) / len(joules) == pytest.approx(70, rel=0.1)


def test_long_dimensions_are_split_at_a_megabyte(machine, endpoint):
    machine.simulate(gpus=8)
    options = [f"--dimension=Name{n}=" + '"\\' * 512 for n in range(26)]
    requests = pushed_by(machine, endpoint, *options)
    assert len(requests) > 1
    assert dimensions_of(requests[-1].datums[-1])["Name25"] == '"\\' * 512


def test_many_values_are_split_at_150(machine, endpoint):
    ramp = "[(hold(0, n * 128 * MIB), await_calls('MemoryInfo', 2)) for n in range(1, 321)]"
    requests = pushed_by(machine, endpoint, job=ramp)
    used = [d for request in requests for d in request.datums if d["MetricName"] == "Memory Used"]
    assert max(len(datum["Values"]) for datum in used) == 150
    assert len({value for datum in used for value in datum["Values"]}) == 321


def test_dimensions_are_added_replaced_and_removed(machine, endpoint):
    options = ["Team=a", "Team=b=c", "Hostname=", "GPUNumber=all"]
    (request,) = pushed_by(machine, endpoint, *(f"--dimension={pair}" for pair in options))
    assert dimensions_of(request.datums[0]) == {"Team": "b=c", "GPUNumber": "all"}


def test_what_is_unknown_is_not_pushed(machine, endpoint):
    sim = machine.simulate(gpus=2)
    sim.set_gpu(0, lost=True)
    sim.set_gpu(1, unified=True)
    aws = endpoint()
    aim_at_aws(machine, aws.url)
    machine.run("--cloudwatch", "sleep", "2")
    datums = [datum for request in aws.requests for datum in request.datums]
    assert {dimensions_of(datum)["GPUNumber"] for datum in datums} == {"1"}
    assert {datum["MetricName"] for datum in datums} == set(SCRIPTS)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--namespace", "AWS/EC2"], "--namespace needs"),
        (["--namespace", 'a"b'], "--namespace needs"),
        (["--namespace", "n" * 256], "--namespace needs"),
        (["--region", "us-east-1.example.org/"], "--region needs"),
        (["--dimension", "Team"], "NAME=VALUE"),
        (["--dimension", "Team= "], "NAME=VALUE"),
        (["--dimension", "Team=équipe"], "printable ASCII"),
        (["--dimension", ":a=b"], "NAME=VALUE"),
        (["--dimension", "a=" + "v" * 1025], "1024"),
        ([f"--dimension=d{n}=v" for n in range(27)], "31 dimensions"),
        (["--metric", "gpu.throttle_reasons"], "gpu.sm.activity"),
        (["--metric", "nonsense"], "gpu.pcie.rx"),
        (["--storage-resolution", "10"], "1 or 60"),
        (["--push-interval", "0"], "from 1 to 3600"),
    ],
)
def test_what_cloudwatch_would_refuse_is_a_usage_error(machine, options, words):
    aim_at_aws(machine, f"http://127.0.0.1:{free_port()}")
    for command, status in (["agent"], 2), (["serve"], 2), (["run"], 125):
        job = ["touch", "ran"] if command == ["run"] else []
        result = machine.call(*command, "--cloudwatch", *options, *job)
        assert (result.returncode, words in result.stderr) == (status, True), result.stderr
    assert not (machine.directory / "ran").exists()


@pytest.mark.parametrize("options", [["--region", "us-east-1"], ["--push-interval", "5"]])
def test_an_option_without_its_destination_is_refused(machine, options):
    result = machine.call("agent", *options)
    assert (result.returncode, "--cloudwatch" in result.stderr) == (2, True)
