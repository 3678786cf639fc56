"""`import` on what people's own loops write: `date`, echoed commands and their own headers."""

import random
import re

import pytest

from harness import MIB
from logs import (
    QUERY_HEADER,
    START,
    at,
    attempt,
    busy,
    imported,
    loads,
    query_row,
    right_loads,
    timestamp,
)

ROWS = "".join(f"{query_row(gpu)}\n" for gpu in range(3))
ROUND = f"{QUERY_HEADER}\n{ROWS}"
COMMAND = "nvidia-smi --query-gpu=utilization.gpu,memory.used --format=csv"

# One round, as a format of strftime's.
DATE_FORMS = {
    "date": "%a %b %e %H:%M:%S UTC %Y\n{round}",
    "with AM": "%a %d %b %Y %I:%M:%S %p UTC\n{round}",
    "another zone": "%a %b %e 11:%M:%S CET %Y\n{round}",
    "German": "Di %e. Mär %H:%M:%S UTC %Y\n{round}",
    "Japanese": "%Y年 3月 4日 火曜日 19:%M:%S JST\n{round}",
    "-Iseconds": "%Y-%m-%dT%H:%M:%S+00:00\n{round}",
    "with signs around it": "===== %Y-%m-%d %H:%M:%S =====\n{round}\n",
    "after a host": "ip-10-0-0-7 %a %b %e %H:%M:%S UTC %Y\n{round}",
    "before a host": "== %F %T on [dgx2.lab] ==\n{round}",
    "before a job's": "%F %T\nepoch3 2025-03-04 23:00:00\n{round}",
    "before a bar": "%F %T\r 5/10 [==>...] - ETA: 3s\n{round}",
    "after a bar": "\r 50%%|##  | 5/10 [00:01<00:01]%a %b %e %H:%M:%S UTC %Y\n{round}",
    "Get-Date": "\r\n%A, %B 4, %Y %I:%M:%S %p\r\n{round}",
    "on the header's line": "%a %b %e %H:%M:%S UTC %Y: {round}",
    "in brackets on that line": "[%Y-%m-%d %H:%M:%S] {round}",
    "set -x": "+ date\n%c\n+ {command}\n{round}+ sleep 600\n",
    "cmd": "\r\nD:\\jobs>date /T \r\n%a %m/%d/%Y \r\n\r\nD:\\jobs>time /T \r\n%I:%M %p\r\n\r\n"
    "D:\\jobs>{command} \r\n{round}",
    "stray bytes": "{nuls}\x1b[0m%c\a\n\ufeff{round}\x1b[K",
}


def dated(form, rounds):
    return "".join(
        at(600 * turn).strftime(form).format(round=text, command=COMMAND, nuls="\0" * 3)
        for turn, text in enumerate(rounds)
    )


@pytest.mark.parametrize("form", DATE_FORMS)
def test_dates_between_rounds_are_the_times(machine, form):
    summary = imported(machine, dated(DATE_FORMS[form], [ROUND] * 6))
    assert loads(summary) == right_loads(3)
    assert (summary["started_at"], summary["duration_s"]) == (START.timestamp(), 3600)


@pytest.mark.parametrize("options", [[], ["--row-interval=600"], ["--gpu-count=3"]])
def test_dated_rounds_that_lack_a_gpu_are_counted(machine, options):
    short = ROUND.replace(f"{query_row(1)}\n", "")
    log = dated(DATE_FORMS["date"], [ROUND, ROUND, short, short, ROUND, ROUND])
    result = attempt(machine, log, *options)
    assert result.returncode == 1
    assert "2 rounds lack a GPU, the first at line 13" in result.prose


def test_with_an_index_a_round_may_lack_a_gpu(machine):
    def round_of(*gpus):
        return f"index, {QUERY_HEADER}\n" + "".join(f"{n}, {query_row(n)}\n" for n in gpus)

    rounds = [round_of(0, 1, 2), round_of(0, 2), round_of(2), round_of(0, 1, 2)]
    assert loads(imported(machine, dated(DATE_FORMS["date"], rounds))) == right_loads(3)


@pytest.mark.parametrize("bar", ["\r 50%|##  | 5/10", "\r 50%|##  | 5/10 [00:01<00:01, 3it/s]"])
def test_rows_amid_a_jobs_output(machine, bar):
    log = f"timestamp, index, {QUERY_HEADER}\n" + "".join(
        f"epoch {turn}, loss 0.5\n{bar * gpu}{timestamp(turn)}, {gpu}, {query_row(gpu)}\n"
        for turn in range(8)
        for gpu in range(2)
    )
    assert loads(imported(machine, log, says="16 readings")) == right_loads(2)


def rows_at(times, load, uuid=""):
    """The load is given the row's number."""
    return f"timestamp, index, {'uuid, ' * bool(uuid)}utilization.gpu [%]\n" + "".join(
        f"{timestamp(time)}, 0, {uuid}{load(row)} %\n" for row, time in enumerate(times)
    )


