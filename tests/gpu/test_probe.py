"""Runs the probe in a process of its own, so that a crash or a hang in NVML loses only the rest."""

import json
import subprocess
import sys
from pathlib import Path

PATIENCE = 120


def test_the_probe_gets_through_every_question(gpu, report):
    command, here = [sys.executable, "-m", "probe", gpu.uuid], Path(__file__).parent
    try:
        done = subprocess.run(command, cwd=here, stdout=subprocess.PIPE, timeout=PATIENCE)
        output, status = done.stdout, done.returncode
    except subprocess.TimeoutExpired as error:
        output, status = error.stdout or b"", "timeout"
    for line in output.splitlines():
        entry = json.loads(line)
        (report.latencies if "call" in entry else report.answers).append(entry)
    assert status == 0
    assert report.latencies
    assert [entry["question"] for entry in report.answers if entry["status"] == "failed"] == []
