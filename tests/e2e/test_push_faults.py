"""Endpoints that are slow, throttling, dead or not who they claim to be."""

import os
import re
import signal
import ssl
import subprocess
import time
from email.utils import formatdate

import psutil
import pytest
import trustme

from harness import gpu_job, helper_of, is_alive, namespaces, require, wait_until
from pushing import HANG, SECRET, aim_at_aws, free_port, in_turn, pushing_agent, tls_for

THROTTLED = (400, "{}", {"x-amzn-query-error": "Throttling;Sender"})
DESTINATIONS = ["--cloudwatch", "--otlp"]


def aim_both(machine, url):
    aim_at_aws(machine, url)
    machine.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = url


@pytest.mark.parametrize(
    ("destination", "answer", "is_repeated"),
    [
        ("--cloudwatch", THROTTLED, True),
        ("--cloudwatch", 500, True),
        ("--cloudwatch", (403, "<Error><Code>AccessDenied</Code></Error>"), True),
        ("--cloudwatch", (400, '{"__type":"x#InvalidParameterValueException"}'), False),
        ("--cloudwatch", (400, "<Code>ValidationError</Code>"), False),
        ("--otlp", 429, True),
        ("--otlp", 503, True),
        ("--otlp", 500, False),
        ("--otlp", 400, False),
    ],
)
def test_each_protocol_has_its_own_retries(machine, endpoint, destination, answer, is_repeated):
    target = endpoint(in_turn(answer))
    aim_both(machine, target.url)
    agent = pushing_agent(machine, destination)
    target.await_accepted(2)
    words = agent.stop()
    assert (target.requests[0].body == target.requests[1].body) == is_repeated
    assert ("dropped" in words.lower()) != is_repeated
    assert words.count("HTTP") == (not is_repeated)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(machine, endpoint, as_date):
    def answer(request):
        wait = formatdate(time.time() + 4, usegmt=True) if as_date else 3
        return 200 if target.requests else (429, "", {"Retry-After": wait})

    target = endpoint(answer)
    aim_both(machine, target.url)
    pushing_agent(machine, "--otlp")
    assert target.await_accepted(1)[0].time - target.requests[0].time >= 3


def test_an_outage_is_told_once_and_loses_nothing(machine, endpoint):
    port = free_port()
    aim_both(machine, f"http://127.0.0.1:{port}")
    agent = pushing_agent(machine, "--cloudwatch")
    agent.await_words(f"Cannot push to CloudWatch: no answer from 127.0.0.1:{port}")
    time.sleep(2)
    target = endpoint(port=port)
    agent.await_words("Pushing to CloudWatch works again; nothing was dropped.")
    assert agent.stop().count("Cannot") == 1
    datums = [datum for request in target.requests for datum in request.datums]
    ticks = sum(sum(datum["Counts"]) for datum in datums if datum["MetricName"] == "GPU Usage")
    assert ticks / 50 == pytest.approx(machine.json("show")["duration_s"], abs=0.5)


def test_a_hung_endpoint_holds_up_neither_the_job_nor_sampling_nor_the_other(machine, endpoint):
    hung, healthy = endpoint(lambda request: HANG), endpoint()
    aim_at_aws(machine, hung.url)
    machine.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = healthy.url
    job = """
        await_first_list(); load(0, 0.5, 0.4); time.sleep(3)
        hold(0, 9 * GIB); settle(); release(0); time.sleep(1)
        import psutil
        print(*(process.pid for process in psutil.Process().parent().children(recursive=True)))
        sys.exit(42)
    """
    run = machine.run(*DESTINATIONS, "--push-interval", "1", *gpu_job(job), status=42)

    assert len(hung.requests) == 1
    assert len(healthy.accepted) >= 4
    assert run.summary["complete"]
    assert run.summary["peak_gpu_memory_bytes"] == 9 * 2**30
    assert run.summary["host"]["peak_memory_bytes"] > 0
    truth = machine.sim.true_utilization(0, *run.span)
    assert run.gpu["utilization_mean_percent"] == pytest.approx(truth, abs=2)
    (dropped,) = re.findall(
        r"Dropped (\S+) s of readings for CloudWatch: no answer came", run.prose
    )
    assert float(dropped) == pytest.approx(run.summary["duration_s"], abs=1.5)
    assert "OTLP" not in run.prose
    for pid in filter(psutil.pid_exists, map(int, run.stdout.split())):
        wait_until(
            lambda pid=pid: not psutil.pid_exists(pid) or not is_alive(psutil.Process(pid)), pid
        )


