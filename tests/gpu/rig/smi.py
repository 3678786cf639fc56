"""What nvidia-smi says, in base units, with None where it does not know."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass

MIB, GIB = 2**20, 2**30

# nvidia-smi rounds to whole MiB, and gputime may sample a page more or less.
ROUNDING = 4 * MIB
# The device's figure includes what the driver keeps for each process and charges to none.
DRIVER_OVERHEAD = 64 * MIB

_GPU_FIELDS = (
    "index,uuid,name,driver_version,memory.total,memory.used,temperature.gpu,"
    "enforced.power.limit,persistence_mode"
)


@dataclass(frozen=True)
class Gpu:
    index: int
    uuid: str
    name: str
    driver: str
    total: float | None
    used: float | None
    temperature: float | None
    power_limit: float | None
    persistence: str


def _rows(text: str) -> list[dict[str, str]]:
    header, *lines = (line.strip().split(", ") for line in text.splitlines() if line.strip())
    names = [name.split(" [")[0] for name in header]
    return [dict(zip(names, cells)) for cells in lines if len(cells) == len(names)]


def _number(cell: str) -> float | None:
    number, _, unit = cell.partition(" ")
    try:
        return float(number) * (MIB if unit == "MiB" else 1)
    except ValueError:
        return None


def parse_gpus(text: str) -> list[Gpu]:
    return [
        Gpu(
            index=int(row["index"]),
            uuid=row["uuid"],
            name=row["name"],
            driver=row["driver_version"],
            total=_number(row["memory.total"]),
            used=_number(row["memory.used"]),
            temperature=_number(row["temperature.gpu"]),
            power_limit=_number(row["enforced.power.limit"]),
            persistence=row["persistence_mode"],
        )
        for row in _rows(text)
    ]


def parse_processes(text: str, uuid: str) -> dict[int, float | None]:
    return {
        int(row["pid"]): _number(row["used_gpu_memory"])
        for row in (_rows(text) if text.strip() else [])
        if row["gpu_uuid"] == uuid and row["pid"].isdigit()
    }


def _query(option: str) -> str:
    command = ["nvidia-smi", option, "--format=csv"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if done.returncode:
        raise RuntimeError(f"nvidia-smi failed: {(done.stdout + done.stderr).strip()}")
    return done.stdout


def gpus() -> list[Gpu]:
    return parse_gpus(_query(f"--query-gpu={_GPU_FIELDS}"))


def read(uuid: str) -> Gpu:
    return next(gpu for gpu in gpus() if gpu.uuid == uuid)


def processes(uuid: str) -> dict[int, float | None]:
    """Return the memory of each compute process, by PID."""
    return parse_processes(_query("--query-compute-apps=gpu_uuid,pid,used_gpu_memory"), uuid)


def chosen() -> Gpu:
    """Return the first GPU of CUDA_VISIBLE_DEVICES, or else the first of all."""
    wanted = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    for gpu in gpus():
        if wanted == str(gpu.index) or (wanted.startswith("GPU-") and gpu.uuid.startswith(wanted)):
            return gpu
    raise RuntimeError(f"nvidia-smi lists no GPU {wanted!r}; check CUDA_VISIBLE_DEVICES")