@pytest.mark.parametrize(("pace", "offsets"), [(30, (0, 2)), (1, (0, 0.3)), (5, (0, 0.4, 2))])
def test_unlabelled_rows_of_several_machines_are_refused(machine, pace, offsets):
    noise = random.Random(1)
    times = [
        pace * turn + offset + (noise.random() / 30 if pace < 30 else 0)
        for turn in range(20)
        for offset in offsets
    ]

    def load(row):
        return busy(row % len(offsets)) + row % 5

    result = attempt(machine, rows_at(times, load))
    assert (result.returncode, f"groups of {len(offsets)}" in result.prose) == (1, True)
    advised = re.search(r"--row-interval \S+", result.prose)[0].split()
    ((mean, _),) = loads(imported(machine, rows_at(times, load), *advised))
    assert mean == pytest.approx(sum(map(load, range(len(times)))) / len(times), abs=0.1)
    assert len(imported(machine, rows_at(times, load, "GPU-5d2c, "))["gpus"]) == 1


@pytest.mark.parametrize(
    ("spacing", "load"),
    [
        pytest.param(
            lambda row, _: (1, 1, 58)[row % 3], lambda row: row // 3 * 37 % 100, id="bursts"
        ),
        pytest.param(lambda row, _: (2, 28)[row % 2], lambda row: row % 2 * 4, id="woken"),
        pytest.param(lambda row, _: (0.094, 0.109)[row % 2], lambda row: row % 2 * 90, id="ticks"),
        pytest.param(lambda row, _: (1, 2)[row % 2], lambda row: row % 2 * 90, id="rounded"),
        pytest.param(lambda _, chance: 1 + 5 * chance, lambda row: row % 2 * 90, id="jitter"),
    ],
)
def test_one_machines_uneven_rows_are_imported(machine, spacing, load):
    noise, times = random.Random(1), [0]
    for row in range(59):
        times.append(times[-1] + spacing(row, noise.random()))
    imported(machine, rows_at(times, load), says="60 readings")


def test_a_field_that_was_asked_for_twice_is_no_loss(machine):
    log = f"timestamp, {QUERY_HEADER}, memory.used [MiB]\n{timestamp(0)}, 10 %, 7 MiB, 7 MiB\n"
    result = attempt(machine, log)
    assert (result.returncode, "not imported" in result.prose) == (0, False)
    columns = "--columns=timestamp,-,memory.used,memory.used"
    imported(machine, log, columns, says="not imported: memory.used")


def own_log(header, row, gpus=1):
    """Evenly spaced, so that only a column can tell the GPUs apart."""
    rows = (
        row.format(
            time=at(turn + gpu / gpus).isoformat(" ", "milliseconds")[:-6],
            turn=turn,
            gpu=gpu,
            busy=busy(gpu),
            mib=100 * busy(gpu),
            gib=100 * busy(gpu) / 1024,
        )
        for turn in range(5)
        for gpu in range(gpus)
    )
    return "\n".join([header, *rows, ""])


CLEAR_HEADERS = {
    "timestamp,gpu_util_pct,mem_used_mb": ("{time},{busy},{mib}", 1),
    "Time;GPU Utilization (%);Memory Used (MiB)": ("{time};{busy};{mib}", 1),
    "elapsed_s,gpuUtil,vramUsedMB,cpu_percent": ("{turn}.5,{busy},{mib},99", 1),
    "time,gpu_load,gpu_memory": ("{time},{busy} %,{mib} MiB", 1),
    "time,gpu_util,gpu_mem_gib": ("{time},{busy},{gib}", 1),
    "time,gpu_util,gpu_mem_mb\n,%,MB": ("{time},{busy},{mib}", 1),
    "time,gpu0_util,gpu0_mem_mb": ("{time},{busy},{mib}", 1),
    "time,mem_used_mb,gpu_util,gpu_mem_mb": ("{time},64000,{busy},{mib}", 1),
    "time,GPUPercent,gpumem_mb": ("{time},{busy},{mib}", 1),
    "epoch,gpu_util,gpu_mem_mb": ("174108240{turn},{busy},{mib}", 1),
    "time,gpu_id,load,mem_mb,gpu_temp_1,gpu_temp_2": ("{time},{gpu},{busy},{mib},40,50", 2),
    "index,time,gpu_util,gpu_mem_mb": ("{turn},{time},{busy},{mib}", 1),
    "time,gpu_id,gpu_util,gpu_mem_mb": ("{time},{gpu},{busy},{mib}", 2),
    "time,gpu,util,mem_mb": ("{time},{gpu},{busy},{mib}", 2),
    "time,DeviceId,gpu_util,gpu_mem_mb": ("{time},{gpu},{busy},{mib}", 2),
    "time,local_rank,gpu_util,gpu_mem_mb": ("{time},{gpu},{busy},{mib}", 2),
}


@pytest.mark.parametrize("header", CLEAR_HEADERS)
def test_an_own_header_that_leaves_no_doubt(machine, header):
    row, gpus = CLEAR_HEADERS[header]
    summary = imported(machine, own_log(header, row, gpus), says="was read as --columns")
    assert loads(summary) == right_loads(gpus)
    assert summary["duration_s"] == pytest.approx(5, abs=0.5)


