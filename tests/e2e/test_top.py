"""`gputime top` in a real terminal, against the stand-in's known values."""

import getpass
import json
import os
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest
from pytest import approx

from harness import GIB, PROGRAM, helper_of, is_alive, namespaces, wait_until
from hooked import JOBS, prepare
from terminal import DOWN, END, ESCAPE, LEFT, RIGHT, UP, Terminal

FAST = ("--watch", "0.2")


@pytest.fixture
def top(machine):
    terminals = []

    def start(*arguments, size=(80, 24), command=(PROGRAM, "top"), **variables):
        env = {name: value for name, value in machine.env.items() if name != "NO_COLOR"}
        env.update({"TERM": "xterm-256color", **variables})
        terminals.append(Terminal([*command, *arguments], env, *size, cwd=machine.directory))
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.close()


def holder(machine, gpu, gib, *words, duty=0, code="time.sleep(600)"):
    """A process on a GPU, whose command line starts with the words."""
    job = f"import gpusim, time\ngpusim.hold({gpu}, {gib * GIB}), gpusim.load({gpu}, {duty}, 0.1)\n"
    script = machine.directory / f"job{len(machine.started)}"
    script.write_text(f"{job}print(flush=True)\n{code}")
    command = ["/opt/env/bin/python", "-S", script.name, *words]
    python = os.path.realpath(sys.executable)
    process = machine.start(*command, executable=python, stdout=subprocess.PIPE)
    assert process.stdout.readline()
    return process


def listed(terminal):
    return [
        int(pid)
        for pid in re.findall(rf"^ +\d+ +(\d+) {getpass.getuser()[:4]}", terminal.text, re.M)
    ]


def test_it_shows_the_known_values(machine, top):
    sim = machine.simulate(2)
    sim.set_gpu(0, temperature_c=61, throttle_reasons=0x4, pcie_tx=2 * GIB, pcie_rx=8 * GIB)
    sim.set_gpu(0, nvlink_tx=50 * GIB, nvlink_rx=60 * GIB)
    sim.set_gpu(1, temperature_c=33, power_limit_w=None, gpm=False, throttle_reasons=0x68)
    machine.env["SLURM_JOB_ID"] = "4242"
    busy = holder(
        machine, 0, 60, "--token", "secret", duty=0.5, code="while True: time.sleep(1e-4)"
    )
    idle = holder(machine, 1, 8)
    terminal = top("--idle-after", "2", size=(200, 40))
    terminal.until(
        r"^ +0 Simulated H100 80GB +50% ■+·+ +60.0G/80.0G +75% ■+·+ +61C +3[67]\dW/700W"
        r" +(39|40|41)% +2[456]% +\d+/\d+ +2.0G/8.0G +50.0G/60.0G power cap$"
    )
    terminal.until(
        r"^ +1 Sim.* 0% ·+ +8.0G/80.0G +10% .* 33C +70W/n/a +n/a +n/a .* slowed by heat$"
    )
    terminal.until(r"CPU \d+% +RAM [\d.]+[MG]/[\d.]+G +driver 580")
    row = terminal.until(
        rf"^ +0 +{busy.pid} \S+ +60.0G +(?:49|50|51)% +(n/a +){{5}}[1-9]\d*% +(\d+)M +(\d+)s"
        r" slurm 4242 +python -S job0 --token (.*)"
    )
    process = psutil.Process(busy.pid)
    assert int(row[2]) == approx(process.memory_info().rss / 2**20, abs=2)
    assert int(row[3]) == approx(time.time() - process.create_time(), abs=4)
    assert "secret" not in terminal.text
    terminal.until(rf"^ +1 +{idle.pid} \S+ +8.0G +idle ")
    assert "ALLOC needs a job under gputime" in terminal.text

    # A band is ten rows high: half of it for the load, and three quarters for the memory.
    top_row = next(y for y, line in enumerate(terminal.lines) if "utilization" in line) + 1
    band = [line.ljust(200) for line in terminal.lines[top_row : top_row + 10]]
    assert [sum(line[x] != " " for line in band) for x in (98, 198)] == [5, 8]
    terminal.until(r"-1m─+-45s─+-30s─+-15s─+now")
    terminal.type("--", r"-12m─+-6m─+now")

    sim.xid(1, 79), sim.xid(1, 79), sim.set_gpu(0, ecc_uncorrected=3)
    terminal.until(r"^ +1 Sim.* Xid 79: the GPU has")
    terminal.until(r"^ +0 Sim.* 3 memory errors, power cap")
    terminal.type(
        DOWN + DOWN + "\r", r"Last fault +Xid 79, .* fallen off the bus \(2 Xids in all\)"
    )

    terminal.type(ESCAPE, "COMMAND")
    terminal.resize(80, 24)
    terminal.until(r"SM 40% +tensor 25% +\d+/\d+MHz +PCIe 2.0G/8.0G +NVLink 50.0G/60.0G")
    terminal.until(r"^ +0 Sim.* 50% 60.0G.*700W 3 memory errors, pow")


