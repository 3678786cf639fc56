"""Logs for `import`. In all of them GPU n is 10 + 40 n percent busy and holds 100 MiB for each."""

from datetime import UTC, datetime, timedelta

from harness import MIB

START = datetime(2025, 3, 4, 10, tzinfo=UTC)
QUERY_HEADER = "utilization.gpu [%], memory.used [MiB]"


def attempt(machine, log, *options):
    (machine.directory / "log").write_bytes(log.encode() if isinstance(log, str) else log)
    machine.env.setdefault("TZ", "UTC")
    result = machine.call("import", "log", "-o", "log.gputime", *options)
    result.prose = " ".join(result.stderr.split())
    return result


def imported(machine, log, *options, says=""):
    result = attempt(machine, log, *options)
    assert result.returncode == 0, result.stderr
    assert says in result.prose
    return machine.json("show", "log.gputime")


def at(seconds):
    return START + timedelta(seconds=seconds)


def timestamp(seconds):
    return f"{at(seconds):%Y/%m/%d %H:%M:%S.%f}"[:-3]


def busy(gpu):
    return 10 + 40 * gpu


def query_row(gpu):
    return f"{busy(gpu)} %, {100 * busy(gpu)} MiB"


def loads(summary):
    """Each GPU's mean utilization and peak MiB."""
    peaks = [gpu["peak_device_memory_bytes"] for gpu in summary["gpus"]]
    return [
        (gpu["utilization_mean_percent"], peak and peak / MIB)
        for gpu, peak in zip(summary["gpus"], peaks)
    ]


def right_loads(count):
    return [(busy(gpu), 100 * busy(gpu)) for gpu in range(count)]


# What has changed with the drivers: the banner's version, a GPU's lines, the heading of the
# processes, and a process's line.
DRIVERS = {
    "290.10": (
        "2.290.10   Driver Version: 290.10        ",
        "| {i}.  Card X        | 0000:0{bus}:00.0  Off    |         0          0 |\n"
        "|  30%   62 C  P0   {w}W / 225W |  17%  {mib}MB / 16384MB |  {busy}%     Default    |\n",
        "Compute processes:      GPU Memory",
        "|  {i}.  {pid}     ./train                     {own}MB  |\n",
    ),
    "304.88": (
        "4.304.88   Driver Version: 304.88        ",
        "|   {i}  Card X       | 0000:0{bus}:00.0     Off |                    0 |\n"
        "| 30%   62C    P0   {w}W / 225W |   1% {mib}MB / 16384MB |     {busy}%      Default |\n",
        "Compute processes:      GPU Memory",
        "|    {i}     {pid}  ./train                     {own}MB  |\n",
    ),
    "390.48": (
        "390.48         Driver Version: 390.48    ",
        "|   {i}  Card X   Off  | 00000000:0{bus}:00.0  On |                  N/A |\n"
        "| 30%   62C    P2   {w}W / 225W |  {mib}MiB / 16384MiB |    {busy}%      Default |\n",
        "Processes:              GPU Memory",
        "|    {i}     {pid}      C   ./train            {own}MiB |\n",
    ),
    "530.41.03": (
        "530.41.03    Driver Version: 530.41.03    CUDA Version: 12.1",
        "|   {i}  Card X     Off| 00000000:0{bus}:00.0 Off |                    0 |\n"
        "|ERR!   62C    P0   {w}W / 225W|  {mib}MiB / 16384MiB |    {busy}%   E. Process |\n"
        "|                    |                      |             Disabled |\n",
        "Processes:                        ",
        "|    {i}   N/A  N/A   {pid}    C+G   ./train   {own}MiB |\n",
    ),
    "610.62": (
        "610.62       KMD Version: 610.62      CUDA UMD Version: 13.3",
        "|   {i}  Card X    TCC  |   00000000:0{bus}:00.0 Off |                  Off |\n"
        "| N/A   62C    P0    {w}W /  225W |  {mib}MiB /  16384MiB |   {busy}%      Default |\n"
        "|                     |                        |                  N/A |\n",
        "Processes:                        ",
        "|    {i}   N/A  N/A        {pid}      C   ./train     {own}MiB |\n",
    ),
}
BORDER = "+" + "-" * 40 + "+\n"
RULE = "|" + "=" * 40 + "|\n"


def table(seconds, gpus=(0, 1), driver="530.41.03", first_pid=4000):
    """The GPUs are numbered in their order, as the driver does when one is lost."""
    banner, gpu_lines, heading, process_line = DRIVERS[driver]
    facts = [
        dict(i=i, bus=gpu + 1, busy=busy(gpu), w=100 + gpu, mib=100 * busy(gpu))
        | dict(pid=first_pid + gpu, own=100 * busy(gpu) - 10)
        for i, gpu in enumerate(gpus)
    ]
    return "".join(
        [
            f"{at(seconds).ctime()}       \n{BORDER}| NVIDIA-SMI {banner} |\n{BORDER}",
            "| GPU  Name | Bus-Id  Disp.A | Volatile Uncorr. ECC |\n",
            f"| Fan  Temp  Perf  Pwr:Usage/Cap | Memory-Usage | GPU-Util  Compute M. |\n{RULE}",
            *(gpu_lines.format(**each) + BORDER for each in facts),
            f"\n{BORDER}| {heading} |\n|  GPU   PID   Process name   Usage |\n{RULE}",
            *(process_line.format(**each) for each in facts),
            BORDER,
        ]
    )
