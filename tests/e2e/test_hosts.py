"""`top --hosts` and `serve --hosts`, through a real sshd and real dashboards on loopback."""

import getpass
import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing, suppress

import psutil
import pytest
from playwright.sync_api import expect

from harness import GIB, MIB, PROGRAM, is_alive, require, wait_until
from lab import SSH, SSHD, Lab, free_port, script
from serving import serve
from terminal import DOWN, ESCAPE, Terminal
from test_strangers import as_stranger

TOKEN = "a-token+of/ours"
MARKUP = "<img src=x onerror=alert(1)>"
CONTROLS = "\x1b]0;title\x07\x1b[2J\u009b\u202e"


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    require(SSHD and SSH, "OpenSSH's server and client")
    with closing(Lab(tmp_path_factory.mktemp("lab"), PROGRAM)) as lab:
        sim = lab.add("busy", 5)
        sim.neighbour(1, 4 * MIB, kind="graphics")
        sim.neighbour(2, 2 * GIB, listed=False)
        sim.set_gpu(3, lost=True)
        job = "import gpusim; gpusim.hold(0, 60 * 2**30); print(flush=True); input()"
        command = [sys.executable, "-c", job, "--epochs", "3"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env={**os.environ, **sim.env}, **pipes) as lab.job:
            lab.job.stdout.readline()
            yield lab
            lab.job.kill()


@pytest.fixture
def lab(shared_lab, machine):
    machine.env["PATH"] = shared_lab.path
    return shared_lab


@pytest.fixture
def silent_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def once(machine, hosts, status=0):
    result = machine.call("top", "--once", "--json", "--hosts", hosts)
    assert result.returncode == status, result.stderr
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert len(lines) == len({line["name"] for line in lines})
    return {line["name"]: line for line in lines}


def freedom(devices):
    return [device["free"] for device in devices]


def add_imitation(lab, name, *lines):
    """A host whose gputime prints these lines, again and again."""
    lab.add(name, has_gputime=False)
    (lab.home(name) / "lines").write_text("".join(f"{line}\n" for line in lines))
    script(lab.home(name) / ".local/bin/gputime", "while cat ~/lines; do sleep 0.2; done")


def status_with(**gpu):
    idle = {"index": 0, "age_s": 0, "stale": False, "processes": [], "mig_instances": []}
    idle.update(utilization_percent=0, memory_used_bytes=0, memory_total_bytes=GIB)
    return json.dumps({"schema": 1, "gpus": [{**idle, **gpu}]})


def add_unruly(lab):
    text = MARKUP + CONTROLS
    process = {"pid": 7, "user": text, "command": text + "x" * 5000, "memory_bytes": -1}
    status = status_with(name=text, free=True, power_w=1e300, processes=[process], extra=[[1]])
    add_imitation(lab, "unruly", "Welcome!", f"no line break{status}")


def top_on_terminal(machine, hosts, size=(100, 30)):
    command = [PROGRAM, "top", "--watch", "0.2", "--hosts", hosts]
    return closing(Terminal(command, {**machine.env, "TERM": "xterm"}, *size))


def test_it_tells_which_gpus_are_free(machine, lab):
    sim = lab.add("split", 2, ProxyJump="busy", RemoteCommand="tmux", RequestTTY="force")
    sim.set_gpu(0, mig=3)
    sim.neighbour(0, GIB, instance=1)
    sim.fault("nvmlDeviceGetComputeRunningProcesses", 3, gpu=1)
    hosts = once(machine, "busy, split busy")
    busy, split = hosts["busy"], hosts["split"]
    assert (busy["stale"], busy["error"], busy["free_gpus"]) == (False, None, 2)
    # A job, a display server, memory that no listed process holds, a lost GPU, and an idle one.
    free = {gpu["index"]: gpu["free"] for gpu in busy["gpus"]}
    assert [free.get(index) for index in range(5)] == [False, True, False, None, True]
    (process,) = busy["gpus"][0]["processes"]
    assert (process["pid"], process["memory_bytes"]) == (lab.job.pid, 60 * GIB)
    assert freedom(split["gpus"]) == [False, None]
    assert freedom(split["gpus"][0]["mig_instances"]) == [True, False, True]

    # A host's line has every key of its own status.
    machine.env.update(sim.env)
    own = machine.json("top", "--once")
    assert set(own) < set(split) and set(own["host"]) == set(split["host"])
    for theirs, ours in [
        (own["gpus"][0], split["gpus"][0]),
        (own["gpus"][0]["mig_instances"][0], split["gpus"][0]["mig_instances"][0]),
    ]:
        assert {*theirs, "free"} == set(ours)
    assert own["gpus"][0]["processes"][0].keys() == process.keys()

    table = machine.call("top", "--hosts", "busy,split").stdout
    assert re.search(r"^4 of \d GPUs free  2 hosts", table), table
    assert re.search(rf"^busy +2 of \d 1,4.* H100 80GB .* {getpass.getuser()}$", table, re.M), table
    assert re.search(r"^split +2 of 4 0:0,0:3; 1 unknown ", table, re.M), table
    wait_until(lambda: not lab.processes_on("busy") + lab.processes_on("split"), "their end")


