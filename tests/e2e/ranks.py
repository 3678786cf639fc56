"""A job's ranks on this machine, told by the variables that srun sets. tests/cluster has Slurm."""

import subprocess

from harness import BUILD, PROGRAM, gpu_job

# Files stand in for collectives.
RANK = """
import pathlib, signal
rank, size = int(os.environ["SLURM_PROCID"]), int(os.environ["SLURM_STEP_NUM_TASKS"])

def await_file(name):
    while not os.path.exists(name):
        time.sleep(0.01)

def meet(name):
    pathlib.Path(f"{name}.{rank}").touch()
    for other in range(size):
        await_file(f"{name}.{other}")

def keep(gpu, nbytes, **where):
    hold(gpu, nbytes, **where)
    await_calls("ComputeRunningProcesses", 1)
    settle()
"""


def rank_job(code):
    return gpu_job(RANK + code)


def as_task(rank, size, step=0, **more):
    variables = dict(JOB_ID=77, STEP_ID=step, PROCID=rank, STEP_NUM_TASKS=size, STEP_NUM_NODES=1)
    return ["env", *(f"SLURM_{name}={value}" for name, value in {**variables, **more}.items())]


def start_ranks(machine, size, *arguments, only=None, **variables):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # It keeps the jobs of tests that run side by side from sharing their readings.
    variables["SRUN_COMM_PORT"] = machine.directory
    return [
        machine.start(*as_task(rank, size, **variables), PROGRAM, *arguments, **pipes)
        for rank in only or range(size)
    ]


def finish(ranks):
    """What each said on standard error."""
    said = [rank.communicate(timeout=60)[1] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0] * len(ranks), said
    return said


def run_ranks(machine, size, *arguments, **options):
    return finish(start_ranks(machine, size, *arguments, **options))


def made_up_job(directory, nodes, seconds=60, gpus=2, ahead=None):
    """A recording for each node. ahead maps a node to its clock's error."""
    directory.mkdir()
    for node in range(nodes):
        numbers = map(str, [seconds, gpus, node, nodes, (ahead or {}).get(node, 0)])
        path = directory / f"{node}.gputime"
        subprocess.run([BUILD / "made_up_training", path, *numbers], check=True)
    return directory