def test_the_mean_is_true_where_a_point_reading_would_beat(machine):
    holder(machine, 0, 1, code="gpusim.load(0, 0.3, 1); time.sleep(600)")
    monitor = machine.start(PROGRAM, "top", "--json", stdout=subprocess.PIPE)
    lines = [json.loads(monitor.stdout.readline()) for _ in range(7)]
    assert all(line["gpus"][0]["utilization_percent"] is not None for line in lines)
    gpus = [line["gpus"][0] for line in lines[3:]]
    # A late refresh gets a bin more or less, so the middle one is judged.
    assert sorted(gpu["utilization_percent"] for gpu in gpus)[2] == approx(30, abs=2)
    assert sorted(gpu["power_w"] for gpu in gpus)[2] == approx(250, abs=15)
    family = psutil.Process(monitor.pid).children(recursive=True)
    monitor.stdout.close()
    assert monitor.wait(20) == 0
    wait_until(lambda: not any(map(is_alive, family)), "the helpers' end")


def test_sorting_filters_tree_mouse_and_pause(machine, top):
    machine.simulate(2)
    a, b, c = (
        holder(machine, gpu, gib, name, "x" * 60, "tail").pid
        for gpu, gib, name in [(0, 2, "Alpha"), (1, 9, "beta"), (1, 5, "gamma")]
    )
    terminal = top(*FAST, size=(100, 30))

    def shows(keys, *pids):
        terminal.type(keys, lambda: listed(terminal) == list(pids))

    shows("", a, *sorted([b, c]))
    shows("sss", b, c, a)
    shows("r", a, c, b)
    terminal.click("MEMORY  UTIL", lambda: listed(terminal) == [b, c, a])
    shows("/alPHA\r", a)
    shows("/\x15\rg1\r", b, c)
    assert not re.search("^ +0 Sim", terminal.text, re.M) and "GPUs: 1" in terminal.text
    terminal.type("unobody-at-all\r", "No process matches")
    shows(ESCAPE, b, c, a)
    shows(f"u{getpass.getuser()}\r", b, c, a)

    terminal.type(RIGHT * 4, "xxx tail$")
    terminal.type(LEFT * 4 + "t", rf"^ +{os.getpid()} .*\n(.*└ python -S job\d.*\n){{3}}")
    terminal.type("t?", "Filter by text, user or GPUs")
    terminal.type("?", "COMMAND")

    def chosen():
        rows = enumerate(terminal.lines)
        return "".join(line for y, line in rows if terminal.screen.buffer[y][0].reverse)

    terminal.click("gamma", lambda: "gamma" in chosen())
    terminal.type("\x1b[<64;1;1M", lambda: "beta" in chosen())
    terminal.click("beta", rf"Process +{b}, user (.*\n)+On the GPU +9216 MiB(.*\n)+Trainer +n/a")
    terminal.type("\r ", "paused")
    machine.sim.set_gpu(0, temperature_c=77)
    calls = machine.sim.calls()["nvmlDeviceGetMemoryInfo"][0]
    wait_until(lambda: machine.sim.calls()["nvmlDeviceGetMemoryInfo"][0] > calls + 24, "readings")
    shows("r", a, c, b)
    assert "77C" not in terminal.text
    terminal.type(" ", "77C")
    terminal.type("v", lambda: "COMMAND" not in terminal.text and "utilization" in terminal.text)
    terminal.type("v", lambda: "COMMAND" in terminal.text and "utilization" not in terminal.text)


