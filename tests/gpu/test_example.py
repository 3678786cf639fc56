"""examples/vae.py: a real training loop, whose loader workers are forked from a CUDA process."""

import socket
import subprocess
import sys
import time
from pathlib import Path

from rig.smi import GIB, MIB
from rig.worker import PATIENCE, job_environment

VAE = [str(Path(__file__).resolve().parents[2] / "examples/vae.py"), "--epochs", "1"]


def train(gpu, command):
    """Return the lines that give the loss, and the seconds taken."""
    env = {**job_environment(gpu.uuid), "GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    began = time.monotonic()
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, env=env, stdout=pipe, stderr=pipe, text=True)
    try:
        output, errors = process.communicate(timeout=PATIENCE)
    finally:
        # Not SIGKILL: gputime and torchrun pass this on, so that no rank stays on the GPU.
        process.terminate()
    assert process.returncode == 0, errors[-1500:]
    losses = [line for line in output.splitlines() if line.startswith("epoch 1 on cuda")]
    assert losses, output
    return losses, time.monotonic() - began


def check_ranks(recording, count):
    summary, seen = recording.summary, recording.gpu
    assert (summary["complete"], summary["problems"], summary["survivors"]) == (True, [], [])
    assert (seen["used_by_job"], seen["shared"]) == (True, False)
    # Nearly all of it is the CUDA context, whose size depends on the card.
    assert count * 100 * MIB < seen["peak_memory_bytes"] < count * 2 * GIB
    if seen["attribution"] != "device":
        assert len({entry["pid"] for entry in summary["processes"] if entry["in_job"]}) == count


def test_vae_alone(gpu, record, report):
    recording = record("vae")
    bare_losses, bare_s = train(gpu, [sys.executable, *VAE])
    losses, seconds = train(gpu, [*recording.prefix, sys.executable, *VAE])
    report.note("vae.py, one run each", f"{bare_s:.2f} s alone, {seconds:.2f} s under gputime")
    assert losses == bare_losses
    check_ranks(recording, 1)


def test_vae_under_torchrun(gpu, record):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    loopback = ["--master-addr", "127.0.0.1", "--master-port", str(port)]
    recording = record("vae-torchrun")
    train(gpu, [*recording.prefix, *torchrun, *loopback, "--local-addr", "127.0.0.1", *VAE])
    check_ranks(recording, 2)
