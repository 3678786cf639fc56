"""`show`, `list`, `compare` and `report` on an imported log and on a whole machine's recording."""

import io
import struct
import zlib

import pytest

from format_reader import frames, unsigned
from harness import GIB, MIB, gpu_job
from report_page import table, tile

HEADER = (
    "timestamp, index, name, memory.used, memory.total, utilization.gpu, power.draw, "
    "temperature.gpu, clocks.sm, clocks_event_reasons.active\n"
)
JOB_KEYS = ["peak_gpu_memory_bytes", "peak_single_gpu_memory_bytes", "attribution", "energy_j"]
JOB_KEYS += ["gpu_hours", "gpu_idle_percent", "cost", "exit_code", "signal"]


def import_log(machine, name, mebibytes):
    """Ten minutes of an idle GPU, and of a busy one that overheats halfway."""
    rows = []
    for second in range(600):
        start = f"2026/01/01 10:{second // 60:02}:{second % 60:02}.000"
        heat = "90, 900, 0x40" if second >= 300 else "70, 1800, 0x0"
        rows.append(f"{start}, 0, Card, 2, 8192, 0, 20, 30, 300, 0x1\n")
        rows.append(f"{start}, 1, Card, {mebibytes}, 8192, 90, 280, {heat}\n")
    (machine.directory / f"{name}.csv").write_text(HEADER + "".join(rows))
    assert machine.call("import", f"{name}.csv", "-o", name).returncode == 0


def assert_has_no_job(summary):
    assert {key: summary[key] for key in JOB_KEYS} == dict.fromkeys(JOB_KEYS)
    for gpu in summary["gpus"]:
        assert (gpu["used_by_job"], gpu["peak_memory_bytes"], gpu["shared"]) == (None, None, None)


def test_imported_log_has_the_devices_figures(machine):
    import_log(machine, "a", 4096)
    summary = machine.json("show", "--price", "2")
    assert_has_no_job(summary)
    assert (summary["kind"], summary["complete"]) == ("imported", True)
    assert [(each["id"], each["gpu"]) for each in summary["findings"]] == [("throttled", 1)]
    assert summary["estimated"] == ["gpus[0].energy_j", "gpus[1].energy_j"]
    text = " ".join(machine.call("show", "--price", "2").stdout.split())
    assert text.startswith("gputime import a.csv · imported · 10 min 0 s")
    assert "1 Card 4.0 / 8.0 GiB 90 % 280 W ~47 Wh 90 °C" in text
    assert "with a reading every 1.0 s" in text
    assert "job" not in text
    assert "a GPU-hour" not in text
    assert "imported" in machine.call("list").stdout


def test_a_log_cannot_vouch_for_no_faults(machine):
    import_log(machine, "a", 1000)
    gates = machine.call("show", "a", "--fail-if=xids", "--fail-if=gpu-fault")
    assert (gates.returncode, gates.stderr.count("was not measured")) == (3, 2)


def test_compare_imported_logs_and_a_job(machine):
    import_log(machine, "a", 4096)
    import_log(machine, "b", 6144)
    gate = ["--fail-if", "gpus.peak_device_memory_bytes>+10%"]
    result = machine.call("compare", "a", "b", *gate)
    text = " ".join(result.stdout.split())
    assert result.returncode == 3
    assert "peak of all processes 4.0 GiB 6.0 GiB +50.0 %" in text
    assert "GPU busy 45 % 45 % same" in text
    assert "mean power 300 W 300 W same" in text

    machine.simulate(2)
    machine.run("-o", "job", *gpu_job("await_first_list(); hold(1, GIB); settle()"))
    comparison = machine.json("compare", "a", "job")
    assert "no-job" in [warning["id"] for warning in comparison["warnings"]]
    assert "peak of all processes 4.0 GiB 1.0 GiB" in " ".join(
        machine.call("compare", "a", "job").stdout.split()
    )


def test_report_of_an_imported_log(machine, open_page):
    import_log(machine, "a", 4096)
    assert machine.call("report", "-o", "a.html").returncode == 0
    page = open_page((machine.directory / "a.html").as_uri())
    texts = [
        " ".join(tile(page, label).inner_text().split())
        for label in ("Peak GPU memory", "GPU utilization", "GPU energy")
    ]
    assert "4.0 GiB of 8.0 GiB All processes, on GPU 1" in texts[0]
    assert "45 % of the time Mean of 2 GPUs" in texts[1]
    assert "~50 Wh 300 W on average" in texts[2]
    assert tile(page, "Peak host RAM").count() == 0
    assert [row["Busy"].split() for row in table(page, "GPUs")] == [["0", "%"], ["90", "%"]]
    assert "job" not in page.locator("main").inner_text()


def as_machine_recording(data):
    """Sets the run's mode to 5 and takes the exit code off the end."""
    out = data[:12]
    for kind, payload in frames(data):
        stream, kept = io.BytesIO(payload), b""
        while kind in (1, 5) and (start := stream.tell()) < len(payload):
            key, value = unsigned(stream), unsigned(stream)
            stream.read(value * (key & 1))
            changes = {(1, 7): bytes([key & 127, 10]), (5, 2): b"", (5, 5): b"", (5, 6): b""}
            kept += changes.get((kind, key >> 1), payload[start : stream.tell()])
        body = kept or payload
        head = b"\xa7\x47" + bytes([kind]) + len(body).to_bytes(3, "little")
        frame = head + struct.pack("<H", zlib.crc32(head) & 0xFFFF) + body
        out += frame + struct.pack("<I", zlib.crc32(frame))
    return out


def test_whole_machine_has_no_job_whatever_its_rows_say(machine):
    job = gpu_job("await_first_list(); hold(0, 3 * GIB); sim.xid(0, 48); time.sleep(0.7)")
    ran = machine.run("-o", "run", *job).summary
    path = machine.directory / "run"
    path.write_bytes(as_machine_recording(path.read_bytes()))
    summary = machine.json("show", "run")
    assert_has_no_job(summary)
    assert summary["kind"] == "machine"
    assert summary["gpus"][0]["peak_device_memory_bytes"] == pytest.approx(3 * GIB, abs=MIB)
    assert summary["gpus"][0]["energy_j"] == ran["gpus"][0]["energy_j"]
    assert [process["in_job"] for process in summary["processes"]] == [None]
    (fault,) = summary["findings"]
    assert (fault["id"], fault["severity"], "job" in fault["advice"]) == (
        "gpu-fault",
        "error",
        False,
    )
    text = " ".join(machine.call("show", "run").stdout.split())
    assert "the whole machine's figures" in text
    assert " RAM of " in text
