"""Two machines, each with its own name, PIDs, GPUs and network, and one cable between them."""

import os
import shutil
import subprocess
from pathlib import Path

import psutil

import gpusim
from harness import Machine, require

ADDRESSES = {"alpha": "10.0.0.1", "beta": "10.0.0.2"}
GPUS_OF_A_NODE = 2
SPACES = ["--net", "--uts", "--pid", "--mount"]


class Node:
    def __init__(self, name, directory):
        self.name, self.disk = name, directory / name
        self.disk.mkdir()
        # The shell reaps orphans, and ends the node when our end of the pipe closes.
        boot = f"""
            hostname {name}
            mount --bind hosts /etc/hosts
            mount --bind {name} local
            cat /proc/sys/kernel/random/uuid >local/boot_id
            mount --bind local/boot_id /proc/sys/kernel/random/boot_id
            ip link set lo up
            echo up
            cat
            exit
        """
        self.holder = subprocess.Popen(
            ["unshare", *SPACES, "--fork", "--kill-child", "--mount-proc", "sh", "-ec", boot],
            cwd=directory,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        require(self.holder.stdout.readline() == b"up\n", "the right to make namespaces")
        [self.init] = psutil.Process(self.holder.pid).children()

    def enter(self, directory="/"):
        """A prefix that runs a command there."""
        return ["nsenter", f"--target={self.init.pid}", *SPACES, "env", f"--chdir={directory}"]

    def processes(self, name):
        space = os.readlink(f"/proc/{self.init.pid}/ns/pid")

        def is_here(process):
            try:
                return os.readlink(f"/proc/{process.pid}/ns/pid") == space
            except OSError:
                return False

        everyone = psutil.process_iter(["name"])
        return [each for each in everyone if each.info["name"] == name and is_here(each)]

    def close(self):
        self.holder.communicate(timeout=30)


class Nodes(list):
    def __init__(self, directory):
        require(os.geteuid() == 0, "root, to make nodes and run Slurm")
        require(all(map(shutil.which, ["unshare", "nsenter", "ip"])), "util-linux and iproute2")
        self.directory = directory
        (directory / "local").mkdir()
        hosts = {"localhost": "127.0.0.1", **ADDRESSES}
        (directory / "hosts").write_text("".join(f"{hosts[name]} {name}\n" for name in hosts))
        self.extend(Node(name, directory) for name in ADDRESSES)
        ends = [["name", "cable", "netns", str(node.init.pid)] for node in self]
        # In a namespace of its own, so that the machine's network never has either end.
        lay = ["unshare", "--net", "ip", "link", "add", *ends[0], "type", "veth", "peer", *ends[1]]
        subprocess.run(lay, check=True)
        for node in self:
            plug = f"ip address add {ADDRESSES[node.name]}/24 dev cable; ip link set cable up"
            subprocess.run([*node.enter(), "sh", "-ec", plug], check=True)

    def close(self):
        for node in self:
            node.close()


class Cluster(Machine):
    """One directory that both nodes share, and fresh GPUs on each."""

    def __init__(self, directory, nodes):
        super().__init__(directory)
        self.nodes = nodes
        self.sims = {
            node.name: gpusim.Sim(node.disk / directory.name, GPUS_OF_A_NODE) for node in nodes
        }
        state = Path(nodes.directory, "local", directory.name, "gpusim.state")
        self.env.update(GPUSIM_STATE=str(state), GPU_COUNT=str(GPUS_OF_A_NODE))
        self.env.update(GLOO_SOCKET_IFNAME="cable", OMP_NUM_THREADS="1")
        self.collect_garbage_rarely()

    def begin(self, *command, node=0):
        pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
        prefix = self.nodes[node].enter(self.directory)
        return self.start(*prefix, *map(str, command), stdin=subprocess.DEVNULL, **pipes)

    def do(self, *command, status=0):
        process = self.begin(*command)
        stdout, stderr = process.communicate(timeout=120)
        assert status in (None, process.returncode), stderr
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
