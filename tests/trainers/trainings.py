"""Launches the trainings in launched/ as people do, and holds a summary against their accounts.

tests/gpu uses this too, so it needs only Python 3.9 and pytest.
"""

from __future__ import annotations

import json
import os
import socket
import statistics
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path

import pytest

LAUNCHED = Path(__file__).with_name("launched")
PATIENCE = 900
NEEDS = {
    "finetune": ["accelerate", "transformers"],
    "lightning": ["lightning"],
    "zero2": ["deepspeed"],
}
LAUNCHERS = {
    "accelerate": "accelerate.commands.accelerate_cli",
    "deepspeed": "deepspeed.launcher.runner",
}
# No tracker or tracer may report to its service.
OFFLINE = {
    "WANDB_MODE": "offline",
    "WANDB_ERROR_REPORTING": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DD_INSTRUMENTATION_TELEMETRY_ENABLED": "false",
    "DD_REMOTE_CONFIGURATION_ENABLED": "false",
    "DD_CRASHTRACKING_ENABLED": "false",
    "DD_TRACE_ENABLED": "false",
    "OTEL_TRACES_EXPORTER": "none",
    "OTEL_METRICS_EXPORTER": "none",
    "OTEL_LOGS_EXPORTER": "none",
}


def tracker_settings(directory: Path) -> dict[str, str]:
    homes = {f"WANDB_{kind}_DIR": str(directory / "wandb") for kind in ("CACHE", "CONFIG", "DATA")}
    return {**OFFLINE, **homes}


def new_environment(directory: Path, *more_packages: Path) -> Path:
    """Make a virtual environment that sees this Python's packages, and return its bin folder.

    It has launchers of its own, as if the trainers had been installed there.
    """
    venv.create(directory, symlinks=True)
    programs = directory / "bin"
    packages = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": str(directory)}))
    seen = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), *map(str, more_packages)]
    seen += [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    (packages / "trainers.pth").write_text("".join(f"{os.path.abspath(p)}\n" for p in seen if p))
    for name, module in LAUNCHERS.items():
        script = f"#!{programs}/python\nfrom {module} import main\nraise SystemExit(main())\n"
        (programs / name).write_text(script)
        (programs / name).chmod(0o755)
    return programs


def install(programs: Path, *arguments: str) -> None:
    command = [programs / "python", "-m", "pip", "install", *arguments]
    done = subprocess.run(command, cwd=programs, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]


def command_of(name: str) -> list[str]:
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    return {
        "finetune": [f"{LAUNCHED}/finetune.sh"],
        "lightning": ["python", f"{LAUNCHED}/fit.py"],
        "zero2": ["deepspeed", f"--master_port={port}", f"{LAUNCHED}/zero2.py"],
    }[name]


def environment_of(name: str, programs: Path, directory: Path, gpu: int | None) -> dict[str, str]:
    env = {
        **os.environ,
        **tracker_settings(directory),
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "GPUTIME_DIR": str(directory / "store"),
        "GLOO_SOCKET_IFNAME": "lo",
        "NCCL_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
        # DeepSpeed's launcher takes no UUID, and in this order an index is nvidia-smi's.
        "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
        "CUDA_VISIBLE_DEVICES": "" if gpu is None else str(gpu),
        "PYTHONPATH": str(LAUNCHED / "library"),
    }
    if name == "finetune":
        del env["PYTHONPATH"]  # its script sets it
    if name == "zero2" and gpu is None:
        env.update(DS_ACCELERATOR="cpu", LOCAL_SIZE="2")
    return env


@dataclass
class Training:
    directory: Path
    accounts: list[dict]
    stderr: str

    @property
    def summary(self) -> dict:
        return json.loads((self.directory / "summary.json").read_text())

    @property
    def printed_summary(self) -> str:
        return self.stderr[self.stderr.rfind("gputime: ") :].rstrip()


def train(
    name: str, programs: Path, directory: Path, gpu: int | None, gputime: str | None = None
) -> Training:
    """Run a training on the GPU of that index or on the CPU, under that gputime or alone."""
    directory.mkdir()
    prefix = [gputime, "--summary", "summary.json", "-o", "run.gputime"] if gputime else []
    env = environment_of(name, programs, directory, gpu)
    with (directory / "stderr").open("w") as errors:
        process = subprocess.Popen(
            [*prefix, *command_of(name)],
            cwd=directory,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=errors,
            stderr=errors,
        )
    try:
        status = process.wait(PATIENCE)
    finally:
        # The launchers pass this signal on to their ranks.
        process.terminate()
    stderr = (directory / "stderr").read_text(errors="replace")
    assert status == 0, f"{name} exited with {status}\n{stderr[-3000:]}"
    paths = sorted(directory.glob("account-*.json"))
    return Training(directory, [json.loads(path.read_text()) for path in paths], stderr)


def step_time_bounds(account: dict) -> tuple[float, float]:
    """Bounds of the median step. A step ends during its update, however busy the machine is."""
    pairs = list(zip(account["updates"], account["updates"][1:]))
    least = statistics.median_low(later[0] - earlier[1] for earlier, later in pairs)
    most = statistics.median_high(later[1] - earlier[0] for earlier, later in pairs)
    # The summary's median is good to 0.4 %.
    return 0.995 * least, 1.005 * most


def check_the_run(training: Training) -> None:
    summary = training.summary
    assert (summary["exit_code"], summary["complete"], summary["survivors"]) == (0, True, [])
    assert summary["hooks"] == {"status": "attached", "notices": []}
    assert [each["rank"] for each in summary["ranks"]] == [a["rank"] for a in training.accounts]
    assert [each["id"] for each in summary["findings"] if each["severity"] == "error"] == []


def check_steps(training: Training) -> None:
    summary = training.summary
    steps = training.accounts[0]["steps"]
    assert (summary["steps"]["count"], summary["steps"]["source"]) == (steps, "optimizer")
    assert summary["ranks"]
    for rank, account in zip(summary["ranks"], training.accounts):
        assert rank["steps"]["count"] == account["steps"] == len(account["updates"])
        least, most = step_time_bounds(account)
        assert least <= rank["steps"]["median_s"] <= most
        counts = {phase["name"]: phase["count"] for phase in rank["phases"]}
        counted = [counts.get(name) for name in ("forward", "backward", "optimizer")]
        assert counted == [account["forwards"], account["backwards"], account["steps"]]
        assert ("evaluation" in counts) == account["evaluates"]
        assert rank["steps"]["samples"] == account["samples"]


def check_memory(training: Training) -> None:
    summary = training.summary
    assert summary["ranks"]
    for rank, account in zip(summary["ranks"], training.accounts):
        memory = account["memory"] or {"allocated": None, "reserved": None}
        assert rank["peak_allocated_bytes"] == memory["allocated"]
        assert rank["peak_reserved_bytes"] == memory["reserved"]
        if account["memory"]:
            assert summary["peak_single_gpu_memory_bytes"] >= memory["reserved"]


def check_losses(training: Training, alone: Training) -> None:
    """They are equal on a CPU. A GPU adds up in an order that differs from run to run."""
    assert len(training.accounts) == len(alone.accounts)
    for account, expected in zip(training.accounts, alone.accounts):
        assert len(expected["losses"]) > expected["steps"]
        tolerance = 1e-3 if account["memory"] else 0
        assert account["losses"] == pytest.approx(expected["losses"], rel=tolerance, abs=0)
