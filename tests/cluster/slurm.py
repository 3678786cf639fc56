"""Slurm's own daemons on the two nodes. Nothing else can reach them, so they ask for no key."""

import os
import shutil
import subprocess

from harness import require, wait_until
from nodes import GPUS_OF_A_NODE

CONFIGURATION = """
ClusterName=test
SlurmctldHost=alpha
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MpiDefault=none
MailProg=/bin/true
ProctrackType=proctrack/{tracking}
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
KillWait=1
MessageTimeout=60
GresTypes=gpu
StateSaveLocation={local}/{tracking}/state
SlurmdSpoolDir={local}/{tracking}/spool
SlurmctldPidFile={local}/{tracking}/slurmctld.pid
SlurmdPidFile={local}/{tracking}/slurmd.pid
SlurmctldLogFile={local}/{tracking}/slurmctld.log
SlurmdLogFile={local}/{tracking}/slurmd.log
SlurmctldPort={port}
SlurmdPort={node_port}
NodeName=alpha,beta CPUs=8 Gres=gpu:{gpus}
PartitionName=usual Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
"""

# How Slurm finds a step's processes decides which of them it signals.
TRACKINGS = ["linuxproc", "pgid"]


def start_slurm(nodes, tracking):
    """Returns the variables for its commands. It ends with the nodes."""
    require(all(map(shutil.which, ["slurmctld", "slurmd", "srun"])), "Slurm")
    home = nodes.directory / tracking
    home.mkdir()
    port = 6817 + 2 * TRACKINGS.index(tracking)
    (home / "slurm.conf").write_text(
        CONFIGURATION.format(
            tracking=tracking,
            local=nodes.directory / "local",
            port=port,
            node_port=port + 1,
            gpus=GPUS_OF_A_NODE,
        )
    )
    # Slurm hands out a GPU only if there is a file for it.
    for gpu in range(GPUS_OF_A_NODE):
        (home / f"nvidia{gpu}").symlink_to("/dev/null")
    (home / "gres.conf").write_text(f"Name=gpu File={home}/nvidia[0-{GPUS_OF_A_NODE - 1}]\n")
    variables = {"SLURM_CONF": str(home / "slurm.conf")}

    def call(node, *command):
        env = {**os.environ, **variables}
        return subprocess.check_output([*node.enter(), *command], env=env, text=True, timeout=60)

    for node in nodes:
        for place in "state", "spool":
            (node.disk / tracking / place).mkdir(parents=True)
    call(nodes[0], "slurmctld")
    wait_until(lambda: f":{port} " in call(nodes[0], "ss", "-ltn"), "slurmctld")
    for node in nodes:
        call(node, "slurmd")
    idle = ["sinfo", "--noheader", "--partition=usual", "--format=%t %D"]
    wait_until(lambda: call(nodes[0], *idle) == "idle 2\n", "Slurm's nodes", patience=60)
    return variables
