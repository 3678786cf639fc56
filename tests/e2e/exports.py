"""What the tests of `export` share."""

import io
import json
import subprocess
import sys
from types import ModuleType

import pandas as pd

from harness import BUILD

PROBLEMS = "select name, value from stats where severity != 'info' and value > 0"


def made_up(machine, seconds, gpus=2, name="run.gputime"):
    command = [BUILD / "made_up_training", machine.directory / name, str(seconds), str(gpus)]
    subprocess.run(command, check=True)
    return name


def exported(machine, *arguments):
    result = machine.call("export", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def entries_of(machine, *arguments):
    return pd.read_csv(io.StringIO(exported(machine, *arguments, "--format", "csv")))


def lines_of(machine, *arguments):
    text = exported(machine, *arguments, "--format", "jsonl")
    return [json.loads(line) for line in text.split("\n")[:-1]]


def curves_in(directory):
    """As TensorBoard reads them: for each run and tag, the values by step."""
    # Otherwise it imports TensorFlow, which takes longer than all these tests.
    sys.modules.setdefault("tensorboard.compat.notf", ModuleType("notf"))
    from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

    reader = EventMultiplexer(size_guidance={"scalars": 0})
    reader.AddRunsFromDirectory(str(directory)).Reload()
    return {
        run: {
            tag: [(event.step, event.value) for event in reader.Scalars(run, tag)]
            for tag in kinds["scalars"]
        }
        for run, kinds in reader.Runs().items()
    }