def test_each_failure_has_its_reason_and_remedy(machine, lab):
    lab.add("down", Port=free_port())
    lab.add("locked", IdentityFile=lab.directory / "other_key")
    lab.add("new", HostKeyAlias="unheard-of")
    lab.add("bare", has_gputime=False)
    add_imitation(lab, "garbled", '{"schema":1,"gpus":[')
    add_imitation(lab, "newer", '{"schema":2}')
    add_imitation(lab, "crowded", status_with(processes=[{}] * 5000))
    add_imitation(lab, "endless")
    script(lab.home("endless") / ".local/bin/gputime", "exec cat /dev/zero")
    reasons = {
        "down": r"^ssh: connect to host .*Connection refused; check that `ssh down` works",
        "locked": r"Permission denied .*ssh-add",
        "new": r"^Host key verification failed; run `ssh new` once",
        "bare": r"^gputime is not on the PATH .* ln -s",
        "garbled": r"not gputime's status",
        "newer": r"upgrade gputime here",
        "crowded": r"more GPUs, processes or problems",
        "endless": r"far more than a status",
    }
    hosts = once(machine, ",".join(reasons), status=1)
    for name, reason in reasons.items():
        host = hosts[name]
        assert re.search(reason, host["error"]), host
        assert (host["stale"], host["age_s"], host["free_gpus"]) == (True, None, None)

    table = machine.call("top", "--once", "--hosts", "bare,busy")
    remedy = hosts["bare"]["error"].partition("link it: ")[2]
    assert table.returncode == 0 and remedy in " ".join(table.stdout.split())
    there = {"HOME": str(lab.home("bare")), "PATH": f"{os.path.dirname(PROGRAM)}:/usr/bin:/bin"}
    subprocess.run(remedy, shell=True, env=there, check=True)
    assert once(machine, "bare")["bare"]["free_gpus"] == 1


def test_it_finds_gputime_in_a_shared_home(machine, lab):
    lab.add("sharing", has_gputime=False)
    machine.env["HOME"] = str(lab.home("sharing"))
    program = lab.home("sharing") / "venv/bin/gputime"
    program.parent.mkdir(parents=True)
    subprocess.run(["cp", PROGRAM, program], check=True)
    command = [program, "top", "--once", "--json", "--hosts", "sharing"]
    assert json.loads(subprocess.check_output(command, env=machine.env))["free_gpus"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--hosts=-V"], "entry 1 of --hosts is neither"),
        (["--hosts=a,me@-V"], "entry 2 of --hosts is neither"),
        (["--hosts=ssh://-V"], "neither"),
        (["--hosts=a;b"], "neither"),
        (["--hosts=a:8050/?token=secret"], "neither"),
        (["--hosts=http://127.0.0.1:1/&token=secret"], "is no URL like"),
        (["http://127.0.0.1:1/?token=secret"], "give it to --hosts"),
        (["--hosts=a:8050"], "ssh://a:8050 for a port of ssh, or http://a:8050"),
        (["--hosts=http://me:secret@127.0.0.1:1/"], "user or password"),
        (["--hosts=http://127.0.0.1:1/?token=$UNSET"], "variable UNSET, which is not set"),
        (["--hosts=,"], "needs some machines"),
        (["--hosts=" + ",".join(f"a{n}" for n in range(257))], "Prometheus"),
        (["--hosts=a", "b"], "with commas"),
        (["--hosts=a", "--gpus=0"], "--gpus is for this machine"),
    ],
    ids=range(14),
)
def test_a_bad_list_is_refused(machine, lab, arguments, message):
    for command in ("top", "serve"):
        result = machine.call(command, *arguments)
        assert result.returncode == 2 and message in result.stderr
        assert "secret" not in result.stderr