def test_a_signal_needs_confirmation_and_a_certain_process(machine, top):
    machine.sim.neighbour(0, GIB)
    victim, gone = holder(machine, 0, 3, "victim"), holder(machine, 0, 2, "gone")
    terminal = top(*FAST)
    terminal.until(lambda: len(listed(terminal)) == 2)
    terminal.type("k", "Choose a process first")
    terminal.type(f"sss{END}k", r"No signal: PID \d+ may mean another process")
    terminal.type(f"{UP}kt", f"Send SIGTERM to {gone.pid}")
    gone.kill(), gone.wait()
    terminal.type("y", f"{gone.pid} has ended")
    terminal.until(lambda: listed(terminal) == [victim.pid])

    terminal.type(f"{END}{UP}kk", f"Send SIGKILL to {victim.pid}.*: python .*victim")
    terminal.type("\r", "No signal was sent")
    terminal.type("\x1b[200~kky\x1b[201~?", "Filter by text")
    assert victim.poll() is None
    terminal.type("?kty", f"Sent SIGTERM to {victim.pid}")
    assert victim.wait(20) == -signal.SIGTERM


def test_a_hosts_pid_is_not_taken_for_a_local_one(machine, top):
    machine.simulate(variant="r535").neighbour(0, GIB, pid=1)
    terminal = top(command=(*namespaces("", "--pid", "--fork", "--mount-proc"), PROGRAM, "top"))
    terminal.until(r"^ +0 +1 n/a +1.0G .* n/a \(not visible")
    terminal.type(END + "k", "No signal: PID 1 may mean another process")
    terminal.type("q")
    assert terminal.wait() == 0


