"""From Linux, with the Windows program under Wine: recordings both ways, and what it pushes."""

import json
import os
import shutil
import ssl
import subprocess
from pathlib import Path

import pytest
import trustme
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness import GIB, ROOT, gpu_job
from pushing import KEY_ID, SECRET, aim_at_aws, in_turn, tls_for
from test_otlp import Export

BUILD = Path(os.environ["GPUTIME_WINDOWS_BUILD"])
PYTHON = os.environ["GPUTIME_WINDOWS_PYTHON"]

# All of Wine's processes share one store, which the first to open it fills.
uses_certificates = pytest.mark.xdist_group("certificates")


class Windows:
    """Shares the machine's directory and variables, and has one idle GPU of its own."""

    def __init__(self, machine):
        self.machine, self.proxies = machine, {}
        shutil.copy(BUILD / "sim/nvml.dll", machine.directory)
        shutil.copytree(BUILD / "lib/gputime", machine.directory / "lib/gputime")
        self.program = shutil.copy(BUILD / "gputime.exe", machine.directory)

    def call(self, *arguments):
        env = {
            name: value
            for name, value in self.machine.env.items()
            if name != "GPUSIM_STATE" and not name.lower().endswith("_proxy")
        }
        env.update(PYTHONPATH=f"Z:{BUILD}/python", **self.proxies)
        options = {"input": "", "capture_output": True, "text": True, "timeout": 120}
        command = ["wine", self.program, *arguments]
        result = subprocess.run(command, env=env, cwd=self.machine.directory, **options)
        assert result.returncode == 0, result.stderr
        return result

    def json(self, *arguments):
        return json.loads(self.call(*arguments, "--json").stdout)

    def push(self, *options):
        """Returns the summary's text. The job lasts for a few pushes."""
        job = [PYTHON, "-c", "import time; time.sleep(3)"]
        return " ".join(self.call(*options, "--push-interval", "1", *job).stderr.split())


@pytest.fixture
def windows(machine):
    return Windows(machine)


def assert_both_read_alike(machine, windows, name):
    assert windows.json("show", name) == machine.json("show", name)
    rows = "export", name, "--format", "jsonl"
    assert windows.call(*rows).stdout == machine.call(*rows).stdout


def test_a_windows_recording_opens_on_linux(machine, windows):
    job = "import gputime, time; gputime.mark('Grüße'); gputime.step(); time.sleep(1)"
    windows.call("-o", "w.gputime", "--summary", "w.json", PYTHON, "-c", job)
    summary = json.loads((machine.directory / "w.json").read_text())
    assert summary["marks"][0]["name"] == "Grüße"
    assert machine.json("show", "w.gputime") == summary
    assert_both_read_alike(machine, windows, "w.gputime")


def test_linux_recordings_open_on_windows(machine, windows):
    job = gpu_job("load(0, 0.5); hold(0, 5 * GIB); await_first_list()")
    assert machine.run("-o", "l.gputime", *job).summary["peak_gpu_memory_bytes"] == 5 * GIB
    assert_both_read_alike(machine, windows, "l.gputime")
    for released in (ROOT / "tests/e2e/recordings").glob("*.gputime"):
        shutil.copy(released, machine.directory)
        assert_both_read_alike(machine, windows, released.name)


def test_cloudwatch_requests_are_signed_as_botocore_signs_them(machine, windows, endpoint):
    receiver = endpoint()
    aim_at_aws(machine, receiver.url)
    windows.push("--cloudwatch")
    request = receiver.accepted[0]
    assert "Temperature (C)" in {datum["MetricName"] for datum in request.datums}

    fields = dict(part.split("=") for part in request.headers["authorization"].split(", ")[1:])
    signed = {name: request.headers[name] for name in fields["SignedHeaders"].split(";")}
    again = AWSRequest("POST", receiver.url + request.path, signed, request.body)
    again.context["timestamp"] = request.headers["x-amz-date"]
    signer = SigV4Auth(Credentials(KEY_ID, SECRET), "monitoring", "us-east-1")
    text = signer.string_to_sign(again, signer.canonical_request(again))
    assert fields["Signature"] == signer.signature(text, again)


