"""`import` on logs as people save them, and on the real ones in GPUTIME_SAMPLES."""

import codecs
import io
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest

from harness import MIB
from logs import attempt, imported

START = datetime(2026, 3, 14, 15, 9, 26, 500000)
HEADER = (
    "timestamp, index, name, utilization.gpu [%], memory.used [MiB], memory.total [MiB], "
    "power.draw [W]"
)
COLUMNS = "timestamp,index,name,utilization.gpu,memory.used,memory.total,power.draw"
ROUNDS = 6


def stamp(seconds):
    return f"{START + timedelta(seconds=seconds):%Y/%m/%d %H:%M:%S.%f}"[:-3]


ROWS = [
    f"{stamp(2 * turn + gpu / 500)}, {gpu}, Card, {10 * turn + gpu} %, "
    f"{11000 + 100 * turn + gpu} MiB, 24576 MiB, {100.25 + turn + 50 * gpu:.2f} W"
    for turn in range(ROUNDS)
    for gpu in range(2)
]
LOG = "\n".join([HEADER, *ROWS, ""])
BARE = re.sub(r" (%|MiB|W)(?=[,\n])", "", LOG)
EXPECTED = [(0, 25, 11500 * MIB, 102.75, 105.25), (1, 26, 11501 * MIB, 152.75, 155.25)]


def figures(summary):
    keys = "index utilization_mean_percent peak_device_memory_bytes power_mean_w power_max_w"
    return [tuple(gpu[key] for key in keys.split()) for gpu in summary["gpus"]]


def without_column(log, place):
    rows = (line.split(", ") for line in log.splitlines())
    return "".join(", ".join(row[:place] + row[place + 1 :]) + "\n" for row in rows)


def in_spreadsheet(log):
    log = re.sub(r"(\d)\.(\d+)(?=,|\n| W)", r"\1,\2", log).replace(", ", ";")
    return re.sub(r"(\d{4})/(\d\d)/(\d\d)", r"\3.\2.\1", log).replace("\n", "\r\n")


