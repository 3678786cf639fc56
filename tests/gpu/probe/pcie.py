"""The three sources of PCIe traffic, against an upload of known size."""

import statistics
import time

from probe.question import Unanswerable
from rig.nvml import FIELD_PCIE_RX, GPM_PCIE_RX, PCIE_RX
from rig.smi import GIB, MIB

WRAP = 2**32


def _poll_upload(worker, read):
    """Return the upload, and readings from before its start to after its end."""
    worker.ask("prepare_upload")
    readings = [(time.time(), read())]
    worker.send("upload", seconds=1.5)
    try:
        while not worker.has_answered(0.005):
            readings.append((time.time(), read()))
    finally:
        upload = worker.receive()
    return upload, [*readings, (time.time(), read())]


def _rate(upload):
    return upload["bytes"] / (upload["ended"] - upload["began"])


def counter_width(device, worker):
    """Are the PCIe byte counters (fields 197 and 198) 32 bits wide?"""
    kind = device.field(FIELD_PCIE_RX)[1]
    upload, readings = _poll_upload(worker, lambda: device.field(FIELD_PCIE_RX)[0])
    values = [value for _, value in readings]
    steps = [b - a for a, b in zip(values, values[1:])]
    drops, counted = sum(step < 0 for step in steps), sum(step % WRAP for step in steps)
    evidence = (
        f"RX is a {kind}, reached {max(values):.3g} and dropped {drops} times; it counted "
        f"{counted / GIB:.1f} GiB of {upload['bytes'] / GIB:.1f} uploaded"
    )
    if max(values) < WRAP and not drops:
        raise Unanswerable(f"it neither wrapped nor passed 32 bits: {evidence}")
    return f"{'yes' if max(values) < WRAP else 'no'}: {evidence}", readings


def throughput_unit(device, worker):
    """Is GetPcieThroughput's KB 1000 or 1024 bytes? (gputime takes 1024)"""
    upload, readings = _poll_upload(worker, lambda: device.number("PcieThroughput", PCIE_RX))
    steady = [kb for at, kb in readings if upload["began"] + 0.2 < at < upload["ended"] - 0.1]
    if not any(steady):
        raise Unanswerable("it stays at 0 during an upload")
    unit = _rate(upload) / statistics.fmean(steady)
    # Packet headers are counted too, which lowers the figure by more than the two differ.
    verdict = "1024" if 1005 < unit < 1050 else "undecided, since packet headers may count"
    return f"{verdict}: {unit:.0f} bytes of payload each, at {_rate(upload) / 1e9:.1f} GB/s"


def gpm_unit(device, worker):
    """Is GPM's PCIe figure in MiB/s?"""
    worker.ask("prepare_upload")
    earlier, began = device.gpm_sample(), time.time()
    upload = worker.ask("upload", seconds=1)
    truth = upload["bytes"] / MIB / (time.time() - began)
    return f"it gives {device.gpm_since(earlier, GPM_PCIE_RX):.0f} for {truth:.0f} MiB/s of payload"


QUESTIONS = [counter_width, throughput_unit, gpm_unit]
