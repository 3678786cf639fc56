"""One job from start to end, with nvidia-smi looking on."""

import time
from types import SimpleNamespace

import pytest

from rig import smi
from rig.smi import DRIVER_OVERHEAD, GIB, ROUNDING
from rig.worker import Worker, busy_percent

HELD = 2 * GIB
EXIT_CODE = 7


@pytest.fixture(scope="module")
def run(gpu, record, report):
    recording = record("known-job")
    with Worker(gpu.uuid, recording.prefix) as worker:
        worker.ask("start")
        before = smi.read(gpu.uuid)
        worker.ask("hold", size=HELD)
        worker.send("wave", duty=1, period=0.25, seconds=4)
        looks = [smi.read(gpu.uuid)]
        while not worker.has_answered(0.25):
            looks.append(smi.read(gpu.uuid))
        spans = worker.receive()["spans"]
        listed = smi.processes(gpu.uuid).get(worker.pid)
        time.sleep(0.5)
        status = worker.finish(EXIT_CODE)
        report.note("summary of the known job", "\n" + worker.errors().rstrip()[-800:])
    return SimpleNamespace(
        recording=recording,
        gpu=recording.gpu,
        summary=recording.summary,
        before=before,
        looks=[gpu, before, *looks],
        spans=spans,
        listed=listed,
        status=status,
    )


def test_identity(run, gpu):
    seen = [(g["index"], g["uuid"], g["name"], g["driver_version"]) for g in run.summary["gpus"]]
    assert seen == [(g.index, g.uuid, g.name, g.driver) for g in smi.gpus()]
    assert [g["uuid"] for g in run.summary["gpus"] if g["used_by_job"]] == [gpu.uuid]


def test_exit_code(run):
    assert (run.status, run.summary["exit_code"]) == (EXIT_CODE, EXIT_CODE)


def test_a_healthy_run_has_nothing_to_report(run):
    assert run.summary["complete"]
    assert run.summary["problems"] == run.summary["xids"] == run.summary["survivors"] == []
    assert run.gpu["rejected_readings"] == 0
    assert run.gpu["shared"] is False


def test_total_memory(run, gpu, report):
    assert report.compare("total memory", run.gpu["memory_total_bytes"], gpu.total, ROUNDING, "MiB")


def test_used_memory(run, report):
    peak, truth = run.gpu["peak_device_memory_bytes"], max(look.used for look in run.looks)
    assert report.compare("device memory", peak, truth, ROUNDING, "MiB")


def test_peak_is_the_context_and_the_known_tensor(run, gpu, report):
    peak, truth = run.summary["peak_gpu_memory_bytes"], run.before.used - gpu.used + HELD
    report.note("attribution", f"{run.gpu['attribution']}, estimated {run.summary['estimated']}")
    assert report.compare("job memory, context + 2 GiB", peak, truth, DRIVER_OVERHEAD, "MiB")


def test_peak_is_the_listed_memory(run, report):
    if not run.listed:
        pytest.skip("nvidia-smi does not list the job's own PID with its memory")
    peak = run.gpu["peak_memory_bytes"]
    assert report.compare("job memory, as listed", peak, run.listed, ROUNDING, "MiB")
    assert run.gpu["attribution"] == "process"


def test_temperature(run, gpu, report):
    if gpu.temperature is None:
        pytest.skip("nvidia-smi gives no temperature")
    # gputime looks once a second or less, and a chip that starts work gains several degrees in one.
    truth = max(look.temperature for look in run.looks)
    assert report.compare("highest temperature", run.gpu["temperature_max_c"], truth, 5, "C")


def test_power_limit(run, gpu, report):
    if gpu.power_limit is None:
        pytest.skip("nvidia-smi gives no power limit")
    # The summary has whole watts.
    assert report.compare("power limit", run.gpu["power_limit_w"], gpu.power_limit, 1, "W")


def test_utilization_covers_the_start_up(run, report):
    # Making and destroying a context keeps the GPU busy for a time that the job cannot measure.
    start, end = run.recording.span
    tolerance = 3 + 100 * 0.5 / (end - start)
    measured, truth = run.gpu["utilization_mean_percent"], busy_percent(run.spans, start, end)
    assert report.compare("utilization, whole run", measured, truth, tolerance, "%")
