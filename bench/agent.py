"""What the agent costs while it records 8 busy GPUs and pushes them over TLS."""

from __future__ import annotations

import ssl
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import trustme

from cost import GPUS, WINDOW_S, measure_window
from pushing import Endpoint, tls_for
from rig import PROGRAM, Figure, rig

WARM_UP_S = 25  # two pushes, so that all of libcurl is in memory


def agent() -> Iterator[Figure]:
    yield from cost_of("agent", {})
    yield from cost_of("agent, reconnecting each time", {"Connection": "close"})
    yield time_in_driver()


def time_in_driver() -> Figure:
    with rig(GPUS, latencies=True, noise=True) as machine:
        process = subprocess.Popen([PROGRAM, "agent"], env=machine.env, stderr=subprocess.DEVNULL)
        time.sleep(WARM_UP_S)
        used = measure_window(machine, process.pid)
        process.terminate()
        process.wait()
    return Figure("agent: time inside the driver, with latencies", used.driver_percent, "%", 1)


def cost_of(name: str, headers: dict[str, str]) -> Iterator[Figure]:
    """A whole bundle of authorities is trusted, and the endpoint answers with these headers."""
    authority = trustme.CA()
    aws = Endpoint(lambda _: (200, "", headers), tls_for(authority))
    with rig(GPUS, noise=True) as machine:
        bundle = machine.directory / "authorities.pem"
        usual = Path(ssl.get_default_verify_paths().cafile).read_bytes()
        bundle.write_bytes(usual + authority.cert_pem.bytes())
        env = {name: value for name, value in machine.env.items() if not name.startswith("AWS_")}
        env.update(
            AWS_EC2_METADATA_DISABLED="true",
            AWS_ENDPOINT_URL=aws.url,
            AWS_CA_BUNDLE=str(bundle),
            AWS_REGION="us-east-1",
            AWS_ACCESS_KEY_ID="id",
            AWS_SECRET_ACCESS_KEY="secret",
        )
        code = f"from gpusim import *\nfor n in range({GPUS}): hold(n, 2**35), load(n, 0.85, 0.31)"
        job = subprocess.Popen(
            [sys.executable, "-c", f"{code}\ninput()"], env=env, stdin=subprocess.PIPE
        )
        command = [PROGRAM, "agent", "--cloudwatch"]
        with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as process:
            time.sleep(WARM_UP_S)
            used = measure_window(machine, process.pid)
            process.terminate()
        job.communicate(b"\n")
    aws.close()
    if len(aws.accepted) < (WARM_UP_S + WINDOW_S) // 10:
        sys.exit(f"The agent pushed only {len(aws.accepted)} times.")
    own_cpu = used.cpu_percent - used.driver_percent
    yield Figure(f"{name}: CPU, less the stand-in's", own_cpu, "%", 0.2)
    yield Figure(f"{name}: CPU with the stand-in's", used.cpu_percent, "%")
    yield Figure(f"{name}: memory (PSS)", used.proportional_mib, "MiB", 16)
    yield Figure(f"{name}: the same as a sum of RSS", used.resident_mib, "MiB")
    yield Figure(f"{name}: recording", used.mb_a_day, "MB/day")