def test_it_reads_a_dashboard_with_its_token(machine, lab):
    machine.env["GPUTIME_TOKEN"] = TOKEN
    server = serve(machine)
    name = "{}:{}".format(*server.address)
    machine.env["http_proxy"] = f"http://127.0.0.1:{free_port()}"
    assert server.url.endswith("?token=$GPUTIME_TOKEN")
    assert "it needs a token" in once(machine, f"http://{name}", status=1)[name]["error"]
    assert "refuses that token" in once(machine, f"http://{name}/?token=x", status=1)[name]["error"]

    for url in (server.url, f"http://{name}/?token={TOKEN}"):
        arguments = ("top", "--json", "--watch", "0.1", "--hosts", url)
        top = machine.start(PROGRAM, *arguments, stdout=subprocess.PIPE)
        line = next(line for line in top.stdout if json.loads(line)["free_gpus"] == 1)
        assert json.loads(line)["url"] == f"http://{name}/"
        assert TOKEN not in line + " ".join(psutil.Process(top.pid).cmdline())
    server.process.kill()
    host = next(host for host in map(json.loads, top.stdout) if host["stale"])
    assert freedom(host["gpus"]) == [None] and f"no answer from {name}" in host["error"]


def test_an_endless_answer_is_cut_off(machine):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        top = machine.start(PROGRAM, "top", "--json", "--hosts", url, stdout=subprocess.PIPE)
        sent = 0
        with listener.accept()[0] as connection, suppress(ConnectionError):
            connection.recv(4096)
            connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while sent < 256 * MIB:
                sent += connection.send(bytes(MIB))
        assert sent < 256 * MIB
        assert "its answer is over 256 KiB" in json.loads(top.stdout.readline())["error"]


def test_a_served_recording_is_not_the_present(machine):
    machine.call("true")
    server = serve(machine, "latest")
    server.gpu_when(lambda gpu: not gpu["stale"], "the recording")
    (host,) = once(machine, server.url, status=1).values()
    assert host["stale"] and host["gpus"] == [] and "shows a recording" in host["error"]


def test_a_stalled_host_is_stale_delays_no_other_and_comes_back(machine, lab, silent_port):
    lab.add("stalling", 2)
    lab.add("silent", Port=silent_port, ProxyJump="busy")
    lab.add("locked", IdentityFile=lab.directory / "other_key")
    lab.add("behind", ProxyJump="locked")
    with top_on_terminal(machine, "silent,stalling,busy,behind") as terminal:
        terminal.until(r"^stalling +2 of 2 0,1 ")
        terminal.until(r"^4 of \d GPUs free")
        terminal.until(r"^behind +stale, never read: .*Permission denied")
        assert re.search(r"^silent +(connecting|stale, never read)", terminal.text, re.M)
        assert b"password:" not in terminal.output

        (remote,) = (each for each in lab.processes_on("stalling") if "top" in each.cmdline())
        remote.suspend()
        try:
            terminal.until(r"^stalling +stale, [\d.]+ s old: it is slow to answer")
            terminal.until(r"^2 of \d GPUs free")
            terminal.type(DOWN + DOWN + "\n", r"^ +1 Simulated.* s old$")
            assert "free" not in terminal.text
        finally:
            remote.kill()
        terminal.until(r"^ +1 Simulated.* free$")

        terminal.type(ESCAPE, r"^HOST")
        terminal.type(DOWN + "\n", rf"^ +0 +{lab.job.pid} \S+ +60.0G .* -c ")
        terminal.type("/nothing\n", "No process matches")
        terminal.type(ESCAPE, rf"{lab.job.pid}")
        terminal.type("\x1b[Fk", "This is another machine")
        terminal.type(ESCAPE, r"^HOST")
        terminal.type("s", r"^HOST.*\nstalling .*\nbusy .*\nsilent ")

        family = psutil.Process(terminal.process.pid).children(recursive=True)
        assert sum(process.name() == "ssh" for process in family) >= 4
        terminal.type("q")
        assert terminal.wait() == 0 and terminal.is_restored
    wait_until(lambda: not any(map(is_alive, family)), "the end of ssh")
    wait_until(lambda: not lab.processes_on("stalling") + lab.processes_on("busy"), "their end")


