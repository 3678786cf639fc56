"""Questions that only another kind of machine can answer. Each is answered where it can be."""

import platform
import struct
from pathlib import Path

from probe.question import Unanswerable
from rig import smi
from rig.nvml import RING_GPU
from rig.worker import Worker

VGPU_GUEST = 2


def _describe_ring(device):
    stamps = [stamp for stamp, _ in device.ring(RING_GPU) if stamp]
    if len(stamps) < 2:
        return f"{len(stamps)} samples"
    return f"{len(stamps)} samples, {(max(stamps) - min(stamps)) / (len(stamps) - 1) / 1e3:.0f} ms"


def _amd_device():
    for path in sorted(Path("/sys/class/drm").glob("card*/device/gpu_busy_percent")):
        return path.parent
    raise Unanswerable("no AMD GPU")


def cuda_order(_):
    """On mixed cards, does CUDA's default order differ from NVML's?"""
    gpus = smi.gpus()
    if len({gpu.name for gpu in gpus}) < 2:
        raise Unanswerable(f"{len(gpus)} GPU, of one model")
    with Worker(None) as worker:
        order = worker.ask("device_order")
    indices = [gpu.index for uuid in order for gpu in gpus if gpu.uuid == uuid]
    verdict = "no" if indices == sorted(indices) else "yes"
    return f"{verdict}: CUDA's order is {indices} of {[gpu.name for gpu in gpus]}"


def old_ring_period(device):
    """Before driver 525, is the utilization ring's period 167 ms?"""
    driver = smi.read(device.uuid).driver
    if int(driver.split(".")[0]) >= 525:
        raise Unanswerable(f"the driver is {driver}")
    return _describe_ring(device)


def wsl_ring(device):
    """Is there a utilization ring under WSL?"""
    if "microsoft" not in platform.release().lower():
        raise Unanswerable("not WSL")
    return _describe_ring(device)


def vgpu_sensors(device):
    """Does a vGPU lack power and temperature?"""
    if device.number("VirtualizationMode") != VGPU_GUEST:
        raise Unanswerable("not a vGPU")
    gpu = smi.read(device.uuid)
    milliwatts = device.number("PowerUsage") if gpu.power_limit else None
    return f"power {milliwatts} mW, limit {gpu.power_limit} W, temperature {gpu.temperature} C"


def amd_sensors(_):
    """Does amdgpu's hwmon have temp1_input, power1_average or power1_input, and power1_cap?"""
    files = _amd_device().glob("hwmon/*/*1_*")
    return " ".join(sorted(path.name for path in files if path.name.startswith(("temp", "power"))))


def amd_metrics(_):
    """Does amdgpu's gpu_metrics open with u16 size, u8 format, u8 revision, and mark absent values
    with all ones?"""
    path = _amd_device() / "gpu_metrics"
    if not path.exists():
        raise Unanswerable("this card has no gpu_metrics")
    data = path.read_bytes()
    header, absent = struct.unpack_from("<HBB", data), data.count(b"\xff\xff")
    return f"{len(data)} bytes, header {header}, {absent} words of all ones", data.hex()


def rocm_processes(_):
    """Are ROCm's PIDs the host's, and does fdinfo miss its compute time?"""
    _amd_device()
    raise Unanswerable("it takes a ROCm job in a container, and these checks run CUDA")


QUESTIONS = [
    cuda_order,
    old_ring_period,
    wsl_ring,
    vgpu_sensors,
    amd_sensors,
    amd_metrics,
    rocm_processes,
]