def test_a_quiet_run_still_tells_once_what_was_dropped(machine):
    aim_both(machine, f"http://user:{SECRET}@127.0.0.1:{free_port()}")
    run = machine.run("-q", *DESTINATIONS, "--push-interval", "1", "sleep", "3")
    assert run.prose.count("CloudWatch") == run.prose.count("OTLP") == 1
    assert run.prose.count("Dropped") == 2
    assert SECRET not in run.stderr


def test_a_sender_that_dies_is_replaced(machine, endpoint):
    target = endpoint(in_turn(HANG))
    aim_both(machine, target.url)
    agent = pushing_agent(machine, "--otlp")
    wait_until(lambda: target.requests, "the first request")
    helper_of(agent.process.pid, "gputime-otlp").send_signal(signal.SIGKILL)
    agent.await_words("its process died")
    target.await_accepted(1)
    agent.await_words("of readings were dropped")


@pytest.mark.parametrize(
    ("destination", "variable"),
    [("--cloudwatch", "AWS_CA_BUNDLE"), ("--otlp", "OTEL_EXPORTER_OTLP_CERTIFICATE")],
)
def test_certificates_are_verified(machine, endpoint, destination, variable):
    authority, path = trustme.CA(), machine.directory / "authority.pem"
    authority.cert_pem.write_to_path(path)
    target, impostor = endpoint(tls=tls_for(authority)), endpoint(tls=tls_for(authority, "x.test"))

    def outcome(url):
        aim_both(machine, url)
        agent = pushing_agent(machine, destination)
        wait_until(lambda: "Cannot" in agent.words or target.requests, "an attempt", 40)
        return agent.stop()

    assert "cannot be verified" in outcome(target.url)
    machine.env[variable] = str(path)
    assert "cannot be verified" in outcome(impostor.url)
    assert target.requests == impostor.requests == []
    assert "Cannot" not in outcome(target.url)


@pytest.mark.parametrize("place", ["ca-certificates.crt", "HASH.0"])
def test_the_systems_authorities_count_in_either_form(machine, endpoint, place):
    require(os.path.exists("/etc/ssl/certs/ca-certificates.crt"), "Debian's layout of authorities")
    authority, folder = trustme.CA(), machine.directory / "certs"
    folder.mkdir()
    trustme.CA().cert_pem.write_to_path(folder / "ca-certificates.crt")
    command = ["openssl", "x509", "-noout", "-subject_hash"]
    name = subprocess.check_output(command, input=authority.cert_pem.bytes()).decode().strip()
    authority.cert_pem.write_to_path(folder / place.replace("HASH", name))
    target = endpoint(tls=tls_for(authority))
    aim_both(machine, target.url)
    machine.env.pop("SSL_CERT_FILE", None)
    prefix = namespaces(f"mount --bind {folder} /etc/ssl/certs")
    run = machine.run("--otlp", "--push-interval", "1", "sleep", "2", prefix=prefix)
    assert target.accepted and "Dropped" not in run.prose


def test_a_client_certificate_is_shown(machine, endpoint):
    authority = trustme.CA()
    context, own = tls_for(authority), authority.issue_cert("agent.test")
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    target = endpoint(tls=context)
    aim_both(machine, target.url)
    for name, content in {
        "CERTIFICATE": authority.cert_pem,
        "CLIENT_CERTIFICATE": own.cert_chain_pems[0],
        "CLIENT_KEY": own.private_key_pem,
    }.items():
        content.write_to_path(machine.directory / name)
        machine.env[f"OTEL_EXPORTER_OTLP_{name}"] = str(machine.directory / name)
    pushing_agent(machine, "--otlp")
    assert target.await_accepted(1)[0].path == "/v1/metrics"


def test_without_libcurl_only_the_push_is_lost(machine):
    aim_both(machine, f"http://127.0.0.1:{free_port()}")
    hide = (
        'for f in $(ldconfig -p | sed -n "s/.*libcurl.*=> //p"); do mount --bind /dev/null $f; done'
    )
    prefix = namespaces(f"PATH=$PATH:/sbin; {hide}")
    run = machine.run(
        "--otlp", *gpu_job("await_first_list(); hold(0, GIB); settle()"), prefix=prefix
    )
    assert "libcurl cannot be loaded; install it" in run.prose
    assert run.summary["peak_gpu_memory_bytes"] == 2**30
