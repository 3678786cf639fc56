"""/metrics, against the stand-in's truth."""

import re
import socket
import time
from itertools import pairwise

import psutil
import pytest

from harness import GIB, MIB, Machine, helper_of
from scraping import (
    TRAINER,
    Scrape,
    check,
    documented_types,
    scrape_when,
    start_hanging_job,
    start_job,
    tool,
)
from serving import PIPES, Server, serve, tell, waiting_job

BUSY, ENERGY = "gputime_gpu_busy_seconds_total", "gputime_gpu_energy_joules_total"
MEASURED, USED = "gputime_gpu_measured_seconds_total", "gputime_gpu_memory_used_bytes"
HOSTILE_NAME = b'A\xff"\\\n\tz'

shares_a_machine = pytest.mark.xdist_group("metrics")


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """A machine that has every kind of series, a plain page, and one with dcgm-exporter's names."""
    machine = Machine(tmp_path_factory.mktemp("metrics"))
    sim = machine.simulate(gpus=5)
    sim.set_gpu(0, fan_percent=40, temperature_c=61, nvlink_tx=3e9, nvlink_rx=4e9, pcie_tx=5e8)
    sim.set_gpu(0, ecc_corrected=7, throttle_reasons=0x24)
    sim.set_gpu(1, name=HOSTILE_NAME, ring="unsupported", gpm=False, pcie_counter="32")
    sim.set_gpu(1, power_limit_w=None)
    sim.set_gpu(2, lost=True)
    sim.set_gpu(3, mig=2)
    sim.set_gpu(4, unified=True)
    for number in range(40):
        sim.neighbour(1, (number + 1) * MIB, pid=4_200_000 + number)
    try:
        start_job(machine, TRAINER + "hold(0, 3 * GIB); load(0, 0.5, 0.02)", "--gpus", "0")
        start_hanging_job(machine)
        start_job(machine, "hold(3, GIB)", "--gpus", "3")
        servers = serve(machine), serve(machine, "--dcgm-names")
        for server in servers:
            scrape_when(server, lambda page: page("gputime_gpu_up", gpu=0), "a reading")
        sim.xid(0, 63)
        names = set(documented_types())
        plain = {name for name in names if name.startswith("gputime_")}

        def has_settled(wanted):
            return lambda page: wanted <= set(page.types) and page(MEASURED, gpu=0, of="energy")

        yield (
            sim,
            scrape_when(servers[0], has_settled(plain), "every documented name"),
            scrape_when(servers[1], has_settled(names), "dcgm-exporter's too"),
        )
    finally:
        machine.close()


@shares_a_machine
def test_the_manual_has_every_name(everything):
    _, plain, dcgm = everything
    assert dcgm.types == documented_types()
    assert set(plain.types) == {name for name in dcgm.types if name.startswith("gputime_")}


@shares_a_machine
def test_promtool_has_no_complaint(everything):
    assert check(tool("promtool"), "check", "metrics", input=everything[1].text) == ""


@shares_a_machine
def test_readings_are_in_base_units(everything):
    sim, page, _ = everything
    expected = {
        "memory_used_bytes": 3 * GIB,
        "memory_total_bytes": 80 * GIB,
        "utilization_ratio": 0.5,
        "power_watts": 370,
        "power_limit_watts": 700,
        "temperature_celsius": 61,
        "fan_ratio": 0.4,
        "clock_memory_hertz": 2619e6,
        "tensor_activity_ratio": 0.25,
        "pcie_tx_bytes_per_second": 5e8,
        "nvlink_rx_bytes_per_second": 4e9,
        "ecc_corrected_total": 7,
        "throttle_reasons": 0x24,
    }
    found = {name: page(f"gputime_gpu_{name}", gpu=0, uuid=sim.uuid(0)) for name in expected}
    assert found == pytest.approx(expected, rel=0.05)
    throttled = page.find("gputime_gpu_throttled_seconds_total", gpu=0)
    sensed = page(MEASURED, gpu=0, of="sensors")
    assert {labels["reason"]: value for labels, value in throttled} == pytest.approx(
        {"power_cap": sensed, "heat": sensed, "hardware_slowdown": 0, "power_brake": 0}, abs=1e-5
    )


@shares_a_machine
def test_what_is_unknown_has_no_series(everything):
    _, page, _ = everything
    lacking = page.names(gpu=0) - page.names(gpu=1)
    assert {"gputime_gpu_fan_ratio", "gputime_gpu_power_limit_watts"} <= lacking
    assert {"gputime_gpu_sm_activity_seconds_total", "gputime_gpu_nvlink_tx_bytes_total"} <= lacking
    assert page.names(gpu=2) == {"gputime_gpu_info", "gputime_gpu_up", "gputime_problem"}
    assert page("gputime_gpu_up", gpu=2) == 0 and page("gputime_gpus") == 5
    assert page("gputime_problem", gpu=2, problem="gpu-lost") == 1


