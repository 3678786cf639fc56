"""The advice in a refusal of `import` is taken from its text and followed."""

import bz2
import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import MIB, PROGRAM
from logs import (
    QUERY_HEADER,
    at,
    attempt,
    busy,
    imported,
    loads,
    query_row,
    right_loads,
    table,
    timestamp,
)

TURNS = range(6)


def refusal(machine, log, *options):
    result = attempt(machine, log, *options)
    assert result.returncode == 1, result.stderr
    return result.prose


def lines(make, gpus=1):
    return "".join(f"{make(turn, gpu)}\n" for turn in TURNS for gpu in range(gpus))


ROWS = lines(lambda turn, gpu: f"{timestamp(turn)}, {query_row(gpu)}")
LOG = f"timestamp, {QUERY_HEADER}\n{ROWS}"

# A log, and the figures once every option that its refusals spell out has been added.
SPELLED_OUT = {
    "no header": (ROWS, right_loads(1)),
    "after `nvidia-smi -L`": ("GPU 0: Card (UUID: GPU-a)\n" + ROWS, right_loads(1)),
    "after a table": (table(0, (2,)) + ROWS, right_loads(1)),
    "one column": ("1000 MiB\n900 MiB\n", [(None, 1000)]),
    "a date in a cell": (lines(lambda turn, _: f"{at(turn):%c}, {query_row(0)}"), right_loads(1)),
    "a date before each round": (
        lines(lambda turn, gpu: f"{at(turn):%c}: " * (gpu == 0) + query_row(gpu), 2),
        right_loads(2),
    ),
    "dmon": ("# gpu  sm  fb\n# Idx   %  MB\n" + "   0  10 1000\n" * 3, right_loads(1)),
    "tables without times": (
        "".join(table(0).split("\n", 1)[1] for _ in TURNS),
        right_loads(2),
    ),
    "units in doubt": (
        "time,util,mem\n" + ROWS.replace(" %", "").replace(" MiB", ""),
        [(10, 1000)],
    ),
    "gigabytes": ("time,gpu_mem_gb\n" + lines(lambda n, _: f"{timestamp(n)},1.5"), [(None, 1536)]),
    "columns for each GPU": (
        "time,gpu0_mem,gpu1_mem\n" + lines(lambda turn, _: f"{timestamp(turn)},1000,5000"),
        [(None, 1000), (None, 5000)],
    ),
    "day or month": (LOG.replace("2025/03/04", "04/03/2025"), right_loads(1)),
    "a fast loop in whole seconds": (
        f"timestamp, index, {QUERY_HEADER}\n"
        + lines(lambda turn, _: f"{timestamp(turn // 2)[:-4]}, 0, {query_row(0)}"),
        right_loads(1),
    ),
}


@pytest.mark.parametrize("case", SPELLED_OUT)
def test_options_that_are_spelled_out_work(machine, case):
    log, wanted = SPELLED_OUT[case]
    options = []
    while (result := attempt(machine, log, *options)).returncode:
        advice = re.search(r"(--[a-z-]+) ([a-z\d][\w.,:-]*?)(?:,? |$)", result.prose)
        assert advice and advice[1] not in options, result.stderr
        options += advice.groups()
    assert options
    assert loads(machine.json("show", "log.gputime")) == wanted


# A log, words of its refusal, the options that a user would make of them, and the figures.
ASKED_FOR = {
    "processes without a header": (
        lines(lambda turn, n: f"{timestamp(turn)}, {4000 + n}, python, 500 MiB", 2),
        "a list of processes has pid, process_name and used_memory",
        "--columns=timestamp,pid,process_name,used_memory",
        [(None, 1000)],
    ),
    "seconds": (
        "time,gpu_util_pct\n" + lines(lambda turn, _: f"{turn}.5,10"),
        "name its column elapsed in --columns",
        "--columns=elapsed,utilization.gpu",
        [(10, None)],
    ),
    "devices by name": (
        "time,device,gpu_util_pct\n"
        + lines(lambda turn, gpu: f"{timestamp(turn + gpu / 2)},cuda:{gpu},{busy(gpu)}", 2),
        "say how many there are with --gpu-count",
        "--gpu-count=2",
        [(10, None), (50, None)],
    ),
    "unknown headings": (
        "wann,wie_sehr\n" + lines(lambda turn, _: f"{timestamp(turn)},10"),
        'its header "wann,wie_sehr" names nothing',
        "--columns=timestamp,utilization.gpu",
        [(10, None)],
    ),
}


@pytest.mark.parametrize("case", ASKED_FOR)
def test_what_is_asked_for_is_enough(machine, case):
    log, words, option, wanted = ASKED_FOR[case]
    assert words in refusal(machine, log)
    assert loads(imported(machine, log, option)) == wanted