def test_a_column_called_gpu_is_the_index_only_if_it_takes_turns(machine):
    header = "time,gpu,mem_used_mb"
    assert loads(imported(machine, own_log(header, "{time},{gpu},{mib}", 2))) == [
        (None, 1000),
        (None, 5000),
    ]
    assert loads(imported(machine, own_log(header, "{time},{turn},{mib}"))) == [(None, 1000)]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("gpu_mem", "1000"),
        ("gpu_mem_gb", "1.5"),
        ("peak_gpu_mem_mb", "1000"),
        ("gpu_mem_free_mb", "1000"),
        ("ram_used_mb", "1000"),
        ("mem_used_mb,cpu_pct", "1000,5"),
        ("mem_used_mb,cpu0", "1000,5"),
        ("mem_used_mb,load1", "1000,5"),
        ("mem_used_mb,mem_avail_mb", "1000,5000"),
        ("load", "3.5"),
        ("gpu_power_w", "4939"),
        ("gpu_load", "1.0"),
        ("gpu_mem_util", "15"),
        ("gpu_power", "250000"),
    ],
)
def test_a_column_in_doubt_is_left_out(machine, heading, cell):
    log = own_log(f"time,gpu_temp_c,{heading}", "{time},62," + cell)
    (gpu,) = imported(machine, log, says=heading.split(",")[0])["gpus"]
    assert gpu["temperature_max_c"] == 62
    keys = "peak_device_memory_bytes utilization_mean_percent power_mean_w"
    assert [gpu[key] for key in keys.split()] == [None] * 3


SIDE_BY_SIDE = {
    "time,gpu0_util,gpu0_mem_mb,gpu1_util,gpu1_mem_mb": "10,1000,50,5000",
    "time,gpu_util_0,gpu_util_1,gpu_mem_mib_0,gpu_mem_mib_1": "10,50,1000,5000",
    "time,mem_used_mb,gpu_util,GPU 0 %,GPU 1 %,gpu0_vram_mb,gpu1_vram_mb": "9,30,10,50,1000,5000",
}


@pytest.mark.parametrize("header", SIDE_BY_SIDE)
def test_a_row_that_holds_several_gpus(machine, header):
    log = own_log(header, "{time}," + SIDE_BY_SIDE[header])
    result = attempt(machine, log[:-1])
    assert "10 readings of 2 GPUs over 5.0 s" in result.prose
    assert loads(machine.json("show", "log.gputime")) == right_loads(2)
    columns = result.prose.split("was read as --columns ")[1].split()[0].removesuffix(".")
    assert loads(imported(machine, log.split("\n", 1)[1], "--columns", columns)) == right_loads(2)


def test_gpus_side_by_side_keep_their_numbers_and_their_readings(machine):
    cells = ["10,50", ",70", "10,", "50", "10,60"]
    log = "time,gpu2_util,gpu5_util\n" + "".join(
        f"{timestamp(turn)},{each}\n" for turn, each in enumerate(cells)
    )
    summary = imported(machine, log, says="Left out 1 line")
    assert [gpu["index"] for gpu in summary["gpus"]] == [2, 5]
    assert [gpu["utilization_mean_percent"] for gpu in summary["gpus"]] == [
        10,
        pytest.approx(60, abs=3),
    ]
    result = attempt(machine, log, "--columns=timestamp,gpu2:utilization.gpu,memory.used")
    assert result.returncode and '"memory.used" is of no one GPU' in result.prose


def test_a_process_is_not_taken_for_a_gpu(machine):
    rows = f"index, {QUERY_HEADER}\n0, {query_row(0)}\n4321, python, 990 MiB\n"
    log = "".join(f"{at(60 * turn):%c}\n{rows}" for turn in range(4))
    assert loads(imported(machine, log)) == right_loads(1)


@pytest.mark.parametrize(
    "form",
    [
        "%Y%m%d_%H%M%S",
        "%Y%m%d%H%M%S",
        "%Y-%m-%d_%H-%M-%S",
        "二 3月  4 %T CST %Y",
        "Вт 04 мар %Y %T UTC",
        "%c\nETA 0:54:13\ndata of 2023-01-05",
    ],
)
def test_rarer_lines_of_date(machine, form):
    rows = f"index, {QUERY_HEADER}\n0, {query_row(0)}\n"
    dates = [at(0).strftime(form).split("\n")[0], *(at(60 * n).strftime(form) for n in (1, 2))]
    summary = imported(machine, "".join(f"{date}\n{rows}" for date in dates))
    assert (summary["started_at"], summary["duration_s"]) == (at(0).timestamp(), 180)


def test_numbers_as_a_spreadsheet_writes_them(machine):
    log = own_log("timestamp,power.draw [W],memory.used [MiB]", "{time},4.0000E+02 W,7e4")
    (gpu,) = imported(machine, log)["gpus"]
    assert (gpu["power_mean_w"], gpu["peak_device_memory_bytes"]) == (400, 70000 * MIB)
