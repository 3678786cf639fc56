"""`import` on the table of plain nvidia-smi, and on its lists of processes."""

import io
import os
import re
from pathlib import Path

import pandas as pd
import pytest

from harness import MIB
from logs import (
    BORDER,
    DRIVERS,
    QUERY_HEADER,
    START,
    at,
    attempt,
    imported,
    loads,
    query_row,
    right_loads,
    table,
    timestamp,
)

TABLES = [table(5 * turn) for turn in range(4)]
LOOP = "".join(TABLES)


def readings(machine, metric):
    entries = pd.read_csv(io.StringIO(machine.call("export", "log.gputime", "--format=csv").stdout))
    return entries[entries.metric == metric]


def processes(summary):
    return sorted(
        (each["pid"], each["name"], each["peak_listed_memory_bytes"] / MIB)
        for each in summary["processes"]
    )


@pytest.mark.parametrize("driver", DRIVERS)
def test_the_table_of_every_driver(machine, driver):
    summary = imported(machine, "".join(table(5 * turn, driver=driver) for turn in range(3)))
    assert loads(summary) == right_loads(2)
    assert (summary["started_at"], summary["duration_s"]) == (START.timestamp(), 15)
    keys = "name driver_version memory_total_bytes power_mean_w energy_j temperature_max_c"
    figures = [summary["gpus"][1][key] for key in keys.split()]
    assert figures == ["Card X", driver, 16384 * MIB, 101, 1515, 62]
    assert processes(summary) == [(4000, "./train", 990), (4001, "./train", 4990)]


def with_each_line(change):
    return "".join(change(line) + "\n" for line in LOOP.splitlines())