def test_joined_machines_are_split_where_it_says(machine):
    log = LOG + LOG.replace(query_row(0), query_row(1))
    told = refusal(machine, log)
    assert "several machines" in told and "sort" not in told
    place = int(re.search(r"split the log before line (\d+)", told)[1]) - 1
    rows = log.splitlines(keepends=True)
    parts = [loads(imported(machine, "".join(part))) for part in (rows[:place], rows[place:])]
    assert parts == [[(10, 1000)], [(50, 5000)]]


def test_an_hour_that_comes_twice_without_dates(machine):
    machine.env["TZ"] = "CET-1CEST,M3.5.0,M10.5.0/3"
    times = ["02:57", "02:58", "02:59", "02:00", "02:01"]
    log = "#Time gpu sm\n#HH:MM:SS Idx %\n" + "".join(f" {time}:00 0 10\n" for time in times)
    told = refusal(machine, log)
    assert "has no dates" in told and "TZ" not in told
    options = re.search(r"--row-interval \d+", told)[0].split()
    assert imported(machine, log, *options)["duration_s"] == 300


def labelled(label, text):
    return "".join(label + line for line in text.splitlines(keepends=True))


def two_ranks(first, second):
    return "".join(
        labelled(first, table(5 * turn, (0,))) + labelled(second, table(5 * turn, (1,)))
        for turn in TURNS
    )


def zstd_frame(content):
    """A frame of one raw block, since Python has no zstd before 3.14."""
    return b"\x28\xb5\x2f\xfd\x00\x00" + (len(content) << 3 | 1).to_bytes(3, "little") + content


COMMANDS = {
    "srun -l": (two_ranks(" 1: ", "11: ").encode(), "grep", right_loads(1)),
    "mpirun": (two_ranks("[1,0]<stdout>:", "[1,1]<stdout>:").encode(), "grep", right_loads(1)),
    "tegrastats": (
        lines(
            lambda turn, _: f"RAM 9/70MB CPU [9%@100] GR3D_FREQ {turn * 4}%@[600] GPU@40C"
        ).encode(),
        "cut",
        [(10, None)],
    ),
    "xz": (lzma.compress(LOG.encode()), "xz", right_loads(1)),
    "zstd": (zstd_frame(LOG.encode()), "zstd", right_loads(1)),
    "srun -l, and a progress bar before each line": (
        two_ranks(" 1: \r 50%|##  | 5/10", "11: \r 50%|##  | 5/10").encode(),
        "grep",
        right_loads(1),
    ),
    "bzip2": (bz2.compress(LOG.encode()), "bzip2", right_loads(1)),
}


@pytest.mark.parametrize("case", COMMANDS)
def test_commands_work(machine, case):
    log, tool, wanted = COMMANDS[case]
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    command = re.search(r"`([^`]+LOG[^`]+)`", attempt(machine, log).stderr)[1]
    command = command.replace("LOG", "log").replace("gputime", str(PROGRAM))
    subprocess.run(command, shell=True, check=True, env=machine.env, cwd=machine.directory)
    assert loads(machine.json("show")) == wanted


OTHER_FORMATS = {
    "`nvidia-smi -q`": "====NVSMI LOG====\nTimestamp : Tue Mar  4 10:00:00 2025\n    Gpu : 20 %\n",
    "`nvidia-smi -q -x`": '<?xml version="1.0" ?>\n<nvidia_smi_log>\n<gpu_util>2 %</gpu_util>\n',
    "`nvidia-smi pmon`": "# gpu  pid  type  sm  mem\n# Idx    #   C/G   %    %\n  0  12  C  5  5\n",
    "`nvidia-smi stats`": "0, pwrDraw , 1741082400000000, 71\n0, gpuUtil , 1741082400000000, 9\n",
    "gpustat's output": "node1  Tue Mar  4 10:00:00 2025\n[0] Card | 40'C,  20 % | 10 / 99 MB |\n",
    "gpustat's JSON": '{"hostname": "a", "query_time": "2025-03-04T10:00:00", "gpus": []}\n',
    "`dcgmi dmon`": "#Entity   GPUTL  FBUSD\nID\nGPU 0     10  1000\nGPU 1     50  5000\n",
    "nvitop's output": "│ NVITOP 1.3.2  Driver Version: 550.54  CUDA Driver Version: 12.4 │\n"
    "│ 30%  40C  P0  70W / 250W │ 1000MiB / 11264MiB │ 10% Default │\n",
    "nvtop's JSON": '[\n  {\n   "device_name": "Card",\n   "gpu_clock": "210MHz",\n'
    '   "gpu_util": "10%"\n  }\n]\n',
    "dcgm-exporter": 'DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-a"} 10\n',
    "`watch`": "\x1b[?1049h\x1b[H\x1b[2JEvery 2.0s: nvidia-smi\x1b[3;1H| 10% |\x1b[3;3H5",
    "a cut from nvidia-smi's table": "| N/A 40C P0 9W / 70W | 10MiB / 4096MiB | 20% Default |\n",
    "NVIDIA-SMI has failed": "NVIDIA-SMI has failed because it couldn't communicate\n",
    "no table of a GPU's readings": "Epoch 19: reducing the learning rate of group 0\n",
}