@shares_a_machine
def test_labels_are_mended_and_bounded(everything):
    _, page, _ = everything
    assert page.labels("gputime_gpu_info", gpu=1)[0]["name"] == 'A\ufffd\\"\\\\  z'
    assert max(len(value.encode()) for _, labels in page.samples for _, value in labels) <= 200
    assert page("gputime_gpu_processes", gpu=1) == 40
    sizes = [value for _, value in page.find("gputime_process_gpu_memory_bytes", gpu=1)]
    assert sorted(sizes) == [number * MIB for number in range(9, 41)]


@shares_a_machine
def test_dcgm_names_have_its_units_and_labels(everything):
    sim, _, page = everything
    same = {
        "DEV_GPU_UTIL": 100 * page("gputime_gpu_utilization_ratio", gpu=0),
        "DEV_SM_CLOCK": page("gputime_gpu_clock_sm_hertz", gpu=0) / 1e6,
        "DEV_POWER_USAGE": page("gputime_gpu_power_watts", gpu=0),
        "DEV_TOTAL_ENERGY_CONSUMPTION": 1000 * page(ENERGY, gpu=0),
        "DEV_GPU_TEMP": 61,
        "DEV_FB_USED": 3 * 1024,
        "DEV_FB_FREE": 77 * 1024,
        "DEV_XID_ERRORS": 63,
        "PROF_PIPE_TENSOR_ACTIVE": page("gputime_gpu_tensor_activity_ratio", gpu=0),
    }
    assert {name: page(f"DCGM_FI_{name}", gpu=0) for name in same} == pytest.approx(same, rel=1e-4)
    assert page.labels("DCGM_FI_DEV_GPU_TEMP", gpu=0) == [
        {
            "gpu": "0",
            "UUID": sim.uuid(0),
            "pci_bus_id": page.labels("gputime_gpu_info", gpu=0)[0]["pci_bus_id"],
            "device": "nvidia0",
            "modelName": "Simulated H100 80GB",
            "Hostname": socket.gethostname(),
            "DCGM_FI_DRIVER_VERSION": "580.65.06",
        }
    ]


def counted_until(page, of):
    return (page.before + page.after) / 2 - page("gputime_gpu_delay_seconds", of=of)


def test_counters_are_exact_between_any_two_scrapes(machine):
    """Rows come in batches of 0.5 and 1 s; a counter that followed them would be as far out."""
    machine.start(*waiting_job("load(0, 0.8, 0.01)"), **PIPES).stdout.readline()
    server = serve(machine)
    scrape_when(server, lambda page: (page(MEASURED, of="energy") or 0) > 0.5, "the counters")
    pages = []
    while len(pages) < 10:
        time.sleep(0.23)
        pages.append(scrape_when(server, lambda page: page(BUSY) and page(ENERGY), "the counters"))
    for first, last in [*pairwise(pages), (pages[0], pages[-1])]:
        doubt = first.after - first.before + last.after - last.before
        start, end = (counted_until(page, "utilization") for page in (first, last))
        busy = machine.sim.true_utilization(0, start, end) / 100 * (end - start)
        assert last(BUSY) - first(BUSY) == pytest.approx(busy, rel=0.02, abs=0.01 + doubt)
        # The driver's counter steps every 100 ms, so one second of it can be a tenth out.
        energy = machine.sim.true_energy(
            0, *(counted_until(page, "energy") for page in (first, last))
        )
        slack = 550 * (doubt + min(0.2 * (end - start), 0.2))
        assert last(ENERGY) - first(ENERGY) == pytest.approx(energy, abs=slack)


def test_a_gap_is_not_idle_and_a_restart_loses_nothing(machine):
    sim = machine.sim
    machine.start(*waiting_job("load(0, 1.0)"), **PIPES).stdout.readline()
    server = serve(machine)
    pages = []

    def watch(condition, what):
        return scrape_when(server, lambda page: pages.append(page) or condition(page), what)

    watch(lambda page: page("gputime_gpu_up"), "a reading")
    sim.xid(0, 13)
    sim.xid(0, 13)
    watch(lambda page: page("gputime_gpu_xids_total") == 2, "two Xids")
    before = watch(lambda page: (page(BUSY) or 0) > 0.3, "the bins that the load fills")
    assert before("gputime_gpu_last_xid_timestamp_seconds", xid=13) == pytest.approx(
        time.time(), abs=60
    )

    # Without the rings, the next monitor cannot look back into the gap.
    sim.set(init_error=9)
    helper_of(server.process.pid, "gputime-monitor").kill()
    sim.set_gpu(0, ring="unsupported")
    watch(lambda page: page("gputime_problem", problem="driver-not-loaded"), "a new monitor")
    time.sleep(4)  # a point reading stands in for up to 2.5 s
    assert watch(lambda page: page(BUSY) is None, "the counter to go")(USED) is None
    sim.set(init_error=0)
    after = watch(lambda page: page(BUSY), "the counter to come back")

    totals = [page(BUSY) for page in pages if page(BUSY)]
    assert totals == sorted(totals) and after("gputime_gpu_xids_total") == 2
    measured = after(MEASURED, of="utilization") - before(MEASURED, of="utilization")
    assert measured < after.before - before.after - 1
    assert after(BUSY) - before(BUSY) == pytest.approx(measured, rel=0.01)


