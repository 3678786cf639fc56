"""Types a page's commands as its reader would, in a directory with train.py and a simulated GPU."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from gallery import PATIENCE, Gallery
from harness import BUILD, GIB, PROGRAM, ROOT, require, wait_until
from lab import SSH, SSHD, Lab, free_port
from pushing import KEY_ID, SECRET, Endpoint

QUICK_TRAIN = Path(__file__).with_name("quick_train.py")
LOG = """timestamp, index, memory.used [MiB], utilization.gpu [%]
2025/01/15 10:00:00.000, 0, 1024 MiB, 40 %
2025/01/15 10:00:01.000, 0, 2048 MiB, 60 %
"""


class Reader(Gallery):
    def __init__(self, directory, is_hurried=True):
        """A hurried reader gets the quick job wherever the page shows no output."""
        super().__init__(directory)
        self.with_gpus()
        self.is_hurried, self.lab = is_hurried, None
        shutil.copy(ROOT / "examples/train.py", directory)
        shutil.copy(QUICK_TRAIN, self.library)
        (directory / "gpu.csv").write_text(LOG)
        if traces := os.environ.get("GPUTIME_TRACES"):
            shutil.copy(Path(traces, "a100-allreduce.json.gz"), directory)
        self.add_python("real", '-m simulated_cuda "$@"')
        self.add_python("quick", '-m quick_train "$@"')
        self.endpoint = Endpoint()
        self.env.update(
            AWS_ENDPOINT_URL=self.endpoint.url,
            AWS_ACCESS_KEY_ID=KEY_ID,
            AWS_SECRET_ACCESS_KEY=SECRET,
            AWS_REGION="us-east-1",
            OTEL_EXPORTER_OTLP_ENDPOINT=self.endpoint.url,
            GITHUB_STEP_SUMMARY=str(directory / "step-summary.md"),
            MPLBACKEND="agg",
        )

    def add_python(self, name, arguments):
        program = self.directory / name / "python"
        program.parent.mkdir()
        program.write_text(f'#!/bin/sh\nexec "{sys.executable}" {arguments}\n')
        program.chmod(0o755)

    def add_lab(self):
        """Two machines behind a real sshd, and one that is down."""
        require(SSHD and SSH, "OpenSSH's server and client")
        (self.directory / "lab").mkdir()
        self.lab = Lab(self.directory / "lab", PROGRAM)
        self.env["PATH"] = self.lab.path
        for name, taken in ("gpu1", 4), ("gpu2", 1):
            sim = self.lab.add(name, 4)
            for gpu in range(taken):
                sim.neighbour(gpu, 61 * GIB)
        self.lab.add("gpu3", Port=free_port())

    def follow(self, block):
        """Runs the block, and returns what it printed."""
        if block.language == "python":
            script = self.directory / "snippet.py"
            script.write_text(f"from quick_train import *\n{block.text}")
            return self.type(f'gputime -q "{sys.executable}" snippet.py', "quick")
        is_real = block.language == "console" or "pytorch" in block.settings or not self.is_hurried
        python = "real" if is_real else "quick"
        *first, last = block.commands
        printed = [self.type(command, python) for command in first]
        return "".join([*printed, self.type(last, python, int(block.settings.get("status", 0)))])

    def type(self, command, python, status=0):
        if "--hosts" in command and not self.lab:
            self.add_lab()
        env = {**self.env, "PATH": f"{self.directory / python}:{BUILD}:{self.env['PATH']}"}
        if "gputime load" in command:
            env["LD_LIBRARY_PATH"] += f":{env['GPUSIM_BUILD']}/cuda"
        # The usual port may be another test's.
        command = re.sub(r"(gputime serve|--serve)\b", r"\1 --port 0", command)
        is_endless = re.search(r"gputime (serve|agent)\b", command)
        pushes = len(self.endpoint.requests)
        transcript = self.directory / "transcript"
        with transcript.open("w") as file:
            process = subprocess.Popen(
                ["sh", "-ec", f"exec env {command}" if is_endless else command],
                env=env,
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        self.started.append(process)
        if is_endless:
            self.use_and_stop(process, is_endless[1], transcript)
        assert process.wait(PATIENCE) == status, f"{command}\n{transcript.read_text()}"
        if re.search("--cloudwatch|--otlp", command):
            assert len(self.endpoint.requests) > pushes, f"{command} pushed nothing"
        return transcript.read_text()

    def use_and_stop(self, process, name, transcript):
        if name == "serve":
            port = wait_until(lambda: re.search(r":(\d+)/", transcript.read_text()), name)[1]
            url = f"http://127.0.0.1:{port}/"
            if (token := self.directory / "gputime-token").exists():
                url += f"?token={token.read_text().strip()}"
            assert b"gputime" in build_opener(ProxyHandler({})).open(url, timeout=30).read()
        else:
            self.await_readings()
        process.send_signal(signal.SIGTERM)

    def await_readings(self):
        def count():
            return self.sim.calls().get("nvmlDeviceGetMemoryInfo", (0, 0))[0]

        wanted = count() + 3
        wait_until(lambda: count() >= wanted, "the agent's readings")

    def close(self):
        super().close()
        self.endpoint.close()
        if self.lab:
            self.lab.close()