HEADLESS = LOG.split("\n", 1)[1]
FORMS = {
    "units": (LOG,),
    "nounits": (BARE,),
    "noheader": (HEADLESS, "--columns", COLUMNS),
    "no index": (without_column(LOG, 1),),
    "no timestamps": (without_column(LOG, 0), "--row-interval", "2"),
    "neither, in a shell's loop": (
        without_column(
            without_column(
                "".join(f"{HEADER}\n{a}\n{b}\n" for a, b in zip(ROWS[::2], ROWS[1::2])), 0
            ),
            0,
        ),
        "--row-interval",
        "2",
    ),
    "neither, counted": (
        without_column(without_column(LOG, 0), 0),
        "--row-interval=2",
        "--gpu-count=2",
    ),
    "header only later": ("\n".join([*ROWS[:4], HEADER, *ROWS[4:], ""]),),
    "changed header": (
        "\n".join([HEADER, *ROWS[:4], ""]) + without_column("\n".join([HEADER, *ROWS[4:]]), 2),
    ),
    "crlf": (LOG.replace("\n", "\r\n"),),
    "cr": (LOG.replace("\n", "\r"),),
    "utf-8 with a mark": (codecs.BOM_UTF8 + LOG.encode(),),
    "joined, each with a mark": (
        "".join("\n".join(["\ufeff" + HEADER, *rows, ""]) for rows in (ROWS[:4], ROWS[4:])),
    ),
    "one serial number for a board": (
        re.sub(r", [01],", ", 0324,", LOG.replace("index", "serial")),
    ),
    "`date` before each header": ("".join(f"Sat Mar 14\n{HEADER}\n{row}\n" for row in ROWS),),
    "powershell": (codecs.BOM_UTF16_LE + LOG.replace("\n", "\r\n").encode("utf-16-le"),),
    "big-endian and cut": (codecs.BOM_UTF16_BE + (LOG + "20").encode("utf-16-be")[:-1],),
    "title": (f"Run 3, batch 64\n$ nvidia-smi --query-gpu={COLUMNS} --format=csv -l 2\n\n{LOG}",),
    "cut in a number": (BARE + BARE.splitlines()[-2].replace(":36.", ":38.")[:-4],),
    "cut in the timestamp": (LOG + ROWS[0][:15],),
    "no last line end": (LOG[:-1],),
    "spreadsheet": (in_spreadsheet(BARE),),
    "spreadsheet with units, a title and totals": (
        "2026 runs;;;;;;\r\n" + in_spreadsheet(LOG) + ";;;;;;\r\nMean;;;25,5;;;\r\n",
    ),
    "thousands": (re.sub(r";(11|24)(\d{3})", r";\1.\2", in_spreadsheet(BARE)),),
    "quoted": (re.sub(r"[^,\n]+", lambda cell: f'"{cell[0].strip()}"', LOG),),
    "tabs": (LOG.replace(", ", "\t"),),
    "american": (re.sub(r"2026/03/14 15(\S+),", r"3/14/2026 3\1 PM,", LOG),),
    "iso": (re.sub(r"2026/03/14 15(\S+),", r"2026-03-14T17\1+02:00,", LOG),),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_figures(machine, form):
    summary = imported(machine, *FORMS[form])
    assert figures(summary) == EXPECTED
    assert summary["duration_s"] == pytest.approx(2 * ROUNDS, abs=0.003)
    assert summary["gpus"][1]["energy_j"] == 152.75 * 2 * ROUNDS
    assert summary["gpus"][1]["memory_total_bytes"] == 24576 * MIB
    is_timed = "--row-interval" not in " ".join(FORMS[form][1:])
    assert summary["started_at"] == (START.replace(tzinfo=UTC).timestamp() if is_timed else None)


def power_log(*stamps):
    return "timestamp, index, power.draw [W]\n" + "".join(f"{each}, 0, 10\n" for each in stamps)


TURNS = without_column(BARE, 1).splitlines(keepends=True)
MANY_TURNS = [f"{stamp(turn + gpu / 500)}, 5\n" for turn in range(600) for gpu in range(2)]
TWO_POWERS = ["--columns", "timestamp,power.draw", "--gpu-count", "2"]
DMON = (
    "# gpu   pwr  temp    sm   mem\n# Idx     W     C     %     %\n    0    47    35    70     6\n"
)
REFUSALS = {
    "no header": ([HEADLESS], "name the 7 columns in their order, such as --columns"),
    "too few columns": ([HEADLESS, "--columns", "timestamp,power.draw"], "names 2 columns, but"),
    "wrong unit": (
        [HEADLESS, "--columns", "timestamp,index,-,memory.used,-,-,-"],
        'line 1: "0 %" for memory.used has another unit',
    ),
    "wrong range": (
        [BARE, "--columns", "timestamp,index,-,-,utilization.gpu,-,-"],
        "line 2 has a value that its column cannot have",
    ),
    "converted": ([BARE.replace("used [MiB]", "used [GiB]")], "is not in nvidia-smi's unit"),
    "no timestamps": ([without_column(LOG, 0)], "no timestamps; give the seconds"),
    "dmon": ([DMON], "--row-interval 1, which is dmon's default"),
    "gpumon": (["0,45,12,70.52,41\n"], "--row-interval 10, which is gpumon.py's default"),
    "pmon": (["# gpu pid type sm mem\n 0 12 C 5 5\n"], "lists processes"),
    "processes in CSV": (["uuid, pid, power.draw\nGPU-a, 12, 70\n"], "lists processes"),
    "whose names": (["time,gpu,mem\n10:00:00,5,7\n"], "--columns"),
    "date": ([power_log("03/04/2026 10:00:00")], "--date-order dmy or --date-order mdy"),
    "minutes only": ([power_log(*["14.03.2026 15:09"] * 5)], "lost digits"),
    "no hours": ([power_log("09:26.5")], "--row-interval SECONDS"),
    "backwards": ([power_log(stamp(0), stamp(60), stamp(1))], "line 4: the time goes back by 59"),
    "whole seconds": ([re.sub(r"\.50\d", "", "".join(TURNS))], "with --gpu-count"),
    "lost row": (
        ["".join(MANY_TURNS[:1101] + MANY_TURNS[1102:]), "--columns", "timestamp,power.draw"],
        "a row is missing shortly before line 11",
    ),
    "lost row, counted": (
        ["".join(MANY_TURNS[:101] + MANY_TURNS[102:]), *TWO_POWERS],
        "a row is missing shortly before line 10",
    ),
    "cut at its start": (["".join(MANY_TURNS[1:]), *TWO_POWERS], "a row is missing"),
    "an error in place of a row": (
        ["power.draw\n1\n9\nUnknown Error\n9\n1\n9\n", "--row-interval=1", "--gpu-count=2"],
        "line 4 is no reading and the rows do not come out even",
    ),
    "uneven, with nothing between the rounds": (
        ["temperature.gpu (°C)\n1\n9\n1\n", "--row-interval=1", "--gpu-count=2"],
        "which is the last 1 row if the logger was stopped",
    ),
    "a GPU more, late in the log": (
        ["power.draw\n1\n" * 1100 + "9\n", "--row-interval=1"],
        "line 2201 makes its round longer",
    ),
    "slow driver": (
        [
            "timestamp, power.draw\n"
            + "".join(f"{stamp(turn + gpu / 5)}, 5\n" for turn in range(20) for gpu in range(4))
        ],
        "with --gpu-count",
    ),
    "fahrenheit": (["temperature.gpu [°F]\n150\n", "--row-interval=1"], "not in nvidia-smi's unit"),
    "two cards": (
        ["name, power.draw\nOne, 5\nOther, 6\n", "--row-interval", "1"],
        'both "One" and "Other"; say how many',
    ),
    "fraction": ([BARE.replace("Card, 10,", "Card, 0.1,")], "percent or a fraction"),
    "thousands": (["index;power.draw\n0;1,250\n", "--row-interval=1"], "thousands separator"),
    "malformed": ([BARE.replace("11100", "11x00")], 'line 4: "11x00" for memory.used is no'),
    "ragged": ([LOG + "1, 2\n" * 20], "line 14 and 19 more do not fit"),
    "header only": ([HEADER + "\n"], "no readings"),
    "empty": ([""], "it is empty"),
    "packed": ([b"\x1f\x8b\x08\0\0\0\0\0"], "unpack it"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_what_cannot_be_known_is_refused_with_its_remedy(machine, case):
    arguments, message = REFUSALS[case]
    result = attempt(machine, *arguments)
    assert (result.returncode, message in result.prose) == (1, True), result.stderr
    assert not list(machine.directory.glob("log.*"))


def test_deductions_and_omissions_are_told(machine):
    log = "".join(TURNS).replace("name", "pstate").replace("Card, 10,", "Card, 4294967295,")
    log = log.replace("102.25", "GPU is lost") + "Unable to determine the device handle\n2026/0"
    told = attempt(machine, log).prose
    for words in (
        "12 readings of 2 GPUs",
        "taken for 2 GPUs in turn, as the timestamps suggest",
        "read as UTC",
        "Columns not imported: pstate.",
        "1 impossible value, at line 4",
        "1 value that is no number, at line 6",
        "1 line that is no reading, at line 14",
        "The last line has no end, may be cut, and was left out",
    ):
        assert words in told


def test_options_that_the_log_belies_are_questioned(machine):
    imported(machine, LOG, "--row-interval=1", says="span 10.0 s, but --row-interval makes it 6.0")
    assert "span" not in attempt(machine, LOG, "--row-interval=2").prose
    imported(machine, "".join(TURNS), "--gpu-count=3", says="timestamps suggest 2 GPUs in turn")


def rounds_log(rounds, before, timed=False):
    """GPU n always draws n + 1 watts."""
    return "".join(
        before
        + "".join(f"{stamp(9 * turn + gpu / 500)}, " * timed + f"{gpu + 1}\n" for gpu in gpus)
        for turn, gpus in enumerate(rounds)
    )


def powers(summary):
    return [(gpu["power_mean_w"], gpu["power_max_w"]) for gpu in summary["gpus"]]


WHOLE, SHORT = [0, 1, 2], [0, 2]
ROUND_FORMS = {
    "headers": ("Sat Mar 14\npower.draw [W]\n", False, "--row-interval=9"),
    "`date` lines": ("Sat Mar 14\n", False, "--row-interval=9", "--columns=power.draw"),
    "times": ("", True, "--columns=timestamp,power.draw"),
    "times and headers": ("timestamp, power.draw\n", True),
}


@pytest.mark.parametrize("form", ROUND_FORMS)
@pytest.mark.parametrize("earlier", [0, 2, 400])
def test_rounds_that_lack_a_gpu_stop_the_import(machine, form, earlier):
    """Three of them, so that the rows come out even."""
    before, timed, *options = ROUND_FORMS[form]
    log = rounds_log([WHOLE] * earlier + [SHORT] * 3 + [WHOLE] * 2, before, timed)
    assert attempt(machine, log, *options).returncode == 1
    result = attempt(machine, log, *options, "--gpu-count=3")
    assert result.returncode == 1
    assert "delete every round that does not have 3 rows" in result.prose
    mended = rounds_log([WHOLE] * (earlier + 2), before, timed)
    assert powers(imported(machine, mended, *options, "--gpu-count=3")) == [(1, 1), (2, 2), (3, 3)]


@pytest.mark.parametrize("form", ROUND_FORMS)
def test_a_short_last_round_is_left_out(machine, form):
    before, timed, *options = ROUND_FORMS[form]
    log = rounds_log([WHOLE] * 4 + [SHORT], before, timed)
    summary = imported(machine, log, *options, "--gpu-count=3", says="Left out the last round")
    assert powers(summary) == [(1, 1), (2, 2), (3, 3)]


@pytest.mark.parametrize("column", ["memory.total", "driver_version"])
def test_a_description_may_change_but_not_alternate(machine, column):
    def log(cells):
        rows = (f"{stamp(time)}, 0, 5, {cell}\n" for time, cell in enumerate(cells))
        return f"timestamp, index, power.draw, {column}\n" + "".join(rows)

    assert powers(imported(machine, log([580, 580, 590, 590, 580]))) == [(5, 5)]
    result = attempt(machine, log([580, 590] * 2))
    assert (result.returncode, "each machine's rows apart" in result.prose) == (1, True)


def test_readings_keep_their_fractions(machine):
    imported(
        machine, "temperature.gpu, utilization.gpu\n41.250, 12.25\n44.625, 7\n", "--row-interval=1"
    )
    table = pd.read_csv(io.StringIO(machine.call("export", "log.gputime", "--format=csv").stdout))
    assert machine.json("show", "log.gputime")["gpus"][0]["temperature_max_c"] == 44.625
    assert sorted(table.value) == [7, 12.25, 41.25, 44.625]


def test_appended_logs_of_one_gpu_are_not_rounds(machine):
    parts = [[f"{stamp(4 * part + row)}, {row}\n" for row in range(4)] for part in range(3)]
    log = "".join("timestamp, power.draw\n" + "".join(rows) for rows in parts)
    assert figures(imported(machine, log)) == [(0, None, None, 1.5, 3)]


@pytest.mark.parametrize("quote", ["", '"'])
def test_second_best_columns_and_bits(machine, quote):
    """Rows as nvidia-smi writes them are read by other code than those of a spreadsheet."""
    header = "power.draw.instant, power.draw, clocks_throttle_reasons.active, fan.speed, pstate\n"
    rows = ["1.50 W,10.25 W,0x04,[N/A],P0", "20.75 W,[N/A],0x00,40 %,P0", "3 W,29 W,0x00,50 %,P8"]
    log = "".join(", ".join(quote + c + quote for c in row.split(",")) + "\n" for row in rows)
    imported(machine, header + log, "--row-interval=1")
    table = pd.read_csv(io.StringIO(machine.call("export", "log.gputime", "--format=csv").stdout))
    assert table.groupby("metric").value.agg(list).to_dict() == {
        "gpu.power": [10.25, 20.75, 29],
        "gpu.throttle_reasons": [4, 0, 0],
        "gpu.fan": [40, 50],
    }


def test_unknown_values_are_not_zero(machine):
    log = LOG.replace("Card, 0 %", "Card, [N/A]")
    first, second = imported(machine, re.sub(r"15\d\.25 W", "[Not Supported]", log))["gpus"]
    assert (first["utilization_mean_percent"], first["temperature_max_c"]) == (30, None)
    assert (second["power_mean_w"], second["energy_j"]) == (None, None)


@pytest.mark.parametrize("convert", [str, lambda log: log.replace(",", ";").replace(".", ",")])
def test_gpumon(machine, convert):
    log = "0,40,10,70.50,41\n1,0,0,N/A,30\n0,60,20,80.00,43\n1,0,0,N/A,31\n"
    summary = imported(machine, convert(log), "--row-interval", "10", says="gpumon.py's")
    assert figures(summary) == [(0, 50, None, 75.25, 80), (1, 0, None, None, None)]
    assert (summary["duration_s"], summary["gpus"][0]["memory_activity_mean_percent"]) == (20, 15)


def test_dmon_with_times(machine):
    head = "#Time        gpu     fb     sm  mtemp  rxpci \n"
    head += "#HH:MM:SS    Idx     MB      %      C   MB/s \n"
    rows = [
        " 23:59:58      2    239      6      -      5 \n",
        " 00:00:01      2     74     10      -     15 \n",
    ]
    summary = imported(machine, head + "".join(rows))
    assert figures(summary) == [(2, 8, 239 * MIB, None, None)]
    assert (summary["started_at"], summary["duration_s"]) == (None, 6)
    assert summary["gpus"][0]["pcie_rx_mean_bytes_per_s"] == 10e6
    dated = head.replace("#Time", "#Date Time").replace("#HH", "#YYYYMMDD HH")
    summary = imported(machine, f"{dated} 20261231 {rows[0]} 20270101 {rows[1]}")
    assert summary["started_at"] == datetime(2026, 12, 31, 23, 59, 58, tzinfo=UTC).timestamp()
    assert summary["duration_s"] == 6


def test_date_order(machine):
    for order, (month, day) in ("dmy", (4, 3)), ("mdy", (3, 4)):
        summary = imported(machine, power_log("03/04/2026 10:00:00"), "--date-order", order)
        assert summary["started_at"] == datetime(2026, month, day, 10, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("day", "times", "start"),
    [
        ("2026/10/25", ["02:59:58", "02:59:59", "02:00:00"], "2026-10-25T00:59:58Z"),
        ("2026/03/29", ["01:59:58", "01:59:59", "03:00:00"], "2026-03-29T00:59:58Z"),
    ],
)
def test_daylight_saving(machine, day, times, start):
    machine.env["TZ"] = "CET-1CEST,M3.5.0,M10.5.0/3"
    summary = imported(machine, power_log(f"{day} 01:59:57", *(f"{day} {at}" for at in times)))
    first = datetime.fromisoformat(start).timestamp() - (3601 if "/10/" in day else 1)
    assert summary["started_at"] == first
    assert first + summary["duration_s"] == datetime.fromisoformat(start).timestamp() + 3


def test_uneven_rows_are_weighted_by_time_and_gaps_count_for_nothing(machine):
    def log(readings):
        rows = (f"{stamp(time)}, 0, {watts}\n" for time, watts in readings)
        return power_log() + "".join(rows)

    slower = [(time, 100) for time in range(10)] + [(10 + 9 * turn, 0) for turn in range(10)]
    assert imported(machine, log(slower))["gpus"][0]["power_mean_w"] == 10
    paused = [(time, 100) for time in range(10)] + [(1000 + time, 0) for time in range(10)]
    summary = imported(machine, log(paused), says="1 gap, the first before line 12")
    assert (summary["gpus"][0]["power_mean_w"], summary["gpus"][0]["energy_j"]) == (50, 1000)
    assert summary["duration_s"] == 1010


@pytest.mark.parametrize("starts", [[0], [0, 0.3], [0, 0.2, 0.5]])
def test_machines_that_are_mixed_in_one_log_are_suspected(machine, starts):
    times = [second + start + second % 7 / 100 for second in range(30) for start in starts]
    result = attempt(machine, power_log() + "".join(f"{stamp(at)}, 0, 100\n" for at in times))
    assert result.returncode == 0
    assert ("mixes several machines" in result.prose) == (len(starts) > 1)


def test_long_log_through_a_pipe(machine):
    rows = [f"{stamp(turn / 10)}, {turn % 100}.25\r\n" for turn in range(20000)]
    log = "".join(["timestamp, power.draw [W]\r\n", *rows]).encode("utf-16")
    assert machine.call("import", "-", "--tag", "a=b", input=log, text=False).returncode == 0
    summary = machine.json("show")
    assert (summary["duration_s"], summary["tags"]) == (2000, {"a": "b"})
    assert figures(summary) == [(0, None, None, 49.75, 99.25)]


def test_output_destroys_nothing(machine):
    first = imported(machine, LOG)
    assert attempt(machine, HEADLESS).returncode == 1
    assert machine.json("show", "log.gputime") == first
    second = imported(machine, LOG, says="log.1.gputime")
    assert machine.json("show", "log.1.gputime") == first
    assert {run["id"] for run in machine.json("list")} == {first["id"], second["id"]}
    result = machine.call("import", "log", "-o", "log")
    assert (result.returncode, (machine.directory / "log").read_text()) == (1, LOG)


@pytest.fixture
def samples():
    if not os.environ.get("GPUTIME_SAMPLES"):
        pytest.skip("needs real logs in GPUTIME_SAMPLES")
    return Path(os.environ["GPUTIME_SAMPLES"])


# A field's and dmon's names, the key, how pandas reduces it, and the key's unit and last digit.
CHECKS = [
    (["utilization.gpu", "sm"], "utilization_mean_percent", "mean", 1, 0.01),
    (["utilization.memory", "mem"], "memory_activity_mean_percent", "mean", 1, 0.01),
    (["memory.used"], "peak_device_memory_bytes", "max", MIB, 0),
    (["power.draw", "pwr"], "power_mean_w", "mean", 1, 0.01),
    (["power.draw", "pwr"], "power_max_w", "max", 1, 0),
    (["temperature.gpu", "temp", "gtemp"], "temperature_max_c", "max", 1, 0),
    (["clocks.current.sm", "pclk"], "sm_clock_mean_mhz", "mean", 1, 1),
    (["clocks.current.memory", "mclk"], "memory_clock_mean_mhz", "mean", 1, 1),
]


def assert_agrees(gpu, table):
    table = table.rename(columns=lambda name: name.split(" [")[0])
    for names, key, reduction, unit, digit in CHECKS:
        cells = next((table[name] for name in names if name in table), pd.Series([], dtype=str))
        values = pd.to_numeric(cells.astype(str).str.split().str[0], errors="coerce").dropna()
        wanted = pytest.approx(values.agg(reduction) * unit, abs=0.51 * digit)
        assert gpu[key] == (wanted if len(values) else None), key


def dmon_table(text):
    names = re.search(r"^# (gpu .*)", text, re.MULTILINE)[1].split()
    return pd.read_csv(io.StringIO(text), sep=r"\s+", comment="#", names=names)


@pytest.mark.parametrize(
    ("name", "columns", "gpus"),
    [
        ("rtx3090-lms-power.csv", None, 1),
        (
            "plato-noheader-units.csv",
            "timestamp,utilization.gpu,utilization.memory,memory.used,memory.free,"
            "temperature.gpu,power.draw",
            1,
        ),
        ("llama-noheader-nounits.csv", "timestamp,utilization.gpu,memory.used", 4),
    ],
)
def test_real_csv_agrees_with_pandas(machine, samples, name, columns, gpus):
    options = ["--columns", columns] if columns else []
    summary = imported(machine, (samples / name).read_bytes(), *options)
    table = pd.read_csv(samples / name, skipinitialspace=True, names=columns and columns.split(","))
    assert len(summary["gpus"]) == gpus
    for turn, gpu in enumerate(summary["gpus"]):
        assert_agrees(gpu, table[turn::gpus])


@pytest.mark.parametrize("name", ["gtx1080-keras", "k520-tensorflow", "v100-mxnet"])
def test_real_dmon_agrees_with_pandas(machine, samples, name):
    text = (samples / f"{name}.dmon").read_text()
    summary, table = imported(machine, text, "--row-interval", "1"), dmon_table(text)
    assert summary["duration_s"] == len(table)
    assert_agrees(*summary["gpus"], table)


@pytest.mark.parametrize("name", ["h100-590", "h100-mig-590", "l40s-595", "windows-rtx2080s-610"])
def test_logs_within_real_captures_agree_with_pandas(machine, samples, name):
    capture = (samples / f"capture-{name}.txt").read_text()

    def output_of(command):
        sections = re.findall(rf"^# \$ nvidia-smi {command}.*\n#+\n((?:.+\n)+)", capture, re.M)
        return "".join(sections)

    text = output_of("dmon")
    assert_agrees(*imported(machine, text, "--row-interval", "1")["gpus"], dmon_table(text))
    text = output_of("--query-gpu")
    table = pd.read_csv(io.StringIO(text), skipinitialspace=True).query("timestamp != 'timestamp'")
    (gpu,) = imported(machine, text)["gpus"]
    assert_agrees(gpu, table)
    assert gpu["name"] == table["name"][0]