def test_a_spike_stays_in_the_peak_and_a_lost_gpu_has_no_readings(machine):
    server = serve(machine)
    scrape_when(server, lambda page: page(USED) == 0, "a reading")
    spike = machine.start(*waiting_job("hold(0, 9 * GIB); settle(); hold(0, GIB)"), **PIPES)
    spike.stdout.readline()
    page = scrape_when(server, lambda page: page(USED) == GIB, "the end of the spike")
    assert [value for _, value in page.find("gputime_gpu_memory_peak_bytes")] == [9 * GIB] * 2

    machine.sim.set_gpu(0, lost=True)
    page = scrape_when(server, lambda page: page("gputime_gpu_up") == 0, "the loss")
    page = scrape_when(server, lambda page: page(BUSY) is None and not page(ENERGY), "the counters")
    assert not {name for name in page.names(gpu=0) if re.search("_(ratio|watts|celsius)", name)}
    assert page(USED) is None and page("gputime_process_info") is None


def test_hidden_processes_are_not_counted_as_none(machine):
    machine.simulate(gpus=2).neighbour(1, 3 * GIB, listed=False)
    page = scrape_when(
        serve(machine),
        lambda page: page("gputime_gpu_memory_used_bytes", gpu=1) == 3 * GIB,
        "the memory",
    )
    assert [labels["gpu"] for labels in page.labels("gputime_gpu_processes")] == ["0"]


def test_processes_and_jobs_come_and_go(machine):
    server = serve(machine)
    trainer = start_job(machine, TRAINER + "hold(0, 5 * GIB); settle(); hold(0, 2 * GIB)")
    others = {status: start_job(machine, "") for status in (0, 3)}
    page = scrape_when(
        server,
        lambda page: (
            len(page.find("gputime_job_info")) == 3
            and page("gputime_job_gpu_memory_bytes") == 2 * GIB
            and page("gputime_process_gpu_memory_bytes") == 2 * GIB
            and page("gputime_job_steps_total")
        ),
        "the jobs",
    )
    (job_id,) = [labels["job_id"] for labels in page.labels("gputime_job_steps_total")]
    assert page("gputime_job_gpu_memory_peak_bytes", job_id=job_id, gpu=0) == 5 * GIB
    assert page("gputime_job_allocated_peak_bytes", job_id=job_id) == GIB
    assert page("gputime_job_reserved_peak_bytes", job_id=job_id) == 2 * GIB
    (process,) = page.labels("gputime_process_info")
    assert psutil.Process(int(process["pid"])).ppid() == trainer.pid
    assert process["user"] == psutil.Process().username() and " -c " in process["command"]

    tell(trainer, "run_out_of_memory()")
    for status, job in others.items():
        tell(job, f"sys.exit({status})")

    def has_none(page):
        counts = [value for _, value in page.find("gputime_jobs_ended_total")]
        return sum(counts) == 3 and page("gputime_gpu_processes") == 0

    ended = scrape_when(server, has_none, "their end")
    assert not [name for name in ended.types if re.match("gputime_(job|process)_", name)]
    for outcome in ("succeeded", "failed", "out_of_gpu_memory"):
        assert ended("gputime_jobs_ended_total", outcome=outcome) == 1
    summary = machine.json("show", job_id)
    assert page("gputime_job_steps_total") <= summary["steps"]["count"]
    assert page("gputime_job_start_time_seconds", job_id=job_id) == pytest.approx(
        summary["started_at"], abs=0.01
    )


def test_a_served_job_and_its_finished_recording(machine):
    job = waiting_job("hold(0, 3 * GIB); load(0, 1.0)")
    server = Server(machine, "run", "--serve", "--port", 0, "--dcgm-names", *job, **PIPES)
    page = scrape_when(
        server,
        lambda page: page(BUSY) and page("gputime_job_gpu_memory_bytes") == 3 * GIB,
        "the job",
    )
    assert page("DCGM_FI_DEV_FB_USED") == 3 * 1024
    assert not {"gputime_gpu_processes", "gputime_jobs_ended_total"} & set(page.types)
    tell(server.process, "sys.exit(0)")
    assert server.process.wait(30) == 0

    finished = serve(machine, page.labels("gputime_job_info")[0]["job_id"])
    finished.status_when(lambda status: status["gpus"], "the recording")
    assert set(Scrape(finished).types) == {"gputime_build_info"}


def test_a_scraper_with_the_token_may_use_any_name(machine):
    token = machine.env["GPUTIME_TOKEN"] = "from-the-environment"
    server = serve(machine)
    name = "gpu-1.example.org:8050"
    assert Scrape(server, host=name, header=f"Authorization: Bearer {token}\r\n").samples
    wrong = "Authorization: Bearer from-somewhere-else\r\n"
    assert server.get(f"/metrics?token={token}", host=name, header=wrong).status == 401
    assert server.get("/metrics", host=name).status == 403
    assert server.get("/metrics").status == 401
    del machine.env["GPUTIME_TOKEN"]
    assert serve(machine).get("/metrics", host=name, header=wrong).status == 403
