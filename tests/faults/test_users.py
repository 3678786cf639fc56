"""Two users of one machine. Both are the test's own, with numbers that have no account."""

import contextlib
import json
import os
import re
import shutil
import socket
import stat
import tempfile
from pathlib import Path
from subprocess import DEVNULL, PIPE

import pytest

from harness import BUILD, GIB, helper_of, require
from trial import STATUS, Site, patiently, slurm_task

OWNER, NEIGHBOUR = 54321, 54322


class Host(Site):
    """Its directory is like /tmp, and has a copy of the build, which may be in a private place."""

    def __init__(self, directory):
        super().__init__(directory)
        for name in ("lib", "sim/current"):
            shutil.copytree(BUILD / name, directory / "build" / name)
        for name in ("gputime", "faults/trainer", "sim/libgpusim.so"):
            shutil.copy(BUILD / name, directory / "build")
        for path in [directory, *directory.rglob("*")]:
            path.chmod(
                0o1777 if path in (directory, directory / "tmp") else path.stat().st_mode | 5
            )
        libraries = [directory / "build" / name for name in ("", "lib", "sim/current")]
        self.env["LD_LIBRARY_PATH"] = os.pathsep.join(map(str, libraries))
        self.env["PATH"] = f"{directory}/build:/usr/bin:/bin"
        del self.env["GPUTIME_DIR"]
        for user in (OWNER, NEIGHBOUR):
            self.home(user).mkdir(0o755)
            os.chown(self.home(user), user, user)

    def home(self, user):
        return self.directory / f"home{user}"

    def start_as(self, user, line, **options):
        line = f"umask 0; export HOME={self.home(user)} XDG_STATE_HOME=; {line}"
        identity = {"user": user, "group": user, "extra_groups": []}
        return self.start("sh", "-c", line, **identity, **options)

    def do(self, user, line, status=0):
        """Gives all that the shell line prints."""
        process = self.start_as(user, line, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
        text = "".join(process.communicate(timeout=60))
        assert process.returncode == status, text
        return text

    def ask(self, user, command):
        return json.loads(self.do(user, f"gputime {command} --json"))

    def train(self, user, options="", before=""):
        line = f"{before} exec gputime -q {options} trainer"
        job = self.start_as(user, line, stdin=PIPE, stdout=PIPE)
        print("hold 0 2", file=job.stdin, flush=True)
        assert job.stdout.readline() == "hold 0 2\n"
        return job


@pytest.fixture
def host():
    require(os.geteuid() == 0, "root, to act as two users")
    with tempfile.TemporaryDirectory(dir="/tmp") as name, Host(Path(name)) as host:
        yield host


def test_a_running_jobs_channel_and_recording_are_closed_to_others(host):
    job = host.train(OWNER, "-o r.gputime")
    channel = helper_of(job.pid, "trainer").environ()["GPUTIME_CHANNEL"]
    patiently((host.directory / "r.gputime").exists, "the recording")
    for path in (channel, "r.gputime"):
        host.do(OWNER, f"test -r {path}")
        assert "Permission denied" in host.do(NEIGHBOUR, f"cat {path}", 1)
        assert "Permission denied" in host.do(NEIGHBOUR, f"true >> {path}", 2)
    assert "Permission denied" in host.do(NEIGHBOUR, f"ls {host.home(OWNER)}/.local", 2)
    assert "Permission denied" in host.do(NEIGHBOUR, "gputime show r.gputime", 1)

    # As after `sudo -E`: the variable is inherited, and that job runs unharmed and unheard.
    marking = "import ctypes; ctypes.CDLL('libgputime.so').gputime_mark(b'{}')"
    for user, name in ((OWNER, "own"), (NEIGHBOUR, "foreign")):
        marker = f'GPUTIME_CHANNEL={channel} /usr/bin/python3 -c "{marking.format(name)}"'
        assert host.do(user, marker) == ""
    job.communicate()
    assert [mark["name"] for mark in host.ask(OWNER, "show")["marks"]] == ["own"]


PLANTS = {
    "file": "touch {name}",
    "pipe": "mkfifo {name}",
    "link to a file of theirs": "touch theirs; ln -s theirs {name}",
    "link to a file of ours": "ln -s {home}/precious {name}",
}
OUTPUTS = {
    "recording": "gputime -o out sh -c 'exit 3'",
    "summary": "gputime --summary out sh -c 'exit 3'",
    "report of a run": "gputime --html out sh -c 'exit 3'",
    "report": "gputime report -o out",
    "export": "gputime export --format csv -o out",
}


@pytest.mark.parametrize("writer", [OWNER, 0], ids=["user", "root"])
@pytest.mark.parametrize("plant", PLANTS)
def test_a_name_that_another_user_got_to_first_gets_none_of_our_data(host, plant, writer):
    """Whatever the kernel's fs.protected_* settings are."""
    precious = host.home(writer) / "precious"
    host.do(writer, f"mkdir -p {precious.parent}; touch {precious}; gputime -q true")
    for kind, command in OUTPUTS.items():
        host.do(NEIGHBOUR, PLANTS[plant].format(name="out", home=precious.parent))
        out, theirs = host.directory / "out", host.directory / "theirs"
        reader = os.open(theirs if theirs.exists() else out, os.O_RDONLY | os.O_NONBLOCK)
        words = host.do(writer, f"{command}; echo status $?")
        assert os.read(reader, 1) == b"", kind
        os.close(reader)
        assert precious.read_bytes() == b"", kind
        assert os.lstat(out).st_uid == NEIGHBOUR, kind
        assert re.search(r"Permission\s+denied|no regular file", words), (kind, words)
        assert "status 0" not in words, (kind, words)
        out.unlink()
        theirs.unlink(missing_ok=True)


def test_another_users_link_to_a_directory_is_not_followed(host):
    host.do(OWNER, "mkdir ~/private; gputime -q true")
    host.do(NEIGHBOUR, f"ln -s {host.home(OWNER)}/private out")
    for command in [
        *(line.replace(" out", " out/name") for line in OUTPUTS.values()),
        "gputime -o out true",
        "gputime -o out/ true",
        "GPUTIME_DIR=out/runs gputime true",
        "timeout 20 gputime agent -o out",
    ]:
        assert re.search(r"Permission\s+denied", host.do(OWNER, f"{command}; true")), command
        assert list((host.home(OWNER) / "private").iterdir()) == [], command


def test_a_shared_directory_never_gives_another_users_run_for_ours(host):
    shared = f"export GPUTIME_DIR={host.directory};"
    host.do(OWNER, f"{shared} {slurm_task(7, 0)} gputime -q echo ours")
    host.do(NEIGHBOUR, f"{shared} {slurm_task(7, 1)} gputime -q sh -c 'exit 9'", 9)
    host.do(NEIGHBOUR, f"{shared} gputime -q echo theirs")
    host.do(NEIGHBOUR, "chmod a+r *.gputime 2>/dev/null; true")
    for name in ("", ".", "7"):
        summary = json.loads(host.do(OWNER, f"{shared} gputime show {name} --json"))
        assert (summary["command"], summary["exit_code"] or 0) == (["echo", "ours"], 0)


def test_agents_that_share_a_directory_cannot_touch_each_others_lock_or_files(host):
    def files(user):
        return [path for path in host.directory.glob("agent-*") if path.stat().st_uid == user]

    agents = []
    for user in (OWNER, NEIGHBOUR):
        agents.append(host.start_as(user, "exec gputime agent -o .", stderr=DEVNULL))
        patiently(lambda user=user: len(files(user)) == 2, "a lock and a recording")
    for path in files(OWNER):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert "Permission denied" in host.do(NEIGHBOUR, f"cat {path}", 1)
    assert [agent.poll() for agent in agents] == [None, None]

    (lock,) = [path for path in files(OWNER) if path.suffix == ".lock"]
    agents[0].terminate()
    assert agents[0].wait() == 0
    lock.unlink(missing_ok=True)
    host.do(NEIGHBOUR, f"ln -s {host.home(OWNER)}/made {lock}")
    assert "cannot record in" in host.do(OWNER, "gputime agent -o .", 1)
    assert not (host.home(OWNER) / "made").exists()


@pytest.mark.parametrize("plant", ["mkdir {name}", "mkdir theirs; ln -s $PWD/theirs {name}"])
def test_a_temporary_directory_that_another_user_made_is_not_used(host, plant):
    host.do(NEIGHBOUR, plant.format(name=f"tmp/gputime-{OWNER}"))
    words = host.do(OWNER, f"HOME=/dev/null gputime sh -c 'exit {STATUS}'", STATUS)
    assert "there is no recording" in " ".join(words.split())
    # Without a home or an account, that directory is the first choice.
    words = host.do(OWNER, f"HOME= gputime sh -c 'exit {STATUS}'", STATUS)
    assert "there is no recording" in " ".join(words.split())
    assert list(host.directory.rglob("*.gputime")) == []
    host.do(NEIGHBOUR, f"gputime -q -o tmp/gputime-{OWNER}/r.gputime true; chmod a+r tmp/*/r.*")
    assert "there are no recordings" in host.do(OWNER, "HOME= gputime show", 1)


def meetings_of(user):
    """The names at which the user's ranks share a driver process."""
    return set(re.findall(rf"@(gputime-{user}-\w+)", Path("/proc/net/unix").read_text()))


@contextlib.contextmanager
def acting_as(user):
    """A socket remembers who listened or connected."""
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)


def test_shared_polling_neither_tells_nor_believes_another_user(host):
    rank = f"export {slurm_task(os.getpid(), 0)};"
    before = meetings_of(OWNER)
    job = host.train(OWNER, before=rank)
    (name,) = patiently(lambda: meetings_of(OWNER) - before, "the meeting")
    for user, is_told in ((OWNER, True), (NEIGHBOUR, False)):
        with socket.socket(socket.AF_UNIX) as caller:
            caller.settimeout(30)
            with acting_as(user):
                caller.connect(f"\0{name}")
            assert bool(caller.recv(1)) == is_told
    job.communicate()
    patiently(lambda: not host.processes(), "the meeting's end")

    # The neighbour has learnt the name, and takes it first.
    with socket.socket(socket.AF_UNIX) as squatter:
        squatter.settimeout(30)
        with acting_as(NEIGHBOUR):
            squatter.bind(f"\0{name}")
            squatter.listen(100)
        job = host.train(OWNER, before=rank)
        with squatter.accept()[0] as caller:
            assert caller.recv(1) == b""
        host.await_calls("Samples", 8)
        job.communicate()
    assert (job.returncode, host.ask(OWNER, "show")["peak_gpu_memory_bytes"]) == (STATUS, 2 * GIB)
