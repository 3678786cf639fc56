"""`report --redact`: the same figures and findings, and none of the user's texts in any byte."""

import re
import socket
import struct
import sys
import zlib

import pytest
from pytest import approx

from format_reader import frames
from harness import gpu_job
from hooked import prepare, script
from ranks import made_up_job
from report_page import embedded, report_of, table
from traces import AILMENTS

ROWS_AND_SPANS = (6, 7, 9)

# By record type and field, as in src/format/fields.c: what gputime, a driver or a framework says.
KEPT = {
    1: {1, 2, 19},
    2: {4, 6, 10},
    11: {4, 5},
    20: {5},
    25: {9},
    26: {17},
}

# Records that no quick job makes, with their integers: a problem, a survivor, a stack and its hang,
# a function that is compiled too often, and a profile that failed.
RARE = [
    (4, {1: 1, 2: 10**9}),
    (4, {1: 3, 2: 10**9, 6: 77}),
    (14, {1: 2 * 10**9, 2: 0, 3: 4000}),
    (4, {1: 5, 2: 2 * 10**9, 6: 10**9}),
    *[(21, {1: step * 10**9, 2: 0, 3: step, 5: 7, 8: 1}) for step in range(1, 20)],
    (27, {1: 10**9, 2: 1, 3: 0, 4: 4000, 5: 4}),
]

JOB = """
    import sys, time, gpusim, gputime

    class ZebraError(Exception):
        pass

    def zebra_function():
        raise ZebraError("CUDA error: device-side assert triggered /zebra")

    gpusim.hold(0, 2**31)
    for _ in range(3):
        with gputime.phase("zebra phase"):
            time.sleep(0.4)
        gputime.step()
    gputime.mark("zebra mark")
    zebra_function()
"""


def without_texts(value):
    if isinstance(value, dict):
        return {key: without_texts(each) for key, each in value.items() if key != "line"}
    if isinstance(value, list):
        return [without_texts(each) for each in value if not isinstance(each, str)]
    return None if isinstance(value, str) else value


def redacted_report(machine, recording):
    """Checks it against the plain one, and returns its path and the plain one's text."""
    plain, path = (
        report_of(machine, recording).read_text(),
        report_of(machine, recording, "--redact"),
    )
    before, after = (embedded(text, "summary") for text in (plain, path.read_text()))
    assert [each["id"] for each in after["findings"]] == [each["id"] for each in before["findings"]]
    assert without_texts(after) == without_texts({**before, "tags": {}})
    return path, plain


def test_a_job_that_died(machine, open_page):
    prepare(machine)
    name = script(machine, "zebra/train.py", JOB)
    line = f'"$0" -c "import time; time.sleep(1)"; "$0" {name} --zebra; exit'
    machine.run("--tag", "zebra=zebra", "sh", "-c", line, sys.executable, status=1)
    path, plain = redacted_report(machine, "latest")
    host = f'"{socket.gethostname()}"'
    for text in ("zebra", "Zebra", str(machine.directory), sys.executable, host):
        assert text in plain and text not in path.read_text()

    page = open_page(path.as_uri())
    assert "Commands, paths, source lines" in page.locator(".top").inner_text()
    finding = page.locator(".findings li", has_text="The job died")
    assert "device-side assert" in finding.inner_text() and finding.locator("pre").count() == 0
    assert [row["Phase"] for row in table(page, "Phases")] == ["phase 1"]
    assert [row["Stage"] for row in table(page, "Stages")] == ["1", "2"]

    written = machine.call("report", "--redact").stdout.strip()
    assert re.fullmatch(r"gputime-\w{8}-redacted\.html", written)
    assert "zebra" not in (machine.directory / written).read_text()


def test_uuids_are_withheld_and_still_tell_which_gpus_the_job_was_given(machine):
    machine.simulate(3)
    uuids = [gpu["uuid"] for gpu in machine.run("true").summary["gpus"]]
    machine.env["CUDA_VISIBLE_DEVICES"] = f"{uuids[1]},{uuids[2][:-3]}"
    run = machine.run("--gpus", ",".join(uuids), *gpu_job("hold(1, GIB); await_first_list()"))
    assert run.summary["gpu_hours"] == approx(2 * run.summary["duration_s"] / 3600, rel=0.05)
    path, plain = redacted_report(machine, "latest")
    for part in (uuid[4:12] for uuid in uuids):
        assert part in plain and part not in path.read_text()
    assert len({gpu["uuid"] for gpu in embedded(path.read_text(), "summary")["gpus"]}) == 3