@pytest.mark.parametrize("name", OTHER_FORMATS)
def test_other_formats_are_named_with_the_command_for_a_good_log(machine, name):
    told = refusal(machine, OTHER_FORMATS[name])
    assert name in told
    assert re.search(r"`nvidia-smi --query-gpu=\S+ --format=csv -l 1 > gpu.csv`$", told)


OTHER_VENDORS = {
    "rocm-smi's output": "===== ROCm System Management Interface =====\n"
    "GPU  Temp   AvgPwr  SCLK    MCLK     Fan  Perf  PwrCap  VRAM%  GPU%\n"
    "0    35.0c  90.0W   800Mhz  1600Mhz  0%   auto  300.0W    5%   10%\n",
    "rocm-smi's CSV": "device,GPU Memory Allocated (VRAM%)\ncard0,5\n",
    "rocm-smi's JSON": '{"card0": {"GPU use (%)": "10"}}\n',
    "amd-smi's output": "GPU  POWER  GPU_TEMP  MEM_TEMP  GFX_UTIL  GFX_CLOCK\n"
    "  0  140 W     42 °C     35 °C      10 %    132 MHz\n",
    "npu-smi's table": "| npu-smi 23.0.3   Version: 23.0.3 |\n| 0  910B | OK | 93.1  45  0 / 0 |\n",
    "intel_gpu_top's log": " Freq MHz   IRQ RC6     Power W\n req  act    /s   %   gpu   pkg\n"
    " 300  300    12  90  0.10  4.20\n",
    "powermetrics' log": "*** Sampled system activity (Tue Mar  4 10:00:00 2025 +0000) ***\n"
    "GPU HW active residency:  10.00%\nGPU Power: 70 mW\n",
}


@pytest.mark.parametrize("name", OTHER_VENDORS)
def test_other_vendors_formats_are_named_without_advising_nvidia_smi(machine, name):
    told = refusal(machine, OTHER_VENDORS[name])
    assert f"it is {name}" in told and "nvidia-smi" not in told
    assert ("`gputime agent`" if name.startswith(("rocm", "amd")) else "write a CSV") in told


def advised_fields(machine):
    return re.search(r"--query-gpu=(\S+)", refusal(machine, "nothing\n"))[1].split(",")


def test_the_good_log_needs_no_option(machine):
    fields = advised_fields(machine)

    def row(turn, gpu):
        cells = {"timestamp": timestamp(turn), "index": gpu, "name": "Card"}
        cells |= {"utilization.gpu": f"{busy(gpu)} %", "memory.used": f"{100 * busy(gpu)} MiB"}
        cells |= {"memory.total": "8192 MiB", "power.draw": "70.50 W", "temperature.gpu": 62}
        return ", ".join(str(cells[field]) for field in fields)

    summary = imported(machine, ", ".join(fields) + "\n" + lines(row, 2))
    assert loads(summary) == right_loads(2)
    keys = ["memory_total_bytes", "power_mean_w", "temperature_max_c"]
    assert [summary["gpus"][1][key] for key in keys] == [8192 * MIB, 70.5, 62]


def test_a_real_nvidia_smi_has_the_advised_fields(machine):
    if not os.environ.get("GPUTIME_SAMPLES"):
        pytest.skip("needs real logs in GPUTIME_SAMPLES")
    capture = Path(os.environ["GPUTIME_SAMPLES"], "capture-h100-590.txt").read_text()
    assert set(advised_fields(machine)) <= set(re.findall(r'"([a-z_.]+)"', capture))


def test_the_header_that_is_advised_for_other_vendors(machine):
    header = refusal(machine, "| HL-SMI Version: hl-1.0 |\n").split()[-1]
    rows = lines(lambda turn, n: f"{timestamp(turn)},{n},{busy(n)},{100 * busy(n)},70,62", 2)
    summary = imported(machine, f"{header}\n{rows}")
    assert loads(summary) == right_loads(2)
    assert (summary["gpus"][0]["power_mean_w"], summary["gpus"][0]["temperature_max_c"]) == (70, 62)
