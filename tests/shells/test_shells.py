"""The man page and the completions as installed, with Tab pressed in the real shells."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

from harness import BUILD, PROGRAM, ROOT, require

CMAKE = shutil.which("cmake") or f"{sys.prefix}/bin/cmake"
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")

# What is typed before Tab, and the line afterwards. Each shell knows `trainer --epochs`.
LINES = {
    "gputime doct": "gputime doctor",
    "gputime help compa": "gputime help compare",
    "gputime --vers": "gputime --version",
    "gputime --no-h": "gputime --no-hooks",
    "gputime load --dut": "gputime load --duty",
    "gputime show --dut": "gputime show --dut",
    "gputime export --format p": "gputime export --format perfetto",
    "gputime export --format=p": "gputime export --format=perfetto",
    "gputime export first.gputime --for": "gputime export first.gputime --format",
    "gputime --summary no": "gputime --summary notes.txt",
    "gputime -o no": "gputime -o notes.txt",
    "gputime --tag no": "gputime --tag no",
    "gputime show fi": "gputime show first.gputime",
    "gputime show two": r"gputime show two\ words.gputime",
    "gputime compare first.gputime ru": "gputime compare first.gputime runs/",
    "gputime import no": "gputime import notes.txt",
    "gputime doctor no": "gputime doctor no",
    "gputime traine": "gputime trainer",
    "gputime -q --tag a=b traine": "gputime -q --tag a=b trainer",
    "gputime -q doct": "gputime -q doct",
    "gputime trainer --ep": "gputime trainer --epochs",
    "gputime trainer --no-h": "gputime trainer --no-h",
    "gputime -o top --tag=a=b -q trainer --ep": "gputime -o top --tag=a=b -q trainer --epochs",
    "gputime run --gpus 0 -- trainer --ep": "gputime run --gpus 0 -- trainer --epochs",
    "gputime cat no": "gputime cat notes.txt",
}

# Each binds Ctrl+T to print the line between << and >> and to clear it.
BASH_KEY = r"""bind -x '"\C-t": printf "<%s>\n" "<$READLINE_LINE>"; READLINE_LINE='"""
SHELLS = {
    "bash": (
        ["bash", "--noprofile", "--norc"],
        f"source {BASH_COMPLETION}; complete -W --epochs trainer; {BASH_KEY}",
    ),
    "bash alone": (
        ["bash", "--noprofile", "--norc"],
        f"source $XDG_DATA_DIRS/bash-completion/completions/gputime; {BASH_KEY}",
    ),
    "zsh": (
        ["zsh", "-f"],
        "fpath=($XDG_DATA_DIRS/zsh/site-functions $fpath); autoload compinit; compinit -uD;"
        " _trainer() { compadd -- --epochs }; compdef _trainer trainer;"
        r""" line() { printf '<%s>\n' "<$BUFFER>"; BUFFER= }; zle -N line; bindkey '^T' line""",
    ),
    "fish": (
        ["fish", "--private"],
        "complete -c trainer -l epochs; set fish_autosuggestion_enabled 0;"
        r""" bind \ct 'printf "<%s>\n" "<"(commandline)">"; commandline ""'""",
    ),
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    path = tmp_path_factory.mktemp("prefix")
    subprocess.run([CMAKE, "--install", BUILD, "--prefix", path], check=True, capture_output=True)
    return path


@pytest.fixture(scope="module")
def helps():
    """The long options of each subcommand, as the program itself tells them."""

    def listed(pattern, *arguments):
        text = subprocess.check_output([PROGRAM, "help", *arguments], text=True)
        return re.findall(pattern, text, re.MULTILINE)

    names = listed(r"^  ([a-z]+)  ")
    assert {"run", "load", "doctor"} <= set(names)
    return {name: listed(r"^  (?:-., |    )(--[a-z-]+)", name) for name in names}


@pytest.fixture
def env(prefix, tmp_path):
    """A home with a few files, where only the installed places lead to the completions."""
    for name in ("bin", "runs", ".local/share/fish/generated_completions"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("first.gputime", "first.txt", "two words.gputime", "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "bin/trainer").touch(0o755)
    (tmp_path / "bin/gputime").symlink_to(prefix / "bin/gputime")
    return {
        "HOME": str(tmp_path),
        "PATH": f"{tmp_path}/bin:/usr/bin:/bin",
        "XDG_DATA_DIRS": str(prefix / "share"),
        "TERM": "xterm",
        "LC_ALL": "C.UTF-8",
    }


@pytest.mark.parametrize("name", SHELLS)
def test_tab(name, env):
    command, setup = SHELLS[name]
    require(shutil.which(command[0]) and BASH_COMPLETION.exists(), f"{name} and bash-completion")
    # Without that package, a job's own options are not known.
    unknown = [line for line in LINES if name == "bash alone" and line.endswith("--ep")]
    shell = pexpect.spawn(
        command[0], command[1:], env=env, cwd=env["HOME"], encoding="utf-8", dimensions=(50, 300)
    )
    shell.delaybeforesend = None
    try:
        shell.sendline(f"{setup}; printf '%s-%s\\n' set up")
        shell.expect("set-up")
        # The line editor turns bracketed paste on once it has the terminal.
        shell.expect_exact("\x1b[?2004h")
        completed = {}
        for line in LINES:
            shell.send(f"{line}\t\x14")
            shell.expect("<<(.*?)>>")
            completed[line] = shell.match[1].rstrip(" =")
            assert "not found" not in shell.before
    finally:
        shell.close(force=True)
    assert completed == LINES | {line: line for line in unknown}


def test_every_subcommand_is_offered_its_own_options(env, helps):
    require(shutil.which("fish"), "fish")
    script = "".join(f"complete -C 'gputime {name} --'; echo .;" for name in helps)
    output = subprocess.check_output(["fish", "-c", script], env=env, text=True)
    offered = [set(re.findall(r"^--[a-z-]+", part, re.M)) for part in output.split("\n.\n")[:-1]]
    assert offered == [set(options) for options in helps.values()]


def test_man_page(prefix, helps):
    require(shutil.which("mandoc"), "mandoc")
    page = prefix / "share/man/man1/gputime.1"
    lint = subprocess.run(["mandoc", "-Tlint", "-Wwarning", page], capture_output=True, text=True)
    assert (lint.returncode, lint.stdout) == (0, "")
    shown = subprocess.check_output(["mandoc", "-Tascii", page], text=True)
    text = " ".join(re.sub(".\b", "", shown).split())
    for name, options in helps.items():
        told = subprocess.check_output([PROGRAM, "help", name], text=True)
        assert f"{told.splitlines()[0]} Options: {', '.join(options)}." in text
        entries = re.findall(r"^  (?:-., |    )--.*(?:\n {7}.*)*", told, re.MULTILINE)
        examples = re.findall(r"^  gputime .*", told, re.MULTILINE)
        assert len(entries) == len(options) and examples
        for entry in entries + examples:
            assert " ".join(entry.split()) in text


def test_a_cross_build_makes_the_same_completions(tmp_path):
    """Its compiler's programs cannot run here."""
    require(shutil.which("x86_64-w64-mingw32-gcc"), "mingw-w64")
    toolchain = f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/cmake/mingw-w64.cmake"
    subprocess.run(
        [CMAKE, "-S", ROOT, "-B", tmp_path, toolchain, "-DGPUTIME_UPLOT=CDN"], check=True
    )
    subprocess.run([CMAKE, "--build", tmp_path, "--target", "manual_files"], check=True)
    for name in ("gputime", "_gputime", "gputime.fish"):
        assert (tmp_path / "manual" / name).read_bytes() == (BUILD / "manual" / name).read_bytes()
    assert (tmp_path / "manual/gputime.1").read_text().startswith(".TH GPUTIME")