@pytest.mark.parametrize("name, shown", [("Tesla T4", "Tesla T4"), ("zebra-run", "redacted")])
def test_a_logs_name_stays_only_if_it_is_a_gpus(machine, name, shown):
    rows = [f"2026/03/02 12:00:0{at}.000, {name}, zebra, GPU-zebra, 9 MiB\n" for at in range(3)]
    log = "".join(["timestamp, name, driver_version, uuid, memory.used [MiB]\n", *rows])
    (machine.directory / "log.csv").write_text(log)
    machine.call("import", "log.csv", "-o", "run.gputime")
    path, plain = redacted_report(machine, "run.gputime")
    assert "zebra" in plain and "zebra" not in path.read_text()
    assert embedded(path.read_text(), "summary")["gpus"][0]["name"] == shown


def test_a_merged_job_keeps_its_nodes_apart(machine):
    path, plain = redacted_report(machine, made_up_job(machine.directory / "zebra", 2))
    for text in ("zebra", "node001", "4242.0", "train.py", "loss.backward", "epoch 1"):
        assert text in plain and text not in path.read_text()
    summary = embedded(path.read_text(), "summary")
    assert [node["hostname"] for node in summary["nodes"]] == ["host-1", "host-2"]
    assert [gpu["hostname"] for gpu in summary["gpus"]] == ["host-1", "host-1", "host-2", "host-2"]


@pytest.mark.parametrize("finding", AILMENTS)
def test_a_profile_keeps_its_finding(machine, finding):
    (machine.directory / "zebra.json").write_text(AILMENTS[finding](False).text())
    machine.call("import", "zebra.json", "-o", "run.gputime")
    path, plain = redacted_report(machine, "run.gputime")
    assert f'"id":"{finding}"' in path.read_text()
    assert "zebra" in plain and not re.search(r"zebra|train\.py|sm\d\d_", path.read_text())


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def frame(kind, payload):
    head = b"\xa7\x47" + bytes([kind]) + len(payload).to_bytes(3, "little")
    whole = head + struct.pack("<H", zlib.crc32(head) & 0xFFFF) + payload
    return whole + struct.pack("<I", zlib.crc32(whole))


def with_every_text(kind, payload):
    """Fields that the program does not know yet are skipped, so they can all be offered."""
    for number in range(1, 64) if kind not in ROWS_AND_SPANS else ():
        text = f"/Planted/{kind}/{number}/".encode()
        payload += varint(number << 1 | 1) + varint(len(text)) + text
    return frame(kind, payload)


@pytest.mark.parametrize("source", ["training", "trace"])
def test_every_text_field_is_withheld_unless_it_is_known_to_be_harmless(machine, source):
    if source == "trace":
        (machine.directory / "trace.json").write_text(AILMENTS["sync-bound"](False).text())
        machine.call("import", "trace.json", "-o", "run.gputime")
        recording = machine.directory / "run.gputime"
    else:
        recording = made_up_job(machine.directory / "job", 1) / "0.gputime"
    data = recording.read_bytes()
    *records, end = frames(data)
    for kind, integers in RARE if source == "training" else ():
        records.append(
            (kind, b"".join(varint(n << 1) + varint(v << 1) for n, v in integers.items()))
        )
    recording.write_bytes(data[:12] + b"".join(with_every_text(*each) for each in [*records, end]))

    def planted(*options):
        found = re.findall(r"/(\d+)/(\d+)/", report_of(machine, recording, *options).read_text())
        return {(int(kind), int(number)) for kind, number in found}

    kept = {(kind, number) for kind, numbers in KEPT.items() for number in numbers}
    shown = {kind for kind, _ in planted() - kept}
    assert shown >= ({1, 26} if source == "trace" else {1, 3, 4, 8, 10, 13, 14, 21, 27})
    assert planted("--redact") <= kept