def test_keys_come_from_a_credential_process(machine, windows, endpoint):
    receiver = endpoint()
    aim_at_aws(machine, receiver.url, keys=None)
    keys = {"Version": 1, "AccessKeyId": "FROMPROCESS", "SecretAccessKey": SECRET}
    (machine.directory / "keys.cmd").write_text(f"@echo {json.dumps(keys)}\r\n")
    (machine.directory / "aws_config").write_text("[default]\ncredential_process = .\\keys.cmd\n")
    windows.push("--cloudwatch")
    assert receiver.accepted[0].key_id == "FROMPROCESS"


def test_otlp_decodes_and_outlasts_a_refusal(machine, windows, endpoint):
    receiver = endpoint(in_turn((503, "", {"Retry-After": 0})))
    machine.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = receiver.url
    windows.push("--otlp")
    assert receiver.requests[0].status == 503
    export = Export(receiver.accepted[-1])
    assert export.value("hw.gpu.memory.limit") == 80 * GIB
    assert export.value("hw.power") == pytest.approx(70)


@pytest.mark.parametrize("exempt", ["example.org", "example.org, localhost"])
def test_the_proxy_variables_are_followed(machine, windows, endpoint, exempt):
    receiver, proxy = endpoint(), endpoint()
    url = machine.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = receiver.url.replace(
        "127.0.0.1", "localhost"
    )
    windows.proxies = {"ALL_PROXY": proxy.url, "NO_PROXY": exempt}
    windows.push("--otlp")
    if "localhost" in exempt:
        assert receiver.accepted and not proxy.requests
    else:
        assert proxy.accepted[0].path == f"{url}/v1/metrics" and not receiver.requests


@uses_certificates
def test_nothing_goes_to_a_server_that_cannot_be_verified(machine, windows, endpoint):
    receiver = endpoint(tls=tls_for(trustme.CA()))
    machine.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = receiver.url
    assert "cannot be verified" in windows.push("--otlp")
    assert receiver.requests == []


def add_to_store(windows, authority):
    """False if Wine has dropped it again, as it does in a new prefix."""
    trust = f"""
import ctypes, ssl
crypt = ctypes.WinDLL("crypt32")
crypt.CertOpenSystemStoreW.restype = ctypes.c_void_p
der = ssl.PEM_cert_to_DER_cert({authority.cert_pem.bytes().decode()!r})
store = ctypes.c_void_p(crypt.CertOpenSystemStoreW(None, "Root"))
assert crypt.CertAddEncodedCertificateToStore(store, 1, der, len(der), 3, None)
assert crypt.CertCloseStore(store, 0)
"""
    windows.call(PYTHON, "-c", trust)
    roots = "import ssl; print(*(der.hex() for der, *_ in ssl.enum_certificates('ROOT')))"
    ours = ssl.PEM_cert_to_DER_cert(authority.cert_pem.bytes().decode()).hex()
    return ours in windows.call(PYTHON, "-c", roots).stdout


@uses_certificates
def test_https_reaches_a_server_that_the_systems_store_vouches_for(machine, windows, endpoint):
    said = None
    # Now and then Wine's store loses or refuses an authority, so a failure must hold for three.
    for _ in range(3):
        # It refuses many of the ECDSA authorities that trustme makes by default.
        authority = trustme.CA(key_type=trustme.KeyType.RSA)
        receiver = endpoint(tls=tls_for(authority, "localhost"))
        machine.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = receiver.url.replace("127.0.0.1", "localhost")
        if add_to_store(windows, authority):
            said = windows.push("--otlp")
        if receiver.accepted:
            break
    if said is None:
        pytest.skip("Wine dropped every authority from its store")
    assert receiver.accepted, said