def test_nothing_stays_after_a_kill(machine, lab):
    lab.add("proxied", ProxyCommand="sleep 600")
    lab.add("kept", ControlMaster="auto", ControlPersist=600, ControlPath="socket")
    arguments = ("top", "--json", "--watch", "3600", "--hosts", "proxied,kept")
    top = machine.start(PROGRAM, *arguments, stdout=subprocess.PIPE)
    assert json.loads(top.stdout.readline())["free_gpus"] == 1

    def whole_family():
        family = psutil.Process(top.pid).children(recursive=True)
        return "sleep" in [process.name() for process in family] and family

    family = wait_until(whole_family, "the proxy")
    top.kill()
    wait_until(lambda: not any(map(is_alive, family)), "the end of ssh and its proxy")
    wait_until(lambda: not lab.processes_on("kept"), "the end of gputime there")
    assert not (machine.directory / "socket").exists()


def test_what_a_host_sends_stays_text(machine, lab):
    add_unruly(lab)
    (gpu,) = once(machine, "unruly")["unruly"]["gpus"]
    (process,) = gpu["processes"]
    assert gpu["name"] == process["user"] == MARKUP + "?]0;title??[2J??"
    assert (gpu["free"], gpu["power_w"], process["memory_bytes"]) == (False, None, None)
    assert len(process["command"]) == 1000 and "extra" not in gpu

    lab.add("loud", has_gputime=False)
    script(lab.home("loud") / ".local/bin/gputime", f"echo '{CONTROLS}' >&2; exit 1")
    with top_on_terminal(machine, "unruly,loud", (200, 30)) as terminal:
        terminal.until(r"^loud .* gputime ended there: \?\]0;title")
        terminal.until(r"^unruly .*<img")
        terminal.type("\n", r"^ +0 +7 <img")
        assert b"\x1b]" not in terminal.output and b"\xc2\x9b" not in terminal.output


def test_the_page(machine, lab, open_page):
    add_unruly(lab)
    lab.add("down", Port=free_port())
    server = serve(machine, "--hosts", "busy,unruly,down")
    page = open_page(server.url, viewport={"width": 360, "height": 700})
    patience = {"timeout": 30_000}
    busy, unruly, down = (page.locator(".machine").nth(place) for place in range(3))
    expect(busy.locator("li.free b")).to_have_text(["1", "4"], **patience)
    expect(unruly).to_contain_text(MARKUP, **patience)
    expect(down).to_contain_text(re.compile("stale, never read.*Connection refused"), **patience)
    expect(page.locator(".totals")).to_contain_text(re.compile(r"2 of \d GPUs free.*1 stale"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    unruly.click()
    expect(page.locator("td code")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_text("All hosts").click()
    page.get_by_text("With a free GPU").click()
    expect(page.locator(".machine h3")).to_have_text(["busy"])
    busy.click()
    expect(page.locator("tr", has_text=str(lab.job.pid))).to_contain_text("--epochs 3")
    expect(page.locator("td .good")).to_have_count(2)

    assert server.get("/metrics").status == 404
    server.process.send_signal(signal.SIGSTOP)
    page.evaluate("() => { const now = Date.now; Date.now = () => now() + 5000; }")
    expect(page.get_by_role("alert")).to_contain_text("has not answered for", **patience)
    expect(page.locator("body")).not_to_contain_text("free", use_inner_text=True)
    server.process.send_signal(signal.SIGCONT)
    expect(page.locator("td .good")).to_have_count(2, **patience)


def test_other_users_get_nothing(machine, lab):
    server = serve(machine, "--hosts", "busy")
    stranger = as_stranger(server)
    assert [stranger.get(route).status for route in ("/", "/api/hosts")] == [403, 403]
    assert json.loads(server.get("/api/hosts").body)["hosts"][0]["name"] == "busy"