BAR = "\r 50%|#####     | 5/10 [00:01<00:01,  3.00it/s, loss=0.5]"
SURROUNDINGS = {
    "a job's lines": with_each_line(lambda line: f"{line}\n| epoch 3 | loss 0.5 | 80% | 12MiB |"),
    "a progress bar": with_each_line(lambda line: BAR + line),
    "a tab after each line": with_each_line(lambda line: line + "\t"),
    "other bytes after each": with_each_line(lambda line: line + "\u00a0\u200b\x7f^M "),
    "a blank after CR": with_each_line(lambda line: line + "\r\t"),
    "a bar after each line": with_each_line(lambda line: line + BAR),
    "a bar without CR after each": with_each_line(lambda line: line + BAR[1:]),
    "bars around the times": re.sub(r"Tue Mar.*", lambda time: BAR + time[0] + 2 * BAR, LOOP),
    "Keras after the times": re.sub(r"Tue Mar.*", r"\g<0> 5/10 [==>...] - ETA: 3s", LOOP),
    "a host before `date`": re.sub(r"(Tue Mar  4 \S+)", r"gpu-node07 \1 UTC", LOOP),
    "a job's own times": with_each_line(lambda line: f"{line}\n2025-03-04 23:00:00 INFO saved"),
    "a long start": "Collecting torch, 1, 2\n" * 15000 + LOOP,
    "srun's labels": with_each_line(lambda line: f" 0: {line}"),
    "colours and CRLF": with_each_line(lambda line: f"\x1b[32m{line}\x1b[0m\r"),
    "`clear` and `date`": "".join(f"\x1b[H\x1b[2J{START:%c}\n{each}" for each in TABLES),
    "`date` for its first line": re.sub(r"Tue Mar  4 (\S+) 2025", r"2025-03-04 \1", LOOP),
    "a crash's NULs": ("\0" * 900).join(TABLES),
    "a cut end": LOOP + table(20)[: table(20).index("000MiB")],
    "one query first": f"{QUERY_HEADER}\n99 %, 9 MiB\n{LOOP}",
    "PowerShell": LOOP.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("case", SURROUNDINGS)
def test_tables_amid_other_output(machine, case):
    summary = imported(machine, SURROUNDINGS[case])
    assert loads(summary) == right_loads(2)
    assert (summary["started_at"], summary["duration_s"]) == (START.timestamp(), 20)
    assert [each[0] for each in processes(summary)] == [4000, 4001]


def without_line(text, part):
    return "".join(line for line in text.splitlines(keepends=True) if part not in line)


WHOLE = table(5, (0, 1, 2))
LACKING = {
    "the driver numbers the rest anew": table(5, (0, 2)),
    "its name is lost": without_line(WHOLE, ":02:00.0"),
    "its figures are lost": without_line(WHOLE, "5000MiB"),
    "the border and the next name too": without_line(
        without_line(WHOLE, "5000MiB"), ":03:00.0"
    ).replace("Disabled |\n" + BORDER, "Disabled |\n"),
}


@pytest.mark.parametrize("case", LACKING)
def test_a_table_that_lacks_a_gpu_shifts_nothing(machine, case):
    log = table(0, (0, 1, 2)) + LACKING[case] + table(10, (0, 1, 2))
    result = attempt(machine, log)
    assert result.returncode == 0, result.stderr
    assert loads(machine.json("show", "log.gputime")) == right_loads(3)


def test_what_a_table_does_not_know_is_not_zero(machine):
    log = re.sub(r"10\dW", "N/A", LOOP).replace("10%", "N/A")
    log = re.sub(r"\d*990MiB", "N/A", log)
    summary = imported(machine, log)
    first = summary["gpus"][0]
    assert (first["utilization_mean_percent"], first["power_mean_w"]) == (None, None)
    assert first["peak_device_memory_bytes"] == 1000 * MIB
    assert [each["peak_listed_memory_bytes"] for each in summary["processes"]] == [None, None]


def test_a_loop_that_is_faster_than_its_timestamps(machine):
    summary = imported(machine, "".join(table(turn // 4) for turn in range(16)), says="spread")
    assert (summary["duration_s"], summary["gpus"][0]["energy_j"]) == (4, 400)


def test_tables_at_a_jobs_start_and_end_do_not_stand_for_the_job(machine):
    summary = imported(machine, table(0) + "training\n" + table(7200), says="single tables")
    assert (summary["duration_s"], summary["gpus"][0]["energy_j"]) == (7201, 200)


def test_the_tables_of_two_machines_are_not_taken_for_one(machine):
    log = "".join(table(5 * turn, first_pid=4000 + 100 * (turn % 2)) for turn in range(12))
    result = attempt(machine, log)
    assert (result.returncode, "mixes several machines" in result.prose) == (1, True)


@pytest.mark.parametrize("sign", ["", ":"])
def test_dates_beside_two_hosts_are_not_taken_for_one_machines(machine, sign):
    dates = [f"node{turn % 2}{sign} {at(5 * turn):%F %T}\n" for turn in range(4)]
    for text in TABLES[0].split("\n", 1)[1], f"{QUERY_HEADER}\n{query_row(0)}\n":
        result = attempt(machine, "".join(date + text for date in dates))
        assert (result.returncode, 'both "node0" and "node1"' in result.prose) == (1, True)


def without_processes(text):
    return without_line(text, "./train")


@pytest.mark.parametrize("offsets", [(0, 2), (0, 1, 7)])
def test_machines_that_list_no_processes_are_told_by_their_rhythm(machine, offsets):
    times = [30 * turn + offset for turn in range(6) for offset in offsets]
    log = "".join(table(time) for time in times)
    result = attempt(machine, without_processes(log))
    assert (result.returncode, f"groups of {len(offsets)}" in result.prose) == (1, True)
    advised = re.search(r"--row-interval \S+", result.prose)[0].split()
    assert loads(imported(machine, without_processes(log), *advised)) == right_loads(2)
    assert loads(imported(machine, log)) == right_loads(2)


def test_a_loop_that_is_sometimes_slow_is_of_one_machine(machine):
    times = [0, 5, 10, 19, 24, 30, 35, 47, 52, 57, 62, 71, 76, 85, 90, 96, 101, 106, 119]
    log = without_processes("".join(table(time) for time in times))
    assert loads(imported(machine, log)) == right_loads(2)


def test_each_rank_may_print_a_table_at_its_start(machine):
    summary = imported(machine, 3 * TABLES[0] + LOOP)
    assert (loads(summary), summary["duration_s"]) == (right_loads(2), 20)


def test_rows_after_a_first_table_are_the_log(machine):
    rows = "".join(f"{timestamp(turn)}, {query_row(2)}\n" for turn in range(9))
    for header in f"timestamp, {QUERY_HEADER}", "timestamp,gpu_util_pct,gpu_mem_mb":
        assert loads(imported(machine, f"{table(0)}{header}\n{rows}")) == [(90, 9000)]


def test_mig_instances(machine):
    instances = "".join(
        f"|  0    {2 + n}   0   {n}  |  {300 + n}MiB / 8192MiB  | 60  0 |  3  0  3  0  3 |\n"
        f"|                |    0MiB / 4096MiB  |       |                |\n{BORDER}"
        for n in range(2)
    )
    log = LOOP.replace("| Processes:", f"| MIG devices: |\n{instances}\n{BORDER}| Processes:")
    assert loads(imported(machine, log)) == right_loads(2)
    memory = readings(machine, "mig.memory.used")
    assert (memory.groupby("mig").value.max() / MIB).to_dict() == {0: 300, 1: 301}


@pytest.mark.parametrize("name", ["h100-590", "h100-mig-590", "l40s-595", "windows-rtx2080s-610"])
def test_real_tables_agree_with_their_text(machine, name):
    if not os.environ.get("GPUTIME_SAMPLES"):
        pytest.skip("needs real logs in GPUTIME_SAMPLES")
    capture = Path(os.environ["GPUTIME_SAMPLES"], f"capture-{name}.txt").read_text()
    tables = "".join(re.findall(r"^\w{3} \w{3} .*\n\+-.*\n(?:[|+].*\n| *\n)+", capture, re.M))
    rows = re.findall(r"(\d+)C +P\d+ +(\d+)W / +\d+W \| +(\d+)MiB", tables)
    heat, watts, mebibytes = (max(map(int, column)) for column in zip(*rows))
    (gpu,) = imported(machine, tables)["gpus"]
    assert (gpu["temperature_max_c"], gpu["power_max_w"]) == (heat, watts)
    assert gpu["peak_device_memory_bytes"] == mebibytes * MIB


def process_log(rows, gpu_column=""):
    header = f"timestamp, {gpu_column}pid, process_name, used_gpu_memory [MiB]\n"
    return header + "".join(f"{timestamp(time)}, {row} MiB\n" for time, row in rows)


@pytest.mark.parametrize("end", [None, -1], ids=["whole", "no last line end"])
@pytest.mark.parametrize("name", ["worker --gpus=0,1", "ray::Worker(a, b)"])
def test_processes_are_summed_for_each_round(machine, end, name):
    rows = [
        (turn, row)
        for turn in range(3)
        for row in (f"11, python, {1000 * (turn + 1)}", f"12, {name}, 500")
    ]
    summary = imported(machine, process_log(rows)[:end], says="their sum over all GPUs")
    assert (loads(summary), summary["duration_s"]) == ([(None, 3500)], 3)
    assert [(pid, peak) for pid, _, peak in processes(summary)] == [(11, 3000), (12, 500)]


def test_processes_stay_with_their_gpu_while_another_has_none(machine):
    rows = [
        (turn, row)
        for turn in range(6)
        for row in ("GPU-a, 11, python, 1000", "GPU-b, 11, python, 5000")[turn in (2, 3) :]
    ]
    assert loads(imported(machine, process_log(rows, "gpu_uuid, "))) == [(None, 1000), (None, 5000)]


def test_a_process_holds_no_memory_in_the_rounds_that_list_nothing(machine):
    rows = [(time, "11, first, 3000") for time in range(4)]
    rows += [(time, "12, second, 100") for time in range(11, 15)]
    imported(machine, process_log(rows), says="1 gap")
    seconds = readings(machine, "gpu.memory.used").groupby("value").duration_s.sum()
    assert seconds.to_dict() == {100 * MIB: 4, 3000 * MIB: 4}


@pytest.mark.parametrize(("heading", "cell"), [("name, ", "python, "), ("", "")])
def test_a_process_without_its_pid_is_not_taken_for_a_gpu(machine, heading, cell):
    log = f"timestamp, {heading}used_gpu_memory [MiB]\n"
    log += "".join(f"{timestamp(turn)}, {cell}100 MiB\n" for turn in range(4))
    result = attempt(machine, log)
    assert (result.returncode, "processes without their pid" in result.prose) == (1, True)
    advised = re.search(r"--columns \S+", result.prose)[0].split()
    summary = imported(machine, log, *advised)
    assert (loads(summary), summary["gpus"][0]["name"]) == ([(None, 100)], None)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("index", [True, False])
def test_a_loop_that_lists_both_gpus_and_processes(machine, order, index):
    gpus = "index, " * index + f"{QUERY_HEADER}\n"
    gpus += "".join(f"{gpu}, " * index + f"{query_row(gpu)}\n" for gpu in range(2))
    listed = "pid, " + "process_name, " * index + "used_gpu_memory [MiB]\n"
    listed += "77, " + "python, " * index + "7777 MiB\n"
    log = "".join(f"{at(60 * n):%c}\n" + "".join([gpus, listed][::order]) for n in range(4))
    summary = imported(machine, log, says="Left out 4 rows of processes")
    assert (loads(summary), summary["duration_s"]) == (right_loads(2), 240)