def test_a_trainer_is_seen_from_another_terminal_and_replayed(machine, top):
    prepare(machine)
    command = [PROGRAM, "-q", "-o", "run.gputime", sys.executable, JOBS / "watched.py"]
    job = machine.start(*command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    other = holder(machine, 0, 1)

    def go_on():
        print(file=job.stdin, flush=True)

    live = top(*FAST, size=(160, 30))
    figures = r"11.0G +\S+ +6.0G +10.0G +4.0G +(19\.\d|20\.\d) stepping"
    live.until(figures, patience=400)
    live.until(rf"{other.pid} \S+ +1.0G +\S+ +(n/a +){{5}}")
    wait_until(lambda: re.search(figures, machine.call("top").stdout), "the same in a table")
    narrow = top(*FAST)
    narrow.until(r"└ allocated 6.0G +reserved 10.0G +free 4.0G +steps/s [\d.]+ +phase stepping")
    following = top("run.gputime", *FAST, size=(160, 30))
    following.until(r"^following(.*\n)+.*6.0G +10.0G +4.0G +[\d.]+ stepping")

    recorder = helper_of(job.pid, "gputime-record")
    recorder.suspend()
    live.until(r"11.0G +\S+ +(n/a +){5}")
    assert re.search(r"11.0G +\S+ +(n/a +){5}", machine.call("top").stdout)
    assert " s old" in machine.call("top", "run.gputime").stdout
    recorder.resume()
    live.until(r"4.0G +[\d.]+ stepping")

    go_on()
    live.until(r"4.0G +0 evaluation")
    following.until(r"4.0G +0 evaluation")
    go_on()
    live.until(r"4.0G +0 epoch")
    go_on()
    assert job.wait(60) == 1
    live.until(r" exit 1 (.*\n)+! run \w{8}: .*[Oo]ut of")
    live.type(END + "\r", r"\[oom-capacity\]")
    following.until(r"^end ")

    replay = top("run.gputime", size=(160, 30))
    replay.until(r"^playing +1x +[01]s of")
    replay.type(" e", r"^paused(.*\n)+.* exit 1 (.*\n)+! ")
    replay.type(LEFT * 50, r"^paused +1x +0s of")
    assert "exit 1" not in replay.text and "\n! " not in replay.text
    summary = machine.json("show")
    share = (summary["ooms"][0]["time"] - summary["started_at"] - 1) / summary["duration_s"]
    bar = replay.lines[1].index("─")
    replay.click_at(bar + int(share * (159 - bar)), 1)
    replay.until(r"^paused(.*\n)+.* 12.0G/80.0G(.*\n)+.* (evaluation|epoch|stepping)")
    replay.type("k", "This is a recording")
    replay.type("0>>>>> ", r"^end +32x")

    lines = machine.call("top", "run.gputime", "--json", "--watch", "0.5").stdout.splitlines()
    times = [json.loads(line)["time"] - summary["started_at"] for line in lines]
    assert times[:3] == approx([0.5, 1, 1.5], abs=0.01)
    assert times[-1] == approx(summary["duration_s"], abs=0.01)
    assert (
        max(json.loads(line)["gpus"][0]["memory_used_bytes"] or 0 for line in lines[4:]) == 12 * GIB
    )
    assert "exit 1" in machine.call("top", "run.gputime").stdout
    os.truncate(machine.directory / "run.gputime", 16)
    result = machine.call("top", "run.gputime")
    assert (result.returncode, result.stdout) == (1, "") and "first record" in result.stderr


def test_every_size(machine, top):
    machine.simulate(16)
    pids = [holder(machine, gpu, 1 + gpu).pid for gpu in range(6)]
    terminal = top(*FAST)
    terminal.until(
        lambda: len(re.findall(r"^ +\d+ Sim.* 0% .*/80.0G.*35C", terminal.text, re.M)) == 16
    )
    assert listed(terminal)[:2] == pids[:2] and "more" in terminal.text
    terminal.type(END, lambda: pids[-1] in listed(terminal))
    terminal.type("v", r"^ 15 +▁+ +15 +▁+$")
    terminal.type("vv")
    for keys in ("", "\r", "?", "?t/"):
        terminal.type(keys)
        for size in [(1, 1), (2, 9), (9, 2), (5, 5), (20, 4), (33, 8), (47, 13), (300, 90)]:
            before = len(terminal.output)
            terminal.resize(*size)
            terminal.until(lambda before=before: b"\x1b[2J" in terminal.output[before:])
            drawn = terminal.output[before:].rpartition(b"\x1b[2J")[2]
            places = re.findall(rb"\x1b\[(\d+);(\d+)H", drawn)
            assert all(int(x) <= size[0] and int(y) <= size[1] for y, x in places)
    terminal.type("\rt")
    terminal.resize(24, 3)
    terminal.until(r"\AGPU +UTIL +MEMORY\n +0 +0% +1.0G/80.0G")
    terminal.type("q")
    assert terminal.wait() == 0


def test_only_changes_are_sent(machine, top):
    terminal = top(*FAST)
    terminal.until("35C")
    terminal.type("vv", lambda: "TEMP" not in terminal.text)
    before = len(terminal.output)
    terminal.until(lambda: terminal.output[before:].count(b"H") > 3)
    # The host's line, with its clock, is all that changes.
    assert set(re.findall(rb"\x1b\[(\d+);\d+H", terminal.output[before:])) == {b"1"}
    assert terminal.output.count(b"\x1b[2J") == 1


def test_hostile_and_wide_text(machine, top):
    sim = machine.simulate(2)
    sim.set_gpu(0, name="模擬 GPU \x1b]0;x\x07"), sim.set_gpu(1, name=b"Simulated \xff\xfe\x9b")
    holder(machine, 0, 1, "訓練\x1b[31m\x9b\r\u202e")
    terminal = top(size=(120, 24), NO_COLOR="1")
    terminal.until(r"模擬 GPU \?\]0;x\?(.*\n)+.*訓練\?\[31m\?\?\?")
    rows = [terminal.screen.buffer[y] for y, line in enumerate(terminal.lines) if "/80.0G" in line]
    assert len({tuple(x for x in range(120) if row[x].data in ("%", "/")) for row in rows}) == 1
    terminal.type(END + "\r", "Command .*訓練")
    text = terminal.output.decode()
    assert not re.search(r"[\x00-\x1f\x7f-\x9f\u202e]", re.sub(r"\x1b\[[?\d;]*[hlmHJ]", "", text))
    assert not re.search(r"\x1b\[[\d;]*3\dm", text)

    coloured = top(LC_ALL="C")
    coloured.until(r"\?\? GPU(.*\n)+.*-+now")
    assert coloured.output.isascii() and b";32m" in coloured.output
    dumb = top(TERM="dumb")
    assert dumb.wait() == 0 and b"\x1b" not in dumb.output and "1.0G/80.0G" in dumb.text
    assert machine.json("top", "--once")["gpus"][1]["name"] == "Simulated \ufffd\ufffd\ufffd"


@pytest.mark.parametrize(
    ("end", "status"),
    [("q", 0), ("\x03", 0), ("SIGTERM", 0), ("SIGHUP", 0), ("SIGSEGV", -11), ("SIGABRT", -6)],
)
def test_the_terminal_is_restored(top, end, status):
    terminal = top(command=("sh", "-c", 'ulimit -c 0; exec "$0"', PROGRAM))  # bare `gputime`
    terminal.until("35C")
    family = psutil.Process(terminal.process.pid).children(recursive=True)
    assert len(family) == 3 and not terminal.is_restored
    if end.startswith("SIG"):
        terminal.process.send_signal(getattr(signal, end))
    else:
        terminal.type(end)
    assert terminal.wait() == status and terminal.is_restored
    wait_until(lambda: not any(map(is_alive, family)), "the helpers' end")


def test_suspending_and_losing_the_terminal(top):
    script = 'set -m; "$0" top; echo stopped; read; fg; echo "ended $?"'
    terminal = top(command=("bash", "-c", script, PROGRAM))
    terminal.until("35C")
    terminal.type("\x1a", lambda: b"stopped\r" in terminal.output and terminal.is_restored)
    terminal.screen.reset()
    terminal.type("\r", "35C")
    terminal.type("q", lambda: b"ended 0" in terminal.output and terminal.is_restored)

    # `timeout` puts it in the background, where it stops before it has taken the terminal.
    terminal = top(command=("sh", "-c", 'timeout 0.5 "$0" top; echo "ended $?"', PROGRAM))
    terminal.until("ended 124")
    assert terminal.modes == terminal.first_modes

    # The shell leads the session and ignores the hang-up, so no signal comes.
    terminal = top(command=("sh", "-c", 'trap "" HUP; "$0" top; exit', PROGRAM))
    terminal.until("35C")
    terminal.hang_up()
    assert terminal.process.wait(20) == 0


def test_a_driver_that_is_missing_then_late_then_hung(machine, top):
    sim = machine.simulate(2, init_error=9)
    result = machine.call("top")
    assert (result.returncode, result.stdout) == (1, "") and "nvidia-smi" in result.stderr
    result = machine.call("top", "--json", "--once")
    assert result.returncode == 1 and json.loads(result.stdout)["gpus"] == []
    terminal = top(*FAST)
    terminal.until(r"^! .*driver(.|\n)*nvidia-smi")
    sim.set(init_error=0), sim.neighbour(0, 7 * GIB)
    terminal.until("7.0G/80.0G.*35C")

    sim.set_gpu(1, lost=True), sim.set_gpu(0, temperature_c=50)
    terminal.until(r"^ +0 Sim.*50C(.*\n)+ +1 Sim.* lost")
    sim.fault("nvmlDeviceGetMemoryInfo", "hang")
    terminal.until(r"^ +0 Sim.*7.0G/80.0G.* [\d.]+ s old")
    terminal.until(r"^ +0 +\d+ n/a +n/a +n/a ")
    terminal.until("driver hung")
    terminal.type("?", "Filter by text")
    assert "driver hung" in machine.call("top").stderr
    terminal.type("q")
    assert terminal.wait() == 0


def test_a_stuck_helper_leaves_the_keys_working(machine, top):
    pid = holder(machine, 0, 1).pid
    terminal = top(*FAST)
    terminal.until(rf"35C(.*\n)+.*{pid} \S+ +1.0G .* \d+M ")
    helper_of(terminal.process.pid, "gputime-monitor").suspend()
    terminal.until(r"35C.* s old")
    terminal.until(rf"{pid} \S+ +(n/a +)+python")
    terminal.type("q")
    assert terminal.wait() == 0


def test_one_reading_of_odd_gpus(machine):
    sim = machine.simulate(4)
    sim.set_gpu(1, unified=True), sim.set_gpu(2, mig=2), sim.set_gpu(3, ring="empty", gpm=False)
    sim.neighbour(1, 5 * GIB), sim.neighbour(2, 3 * GIB)
    busy = holder(machine, 0, 10, duty=1)
    holder(machine, 3, 1, duty=1)

    def has_been_busy():
        gpus = machine.json("top", "--once")["gpus"]
        return gpus[0]["power_w"] == 670 and {gpus[i]["utilization_percent"] for i in (0, 3)} == {
            100
        }

    wait_until(has_been_busy, "a busy second")
    sim.reset_calls()
    result = machine.call("top", "--once", "--json")
    assert result.stdout.count("\n") == 1
    assert sim.calls()["nvmlDeviceGetComputeRunningProcesses"][0] == 5  # one for each instance
    first, *others = json.loads(result.stdout)["gpus"]
    assert (first["uuid"], first["memory_used_bytes"]) == (sim.uuid(0), 10 * GIB)
    assert [gpu["utilization_percent"] for gpu in others] == [0, None, 100]
    (process,) = first["processes"]
    assert (process["pid"], process["user"]) == (busy.pid, getpass.getuser())
    assert (process["command"], process["memory_bytes"]) == (
        "/opt/env/bin/python -S job0",
        10 * GIB,
    )

    table = machine.call("top").stdout
    assert "\x1b" not in table
    assert re.search(
        r"^ +0 Simulated H100 80GB +100% 10.0G/80.0G +13% +\d+C +670W/700W", table, re.M
    )
    assert re.search(r"^ +1 Sim.* 5.0G/n/a .* unified memory$", table, re.M)
    assert re.search(r"^ +2 Simulated H100 80GB +n/a +3.0G/.* 2 MIG instances$", table, re.M)
    assert re.search(rf"^ +0 +{busy.pid} \S+ +10.0G +100% .* python -S job0$", table, re.M)
    assert [gpu["index"] for gpu in machine.json("top", "--once", "--gpus", "3")["gpus"]] == [3]
    sim.set(process_memory="unavailable")
    assert re.search(rf"{busy.pid} \S+ +n/a ", machine.call("top").stdout)


def test_one_reading_lists_processes_without_the_devices_memory(machine):
    sim = machine.simulate()
    sim.fault("nvmlDeviceGetMemoryInfo", 4)
    busy = holder(machine, 0, 1)
    (gpu,) = machine.json("top", "--once")["gpus"]
    assert gpu["memory_used_bytes"] is None
    assert [process["pid"] for process in gpu["processes"]] == [busy.pid]


@pytest.mark.parametrize("value", ["0", "-1", "nan", "1e3", "3601", "fast"])
def test_a_bad_period_names_the_range(machine, value):
    result = machine.call("top", "--watch", value)
    assert result.returncode == 2 and "from 0.1 to 3600" in result.stderr


def test_a_job_that_records_itself(machine):
    prepare(machine)
    code = "import gputime\nwith gputime.record(), gputime.phase('warm-up'): time.sleep(600)"
    script = f"import gpusim, time\ngpusim.hold(0, {GIB})\n{code}"
    job = machine.start(sys.executable, "-c", script)
    row = rf"^ +0 +{job.pid} \S+ +1.0G +0% +(n/a +){{4}}warm-up "
    wait_until(lambda: re.search(row, machine.call("top").stdout, re.M), "its phase")


def test_a_rank_is_not_given_the_progress_of_another(machine):
    prepare(machine)
    (machine.directory / "rank.py").write_text(
        "import gpusim, gputime, os, time\n"
        f"gpusim.hold(0, {GIB})\n"
        "for _ in range(40): time.sleep(0.05), gputime.step()\n"
        "with gputime.phase('rank' + os.environ['RANK']): os.read(3, 1)"
    )
    both = 'exec 3<&0; RANK=0 "$0" rank.py & RANK=1 "$0" rank.py; wait'
    command = [PROGRAM, "-q", "-o", "run.gputime", "sh", "-c", both, sys.executable]
    job = machine.start(*command, stdin=subprocess.PIPE)

    def has_both():
        summary = machine.call("show", "--json", "run.gputime").stdout
        return "rank0" in summary and "rank1" in summary

    wait_until(has_both, "both ranks")
    row = r"^ +0 +\d+ +\S+ +\S+ +(?:n/a +){5}sh "
    wait_until(
        lambda: len(re.findall(row, machine.call("top", "run.gputime").stdout, re.M)) == 2,
        "two rows without a phase",
    )
    job.stdin.close()
    assert job.wait(60) == 0


def test_a_replay_does_not_show_a_process_its_earlier_memory(machine):
    holds = f"gpusim.hold(0, {10 * GIB}); time.sleep(1); gpusim.hold(0, {50 * GIB}); time.sleep(3)"
    machine.run("-o", "run.gputime", sys.executable, "-c", f"import gpusim, time; {holds}")
    tables = machine.call("top", "run.gputime", "--watch", "0.5").stdout
    shown = re.findall(r"50.0G/80.0G(?:.*\n){1,5}? +0 +\d+ +(\S+) ", tables)
    assert shown and set(shown) <= {"n/a", "50.0G"}
