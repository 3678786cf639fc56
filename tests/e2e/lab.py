"""Several machines behind one real sshd on loopback. They differ in their variables."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import psutil

import gpusim

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin:/sbin")
SSH = shutil.which("ssh")
SYSTEM_PATH = "/usr/bin:/bin"


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Lab:
    """With `path` as PATH, `ssh NAME` reads our configuration, and reaches only loopback."""

    def __init__(self, directory, program):
        self.directory, self.program = directory, Path(program)
        self.port, self.entries, self.sims = free_port(), {}, {}
        for key in ("host_key", "user_key", "other_key"):
            command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory / key]
            subprocess.run(command, check=True)
        (directory / "known_hosts").write_text(f"lab {(directory / 'host_key.pub').read_text()}")
        (directory / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {directory}/host_key\nPidFile none\n"
            f"AuthorizedKeysFile {directory}/user_key.pub\nStrictModes no\nUsePAM no\n"
            "AcceptEnv *\nPermitUserRC no\nMaxStartups 100\n"
            f"SetEnv HOME={directory}\n"  # so that the real user's start-up files are not run
            'ForceCommand exec env HOME="$LAB_HOME" PATH="$LAB_PATH" '
            'sh -c "$SSH_ORIGINAL_COMMAND"\n'
        )
        script(directory / "bin/ssh", f'exec {SSH} -F {directory}/ssh_config "$@"')
        self.path = f"{directory}/bin:{os.environ['PATH']}"
        self.write_config()
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", mode=0o755, exist_ok=True)
        self.log = directory / "sshd.log"
        self.log.touch()
        self.sshd = subprocess.Popen([SSHD, "-D", "-f", directory / "sshd_config", "-E", self.log])
        while "listening" not in self.log.read_text():
            assert self.sshd.poll() is None, self.log.read_text()
            time.sleep(0.01)

    def write_config(self):
        usual = {
            "HostName": "127.0.0.1",
            "Port": self.port,
            "HostKeyAlias": "lab",
            "UserKnownHostsFile": self.directory / "known_hosts",
            "IdentityAgent": "none",
            "IdentitiesOnly": "yes",
            "KexAlgorithms": "ecdh-sha2-nistp256",  # the quickest
        }
        lines = []
        for name, options in {**self.entries, "*": usual}.items():
            lines += [f"Host {name}", *(f"  {key} {value}" for key, value in options.items())]
        (self.directory / "ssh_config").write_text("\n".join(lines) + "\n")

    def home(self, name):
        return self.directory / "homes" / name

    def add(self, name, gpus=1, *, has_gputime=True, **options):
        """Returns its simulated GPUs. The options are ssh's."""
        home = self.home(name)
        sim = self.sims[name] = gpusim.Sim(home, gpus)
        path = f"{self.program.parent}:{SYSTEM_PATH}" if has_gputime else SYSTEM_PATH
        variables = {**sim.env, "LAB_HOME": home, "LAB_PATH": path, "GPUTIME_DIR": home / "store"}
        self.entries[name] = {
            "SetEnv": " ".join(f'{key}="{value}"' for key, value in variables.items()),
            "IdentityFile": self.directory / "user_key",
            **options,
        }
        self.write_config()
        return sim

    def processes_on(self, name):
        """What runs there now, also if its sshd has gone."""
        found = []
        for process in psutil.process_iter():
            try:
                is_there = process.environ().get("HOME") == str(self.home(name))
                if is_there and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
            except psutil.Error:
                continue
        return found

    def close(self):
        self.sshd.kill()
        self.sshd.wait()
