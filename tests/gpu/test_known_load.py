"""Loads whose truth the job measures. Attaching keeps its start-up out of the means."""

import time
from types import SimpleNamespace

import pytest

from rig import nvml, smi
from rig.energy import EnergyLog
from rig.smi import DRIVER_OVERHEAD, GIB
from rig.worker import busy_percent

# Duty, period and length. The second is faster than the driver's bins, and out of step with them.
WAVES = {"30%-of-1s": (0.3, 1, 8), "50%-of-70ms": (0.5, 0.07, 5), "flat-out": (1, 0.25, 4)}


@pytest.fixture(scope="module", params=WAVES)
def wave(request, gpu, worker, record):
    duty, period, seconds = WAVES[request.param]
    recording = record("wave-" + request.param.replace("%", ""))
    with EnergyLog(gpu.uuid) as energy, recording.attached(worker.pid):
        spans = worker.ask("wave", duty=duty, period=period, seconds=seconds)["spans"]
    return SimpleNamespace(
        name=request.param,
        gpu=recording.gpu,
        span=recording.span,
        busy=busy_percent(spans, *recording.span),
        busy_while_working=busy_percent(spans, spans[0][0], spans[-1][1]),
        energy=energy,
    )


def test_utilization(wave, report):
    # Bins hold whole percents, and the one that straddles the end is shared out evenly: at worst
    # a quarter of its 200 ms in 5 s. The job's spans include a launch and a synchronisation each.
    measured = wave.gpu["utilization_mean_percent"]
    assert report.compare(f"utilization, {wave.name}", measured, wave.busy, 3, "%")


def test_energy(wave, report):
    if wave.energy.failure:
        pytest.skip(str(wave.energy.failure))
    start, end = wave.span
    truth = wave.energy.at(end) - wave.energy.at(start)
    # The power within a step of the counter is unknown to both sides: allow one step, and 2 %.
    tolerance = 0.02 * truth + wave.energy.largest_step()
    agreements = [
        report.compare(f"{label}, {wave.name}", wave.gpu[key], truth / per, tolerance / per, unit)
        for label, key, per, unit in [
            ("energy", "energy_j", 1, "J"),
            ("power", "power_mean_w", end - start, "W"),
        ]
    ]
    assert all(agreements)


def test_sm_and_tensor_activity(wave, gpu, report):
    try:
        with nvml.Device(gpu.uuid) as device:
            sample = device.gpm_sample()
            time.sleep(0.15)
            device.gpm_since(sample, nvml.GPM_TENSOR)
    except nvml.NvmlError as error:
        pytest.skip(f"no GPM: {error}")
    sm, tensor = wave.gpu["sm_activity_mean_percent"], wave.gpu["tensor_activity_mean_percent"]
    report.note(f"activity, {wave.name}", f"busy {wave.busy:.1f} %, SM {sm} %, tensor {tensor} %")
    # A large half-precision product fills the SMs but for its last tiles, and runs on tensor
    # cores; how well is the library's affair. GPM misses the idle time before its first sample.
    assert sm is not None and tensor is not None
    assert 0.7 * wave.busy <= sm <= wave.busy_while_working + 3
    assert 0.3 * wave.busy <= tensor <= sm


def test_every_50_ms_spike_is_caught(gpu, worker, record, report):
    # A summary has one peak, so each spike gets its own recording, and its own phase.
    level, caught = smi.read(gpu.uuid).used - gpu.used, []
    for trial in range(5):
        recording = record(f"spike-{trial}")
        with recording.attached(worker.pid):
            time.sleep(0.2 + 0.013 * trial)
            lasted = worker.ask("spike", size=GIB, seconds=0.05)
            time.sleep(0.2)
        label, peak = (
            f"1 GiB spike of 50-{lasted * 1000:.0f} ms",
            recording.gpu["peak_memory_bytes"],
        )
        caught.append(report.compare(label, peak, level + GIB, DRIVER_OVERHEAD, "MiB"))
    assert all(caught), f"caught {caught}; estimated {recording.summary['estimated']}"
